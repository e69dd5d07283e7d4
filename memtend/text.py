"""Small pieces of the text that people read: counts, ages, word diffs and escaped control characters."""

import re
from datetime import UTC, datetime
from difflib import SequenceMatcher

DAY = 24 * 60 * 60
HELD = "Held: the memory or its findings changed. This is carried out if they return, unless you withdraw it."

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

Pieces = list[tuple[str, bool]]  # each with whether the other text lacks it


def plain(text: object) -> str:
    """Return the text with anything that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), str(text))


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun: "1 file", "1,200 files"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def day(time: float) -> str:
    """Return the date in UTC, as 2026-03-01."""
    return datetime.fromtimestamp(time, UTC).date().isoformat()


def written_on(time: float | None) -> str:
    """Return the phrase that dates a memory exactly, as one of a pair needs."""
    return f"written {day(time)}" if time else "not dated"


def age(seconds: float) -> str:
    """Return a length of time as "today", "9 days ago" or "3 weeks ago"."""
    days = int(seconds // DAY)
    for unit, length in (("year", 365), ("month", 30), ("week", 7)):
        if days >= 2 * length:
            return f"{count(days // length, unit)} ago"
    return f"{count(days, 'day')} ago" if days > 0 else "today"


def timestamp(time: float) -> str:
    """Return the time in UTC, in ISO 8601."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def word_diff(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Split both texts into pieces, and mark the words in which they differ."""
    old_words, new_words = (re.findall(r"\w+|\W", text) for text in (old, new))
    steps = SequenceMatcher(None, old_words, new_words).get_opcodes()
    removed = [("".join(old_words[start:end]), tag != "equal") for tag, start, end, _, _ in steps]
    added = [("".join(new_words[start:end]), tag != "equal") for tag, _, _, start, end in steps]
    return removed, added
