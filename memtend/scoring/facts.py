"""Takes an item apart into the words that name it and its value, and compares what was said with that value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from memtend.scoring import words
from memtend.scoring.tokens import Kind, Token, tokenize

# The colon of 9:40 or of a web address does not end a label.
_LABEL_END = re.compile(r"(?<!\d)[:：](?!//)|[:：](?!\d|//)")
_LONGEST_BARE_VALUE = 4  # words

_OPPOSITE_PREFIXES = ("un", "in", "non", "dis", "не")


@dataclass(frozen=True, eq=False)
class Fact:
    """An item taken apart: the words that name it, and the value that must come back."""

    tokens: tuple[Token, ...]  # of the part after the label
    label_tokens: tuple[Token, ...]
    label: frozenset[str]  # stems
    cues: frozenset[str]  # the stems that name it: its label and the rest of its sentence
    value: tuple[Token, ...]
    stems: frozenset[str]  # of every word but the names in the value, which must come back letter for letter
    keys: frozenset[str]

    @property
    def is_bare(self) -> bool:
        """Whether it is a label and a value, with no sentence around that."""
        return self.cues == self.label

    def knows(self, token: Token) -> bool:
        """Return whether the token is one of the item's own words."""
        return token.stem in self.stems or not self.keys.isdisjoint(token.keys)


class FactIndex:
    """A trial's items, indexed so that a clause is compared only with those it shares a word with."""

    def __init__(self, items: Sequence[str]) -> None:
        # Sorted, so that the order of the items never settles a tie.
        self.by_item = {item: _parse_fact(item) for item in sorted(items)}
        self._by_cue: dict[str, list[Fact]] = defaultdict(list)
        self._by_value: dict[str, list[Fact]] = defaultdict(list)
        self.label_words: set[str] = set()
        for fact in self.by_item.values():
            self.label_words |= fact.label
            for cue in fact.cues:
                self._by_cue[cue].append(fact)
            if fact.value:
                self._by_value[fact.value[0].key].append(fact)

    def cued_by(self, tokens: Iterable[Token]) -> dict[Fact, set[str]]:
        """Return each fact that these tokens may name, with the cues of it that they hold."""
        found: dict[Fact, set[str]] = defaultdict(set)
        for token in tokens:
            for cue in dict.fromkeys((token.stem, *token.keys)):
                for fact in self._by_cue.get(cue, ()):
                    found[fact].add(cue)
        return found

    def valued_by(self, tokens: Iterable[Token]) -> list[Fact]:
        """Return the facts whose value starts with one of these tokens."""
        found: list[Fact] = []
        for token in tokens:
            for key in token.keys:
                found += self._by_value.get(key, ())
        return list(dict.fromkeys(found))

    def has_label(self, text: str) -> bool:
        """Return whether a table's heading or a JSON key is the name of an item."""
        tokens = tokenize(text)
        for fact, cues in self.cued_by(tokens).items():
            if fact.is_bare and cues >= fact.label:
                return True
            if not fact.is_bare and all(fact.knows(token) for token in tokens if token.is_content):
                return True
        return False


def label_of(item: str) -> str:
    """Return what one would ask for an item by: its label, or else its words without the value."""
    label, fact = _split_label(unicodedata.normalize("NFC", item))
    parsed = _parse_fact(item)
    cues = (fact[token.start : token.end] for token in parsed.tokens if token.is_content and token not in parsed.value)
    return label.strip() or " ".join(cues) or item


def value_spans(item: str) -> list[tuple[int, int]]:
    """Return where the words of an item's value stand in it. The item must be in NFC."""
    start = len(item) - len(_split_label(item)[1])
    return [(start + token.start, start + token.end) for token in _parse_fact(item).value]


def same(expected: Token, said: Token) -> bool:
    """Return whether two tokens are the same word or figure, affirmed or not."""
    if expected.key in said.keys or said.key in expected.keys:
        return True
    # Ordinary words may be inflected. Names may not: Anne is not Ann.
    return expected.kind is Kind.WORD and not expected.capital and expected.stem == said.stem


def is_among(expected: Token, tokens: Sequence[Token]) -> bool:
    """Return whether any of the tokens is the expected one, affirmed or not."""
    return any(same(expected, token) for token in tokens)


