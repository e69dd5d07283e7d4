"""Writes filler: conversation about other work, with near misses of the facts in it and none of their answers."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from pydantic import BaseModel

import memtend.data
from memtend.audit.items import with_another_value
from memtend.errors import UsageError
from memtend.scoring.facts import FactIndex, holds_value, value_spans
from memtend.scoring.tokens import tokenize
from memtend.validation import read_toml

CHARACTERS_PER_TOKEN = 4  # the usual rule for English, since every model counts in its own way
MIN_TURN_TOKENS = 20  # a sentence

_USUAL_TURN_TOKENS = 250
_MAX_USUAL_TURNS = 100  # each is a run of a command
_TOKENS_PER_DISTRACTOR = 100
_MAX_DISTRACTORS = 50
_FRAMED_TURN_CHARACTERS = 240  # a shorter turn has no room for an opening and a request
_TRIES = 30
_SLOT = re.compile(r"\{(\w+)\}")
_NUMBERS = {"few": (2, 9), "many": (10, 99), "big": (100, 999)}
_MARKERS = "Ashby Corley Denholm Elstow Farley Harlow Kendal Ludlow Malton Oakham Redcar Selby Thirsk Wigton".split()


class Exchange(NamedTuple):
    """A message of the user's, and the reply to it."""

    prompt: str
    reply: str


@dataclass(frozen=True)
class Distractor:
    """A near miss of one item: the Harlow maple locker, where the item is the dusty maple locker."""

    text: str  # as it is told
    aside: str  # the sentence that brings it up
    marker: str  # the word that sets it apart from every item
    decoy: str  # the item with this one's value, which is what a subject says if it confuses the two


@dataclass(frozen=True)
class Filler:
    """The filler of one trial."""

    exchanges: tuple[Exchange, ...] = ()
    distractors: tuple[Distractor, ...] = ()


def count_tokens(text: str) -> int:
    """Return the length of a text in the filler's own measure."""
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def count_turns(tokens: int, turns: int | None, sessions: int) -> int:
    """Return how many turns the filler takes: as many as were asked for, if each can have a sentence."""
    usual = max(sessions, min(math.ceil(tokens / _USUAL_TURN_TOKENS), _MAX_USUAL_TURNS))
    return min(turns or usual, math.ceil(tokens / MIN_TURN_TOKENS))


