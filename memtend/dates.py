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
_CLOCK = re.compile(r"(?:t|,?\s+(?:at )?)(\d\d?)(:\d\d(?::\d\d)?)(?:\.\d+)?\s?([ap]m)?\s?([+-]\d\d(?::?\d\d)?)?", re.I)


class WrittenDate(NamedTuple):
    start: int
    text: str
    days: list[date]  # what it may mean: two for 01/02/2026, and none for 30 February


def verified_dates(text: str) -> Iterator[WrittenDate]:
    for match in _VERIFIED.finditer(text):
        yield WrittenDate(match.start(1), match[1], _days(match[1]))


def timestamp(text: str) -> float | None:
    """Of the date, with any time of day, that opens the text; None unless it means one thing. No zone means UTC."""
    match = _DATE.match(text)
    try:
        if match and len(days := _days(match[0])) == 1:
            moment = datetime.combine(days[0], _time_of_day(text[match.end() :]))
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _time_of_day(text: str) -> time:
    if not (clock := _CLOCK.match(text)):
        return time()
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
    return time.fromisoformat(f"{hour:02}{clock[2]}{clock[4] or ''}")


def _days(text: str) -> list[date]:
    parts = re.findall(r"\d+", text)
    numbers = [int(part) for part in parts]
    if len(numbers) == 2:
        word = re.findall(r"[^\W\d]{3,}", text.lower())[0]
        readings = [(numbers[1], n, numbers[0]) for n, name in enumerate(_MONTHS, 1) if name.startswith(word)]
    else:
        first, second, last = numbers
        readings = [(first, second, last)] if len(parts[0]) == 4 else [(last, first, second), (last, second, first)]
    days = set()
    for reading in readings:
        with suppress(ValueError):
            days.add(date(*reading))
    return sorted(days)
