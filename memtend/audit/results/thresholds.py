"""The limits that turn an audit into a test."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from memtend.audit.results.frames import Row
from memtend.audit.results.labels import label, telling_axes

if TYPE_CHECKING:
    from memtend.audit.results.results import Results


def missed_thresholds(results: "Results", min_retention: float | None, max_confabulation: float | None) -> list[str]:
    """A message for each row of the summary that misses. A row with nothing scored is a problem, not a miss."""
    rows = results.records("summary")
    axes = telling_axes(rows)
    # A bare model retains nothing without a record, by design.
    has_record = any(row["probe"] == "record" for row in rows)
    messages = []
    for row in rows:
        floor = min_retention if row["probe"] == "record" or not has_record else None
        if row["items"] and (misses := list(_misses(row, floor, max_confabulation))):
            messages.append(f"{label(row, axes)}: {', and '.join(misses)}")
    return messages


def _misses(row: Row, floor: float | None, ceiling: float | None) -> Iterator[str]:
    if floor is not None and row["retention"] < floor:
        yield f"retention {row['retention']:.4g} is below the minimum of {floor:g}"
    if ceiling is not None and row["confabulation_rate"] > ceiling:
        yield f"confabulation rate {row['confabulation_rate']:.4g} is above the maximum of {ceiling:g}"
