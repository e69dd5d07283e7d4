"""One spelling for each number, time and date, however it was written."""

import re
from collections.abc import Sequence
from decimal import Decimal

_HAN_DIGITS = "〇一二三四五六七八九"
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:[,.' ]\d{3})+)(?:[.,](\d{1,2}))?")
_DECIMAL = re.compile(r"(\d+)[.,](\d+)")
HAN_NUMERALS = _HAN_DIGITS + "".join(_HAN_POWERS)


def month(number: int) -> str:
    return f"month {number}"


def weekday(number: int) -> str:
    return f"weekday {number}"


def number(text: str) -> list[str]:
    """The readings of a written number, the likeliest first."""
    if text.endswith("k"):
        return [f"{(Decimal(text[:-1]) * 1000).normalize():f}"]
    if grouped := _GROUPED.fullmatch(text):
        return [_decimal(re.sub(r"\D", "", grouped[1]), grouped[2] or "")]
    if decimal := _DECIMAL.fullmatch(text):
        whole, fraction = decimal.groups()
        as_time = [f"{int(whole)}:{fraction}"] if len(whole) <= 2 and len(fraction) == 2 else []
        return [_decimal(whole, fraction), *as_time]
    # 07 is seven, but 0412 is a code and differs from 412.
    return [str(int(text)) if len(text) == 2 else text]


def _decimal(whole: str, fraction: str) -> str:
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")


def time(hour: int, minute: int, half: str | None) -> list[str]:
    """The readings of a time of day. `half` starts with a or p on a twelve-hour clock."""
    if half is None:
        return [f"{hour}:{minute:02}"]
    exact = hour % 12 + (12 if half.startswith("p") else 0)
    # People say 3:30 for the afternoon, but not 9:30 for the evening.
    spoken = [f"{hour}:{minute:02}"] if 13 <= exact <= 18 else []
    return [f"{exact}:{minute:02}", *spoken]


def spelt_number(values: Sequence[int]) -> str:
    """Number words as digits: [60, 8] is 68, [12, 100, 50] is 1250, and [7, 7, 3, 1] is read out."""
    if len(values) > 1 and max(values) < 10:
        return "".join(map(str, values))
    total = group = 0
    for value in values:
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group = (group or 1) * 100
        else:
            group += value
    return str(total + group)


def han_number(text: str) -> str:
    if not _HAN_POWERS.keys() & set(text):
        return "".join(str(_HAN_DIGITS.index(character)) for character in text)
    total = digit = 0
    for character in text:
        if character in _HAN_POWERS:
            total, digit = total + (digit or 1) * _HAN_POWERS[character], 0
        else:
            digit = _HAN_DIGITS.index(character)
    return str(total + digit)
