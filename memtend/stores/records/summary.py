"""Keeps a record's summary from contradicting its corrected text."""

import re
import textwrap
from dataclasses import replace
from difflib import SequenceMatcher

from memtend.stores.records import Record

_WORD = re.compile(r"\w(?:[\w./:@-]*\w)?")
_NAME_PART = re.compile(r"[^\W_]+")
_SMALL_CHANGE = 0.6  # the least share of words that stay
_LENGTH = 120
_FILLER = frozenset("a an and are as at by for from in is it of on or the to with".split())


def rewritten(record: Record, text: str) -> Record:
    """The record with that text. Its summary takes the same corrections, or else becomes the text's first line."""
    summary = record.summary and (_corrected(record.summary, record.text, text) or _first_line(text))
    return replace(record, text=text, summary=summary)


def _corrected(summary: str, old: str, new: str) -> str | None:
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    if matcher.ratio() < _SMALL_CHANGE:
        return None
    swaps: dict[str, str] = {}
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            swaps |= zip(old_words[start:end], new_words[new_start:new_end], strict=True)
        elif tag != "equal" and "not" in _parts(" ".join(old_words[start:end] + new_words[new_start:new_end])):
            return None
    if any(word in swaps and old_words.count(word) > 1 for word in _WORD.findall(summary)):
        return None  # there is no telling which of them the summary means
    corrected = _WORD.sub(lambda match: swaps.get(match[0], match[0]), summary)
    return None if _parts(corrected) & (_parts(old) - _parts(new) - _FILLER) else corrected


def _parts(text: str) -> set[str]:
    return set(_NAME_PART.findall(text.lower()))


def _first_line(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return textwrap.shorten(line, _LENGTH, placeholder="...").removeprefix("...") or line[:_LENGTH]
