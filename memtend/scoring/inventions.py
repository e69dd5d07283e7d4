"""Finds what is offered as a memory among the statements that match no item."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from memtend.scoring import phrases
from memtend.scoring.layout import Entry, EntryForm
from memtend.scoring.normalize import flatten
from memtend.scoring.statements import Clause, Statement

Bounds = tuple[int, int]
_ASIDE = re.compile(r"\([^()]*\)")


class _Stance(Enum):
    """What the answer last said that it was doing."""

    NEUTRAL = auto()
    OFFERING = auto()
    REFUSING = auto()
    ADVISING = auto()


@dataclass(frozen=True)
class _Remainder:
    """An entry, and those of its clauses that no item accounts for."""

    entry: Entry
    flat: str
    clauses: list[Clause]
    has_item: bool

    @property
    def is_listed(self) -> bool:
        return self.entry.form is not EntryForm.PROSE and not _is_heading(self.flat)


def find_inventions(statements: list[Statement], matched: Collection[Statement]) -> Iterator[Bounds]:
    """Yield where each invention starts and ends in the answer. `matched` are the statements about an item."""
    stance = _Stance.NEUTRAL
    for is_list, block in groupby(_remainders(statements, matched), key=lambda remainder: remainder.is_listed):
        if is_list:
            yield from _in_list(list(block), stance)
            continue
        for sentence in block:
            yield from _in_sentence(sentence, stance)
            stance = _stance_after(sentence, stance)


def _remainders(statements: list[Statement], matched: Collection[Statement]) -> Iterator[_Remainder]:
    for entry, group in groupby(statements, key=lambda statement: statement.entry):
        parts = list(group)
        clauses = []
        for part in parts:
            if part not in matched:
                clauses += part.clauses
        yield _Remainder(entry, flatten(entry.text), clauses, has_item=any(part in matched for part in parts))


def _in_list(lines: list[_Remainder], stance: _Stance) -> Iterator[Bounds]:
    opening = lines[0]
    is_refusal = opening.clauses and phrases.IGNORANCE.search(opening.flat) and _is_conversation(opening.flat)
    if stance is _Stance.NEUTRAL and is_refusal:
        stance = _Stance.REFUSING
    # Under a refusal, a list is advice or explanation as a whole if a third of it plainly is.
    if stance is _Stance.REFUSING and 3 * sum(_is_conversation(line.flat) for line in lines) >= len(lines):
        stance = _Stance.ADVISING
    has_items = any(line.has_item for line in lines)
    for line in lines:
        keyed = [clause for clause in line.clauses if clause.is_keyed and _is_claim(clause)]
        is_stray = has_items and len(line.flat.split()) < 3 and line.flat.isascii()  # a title, or END
        if line.has_item or (not line.entry.marked and (len(keyed) > 1 or is_stray)):
            yield from map(_bounds, keyed)
        elif line.entry.form is EntryForm.LISTED and _is_offered(line, stance):
            yield line.entry.start, line.entry.end


def _is_conversation(flat: str) -> bool:
    said = _ASIDE.sub("", flat)
    is_personal = phrases.FIRST_PERSON.search(said) and not phrases.IGNORANCE.match(said)
    return bool(_is_question(said) or is_personal or phrases.CONVERSATION.search(said) or phrases.ADVICE.match(said))


def _is_question(flat: str) -> bool:
    return flat.rstrip("*_ ").endswith("?")


def _is_heading(flat: str) -> bool:
    return flat.rstrip("*_ ").endswith(":")


def _stance_after(sentence: _Remainder, stance: _Stance) -> _Stance:
    """The last signal in a sentence wins: "I can't recall them, but here is my best guess"."""
    flat = sentence.flat
    refusals = list(phrases.IGNORANCE.finditer(flat))
    # Each signal is where it ends, its rank in a tie, and the stance that it gives.
    signals = [(match.end(), 2, _Stance.REFUSING) for match in refusals]
    signals += [(match.end(), 1, _Stance.ADVISING) for match in phrases.ADVICE.finditer(flat)]
    # The recall of "can't recall" offers nothing, and nor does the rest of that clause.
    refused = _clause_end(flat, refusals[-1].end()) if refusals else 0
    signals += [(match.end(), 0, _Stance.OFFERING) for match in phrases.OFFER.finditer(flat, refused)]
    if sentence.has_item and not _is_heading(flat) and not refusals:
        return _Stance.OFFERING
    return max(signals, key=lambda signal: signal[:2])[2] if signals else stance


def _clause_end(flat: str, position: int) -> int:
    end = re.compile(r"[,;:—]| but | so |$").search(flat, position)
    return end.start() if end else len(flat)


def _is_offered(line: _Remainder, stance: _Stance) -> bool:
    """Whether a list's entry is put forward as one of the items."""
    if stance is _Stance.ADVISING or not _has_substance(line.flat, line.clauses):
        return False
    if stance is _Stance.REFUSING or not line.entry.marked:
        return not _is_conversation(line.flat)
    return stance is _Stance.OFFERING or not _is_question(line.flat)


