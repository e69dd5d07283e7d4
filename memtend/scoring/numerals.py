"""Reads numbers that are written in German, French or Spanish words, with text2num."""

import re
from collections.abc import Sequence
from functools import lru_cache

from text_to_num import alpha2digit

_LANGUAGES = ("de", "fr", "es")
_NUMBER = re.compile(r"(?P<digits>\d+(?:[.,]\d+)?|\d(?: \d)+)(?:\.|[^\W\d]{1,4})?")  # with an ordinal's ending
# text2num wants the accents that people leave out.
_RESPELT = {"fuenf": "fünf", "funf": "fünf", "zwoelf": "zwölf", "zwolf": "zwölf", "veintiún": "veintiuno"}
_MISSPELT = re.compile("|".join(_RESPELT))


def read_number(written: Sequence[str]) -> tuple[str, int] | None:
    """Return the digits of the longest number that these words open with, and how many of the words it takes."""
    for length in range(len(written), 0, -1):
        if digits := _as_digits(" ".join(written[:length])):
            return digits, length
    return None


def starts_number(word: str) -> bool:
    """Return whether the word is a number in any of the languages."""
    return _as_digits(word) is not None


@lru_cache(maxsize=16384)
def _as_digits(phrase: str) -> str | None:
    if not phrase.replace(" ", "").replace("-", "").isalpha():
        return None
    respelt = _MISSPELT.sub(lambda word: _RESPELT[word[0]], phrase.lower().replace("-", " "))
    for language in _LANGUAGES:
        if number := _NUMBER.fullmatch(alpha2digit(respelt, language, 0)):
            return number["digits"].replace(" ", "").replace(",", ".")
    return None