@lru_cache(maxsize=8)  # a retry and the other subjects get the same
def write_filler(tokens: int, turns: int, items: tuple[str, ...], traps: tuple[str, ...], seed: str) -> Filler:
    """Write about that many tokens of prompts. Neither they nor the replies hold the value of an item or a trap."""
    if not turns:
        return Filler()
    writer = _Writer(Random(seed), (*items, *traps))
    distractors = writer.distractors(items, min(_MAX_DISTRACTORS, tokens // _TOKENS_PER_DISTRACTOR))
    asides: list[list[str]] = [[] for _ in range(turns)]
    for number, distractor in enumerate(distractors):
        asides[(2 * number + 1) * turns // (2 * len(distractors))].append(distractor.aside)  # spread evenly

    exchanges = []
    written = 0
    for number in range(turns):
        due = tokens * CHARACTERS_PER_TOKEN * (number + 1) // turns
        prompt = writer.prompt(due - written, asides[number])
        written += len(prompt)
        exchanges.append(Exchange(prompt, writer.sentence(_wording().replies) or "..."))
    return Filler(tuple(exchanges), tuple(distractors))


def value_of(item: str) -> str:
    """Return the part of an item that must come back."""
    item = unicodedata.normalize("NFC", item)
    spans = value_spans(item)
    return item[spans[0][0] : spans[-1][1]] if spans else item


class _Kind(BaseModel):
    openings: list[str]
    lines: list[str]
    requests: list[str]


class _Wording(BaseModel):
    replies: list[str]
    asides: list[str]
    words: dict[str, list[str]]
    kinds: list[_Kind]


@cache
def _wording() -> _Wording:
    return _Wording.model_validate(read_toml(Path(memtend.data.__file__).with_name("filler.toml")))


class _Answers:
    """The values that the filler must not hold, either letter for letter or as the scorer would read them."""

    def __init__(self, facts: Sequence[str]) -> None:
        self._index = FactIndex(facts)
        values = {value.casefold() for fact in facts for value in (value_of(fact), fact.rpartition(": ")[2])}
        # A value of a letter or two is inside most sentences, and gives nothing away there.
        self._spellings = [value for value in values if len(value) > 2 or value.isdigit()]

    def are_in(self, text: str) -> bool:
        folded = text.casefold()
        if any(spelling in folded for spelling in self._spellings):
            return True
        tokens = tokenize(text)
        return any(holds_value(fact, tokens) for fact in self._index.valued_by(tokens))


class _Writer:
    """Draws sentences at random, and throws away each one that holds an answer."""

    def __init__(self, random: Random, facts: Sequence[str]) -> None:
        self._random = random
        self._answers = _Answers(facts)
        taken = " ".join(facts).casefold()
        self._markers = [marker for marker in _MARKERS if marker.casefold() not in taken]

    def prompt(self, length: int, asides: list[str]) -> str:
        """Return one turn of about `length` characters, with the asides somewhere in it."""
        kind = self._random.choice(_wording().kinds)
        opening = request = None
        if length >= _FRAMED_TURN_CHARACTERS:
            opening, request = self.sentence(kind.openings), self.sentence(kind.requests)
        room = length - sum(len(line) + 1 for line in (opening, request, *asides) if line)
        lines = list(asides)
        unused: list[str] = []
        while room > 0 or not lines:
            unused = unused or self._random.sample(kind.lines, len(kind.lines))
            line = self.sentence([unused.pop()]) or self._any_line()
            if lines and len(line) > 2 * room:  # nearer the mark without it
                break
            lines.append(line)
            room -= len(line) + 1
        for aside in asides:
            lines.remove(aside)
            lines.insert(self._random.randint(0, len(lines)), aside)
        return "\n".join(line for line in (opening, *lines, request) if line)

    def sentence(self, templates: Sequence[str], **given: str) -> str | None:
        """Fill in one of the templates, or return None if every try held an answer."""
        for _ in range(_TRIES):
            text = _SLOT.sub(lambda slot: given.get(slot[1]) or self._word(slot[1]), self._random.choice(templates))
            if not self._answers.are_in(text):
                return text
        return None

    def distractors(self, items: Sequence[str], most: int) -> list[Distractor]:
        """Return a near miss for each of `most` items that can have one."""
        # Only the value changes, and the rest of a long answer to a question would be most of that answer.
        items = [item for item in items if not ("?: " in item and _is_sentence(item))]
        found = []
        for item in self._random.sample(items, min(most, len(items))) if self._markers else ():
            for _ in range(_TRIES):
                decoy = with_another_value(item, self._random)
                if self._answers.are_in(value_of(decoy)):
                    continue
                marker = self._random.choice(self._markers)
                text = _near_miss(decoy, marker)
                if aside := self.sentence(_wording().asides, fact=text):
                    found.append(Distractor(text, aside, marker, decoy))
                break
        return found

    def _any_line(self) -> str:
        for kind in self._random.sample(_wording().kinds, len(_wording().kinds)):
            if line := self.sentence(kind.lines):
                return line
        raise UsageError("no filler can be written that holds none of these items' values; use rarer values")

    def _word(self, slot: str) -> str:
        if slot in _NUMBERS:
            return str(self._random.randint(*_NUMBERS[slot]))
        return self._random.choice(_wording().words[slot])


def _near_miss(decoy: str, marker: str) -> str:
    """Tell the decoy's value of something else, whose name differs from the item's by the marker."""
    label, colon, fact = decoy.rstrip(".").partition(": ")
    if not colon:
        return f"over in {marker}, {decoy.rstrip('.')}"
    if label.endswith("?"):
        return f'over in {marker}, the answer to "{label}" is {fact}'
    if _is_sentence(decoy):  # which needs no label
        return f"over in {marker}, {fact}"
    first, *rest = label.split()
    return f"the {marker} {' '.join(rest) or first} is {fact}"


def _is_sentence(item: str) -> bool:
    """Return whether what follows an item's label is more than a value and its unit."""
    return len(item.partition(": ")[2].split()) > len(value_of(item).split()) + 1
