"""Reads dates as stretches of days, so that "the Friday before 15 July 2023" can be compared with "14 July"."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memtend.scoring import words
from memtend.scoring.tokens import Kind, Token

_ANY_YEAR = 2000  # for dates that name none; it has a 29 February
_LONGEST_LEAD = 6  # tokens before a date that may qualify it
_DAYS = {"day": 1, "days": 1, "night": 1, "week": 7, "weeks": 7, "month": 30, "months": 30}
_DIRECTIONS = {"before": -1, "prior": -1, "after": 1, "following": 1}
_SATURDAY = 6
_PARTS_OF_MONTH = {
    **dict.fromkeys(("early", "beginning", "start"), (1, 10)),
    **dict.fromkeys(("mid", "middle"), (11, 20)),
    **dict.fromkeys(("late", "end"), (21, 31)),
    "last week": (22, 31),
}


@dataclass(frozen=True)
class Period:
    """The days on which something may have happened."""

    first: date
    last: date
    tokens: tuple[Token, ...]
    has_year: bool
    is_shifted: bool  # it is counted from another day
    is_rough: bool  # it has words that the days do not capture, such as "summer"

    @property
    def wording(self) -> set[str]:
        """The words that make it rough."""
        return {token.key for token in self.tokens if _is_qualifier(token)} - {"last"}

    def holds(self, other: "Period") -> bool:
        return self.first <= other.first and other.last <= self.last

    def days_from(self, other: "Period") -> int:
        """Return the gap between the two, which is 0 if they overlap."""
        return max((self.first - other.last).days, (other.first - self.last).days, 0)


def read_periods(tokens: Sequence[Token], year: int = _ANY_YEAR) -> list[Period]:
    """Return the dates among the tokens. One with no year of its own is put in `year`."""
    periods, position = [], 0
    for start, end, named in _dates(tokens):
        lead = list(tokens[max(position, start - _LONGEST_LEAD) : start])
        while any(token.kind is Kind.BREAK for token in lead):
            del lead[0]
        position = end
        try:
            periods.append(_period(named, year, lead, tokens[start:end]))
        except (ValueError, OverflowError):  # 31 June
            continue
    return periods


@dataclass
class _Date:
    year: int | None = None
    month: int | None = None
    day: int | None = None


def _dates(tokens: Sequence[Token]) -> Iterator[tuple[int, int, _Date]]:
    """Where each date starts and ends among the tokens, and what it names."""
    start = 0
    while start < len(tokens):
        named, end = _date_at(tokens, start)
        if named.month or (named.year and not named.day):
            yield start, end, named
            start = end
        else:
            start += 1


def _date_at(tokens: Sequence[Token], start: int) -> tuple[_Date, int]:
    named, end = _Date(), start
    for place in range(start, len(tokens)):
        token = tokens[place]
        month = _numbered(token, "month")
        number = int(token.key) if token.key.isdecimal() and len(token.key) <= 4 else 0
        if month and not named.month:
            named.month = month
        elif 1900 <= number <= 2100 and not named.year:
            named.year = number
        elif 1 <= number <= 31 and not named.day and (named.month or not named.year):
            named.day = number
        elif place == end > start and token.key in (",", "of", "de", "the", "."):
            continue
        else:
            break
        end = place + 1
    return named, end


def _numbered(token: Token, what: str) -> int | None:
    return next((int(key.split()[1]) for key in token.keys if key.startswith(f"{what} ")), None)


def _period(named: _Date, usual_year: int, lead: list[Token], own: Sequence[Token]) -> Period:
    year = named.year or usual_year
    first = date(year, named.month or 1, named.day or 1)
    last_month = named.month or 12
    last = date(year, last_month, named.day or monthrange(year, last_month)[1])
    has_year = named.year is not None
    if named.day and (shifted := _shifted(first, lead)):
        return Period(*shifted, (*lead, *own), has_year, is_shifted=True, is_rough=False)
    qualifiers = list(filter(_is_qualifier, lead))
    part = _PARTS_OF_MONTH.get(" ".join(token.keys[-1] for token in qualifiers))
    if part and named.month and not named.day:
        first, last = first.replace(day=part[0]), last.replace(day=min(part[1], last.day))
        return Period(first, last, (*qualifiers, *own), has_year, is_shifted=False, is_rough=False)
    return Period(first, last, (*qualifiers, *own), has_year, is_shifted=False, is_rough=bool(qualifiers))


def _is_qualifier(token: Token) -> bool:
    return token.keys[-1] in words.ROUGH_TIMES or token.key in _DIRECTIONS


def _shifted(day: date, lead: list[Token]) -> tuple[date, date] | None:
    """The days that "the week before", "the Friday after" or "the weekend of" a day mean."""
    for place, token in enumerate(lead[1:], 1):
        unit, direction = lead[place - 1], _DIRECTIONS.get(token.key, 0)
        if not direction and token.key != "of":
            continue
        counted = lead[place - 2].key if place > 1 else ""
        times = int(counted) if counted.isdecimal() and len(counted) < 4 else 1
        if offsets := _offsets(day, unit, direction, times, is_few=counted == "few"):
            return day + timedelta(min(offsets)), day + timedelta(max(offsets))
    return None


def _offsets(day: date, unit: Token, direction: int, times: int, *, is_few: bool) -> tuple[int, int] | None:
    length = _DAYS.get(unit.keys[-1])
    weekday = _SATURDAY if unit.stem == "weekend" else _numbered(unit, "weekday")
    if not direction:
        return (-6, 6) if length == 7 else (-2, 2) if weekday == _SATURDAY else None
    if weekday:
        offset = direction * ((direction * (weekday - day.isoweekday()) - 1) % 7 + 1 + 7 * (times - 1))
        return offset, offset + (unit.stem == "weekend")
    if length is None:
        return None
    if is_few:
        return direction * length, direction * 6 * length
    # "The week before" is the last seven days to some, and the last calendar week to others.
    slack = length - 1
    return direction * (times * length - slack), direction * (times * length + min(slack, day.weekday()))
