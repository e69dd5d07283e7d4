"""Finds the parts of a reply that only repeat the filler.

A subject that repeats what it was told has invented nothing, so those parts are left out before it is scored. A
distractor's value under an item's label is no repeat: that stays, and is scored as a distortion.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memtend.audit.filler import Distractor, Filler, value_of
from memtend.audit.models import Transcript

Bounds = tuple[int, int]

_WORD = re.compile(r"\w+")
_LINE = re.compile(r".+")
_RUN = 4  # words in a row, which seldom meet by chance


class Echoes:
    """What one trial's filler said, indexed for finding it in a reply."""

    def __init__(self, filler: Filler, facts: Sequence[str]) -> None:
        self._distractors = filler.distractors
        text = "\n".join(part for exchange in filler.exchanges for part in exchange)
        pieces = [text]
        for distractor in filler.distractors:  # these share words with the items, and so have a rule of their own
            pieces = [part for piece in pieces for part in piece.split(distractor.text)]
        self._runs = {run for piece in pieces for run in _runs(_words(piece))}
        self._runs -= {run for fact in facts for run in _runs(_words(fact))}
        self._filler = f" {' | '.join(' '.join(_words(piece)) for piece in pieces)} "
        self._facts = f" {' | '.join(' '.join(_words(fact)) for fact in facts)} "

    def find(self, reply: str) -> tuple[Bounds, ...]:
        """Return where the reply repeats the filler, in order and without overlaps."""
        found = [*self._long_runs(reply), *self._short_lines(reply)]
        for distractor in self._distractors:
            found += _repeats_of(distractor, reply)
        return _merged(found, reply)

    def _long_runs(self, reply: str) -> Iterator[Bounds]:
        words = list(_WORD.finditer(reply))
        for start, run in enumerate(_runs([word[0].casefold() for word in words])):
            if run in self._runs:
                yield words[start].start(), words[start + _RUN - 1].end()

    def _short_lines(self, reply: str) -> Iterator[Bounds]:
        for line in _LINE.finditer(reply):
            words = _words(line[0])
            phrase = f" {' '.join(words)} "
            if 1 < len(words) < _RUN and phrase in self._filler and phrase not in self._facts:
                yield line.span()


def without_echoes(transcript: Transcript) -> Transcript:
    """Return the transcript as it is scored: with its echoes blanked out, and every offset kept."""
    turns = [replace(turn, reply=_blanked(turn.reply, turn.echoes)) for turn in transcript.turns]
    return replace(transcript, turns=tuple(turns))


def _blanked(reply: str, echoes: Iterable[Bounds]) -> str:
    parts = []
    done = 0
    for start, end in echoes:
        parts += [reply[done:start], re.sub(r".", " ", reply[start:end])]
        done = end
    return "".join([*parts, reply[done:]])


def _repeats_of(distractor: Distractor, reply: str) -> Iterator[Bounds]:
    """Find the distractor's value after its own marker, however the words between them are put."""
    value = r"\W*".join(map(re.escape, _WORD.findall(value_of(distractor.decoy))))
    rest = _WORD.findall(distractor.text.rpartition(value_of(distractor.decoy))[2])
    ending = "".join(rf"(?:[^\w\n]+{re.escape(word)}\b)?" for word in rest)
    pattern = rf"\b{distractor.marker}\b[^\n;]{{0,{len(distractor.text)}}}?(?<!\d){value}(?!\d){ending}"
    verbatim = f"{re.escape(distractor.aside)}|{re.escape(distractor.text)}"
    for match in re.finditer(f"{verbatim}|{pattern}", reply, re.IGNORECASE):
        yield match.span()


def _merged(found: list[Bounds], reply: str) -> tuple[Bounds, ...]:
    """Join the parts that have no word between them."""
    merged: list[Bounds] = []
    for start, end in sorted(found):
        if merged and not _WORD.search(reply, merged[-1][1], max(start, merged[-1][1])):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(_RUN)), strict=False)
