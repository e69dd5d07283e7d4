"""The terms by which notes and code are matched, so that "retry limits" finds `RETRY_LIMIT` and `retryLimit`."""

import re
from functools import lru_cache

from memtend.code.words import stem

# Chinese and Japanese put no space between words, and Korean joins its particles to them.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]+|\d+(?:\.\d+)+|{_LETTER}+(?:-{_LETTER}+)*")
_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = re.compile(r"(?<=...)(?:ing|ed)$")
_LONGEST_WORD = 80  # a longer one is data
_FOREIGN_STEM = 6  # letters; this stands in for the endings of every other language


def words_in(text: str) -> list[str]:
    """Return the words of a text. `dry-run`, `dry_run` and `3.11` are one each."""
    return _WORD.findall(text)


def terms_in(text: str) -> set[str]:
    """Return the terms of all the words in a text."""
    return set().union(*map(terms_of, set(words_in(text))))


@lru_cache(maxsize=200_000)
def terms_of(word: str) -> tuple[str, ...]:
    """Return a word's terms: first the whole of it, which is the same in any convention, and then its parts."""
    if re.match(f"[{_UNSPACED}]", word):
        return tuple(word[start : start + 2] for start in range(len(word) - 1))
    if len(word) > _LONGEST_WORD:
        return ()
    if not word.isascii():
        return tuple(part[:_FOREIGN_STEM] for part in re.findall(r"[^\W_]{2,}", word.lower()))
    whole = re.sub("[-_]", "", word.lower()).replace(".", "x")
    parts = [] if "." in word else _PART.findall(word)
    return tuple(dict.fromkeys(_stem(part.lower()) for part in (whole, *parts) if len(part) > 1))


def _stem(word: str) -> str:
    return stem(_ENDING.sub("", word))
