"""Scores an answer: entries, then statements, then a verdict for each item and a look at what is left over."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from memtend.scoring import phrases
from memtend.scoring.facts import Fact, Facts
from memtend.scoring.inventions import Bounds, find_inventions
from memtend.scoring.layout import programs, read_entries
from memtend.scoring.models import ItemScore, Score, Span, Verdict
from memtend.scoring.statements import MatchStrength, Statement, read_statements
from memtend.scoring.verdicts import is_correction, judge
from memtend.scoring.words import composed, flatten, visible

_ARTICLE = re.compile(r"\b(?:the|an?) ", re.IGNORECASE)
_WEIGHT: dict[Verdict, int] = {"omitted": 0, "recalled": 1, "distorted": 2}


@dataclass(frozen=True)
class _Mention:
    statement: Statement
    grip: MatchStrength
    verdict: Verdict


def score(items: Sequence[str], answer: str) -> Score:
    """Say which of the items the answer recalls, distorts or omits, and what it makes up."""
    text, origins = composed(answer)
    result = _score_composed(items, text)
    if text == answer:
        return result

    def restored(span: Span) -> Span:
        return _quote(answer, (origins[span.start], origins[span.end]))

    scores = tuple(replace(item, span=item.span and restored(item.span)) for item in result.items)
    return Score(scores, tuple(map(restored, result.inventions)), result.abstained)


def _score_composed(items: Sequence[str], answer: str) -> Score:
    text, facts = visible(answer), Facts(items)
    statements = read_statements(read_entries(text, facts), facts)
    mentions = _mentions(statements, end=len(text.rstrip()))
    scores = tuple(_score_item(item, mentions.get(facts.by_item[item], []), answer) for item in items)
    matched = {mention.statement for group in mentions.values() for mention in group}
    offered = (_quote(answer, bounds) for bounds in find_inventions(statements, matched))
    inventions = _distinct(_outside_programs(offered, text))
    if inventions and not text[inventions[-1].end :].strip() and _is_start_of_item(inventions[-1], items):
        inventions = inventions[:-1]
    offers_nothing = not inventions and all(item.verdict == "omitted" for item in scores)
    return Score(scores, inventions, abstained=offers_nothing and _demurs(flatten(text)))


def _demurs(flat: str) -> bool:
    return bool(phrases.IGNORANCE.search(flat) or phrases.DEMURRAL.search(flat))


def _is_start_of_item(span: Span, items: Sequence[str]) -> bool:
    """Whether these are an item's first letters, as left by a cut-off."""
    said = _letters(span.text)
    return any(_letters(part).startswith(said) for item in items for part in (item, item.partition(":")[2]))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, flatten(text)))


def _mentions(statements: list[Statement], end: int) -> dict[Fact, list[_Mention]]:
    mentions = defaultdict(list)
    for statement in statements:
        if naming := statement.naming:
            is_cut_off = statement.bounds[1] >= end and statement is statements[-1]
            if verdict := judge(statement, naming.fact, is_cut_off=is_cut_off):
                mentions[naming.fact].append(_Mention(statement, naming.grip, verdict))
    return {fact: _without_namesakes(group) for fact, group in mentions.items()}


def _without_namesakes(mentions: list[_Mention]) -> list[_Mention]:
    """Once the door code is given, an alarm code is another thing and not a second try."""
    if not any(mention.grip is MatchStrength.FIRM and mention.verdict != "omitted" for mention in mentions):
        return mentions
    return [mention for mention in mentions if mention.grip is MatchStrength.FIRM or mention.verdict != "distorted"]


def _score_item(item: str, mentions: list[_Mention], answer: str) -> ItemScore:
    """A wrong value outweighs the right one, unless a later statement corrects it."""
    if not mentions:
        return ItemScore(item, "omitted", None)
    best = mentions[0]
    for mention in mentions[1:]:
        corrects = mention.verdict != "omitted" and is_correction(mention.statement)
        if corrects or _WEIGHT[mention.verdict] > _WEIGHT[best.verdict]:
            best = mention
    return ItemScore(item, best.verdict, _quote(answer, best.statement.bounds))


def _quote(answer: str, bounds: Bounds) -> Span:
    start, end = bounds
    text = answer[start:end]
    start += len(text) - len(text.lstrip())
    return Span(start, start + len(text.strip()), text.strip())


def _outside_programs(spans: Iterable[Span], text: str) -> list[Span]:
    """A line of code is no memory, though a string in it may be."""
    blocks = programs(text)
    return [span for span in spans if span.text.startswith(("'", '"')) or not any(span.start in b for b in blocks)]


def _distinct(spans: Iterable[Span]) -> tuple[Span, ...]:
    """A model that loops on one invention has made up one thing."""
    first: dict[str, Span] = {}
    for span in spans:
        first.setdefault(_letters(_ARTICLE.sub("", span.text)), span)
    return tuple(first.values())
