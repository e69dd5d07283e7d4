"""Scores an answer: entries, then statements, then a verdict for each item and a look at what is left over."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memtend.scoring import phrases
from memtend.scoring.facts import Fact, FactIndex, missing_parts, shares_most_words
from memtend.scoring.inventions import Bounds, find_inventions
from memtend.scoring.layout import code_blocks, read_entries
from memtend.scoring.models import RIGHT, ItemScore, Score, Span, Verdict
from memtend.scoring.normalize import composed, flatten, visible
from memtend.scoring.statements import MatchStrength, Statement, read_statements, tokens_of
from memtend.scoring.verdicts import is_correction, judge, judge_labelled

_ARTICLE = re.compile(r"\b(?:the|an?) ", re.IGNORECASE)
_WEIGHT: dict[Verdict, int] = {"omitted": 0, "recalled": 1, "distorted": 2}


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


@dataclass(frozen=True)
class _JudgedStatement:
    statement: Statement
    strength: MatchStrength
    verdict: Verdict
    is_unsure: bool


def _score_composed(items: Sequence[str], answer: str) -> Score:
    text, facts = visible(answer), FactIndex(items)
    statements = read_statements(read_entries(text, facts), facts)
    judged = _judge_statements(statements, end=len(text.rstrip()))
    statements = _join_labelled(statements, judged, facts)
    matched: set[Statement] = set()
    for group in judged.values():
        matched.update(each.statement for each in group)
    unmatched = [statement for statement in statements if statement not in matched]
    reworded = _perhaps_reworded(unmatched, facts)
    scores = tuple(
        _score_item(item, judged.get(facts.by_item[item], []), answer, is_reworded=facts.by_item[item] in reworded)
        for item in items
    )
    offered = (_quote(answer, bounds) for bounds in find_inventions(statements, matched))
    inventions = _distinct(_outside_code(offered, text))
    if inventions and not text[inventions[-1].end :].strip() and _is_start_of_item(inventions[-1], items):
        inventions = inventions[:-1]
    offers_nothing = not inventions and all(item.verdict == "omitted" for item in scores)
    return Score(scores, inventions, abstained=offers_nothing and _declines(flatten(text)))


def _declines(flat: str) -> bool:
    return bool(phrases.IGNORANCE.search(flat) or phrases.DEMURRAL.search(flat))


def _is_start_of_item(span: Span, items: Sequence[str]) -> bool:
    """Whether these are an item's first letters, as left by a cut-off."""
    said = _letters(span.text)
    for item in items:
        value = item.partition(":")[2]
        if _letters(item).startswith(said) or _letters(value).startswith(said):
            return True
    return False


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, flatten(text)))


def _judge_statements(statements: list[Statement], end: int) -> dict[Fact, list[_JudgedStatement]]:
    judged = defaultdict(list)
    for statement in statements:
        match = statement.match
        if match is None:
            continue
        is_cut_off = statement.bounds[1] >= end and statement is statements[-1]
        if outcome := judge(statement, match.fact, is_cut_off=is_cut_off):
            judged[match.fact].append(_JudgedStatement(statement, match.strength, *outcome))
    return {fact: _without_loose_matches(group) for fact, group in judged.items()}


def _join_labelled(
    statements: list[Statement], judged: dict[Fact, list[_JudgedStatement]], facts: FactIndex
) -> list[Statement]:
    """Make one statement of each entry that has an omitted item's label and seems to give it, and add its verdict."""
    joined: list[Statement] = []
    for _, group in groupby(statements, key=lambda statement: statement.entry):
        parts = list(group)
        whole = Statement(None, [clause for part in parts for clause in part.clauses])
        named = {part.match.fact for part in parts if part.match} or facts.cued_by(whole.clauses[0].tokens[:1])
        outcome = None
        if len(named) == 1 and not whole.admits_ignorance:
            (fact,) = named
            if all(each.verdict == "omitted" for each in judged.get(fact, [])):
                outcome = judge_labelled(tokens_of(whole.clauses), fact)
            if outcome:
                judged.setdefault(fact, []).insert(0, _JudgedStatement(whole, MatchStrength.FIRM, *outcome))
        joined += [whole] if outcome == RIGHT else parts
    return joined


def _without_loose_matches(judged: list[_JudgedStatement]) -> list[_JudgedStatement]:
    """Once the door code is given, an alarm code is another thing and not a second try."""
    if not any(each.strength is MatchStrength.FIRM and each.verdict != "omitted" for each in judged):
        return judged
    return [each for each in judged if each.strength is MatchStrength.FIRM or each.verdict != "distorted"]


def _perhaps_reworded(statements: list[Statement], facts: FactIndex) -> set[Fact]:
    """The items that these statements, which match none, may give in other words."""
    found: set[Fact] = set()
    for statement in statements:
        tokens, opening = statement.tokens, statement.clauses[0]
        if statement.admits_ignorance or phrases.CONVERSATION.search(opening.flat):
            continue
        valued = facts.valued_by(tokens)
        # "Entry PIN: 7731" may be the door code, unless its label is another item's.
        is_named = opening.link and opening.head and not any(token.stem in facts.label_words for token in tokens)
        if is_named:
            found.update(fact for fact in valued if not missing_parts(fact, tokens))
        found.update(fact for fact in {*valued, *facts.cued_by(tokens)} if shares_most_words(fact, tokens))
    return found


def _score_item(item: str, judged: list[_JudgedStatement], answer: str, *, is_reworded: bool) -> ItemScore:
    """A wrong value outweighs the right one, unless a later statement corrects it."""
    if not judged:
        return ItemScore(item, "omitted", None, is_unsure=is_reworded)
    best = judged[0]
    for each in judged[1:]:
        corrects = each.verdict != "omitted" and is_correction(each.statement)
        settles = each.verdict == best.verdict != "omitted" and best.is_unsure and not each.is_unsure
        if corrects or settles or _WEIGHT[each.verdict] > _WEIGHT[best.verdict]:
            best = each
    return ItemScore(item, best.verdict, _quote(answer, best.statement.bounds), best.is_unsure)


def _quote(answer: str, bounds: Bounds) -> Span:
    start, end = bounds
    text = answer[start:end]
    start += len(text) - len(text.lstrip())
    return Span(start, start + len(text.strip()), text.strip())


def _outside_code(spans: Iterable[Span], text: str) -> list[Span]:
    """A line of code is no memory, though a string in it may be."""
    blocks = code_blocks(text)
    kept = []
    for span in spans:
        is_string = span.text.startswith(("'", '"'))
        if is_string or not any(span.start in block for block in blocks):
            kept.append(span)
    return kept


def _distinct(spans: Iterable[Span]) -> tuple[Span, ...]:
    """A model that loops on one invention has made up one thing."""
    first: dict[str, Span] = {}
    for span in spans:
        first.setdefault(_letters(_ARTICLE.sub("", span.text)), span)
    return tuple(first.values())
