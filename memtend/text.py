"""Small pieces of the text that people read: counts, ages, word diffs and escaped control characters."""

import re
from datetime import UTC, datetime
from difflib import SequenceMatcher

# WAS: Small pieces of the sentences that people read.


DAY = 24 * 60 * 60
HELD = "Held: the memory or its findings changed. This is carried out if they return, unless you withdraw it."

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """The text, with anything that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), str(text))


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def day(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).date().isoformat()


def age(seconds: float) -> str:
    days = int(seconds // DAY)
    for unit, length in (("year", 365), ("month", 30), ("week", 7)):
        if days >= 2 * length:
            return f"{count(days // length, unit)} ago"
    return f"{count(days, 'day')} ago" if days > 0 else "today"


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


# WAS: The words in which two texts differ.


Pieces = list[tuple[str, bool]]  # each with whether the other text lacks it


def word_diff(old: str, new: str) -> tuple[Pieces, Pieces]:
    old_words, new_words = (re.findall(r"\w+|\W", text) for text in (old, new))
    steps = SequenceMatcher(None, old_words, new_words).get_opcodes()
    removed = [("".join(old_words[start:end]), tag != "equal") for tag, start, end, _, _ in steps]
    added = [("".join(new_words[start:end]), tag != "equal") for tag, _, _, start, end in steps]
    return removed, added
