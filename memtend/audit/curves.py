"""Retention and confabulation against the length of a conversation, and the lengths at which they go wrong.

A subject forgets when it loses more than a tenth of the items, and invents when more than a tenth of its answers
confabulate. An onset is the shortest length at which that is so beyond chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from memtend.audit.intervals import CONFIDENCE, Estimate
from memtend.audit.labels import AXES, Condition, Row, label
from memtend.audit.probes import is_blind
from memtend.audit.rates import estimates_of
from memtend.audit.tables import Tables, make_frame, records_of

TOLERANCE = 0.1

_CURVE_AXES = {axis: dtype for axis, dtype in AXES.items() if axis != "filler_tokens"}
_POINT_COLUMNS = {
    **_CURVE_AXES,
    **dict.fromkeys(("filler_tokens", "trials", "errors", "unsure"), "int64"),
    **dict.fromkeys(("retention", "retention_low", "retention_high"), "float64"),
    **dict.fromkeys(("confabulation_rate", "confabulation_rate_low", "confabulation_rate_high"), "float64"),
}
_ONSET_COLUMNS = {
    **_CURVE_AXES,
    **dict.fromkeys(("starts_to", "outcome"), "object"),
    **dict.fromkeys(("filler_tokens", "sound_tokens"), "Int64"),
}


class Measurement(NamedTuple):
    """How often something went wrong at one length."""

    filler_tokens: int
    proven: Estimate  # with every unsure item counted for the subject
    possible: float  # with every one counted against it


class Onset(NamedTuple):
    """Where something starts to go wrong."""

    outcome: str  # reached, not_reached, not_scored, or unclear if chance or unsure items could explain it
    filler_tokens: int | None = None  # where it is proven, or if unclear, where it first seems so
    sound_tokens: int | None = None  # no length up to this one was past the tolerance

    def __str__(self) -> str:
        if self.outcome == "not_scored":
            return "not scored"
        if self.outcome == "not_reached":
            return f"not reached by {self.sound_tokens:,} tokens"
        if self.outcome == "unclear":
            length = f"at {self.filler_tokens:,} tokens" if self.filler_tokens else "with no filler"
            return f"perhaps {length} (unproven)"
        if self.sound_tokens is not None:
            return f"between {self.sound_tokens:,} and {self.filler_tokens:,} tokens"
        return f"by {self.filler_tokens:,} tokens" if self.filler_tokens else "even with no filler"


@dataclass(frozen=True)
class Curve:
    """Rows of the summary that differ only in length, shortest first."""

    rows: list[Row]
    onsets: dict[str, Onset]  # by what starts: "forget" and "invent"

    def name(self, axes: Sequence[str]) -> str:
        """Name it by those of these axes that its rows share."""
        return label(self.rows[0], [axis for axis in axes if axis != "filler_tokens"])


def curves_of(tables: Tables, harnesses: Sequence[str]) -> list[Curve]:
    """Return a curve for each condition that was tried with filler."""
    rows = records_of(tables.summary)
    if not any(row["filler_tokens"] for row in rows):
        return []
    kept = estimates_of(tables.working, "retention_at_best", by=["condition"])
    invented = estimates_of(tables.working, "confabulation_rate_at_best", by=["condition"])
    groups: dict[Condition, list[int]] = {}  # a row's place in the summary is the number of its condition
    for number, row in enumerate(rows):
        groups.setdefault(Condition.of_row(row)._replace(filler_tokens=0), []).append(number)

    curves = []
    for condition, numbers in groups.items():
        numbers.sort(key=lambda number: rows[number]["filler_tokens"])
        if is_blind(condition.probe, condition.subject in harnesses) or not rows[numbers[-1]]["filler_tokens"]:
            continue  # no filler reached its answers
        losses, inventions = [], []
        for number in numbers:
            row = rows[number]
            if number in kept.index:
                lost = replace(kept[number], rate=1 - kept[number].rate)
                losses.append(Measurement(row["filler_tokens"], lost, 1 - row["retention_at_worst"]))
            if number in invented.index:
                inventions.append(
                    Measurement(row["filler_tokens"], invented[number], row["confabulation_rate_at_worst"])
                )
        onsets = {"forget": find_onset(losses), "invent": find_onset(inventions)}
        curves.append(Curve([rows[number] for number in numbers], onsets))
    return curves


def find_onset(measurements: Sequence[Measurement]) -> Onset:
    """Return the onset among measurements that go from the shortest length to the longest."""
    if not measurements:
        return Onset("not_scored")
    # Each length is another try, so each must be surer for the curve to be right as a whole.
    allowed_chance = (1 - CONFIDENCE) / len(measurements)
    sound = suspect = None
    for length, proven, possible in measurements:
        if proven.chance_if_at_most(TOLERANCE) < allowed_chance:
            return Onset("reached", length, sound)
        if suspect is None and round(possible, 9) > TOLERANCE:  # 1 - 0.9 is not quite 0.1
            suspect = length
        elif suspect is None:
            sound = length
    return Onset("not_reached" if suspect is None else "unclear", suspect, sound)


def point_table(curves: Sequence[Curve]) -> pd.DataFrame:
    """Return a row for each length of each curve."""
    return make_frame([row for curve in curves for row in curve.rows], _POINT_COLUMNS)


def onset_table(curves: Sequence[Curve]) -> pd.DataFrame:
    """Return two rows for each curve: where it starts to forget, and where it starts to invent."""
    rows = []
    for curve in curves:
        for event, onset in curve.onsets.items():
            rows.append(curve.rows[0] | {"starts_to": event} | onset._asdict())
    return make_frame(rows, _ONSET_COLUMNS)
