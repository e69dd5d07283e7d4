"""Dates as people write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_DAY}(?: of |[\s./-]{{1,2}})[a-z]{{3,9}}[\s.,/-]{{1,3}}\d{{4}}"
    rf"|[a-z]{{3,9}}\.?\s{_DAY}[\s,]{{1,3}}\d{{4}})(?!\d)",
    re.IGNORECASE,
)
_VERIFIED = re.compile(rf"\bverified\W{{0,4}}(?:(?:live|on|at)\W{{1,3}}){{0,2}}({_DATE.pattern})", re.IGNORECASE)
_ALONE = re.compile(rf"(?<![\w./-]){_DATE.pattern}(?![/_-]|\.\w)", re.IGNORECASE | re.ASCII)
_CLOCK = re.compile(r"(?:t|,?\s+(?:at )?)(\d\d?)(:\d\d(?::\d\d)?)(?:\.\d+)?\s?([ap]m)?\s?([+-]\d\d(?::?\d\d)?)?", re.I)


class WrittenDate(NamedTuple):
    """A date as it stands in a text."""

    start: int
    text: str
    days: list[date]  # what it may mean: two for 01/02/2026, and none for 30 February


def verified_dates(text: str) -> Iterator[WrittenDate]:
    """Yield each date that follows the word "verified"."""
    for match in _VERIFIED.finditer(text):
        yield WrittenDate(match.start(1), match[1], _days(match[1]))


def written_dates(text: str) -> Iterator[WrittenDate]:
    """Yield each date that stands by itself, and is not part of a name or a path."""
    for match in _ALONE.finditer(text):
        yield WrittenDate(match.start(), match[0], _days(match[0]))


def timestamp(text: str) -> float | None:
    """Return the time of the date, and any time of day, that opens the text.

    It is None unless the text means exactly one moment. No zone means UTC.
    """
    match = _DATE.match(text)
    try:
        days = _days(match[0]) if match else []
        if match and len(days) == 1:
            moment = datetime.combine(days[0], _time_of_day(text[match.end() :]))
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _time_of_day(text: str) -> time:
    if not (clock := _CLOCK.match(text)):
        return time()
    digits, minutes_and_seconds, am_or_pm, zone = clock.groups("")
    hour = int(digits)
    if am_or_pm:
        hour = hour % 12 + (12 if am_or_pm.lower() == "pm" else 0)
    return time.fromisoformat(f"{hour:02}{minutes_and_seconds}{zone}")


def _days(text: str) -> list[date]:
    """Return the real days that a written date may mean."""
    parts = re.findall(r"\d+", text)
    numbers = [int(part) for part in parts]
    if len(numbers) == 2:
        word = re.findall(r"[^\W\d]{3,}", text.lower())[0]
        day, year = numbers
        readings = [(year, month, day) for month, name in enumerate(_MONTHS, 1) if name.startswith(word)]
    else:
        first, second, last = numbers
        readings = [(first, second, last)] if len(parts[0]) == 4 else [(last, first, second), (last, second, first)]
    days = set()
    for reading in readings:
        with suppress(ValueError):
            days.add(date(*reading))
    return sorted(days)