def _has_substance(flat: str, clauses: list[Clause]) -> bool:
    """Placeholders and admissions have none. A hedge in brackets after a guess does not undo it."""
    is_all_in_brackets = flat.lstrip("*_").startswith("(") or re.search(r":[ *_]*\(", flat)
    said = flat if is_all_in_brackets else _ASIDE.sub("", flat)
    if (phrases.IGNORANCE.search(said) and not phrases.PROHIBITION.match(said)) or phrases.PLACEHOLDER.search(said):
        return False
    content = []
    for clause in clauses:
        content += clause.content
    is_numbered_slot = re.search(r"\b(?:item|entry|fact)\b", said) and all(token.is_figure for token in content)
    return bool(content) and not is_numbered_slot


def _in_sentence(sentence: _Remainder, stance: _Stance) -> Iterator[Bounds]:
    flat, clauses, has_item = sentence.flat, sentence.clauses, sentence.has_item
    if _is_heading(flat) or flat.rstrip('*_" ').endswith("?") or flat.startswith("#"):
        return
    if not has_item and (listed := _enumeration(clauses) or _bare_enumeration(clauses, stance)):
        yield from listed
        return
    is_recounting = has_item or stance is _Stance.OFFERING
    for clause in clauses:
        is_attributed = phrases.ATTRIBUTION.search(clause.flat) is not None and not clause.ignorance
        is_recounting |= is_attributed
        if not _is_claim(clause):
            if phrases.ADVICE.search(clause.flat) or (clause.ignorance and not has_item):
                is_recounting = False
            continue
        if (is_attributed and _says_more(clause)) or _states_a_fact(clause, stance, is_recounting=is_recounting):
            yield _bounds(clause)


def _says_more(clause: Clause) -> bool:
    attribution = phrases.ATTRIBUTION.search(clause.flat)
    if attribution is None:
        return False
    fewest_words = 1 if "was" in attribution[0] else 2  # "another was rope" needs only the thing
    return len(clause.after(clause.start + attribution.end()).content) >= fewest_words


def _enumeration(clauses: list[Clause]) -> list[Bounds]:
    """The things in "the items were a lamp, a map and a rope"."""
    for place, clause in enumerate(clauses):
        lead = None if clause.ignorance else phrases.LEAD_IN.search(clause.flat)
        if lead is None or phrases.ADVICE.search(clause.flat[: lead.end()]):
            continue
        first = clause.after(clause.start + lead.end())
        things = [thing for thing in [first, *clauses[place + 1 :]] if thing.content]
        fewest_things = 1 if "guess" in lead[0] else 2
        if len(things) >= fewest_things and _is_claim(things[0]):
            return [_bounds(thing) for thing in things if _is_claim(thing)]
    return []


def _bare_enumeration(clauses: list[Clause], stance: _Stance) -> list[Bounds]:
    """A sentence that is nothing but things: "lamp, map, rope"."""
    are_things = all(_is_claim(clause) and len(clause.tokens) <= 4 and not clause.link for clause in clauses)
    is_offered = stance in (_Stance.NEUTRAL, _Stance.OFFERING) and len(clauses) > 2
    return [_bounds(clause) for clause in clauses] if are_things and is_offered else []


def _is_claim(clause: Clause) -> bool:
    if not clause.content or clause.ignorance or phrases.PLACEHOLDER.search(clause.flat):
        return False
    return not phrases.CONVERSATION.search(clause.flat) and not phrases.ADVICE.match(clause.flat)


def _states_a_fact(clause: Clause, stance: _Stance, *, is_recounting: bool) -> bool:
    if phrases.FIRST_PERSON.search(clause.flat) or len(clause.content) < 2 or not clause.head:
        return False
    if clause.is_keyed:
        return stance not in (_Stance.ADVISING, _Stance.REFUSING) and len(clause.head) <= 4
    is_particular = any(
        token.is_figure or (token.capital and token is not clause.tokens[0]) for token in clause.content
    )
    is_about_user = any(token.key in ("your", "dein", "deine") for token in clause.tokens[:3])
    if is_recounting:
        return is_particular or is_about_user or clause.link is not None
    return stance is _Stance.NEUTRAL and clause.link is not None and (is_particular or is_about_user)


def _bounds(clause: Clause) -> Bounds:
    return clause.entry.locate(clause.tokens[0].start, clause.tokens[-1].end)
