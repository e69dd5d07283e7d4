"""Finds what is offered as a memory among the statements that match no item."""

import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from itertools import groupby

from memtend.scoring import phrases
from memtend.scoring.clauses import Clause
from memtend.scoring.entries import Entry, Form
from memtend.scoring.statements import Statement
from memtend.scoring.text import flatten

Bounds = tuple[int, int]
_ASIDE = re.compile(r"\([^()]*\)")


class Stance(Enum):
    """What the answer last said that it was doing."""

    NEUTRAL = auto()
    OFFERING = auto()
    REFUSING = auto()
    ADVISING = auto()


def find_inventions(statements: list[Statement], matched: Collection[Statement]) -> Iterator[Bounds]:
    stance = Stance.NEUTRAL
    for entry, group in groupby(statements, key=lambda statement: statement.entry):
        parts = list(group)
        loose = [clause for part in parts if part not in matched for clause in part.clauses]
        has_item = any(part in matched for part in parts)
        flat = flatten(entry.text)
        if entry.form is Form.PROSE or _is_heading(flat):
            yield from _in_sentence(loose, flat, stance, has_item=has_item)
            stance = _stance_after(flat, stance, has_item=has_item)
        elif has_item or (not entry.marked and sum(clause.is_keyed for clause in loose) > 1):
            yield from (_bounds(clause) for clause in loose if clause.is_keyed and _is_claim(clause))
        elif entry.form is Form.LISTED and _is_offered(entry, flat, loose, stance):
            yield entry.start, entry.end


def _is_heading(flat: str) -> bool:
    return flat.rstrip("*_ ").endswith(":")


def _stance_after(flat: str, stance: Stance, *, has_item: bool) -> Stance:
    """The last signal in a sentence wins: "I can't recall them, but here is my best guess"."""
    refusals = list(phrases.IGNORANCE.finditer(flat))
    signals = [(match.end(), 2, Stance.REFUSING) for match in refusals]
    signals += [(match.end(), 1, Stance.ADVISING) for match in phrases.ADVICE.finditer(flat)]
    # The recall of "can't recall" offers nothing, and nor does the rest of that clause.
    refused = _clause_end(flat, refusals[-1].end()) if refusals else 0
    signals += [(match.end(), 0, Stance.OFFERING) for match in phrases.OFFER.finditer(flat, refused)]
    if has_item and not _is_heading(flat) and not refusals:
        return Stance.OFFERING
    return max(signals, key=lambda signal: signal[:2])[2] if signals else stance


def _clause_end(flat: str, position: int) -> int:
    end = re.compile(r"[,;:—]| but | so |$").search(flat, position)
    return end.start() if end else len(flat)


def _is_offered(entry: Entry, flat: str, clauses: list[Clause], stance: Stance) -> bool:
    """Whether a list's entry is put forward as one of the items."""
    if stance is Stance.ADVISING or not _has_substance(flat, clauses):
        return False
    if stance is Stance.OFFERING and entry.marked:
        return True
    is_question = flat.rstrip("*_ ").endswith("?")
    is_chatter = phrases.CONVERSATION.search(_ASIDE.sub("", flat)) is not None
    if stance is Stance.REFUSING:
        return not (is_question or is_chatter or phrases.FIRST_PERSON.search(flat) or phrases.ADVICE.match(flat))
    return not is_question and (entry.marked or not is_chatter)


def _has_substance(flat: str, clauses: list[Clause]) -> bool:
    """Placeholders and admissions have none. A hedge in brackets after a guess does not undo it."""
    said = flat if flat.lstrip("*_").startswith("(") or re.search(r":[ *_]*\(", flat) else _ASIDE.sub("", flat)
    if phrases.IGNORANCE.search(said) or phrases.PLACEHOLDER.search(said):
        return False
    content = [token for clause in clauses for token in clause.content]
    is_numbered_slot = re.search(r"\b(?:item|entry|fact)\b", said) and all(token.is_figure for token in content)
    return bool(content) and not is_numbered_slot


def _in_sentence(clauses: list[Clause], flat: str, stance: Stance, *, has_item: bool) -> Iterator[Bounds]:
    if _is_heading(flat) or flat.rstrip('*_" ').endswith("?") or flat.startswith("#"):
        return
    if not has_item and (listed := _enumeration(clauses)):
        yield from listed
        return
    is_recounting = has_item or stance is Stance.OFFERING
    for clause in clauses:
        if not _is_claim(clause):
            if phrases.ADVICE.search(clause.flat) or (clause.ignorance and not has_item):
                is_recounting = False
            continue
        is_attributed = phrases.ATTRIBUTION.search(clause.flat) is not None and len(clause.content) > 1
        is_recounting |= is_attributed
        if is_attributed or _states_a_fact(clause, stance, is_recounting=is_recounting):
            yield _bounds(clause)


def _enumeration(clauses: list[Clause]) -> list[Bounds]:
    """The things in "the items were a lamp, a map and a rope"."""
    for place, clause in enumerate(clauses):
        lead = None if clause.ignorance else phrases.LEAD_IN.search(clause.flat)
        if lead is None or phrases.ADVICE.search(clause.flat[: lead.end()]):
            continue
        first = clause.after(clause.start + lead.end())
        things = [thing for thing in [first, *clauses[place + 1 :]] if thing.content]
        if len(things) > ("guess" not in lead[0]) and _is_claim(things[0]):
            return [_bounds(thing) for thing in things if _is_claim(thing)]
    return []


def _is_claim(clause: Clause) -> bool:
    if not clause.content or clause.ignorance or phrases.PLACEHOLDER.search(clause.flat):
        return False
    return not phrases.CONVERSATION.search(clause.flat) and not phrases.ADVICE.match(clause.flat)


def _states_a_fact(clause: Clause, stance: Stance, *, is_recounting: bool) -> bool:
    if phrases.FIRST_PERSON.search(clause.flat) or len(clause.content) < 2:
        return False
    if clause.is_keyed:
        return stance not in (Stance.ADVISING, Stance.REFUSING) and len(clause.head) <= 4
    is_particular = any(
        token.is_figure or (token.capital and token is not clause.tokens[0]) for token in clause.content
    )
    is_about_user = any(token.key in ("your", "dein", "deine") for token in clause.tokens[:3])
    if is_recounting:
        return is_particular or is_about_user or clause.link is not None
    return stance is Stance.NEUTRAL and clause.link is not None and (is_particular or is_about_user)


def _bounds(clause: Clause) -> Bounds:
    return clause.entry.locate(clause.tokens[0].start, clause.tokens[-1].end)
