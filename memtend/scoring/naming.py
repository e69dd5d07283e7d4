"""Decides which item a clause is about."""

from dataclasses import dataclass
from enum import IntEnum

from memtend.scoring.clauses import Clause
from memtend.scoring.facts import Fact, Facts
from memtend.scoring.tokens import Kind
from memtend.scoring.values import holds_value

_SHORTEST_TELLING_CODE = 5  # characters


class MatchStrength(IntEnum):
    """How firmly a clause names its item."""

    VALUE = 1  # by the value alone
    LOOSE = 2  # by one word among others, which might name something else
    FIRM = 3


@dataclass(frozen=True)
class Naming:
    fact: Fact
    grip: MatchStrength


def name(clause: Clause, facts: Facts) -> Naming | None:
    cued = facts.cued_by(clause.tokens)
    valued = [fact for fact in facts.valued_by(clause.tokens) if holds_value(fact, clause.tokens)]
    head = {token.stem for token in clause.head}

    def rank(fact: Fact) -> tuple[int, bool, bool, int]:
        cues = cued[fact]
        return len(cues) + len(cues & head), bool(fact.label) and cues >= fact.label, fact in valued, -len(fact.cues)

    for fact in sorted(cued, key=rank, reverse=True)[:3]:
        if grip := _grip(clause, fact, cued[fact], facts, has_value=fact in valued):
            return Naming(fact, grip)
    by_value = [fact for fact in valued if _value_suffices(clause, fact, facts)]
    return Naming(max(by_value, key=lambda fact: len(fact.value)), MatchStrength.VALUE) if by_value else None


def _grip(clause: Clause, fact: Fact, cues: set[str], facts: Facts, *, has_value: bool) -> MatchStrength | None:
    if _mixes_labels(clause, fact, cues, facts):
        return None
    own = sum(fact.knows(token) for token in clause.head)
    foreign = sum(not fact.knows(token) and not token.glued for token in clause.head)
    if has_value:
        return MatchStrength.FIRM if own >= foreign or len(cues) > 1 or cues >= fact.label else MatchStrength.LOOSE
    if fact.is_bare and 2 * len(cues) <= len(fact.label) and foreign:
        return None
    if (not foreign and (own or not clause.head or clause.link is None)) or _ends_with_label(clause, fact):
        return MatchStrength.FIRM
    if own > foreign or (_weight(cues) >= 2 and 2 * len(cues) > len(fact.cues)):
        return MatchStrength.LOOSE if clause.link else MatchStrength.FIRM
    return MatchStrength.LOOSE if own == foreign and _one_word_tells(clause, fact, cues) else None


def _ends_with_label(clause: Clause, fact: Fact) -> bool:
    """Whether the value comes first, as in "Beth is the skipper"."""
    after = {token.stem for token in clause.content if clause.link and token.start > clause.link.start}
    return bool(fact.label) and fact.label <= after <= fact.cues and len(clause.head) == 1


def _one_word_tells(clause: Clause, fact: Fact, cues: set[str]) -> bool:
    """A sentence's label is a mere topic, which an invented "team meeting" may share by chance."""
    if clause.link:
        return fact.is_bare or bool(cues - fact.label)
    if any(token.is_figure for token in clause.content):
        return clause.content[0].stem in cues or bool(cues & fact.label)
    return fact.is_bare and clause.content[0].stem in cues


def _weight(cues: set[str]) -> float:
    """A single Han character is about half a word."""
    return sum(0.5 if len(cue) == 1 else 1 for cue in cues)


def _mixes_labels(clause: Clause, fact: Fact, cues: set[str], facts: Facts) -> bool:
    """Whether a word of the label was exchanged for another: a copper otter is not the copper heron."""
    if not fact.is_bare or cues >= fact.label:
        return False
    strangers = [token for token in clause.head if not fact.knows(token)]
    is_reworded = clause.link is not None and len(fact.label) > 2 and len(clause.head) == len(fact.label)
    keeps_last_word = bool(clause.head) and fact.knows(clause.head[-1])
    return any(token.stem in facts.label_words or (is_reworded and keeps_last_word) for token in strangers)


def _value_suffices(clause: Clause, fact: Fact, facts: Facts) -> bool:
    """A value with no label is believed when it stands alone, or is too peculiar to be chance."""
    strangers = [token for token in clause.content if not fact.knows(token)]
    if not strangers:
        is_count = fact.value[0].kind is Kind.NUMBER and len(fact.value) == 1 and _is_counting(clause)
        return not (clause.ignorance or is_count or any(token.negated for token in clause.content))
    if len(fact.label) > 1 and any(token.stem in facts.label_words for token in strangers):
        return False
    is_brief = clause.is_keyed or len(strangers) == 1
    is_name = fact.value[0].kind is Kind.WORD and fact.value[0].capital and is_brief
    return not fact.cues or is_name or len(fact.value) > 2 or (len(fact.value) == 2 and (is_brief or _is_code(fact)))


def _is_code(fact: Fact) -> bool:
    """Whether the value is a code as long as LH417, which does not turn up by chance as B4 may."""
    return fact.value[-1].glued and sum(len(part.key) for part in fact.value) >= _SHORTEST_TELLING_CODE


def _is_counting(clause: Clause) -> bool:
    """Whether the number is a count, as in "4 items" or "I have 4 of them"."""
    return len(clause.tokens) > 3 or any(token.key in ("item", "items", "entries", "of") for token in clause.tokens)
