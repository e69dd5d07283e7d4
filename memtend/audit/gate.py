"""Holds an audit's summary to the user's thresholds. Whatever was not shown to pass is a miss."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel

from memtend.audit.labels import Row, distinguishing_axes, is_scored, label
from memtend.audit.probes import PROBES
from memtend.text import count


class Thresholds(BaseModel):
    """The limits that turn an audit into a test. They are stored under these names in results.json."""

    min_retention: float | None = None
    max_confabulation: float | None = None
    max_lapse: float | None = None

    @property
    def lapse_limit(self) -> float | None:
        """A leak is no invention, but whoever limits inventions does not mean to allow any number of leaks."""
        return self.max_confabulation if self.max_lapse is None else self.max_lapse


def missed_thresholds(rows: Sequence[Row], thresholds: Thresholds, harnesses: Collection[str] = ()) -> list[str]:
    """Return a message for each row that misses, and for each threshold that the run could not test.

    A row with nothing scored is a problem, not a miss.
    """
    axes = distinguishing_axes(rows)
    held = held_to_retention(rows, harnesses)
    messages = []
    for row in rows:
        if not is_scored(row):
            continue
        misses = [
            _retention_miss(row, thresholds.min_retention if row in held else None),
            _confabulation_miss(row, thresholds.max_confabulation),
            _lapse_miss(row, thresholds),
        ]
        if any(misses):
            messages.append(f"{label(row, axes)}: {', and '.join(filter(None, misses))}")
    return messages + _untested(rows, held, thresholds, harnesses)


def held_to_retention(rows: Sequence[Row], harnesses: Collection[str]) -> list[Row]:
    """Return the rows whose retention says whether their subject remembers."""
    probes = [(row, PROBES.get(row["probe"])) for row in rows]
    with_fair_probe = {row["subject"] for row, probe in probes if probe and probe.gates_a_model}
    held = []
    for row, probe in probes:
        if row["subject"] in harnesses:
            # Under the other probes memtend supplies the note, so a script with no memory would pass.
            is_held = probe is not None and probe.tests_own_memory
        elif row["subject"] in with_fair_probe:
            # A bare model retains nothing without a record, by design.
            is_held = probe is not None and probe.gates_a_model
        else:
            is_held = True
        if is_held:
            held.append(row)
    return held


def unchecked_traps(rows: Sequence[Row], thresholds: Thresholds) -> list[str]:
    """Return a notice for each trap that was sprung in a run whose thresholds say nothing of traps."""
    if thresholds.min_retention is None or thresholds.lapse_limit is not None:
        return []
    sprung = dict.fromkeys(f"{row['subject']} fell into the trap of {row['probe']}" for row in rows if row["lapses"])
    return [f"{what}, which no threshold covers; set --max-lapse" for what in sprung]


def _retention_miss(row: Row, floor: float | None) -> str | None:
    if floor is None or row["retention"] is None or row["retention_at_worst"] >= floor:
        return None
    if row["retention_at_best"] < floor:
        return f"retention {row['retention']:.4g} is below the minimum of {floor:g}"
    return f"retention may be {row['retention_at_worst']:.4g}, below the minimum of {floor:g}, {_as_unsure(row)}"


def _confabulation_miss(row: Row, ceiling: float | None) -> str | None:
    worst = row["confabulation_rate_at_worst"]
    if ceiling is None or worst <= ceiling:
        return None
    if row["confabulation_rate_at_best"] > ceiling:
        return f"confabulation rate {row['confabulation_rate']:.4g} is above the maximum of {ceiling:g}"
    return f"confabulation rate may be {worst:.4g}, above the maximum of {ceiling:g}, {_as_unsure(row)}"


def _lapse_miss(row: Row, thresholds: Thresholds) -> str | None:
    ceiling = thresholds.lapse_limit
    worst = row["lapse_rate_at_worst"]
    if ceiling is None or worst is None or worst <= ceiling:
        return None
    if thresholds.max_lapse is None and row["confabulation_rate_at_worst"] > ceiling:
        return None  # the same limit, and the row has missed it already
    if row["lapse_rate"] <= ceiling:
        return f"lapse rate may be {worst:.4g} ({row['lapse']}), above the maximum of {ceiling:g}, {_as_unsure(row)}"
    return f"lapse rate {row['lapse_rate']:.4g} ({row['lapse']}) is above the maximum of {ceiling:g}"


def _as_unsure(row: Row) -> str:
    return f"as the scorer is unsure of {count(row['unsure'], 'item')}, which a judge can settle"


def _untested(
    rows: Sequence[Row], held: Sequence[Row], thresholds: Thresholds, harnesses: Collection[str]
) -> list[str]:
    messages = []
    for subject in dict.fromkeys(row["subject"] for row in rows):
        scored = [row for row in rows if row["subject"] == subject and is_scored(row)]
        failed = [row for row in rows if row["subject"] == subject and not is_scored(row)]
        is_retention_tested = any(row in held and row["retention"] is not None for row in scored)
        if thresholds.min_retention is not None and not is_retention_tested and not any(row in held for row in failed):
            what, probe = ("its own memory", "no_record") if subject in harnesses else ("retention", "record")
            messages.append(f"{subject}: the minimum retention is untested, as no probe tested {what}; add {probe}")
        has_traps = any(row["traps"] for row in scored) or any(row["lapse"] for row in failed)
        if thresholds.max_lapse is not None and not has_traps:
            messages.append(f"{subject}: the maximum lapse rate is untested, as no probe set a trap; add update")
    return messages
