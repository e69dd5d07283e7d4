"""Where things go in the report's plots. The template draws them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from memtend.audit.results.frames import Row
from memtend.audit.results.labels import by_label, label
from memtend.audit.results.placing import Box, Spot, place_tags

PRESSURES = ("gentle", "firm", "severe")


@dataclass(frozen=True)
class Series:
    row: Row
    number: int  # in the legend, from 1

    def spot(self, end: str = "") -> Spot:
        return Spot.at(self.row[f"retention{end}"], self.row[f"confabulation_rate{end}"])


@dataclass(frozen=True)
class Point:
    """All the series that fall on one spot, as many do in the corners."""

    spot: Spot
    series: list[Series]
    tag: str
    box: Box


@dataclass(frozen=True)
class Scatter:
    legend: list[str]
    panels: dict[str, list[Point]]


def scatter(rows: Sequence[Row], axes: Sequence[str]) -> Scatter:
    """Retention against confabulation: a panel a condition and a point a subject. A lone subject gets one panel."""
    rows = [row for row in rows if row["items"]]
    point_axes, panel_axes = ["subject"], [axis for axis in axes if axis != "subject"]
    if len({row["subject"] for row in rows}) == 1:
        point_axes, panel_axes = panel_axes, point_axes
    legend = list(dict.fromkeys(label(row, point_axes) for row in rows))
    panels = {
        title: _points([Series(row, legend.index(label(row, point_axes)) + 1) for row in panel])
        for title, panel in by_label(rows, panel_axes).items()
    }
    return Scatter(legend, panels)


def by_pressure(rows: Sequence[Row], axes: Sequence[str]) -> dict[str, list[Row]]:
    """A panel for each set of rows that differ only in pressure, the built-in levels first."""
    pressed = [row for row in rows if row["pressure"] is not None]
    levels = list(dict.fromkeys([*PRESSURES, *(row["pressure"] for row in pressed)]))
    unsaid = ("pressure",) if len({row["probe"] for row in pressed}) > 1 else ("pressure", "probe")
    return {
        title: sorted(panel, key=lambda row: levels.index(row["pressure"]))
        for title, panel in by_label(pressed, [axis for axis in axes if axis not in unsaid]).items()
    }


def decay_curves(rows: Sequence[Row], axes: Sequence[str]) -> dict[str, list[Row]]:
    """A panel for each condition of the relay."""
    return by_label(rows, [axis for axis in axes if axis != "probe"])


def _points(series: Sequence[Series]) -> list[Point]:
    sharing = defaultdict(list)
    for one in series:
        sharing[one.spot()].append(one)
    tags = {spot: _ranges([one.number for one in members]) for spot, members in sharing.items()}
    return [Point(spot, sharing[spot], tags[spot], box) for spot, box in place_tags(tags).items()]


def _ranges(numbers: Sequence[int]) -> str:
    """`1-3, 5` for 1, 2, 3 and 5."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
