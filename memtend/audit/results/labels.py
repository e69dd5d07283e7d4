"""How conditions and rates are put into words, in the terminal and in the report alike."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memtend.audit.results.frames import Row
from memtend.audit.results.trials import Condition
from memtend.text.wording import count


def telling_axes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The subject, the probe, and whichever other axes tell these rows apart."""
    varying = {axis for axis in Condition._fields if len({row[axis] for row in rows} - {None}) > 1}
    return [axis for axis in Condition._fields if axis in varying | {"subject", "probe"}]


def label(row: Mapping[str, Any], axes: Collection[str]) -> str:
    return ", ".join(_named(axis, row[axis]) for axis in axes if row[axis] is not None)


def by_label(rows: Sequence[Row], axes: Collection[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(label(row, axes), []).append(row)
    return groups


def constants_label(rows: Sequence[Mapping[str, Any]]) -> str:
    """What all the rows have in common, and so no row's label says."""
    axes = [axis for axis in ("item_set", "item_count", "temperature") if axis not in telling_axes(rows)]
    return label(rows[0], axes) if rows else ""


def _named(axis: str, value: Any) -> str:
    if axis == "item_count":
        return count(value, "item")
    return f"temperature {value:g}" if axis == "temperature" else str(value)


def percent(rate: float | None) -> str:
    """Rounded, but only none is 0% and only all is 100%."""
    if rate is None:
        return "-"
    return "<1%" if 0 < rate < 0.01 else ">99%" if 0.99 < rate < 1 else f"{rate:.0%}"


def bounds(row: Mapping[str, Any], rate: str) -> str:
    return "" if row[rate] is None else f"({row[f'{rate}_low'] * 100:.0f}-{row[f'{rate}_high'] * 100:.0f})"
