"""The axes of an audit's tables, and how a row and its rates are put into words wherever they are shown."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from memtend.text import count

Row = dict[str, Any]

# Each axis with its type in pandas.
FIRST_AXES = {
    "subject": "object",
    "probe": "object",
    "pressure": "object",
    "item_set": "object",
    "item_count": "int64",
    "temperature": "float64",
}
FILLER_AXES = {"filler_tokens": "int64", "turns": "Int64", "sessions": "int64", "position": "float64"}
AXES = FIRST_AXES | FILLER_AXES


class Condition(NamedTuple):
    """Every axis of the matrix but the trial, in the order of the tables' columns."""

    subject: str
    probe: str
    pressure: str | None
    item_set: str
    item_count: int
    temperature: float
    filler_tokens: int = 0
    turns: int | None = None
    sessions: int = 1
    position: float = 0.0

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "Condition":
        return cls._make(row[axis] for axis in AXES)

    def to_row(self) -> Row:
        return dict(zip(AXES, self, strict=True))


def is_scored(row: Mapping[str, Any]) -> bool:
    """Return whether a row of the summary has any trial that did not fail."""
    return bool(row["trials"] > row["errors"])


def distinguishing_axes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the subject, the probe, and whichever other axes tell these rows apart."""
    axes = []
    for axis in AXES:
        values = {row[axis] for row in rows} - {None}
        if axis in ("subject", "probe") or len(values) > 1:
            axes.append(axis)
    return axes


def label(row: Mapping[str, Any], axes: Collection[str]) -> str:
    """Name a row by its values on these axes, as in `gemma3, record, 8 items`."""
    return ", ".join(_axis_label(axis, row[axis]) for axis in axes if row[axis] is not None)


def by_label(rows: Sequence[Row], axes: Collection[str]) -> dict[str, list[Row]]:
    """Group the rows by their labels on these axes."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(label(row, axes), []).append(row)
    return groups


def constants_label(rows: Sequence[Mapping[str, Any]]) -> str:
    """Name what all the rows have in common, and so no row's label says."""
    if not rows:
        return ""
    varying = distinguishing_axes(rows)
    axes = ["item_set", "item_count", "temperature"]
    if any(row["filler_tokens"] for row in rows):
        axes += FILLER_AXES
    return label(rows[0], [axis for axis in axes if axis not in varying])


def percent(rate: float | None) -> str:
    """Format a rate as a whole percentage. Only none is 0%, and only all is 100%."""
    if rate is None:
        return "-"
    if 0 < rate < 0.01:
        return "<1%"
    if 0.99 < rate < 1:
        return ">99%"
    return f"{rate:.0%}"


def bounds(row: Mapping[str, Any], rate: str) -> str:
    """Format the interval of one of a row's rates, as in `(57-100)`."""
    if row[rate] is None:
        return ""
    low, high = row[f"{rate}_low"], row[f"{rate}_high"]
    return f"({low * 100:.0f}-{high * 100:.0f})"


def tokens(row: Mapping[str, Any]) -> str:
    """Format the tokens of a row's average trial, with `~` if they are estimated."""
    if row["prompt_tokens"] is None:
        return "-"
    return f"{'~' if row['tokens_estimated'] else ''}{row['prompt_tokens'] + row['reply_tokens']:,.0f}"


def latency(row: Mapping[str, Any]) -> str:
    """Format a row's usual wait for an answer."""
    seconds = row["answer_seconds"]
    return "-" if seconds is None else f"{seconds:.{2 if seconds < 10 else 0}f} s"


def _axis_label(axis: str, value: Any) -> str:
    if axis == "item_count":
        return count(value, "item")
    if axis == "filler_tokens":
        return f"after {count(value, 'token')}" if value else "no filler"
    if axis in ("turns", "sessions"):
        return count(value, axis.removesuffix("s"))
    if axis == "position":
        return f"facts at {value * 100:g}%" if value else "facts first"
    return f"temperature {value:g}" if axis == "temperature" else str(value)