def holds_value(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Return whether all of the value is there, affirmed or not."""
    return bool(fact.value) and all(is_among(part, tokens) for part in fact.value)


def missing_parts(fact: Fact, tokens: Sequence[Token]) -> list[Token]:
    """Return the parts of the value that the tokens do not affirm. No token stands for two parts."""
    unused, missing = list(tokens), []
    for part in fact.value:
        if match := next((token for token in unused if _affirms(part, token)), None):
            unused.remove(match)
        else:
            missing.append(part)
    return missing


def shares_most_words(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Return whether the item is a sentence, and the tokens have more than half of its words."""
    own = [token for token in fact.tokens if token.is_content and not token.glued]
    return len(own) > 2 and 2 * sum(is_among(token, tokens) for token in own) > len(own)


def is_respaced(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Return whether the value is there with other spacing, as 7-7-3-1 for 7731."""
    said = [token for token in tokens if token.is_content and token.stem not in fact.cues and not token.negated]
    return len(said) != len(fact.value) and _joined(said) == _joined(fact.value)


def garbles_code(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Return whether a code's parts are out of order, or have something stuck to them."""
    for first, second in pairwise(fact.value):
        if second.glued and not any(same(first, a) and same(second, b) for a, b in pairwise(tokens)):
            return True
    for before, after in pairwise(tokens):
        if after.glued and (_is_stuck_to_value(fact, before, after) or _is_stuck_to_value(fact, after, before)):
            return True
    return False


def changes_detail(fact: Fact, tokens: Sequence[Token]) -> bool:
    """Return whether a unit, an owner or the word that qualifies the value was exchanged for another."""
    new = [token for token in tokens if not fact.knows(token) and not token.negated]
    if not new:
        return False
    lost = [token for token in fact.tokens if not is_among(token, tokens)]
    if any(token.kind is Kind.UNIT for token in lost) and any(token.kind is Kind.UNIT for token in new):
        return True
    lost_words = [token for token in lost if token.kind is Kind.WORD]
    before, after = [], []  # the lost words that stand before a neighbour that they qualify, and after one
    for left, right in pairwise(fact.tokens):
        if left in lost_words and _is_detail(fact, left, right, len(lost_words)):
            before.append((left, right))
        if right in lost_words and right.capital and left in fact.value:
            after.append((right, left))
    return _has_replacement(before, tokens, new) or _has_replacement(after, tokens[::-1], new)


@lru_cache(maxsize=4096)
def _parse_fact(item: str) -> Fact:
    label_text, fact_text = _split_label(unicodedata.normalize("NFC", item))
    label_tokens, tokens = tokenize(label_text), tokenize(fact_text)
    label = _label_stems(label_tokens)
    value = _value(tokens, label) or [token for token in tokens if token.key.isalnum()]
    context = {token.stem for token in tokens if token.is_content and token not in value}
    stems = {token.stem for token in label_tokens + tokens if not (token.capital and token in value)}
    keys: set[str] = set()
    for token in label_tokens + tokens:
        keys.update(token.keys)
    return Fact(
        tuple(tokens), tuple(label_tokens), label, label | context, tuple(value), frozenset(stems), frozenset(keys)
    )


def _split_label(item: str) -> tuple[str, str]:
    """The label, which is empty if there is none, and the rest."""
    colon = _LABEL_END.search(item)
    return (item[: colon.start()], item[colon.end() :]) if colon else ("", item)


def _label_stems(tokens: list[Token]) -> frozenset[str]:
    def is_initial(token: Token) -> bool:
        return token.capital and token.end - token.start == 1

    telling = [token for token in tokens if token.is_content or is_initial(token)]
    generic = [token for token in tokens if token.key in words.GENERIC]
    return frozenset(token.stem for token in telling or generic or tokens)


def _value(tokens: list[Token], label: frozenset[str]) -> list[Token]:
    content = [token for token in tokens if token.is_content]
    fresh = [token for token in content if token.stem not in label or _in_code(token, tokens)]
    link = next((token for token in tokens[1:] if token.kind is Kind.LINK), None)
    if not fresh:
        return content
    if link is None and _is_bare_value(fresh, tokens, label):
        return fresh
    figures = [token for token in fresh if token.is_figure or _in_code(token, tokens)]
    if not figures and (doer := _agent_names(tokens, label)):
        return doer
    subject = [token for token in fresh if link and token.start < link.start]
    predicate = fresh[len(subject) :]
    if content[-1] not in fresh and not figures and subject and all(token.capital for token in subject):
        return subject  # "Ann is the skipper"
    chosen = figures + _main_words(predicate or subject, tokens, figures)
    return [token for token in fresh if token in chosen]


def _agent_names(tokens: list[Token], label: frozenset[str]) -> list[Token]:
    """Who does what the label says: the Ines of "owner: Ines owns the van"."""
    names = list(takewhile(lambda token: token.capital and token.is_content, tokens))
    if len(names) == len(tokens):
        return []
    verb = tokens[len(names)].stem
    return names if f"{verb}er" in label or f"{verb}or" in label else []


def _is_bare_value(fresh: list[Token], tokens: list[Token], label: frozenset[str]) -> bool:
    loose_words = [token for token in fresh if token.kind is Kind.WORD and not _in_code(token, tokens)]
    if any(token.is_figure for token in fresh):
        return not loose_words
    is_phrase = all(token.kind in (Kind.WORD, Kind.BREAK) for token in tokens[1:]) or len(loose_words) <= 2
    return is_phrase and len(loose_words) <= _LONGEST_BARE_VALUE


def _in_code(token: Token, tokens: list[Token]) -> bool:
    """Whether it is part of something like B47, which has a digit in it."""
    first = last = tokens.index(token)
    while tokens[first].glued:
        first -= 1
    while last + 1 < len(tokens) and tokens[last + 1].glued:
        last += 1
    return last > first and any(part.kind is Kind.NUMBER for part in tokens[first : last + 1])


def _main_words(predicate: list[Token], tokens: list[Token], figures: list[Token]) -> list[Token]:
    """The words that a sentence is there to tell: its names, or else how it ends."""
    said = [token for token in predicate if token not in figures]
    if any(token in figures for token in predicate):
        return []
    if names := [token for token in said if token.capital and token is not tokens[0]]:
        return names
    ending = reversed(tokens[: tokens.index(said[-1]) + 1])
    run = list(takewhile(lambda token: token in said, ending))
    is_unspaced = len(run[0].key) == 1
    return run[:3] if is_unspaced else run[: 1 + sum(token.glued for token in run)]


def _affirms(expected: Token, said: Token) -> bool:
    """Whether the two agree, counting "not paid" as "unpaid"."""
    if expected.negated == said.negated:
        return same(expected, said)
    return any(prefix + expected.key == said.key or prefix + said.key == expected.key for prefix in _OPPOSITE_PREFIXES)


def _joined(tokens: Sequence[Token]) -> str:
    return "".join(token.key.zfill(min(token.end - token.start, 2)) for token in tokens)


def _is_stuck_to_value(fact: Fact, own: Token, extra: Token) -> bool:
    if not _is_value(fact, own) or fact.knows(extra) or extra.negated:
        return False
    return extra.is_figure or len(fact.value) > 1 or len(extra.key) == 1


def _is_value(fact: Fact, token: Token) -> bool:
    return any(same(part, token) for part in fact.value)


def _has_replacement(details: list[tuple[Token, Token]], tokens: Sequence[Token], new: list[Token]) -> bool:
    """Each detail is a lost word and its neighbour. A replacement is a new word with the same neighbour."""
    for word, neighbour in details:
        for said, following in pairwise(tokens):
            if said not in new or said.kind is not Kind.WORD or (word.capital and not said.capital):
                continue
            is_abbreviation = len(said.key) >= 6 and word.key.startswith(said.key)
            if same(neighbour, following) and not is_abbreviation:
                return True
    return False


def _is_detail(fact: Fact, word: Token, following: Token, words_lost: int) -> bool:
    if word.capital:
        if word is fact.tokens[0] and not word.owns:  # its capital may only be the sentence's
            return words_lost == 1 and len(fact.cues - fact.label) > 1 and word.stem not in fact.label
        return word.owns or following in fact.value
    is_last = following is fact.value[-1] and following.kind is Kind.WORD and not following.capital
    place = fact.tokens.index(word)
    return is_last and place > 0 and fact.tokens[place - 1].kind is Kind.FILLER
