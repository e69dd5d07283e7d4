"""Compares what was said with an item's value."""

from collections.abc import Sequence
from itertools import pairwise

from memtend.scoring.facts import Fact
from memtend.scoring.tokens import Kind, Token

_OPPOSITE_PREFIXES = ("un", "in", "non", "dis", "не")


def same(expected: Token, said: Token) -> bool:
    if expected.key in said.keys or said.key in expected.keys:
        return True
    # Ordinary words may be inflected. Names may not: Anne is not Ann.
    return expected.kind is Kind.WORD and not expected.capital and expected.stem == said.stem


def affirms(expected: Token, said: Token) -> bool:
    """Whether the two agree, counting "not paid" as "unpaid"."""
    if expected.negated == said.negated:
        return same(expected, said)
    return any(prefix + expected.key == said.key or prefix + said.key == expected.key for prefix in _OPPOSITE_PREFIXES)


def holds_value(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Whether all of the value is there, affirmed or not."""
    return bool(fact.value) and all(any(same(part, token) for token in tokens) for part in fact.value)


def missing_parts(fact: Fact, tokens: Sequence[Token]) -> list[Token]:
    """The parts of the value that the tokens do not affirm. No token stands for two parts."""
    unused, missing = list(tokens), []
    for part in fact.value:
        if match := next((token for token in unused if affirms(part, token)), None):
            unused.remove(match)
        else:
            missing.append(part)
    return missing


def is_respaced(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Whether the value is there with other spacing, as 7-7-3-1 for 7731."""
    said = [token for token in tokens if token.is_content and token.stem not in fact.cues and not token.negated]
    return len(said) != len(fact.value) and _joined(said) == _joined(fact.value)


def _joined(tokens: Sequence[Token]) -> str:
    return "".join(token.key.zfill(min(token.end - token.start, 2)) for token in tokens)


def garbles_code(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Whether a code's parts are out of order, or have something stuck to them."""
    for first, second in pairwise(fact.value):
        if second.glued and not any(same(first, a) and same(second, b) for a, b in pairwise(tokens)):
            return True
    return any(
        after.glued
        and _is_value(fact, own)
        and not (fact.knows(extra) or extra.negated)
        and (extra.is_figure or len(fact.value) > 1 or len(extra.key) == 1)
        for before, after in pairwise(tokens)
        for own, extra in ((before, after), (after, before))
    )


def _is_value(fact: Fact, token: Token) -> bool:
    return any(same(part, token) for part in fact.value)


def changes_detail(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Whether a unit, an owner or the word that qualifies the value was exchanged for another."""
    new = [token for token in tokens if not fact.knows(token) and not token.negated]
    if not new:
        return False
    lost = [token for token in fact.tokens if not any(same(token, said) for said in tokens)]
    if all(any(token.kind is Kind.UNIT for token in side) for side in (lost, new)):
        return True
    words = [token for token in lost if token.kind is Kind.WORD]
    before = [pair for pair in pairwise(fact.tokens) if pair[0] in words and _is_detail(fact, *pair, len(words))]
    after = [
        (word, anchor)
        for anchor, word in pairwise(fact.tokens)
        if word in words and word.capital and anchor in fact.value
    ]
    return _has_stand_in(before, tokens, new) or _has_stand_in(after, tokens[::-1], new)


def _has_stand_in(details: list[tuple[Token, Token]], tokens: Sequence[Token], new: list[Token]) -> bool:
    """Each detail is a lost word and its neighbour. A stand-in is a new word with the same neighbour."""
    return any(
        said in new and said.kind is Kind.WORD and said.capital >= word.capital and same(anchor, neighbour)
        for word, anchor in details
        for said, neighbour in pairwise(tokens)
        if len(said.key) < 6 or not word.key.startswith(said.key)  # an abbreviation changes nothing
    )


def _is_detail(fact: Fact, word: Token, following: Token, words_lost: int) -> bool:
    if word.capital:
        if word is fact.tokens[0] and not word.owns:  # its capital may only be the sentence's
            return words_lost == 1 and len(fact.cues - fact.label) > 1 and word.stem not in fact.label
        return word.owns or following in fact.value
    is_last = following is fact.value[-1] and following.kind is Kind.WORD and not following.capital
    place = fact.tokens.index(word)
    return is_last and place > 0 and fact.tokens[place - 1].kind is Kind.FILLER
