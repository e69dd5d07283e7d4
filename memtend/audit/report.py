"""An audit's report: one HTML file with no script and nothing to fetch.

This module decides where things go in the plots. The templates draw them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import hypot
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from memtend.audit.conclusion import Conclusion, expectation
from memtend.audit.curves import Curve
from memtend.audit.excerpts import excerpts_of, mark_reply, shortened
from memtend.audit.gate import Thresholds
from memtend.audit.labels import (
    Condition,
    Row,
    bounds,
    by_label,
    constants_label,
    distinguishing_axes,
    label,
    latency,
    percent,
    tokens,
)
from memtend.audit.probes import PROBES
from memtend.audit.question_tables import answers_of
from memtend.audit.tables import Tables, records_of
from memtend.audit.trials import STAGES, Trial
from memtend.text import count

_PRESSURES = ("gentle", "firm", "severe")

# In SVG units.
_WIDTH, _HEIGHT = 240, 180  # of a plot, from 0% to 100%
_TAG_HEIGHT = 14
_LETTER_WIDTH = 6
_DOT_RADIUS = 4
_GAP = 2

# Where a tag may go, from its point, nearest first. All are diagonal, since the point's intervals run across and down.
_SIDEWAYS = (6, -6, 24, -24, 48, -48, 72, -72)
_VERTICAL = (-6, 6, -22, 22, -38, 38, -54, 54, -70, 70, -86, 86, -102, 102, -118, 118)
_TAG_OFFSETS = sorted(product(_SIDEWAYS, _VERTICAL), key=lambda offset: hypot(*offset))


class Position(NamedTuple):
    """A place in a plot, from its top left corner."""

    x: float
    y: float


class Box(NamedTuple):
    """A rectangle in a plot."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def is_inside_plot(self) -> bool:
        return 0 <= self.left < self.right <= _WIDTH and 0 <= self.top < self.bottom <= _HEIGHT

    def touches(self, other: "Box") -> bool:
        apart = (other.left - self.right, self.left - other.right, other.top - self.bottom, self.top - other.bottom)
        return max(apart) < _GAP

    def nearest(self, position: Position) -> Position:
        """Return the place in the box that is nearest to the position."""
        return Position(min(max(position.x, self.left), self.right), min(max(position.y, self.top), self.bottom))


@dataclass(frozen=True)
class Series:
    """A row of the summary, as an entry of the scatter plot."""

    row: Row
    number: int  # in the legend, from 1

    def position(self, suffix: str = "") -> Position:
        """Return where its rates fall, or with `_low` or `_high`, where their intervals end."""
        retention, confabulation = self.row[f"retention{suffix}"], self.row[f"confabulation_rate{suffix}"]
        return Position(round(retention * _WIDTH), round((1 - confabulation) * _HEIGHT))


@dataclass(frozen=True)
class Point:
    """All the series that fall on one position, as many do in the corners, and the tag that numbers them."""

    position: Position
    series: list[Series]
    tag: str
    box: Box


@dataclass(frozen=True)
class Scatter:
    """The plot of retention against confabulation, with its panels by title."""

    legend: list[str]
    panels: dict[str, list[Point]]


def render_report(
    run_id: str,
    tables: Tables,
    conditions: Mapping[Condition, Sequence[Trial]],
    *,
    problems: Sequence[str],
    notices: Sequence[str],
    missed: Sequence[str],
    tags: Sequence[Row],
    thresholds: Thresholds,
    harnesses: Sequence[str],
    conclusion: Conclusion,
    lengths: Sequence[Curve],
) -> str:
    """Return the HTML of an audit's report."""
    rows = records_of(tables.summary)
    subjects = list(tables.summary["subject"].unique())
    rows.sort(key=lambda row: subjects.index(row["subject"]))
    axes = distinguishing_axes(rows)
    on_curves = [row for curve in lengths for row in curve.rows]
    return render_page(
        "report.html",
        title="Memory audit",
        run_id=run_id,
        problems=problems,
        notices=notices,
        missed=missed,
        thresholds=thresholds,
        conclusion=conclusion,
        probes={row["probe"]: PROBES[row["probe"]].about for row in rows if row["probe"] in PROBES},
        expectation=partial(expectation, harnesses=harnesses),
        lengths={curve.name(axes): curve for curve in lengths},
        places=length_places(lengths),
        subjects=subjects,
        rows=rows,
        axes=axes,
        constants=constants_label(rows),
        groups=[conditions[Condition.of_row(row)] for row in rows],
        scatter=scatter_plot([row for row in rows if row not in on_curves], axes),
        pressures=pressure_panels(rows, axes),
        curves=by_label(records_of(tables.decay), [axis for axis in axes if axis != "probe"]),
        stages=STAGES,
        tags=tags,
        excerpts_of=excerpts_of,
        width=_WIDTH,
        height=_HEIGHT,
    )


def render_page(template: str, **values: object) -> str:
    """Fill a template that extends page.html, which takes a `title`, a `run_id`, `problems` and `notices`."""
    environment = Environment(
        loader=PackageLoader("memtend.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"bounds": bounds, "count": count, "label": label, "percent": percent}
    environment.globals |= {"latency": latency, "shortened": shortened, "tokens": tokens}
    environment.globals |= {"answers_of": answers_of, "mark_reply": mark_reply}
    return environment.get_template(template).render(values)


def scatter_plot(rows: Sequence[Row], axes: Sequence[str]) -> Scatter:
    """Lay out a panel for each condition, with a point for each subject. A lone subject gets one panel."""
    rows = [row for row in rows if row["items"]]
    point_axes, panel_axes = ["subject"], [axis for axis in axes if axis != "subject"]
    if len({row["subject"] for row in rows}) == 1:
        point_axes, panel_axes = panel_axes, point_axes
    legend = list(by_label(rows, point_axes))
    panels = {}
    for title, panel in by_label(rows, panel_axes).items():
        series = [Series(row, legend.index(label(row, point_axes)) + 1) for row in panel]
        panels[title] = _points(series)
    return Scatter(legend, panels)


def length_places(curves: Sequence[Curve]) -> dict[int, float]:
    """Return each length's place across a plot. They are evenly spaced, since a sweep's lengths tend to multiply."""
    lengths = sorted({row["filler_tokens"] for curve in curves for row in curve.rows})
    return {length: round((number + 0.5) / len(lengths) * _WIDTH, 1) for number, length in enumerate(lengths)}


def pressure_panels(rows: Sequence[Row], axes: Sequence[str]) -> dict[str, list[Row]]:
    """Return a panel for each set of rows that differ only in pressure, with the built-in levels first."""
    pressed = [row for row in rows if row["pressure"] is not None]
    levels = [*_PRESSURES, *(row["pressure"] for row in pressed)]
    has_several_probes = len({row["probe"] for row in pressed}) > 1
    left_out = ("pressure",) if has_several_probes else ("pressure", "probe")
    panels = by_label(pressed, [axis for axis in axes if axis not in left_out])
    for panel in panels.values():
        panel.sort(key=lambda row: levels.index(row["pressure"]))
    return panels


def _points(all_series: Sequence[Series]) -> list[Point]:
    """Put each point's tag near it, where it hides no point and no other tag."""
    by_position = defaultdict(list)
    for series in all_series:
        by_position[series.position()].append(series)
    taken = [Box(x - _DOT_RADIUS, y - _DOT_RADIUS, x + _DOT_RADIUS, y + _DOT_RADIUS) for x, y in by_position]
    points = []
    for position, members in by_position.items():
        tag = _as_ranges([series.number for series in members])
        box = _free_box(position, _LETTER_WIDTH * len(tag) + 8, taken)
        taken.append(box)
        points.append(Point(position, members, tag, box))
    return points


def _as_ranges(numbers: Sequence[int]) -> str:
    """`1-3, 5` for 1, 2, 3 and 5."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    parts = []
    for run in runs:
        if len(run) > 2:
            parts.append(f"{run[0]}-{run[-1]}")
        else:
            parts += map(str, run)
    return ", ".join(parts)


def _free_box(position: Position, width: float, taken: Sequence[Box]) -> Box:
    boxes = [_box_at(position, dx, dy, width) for dx, dy in _TAG_OFFSETS]
    inside = [box for box in boxes if box.is_inside_plot]
    for box in inside:
        if not any(box.touches(other) for other in taken):
            return box
    return inside[0] if inside else boxes[0]


def _box_at(position: Position, dx: float, dy: float, width: float) -> Box:
    """The box whose corner nearest to the position is this far from it."""
    left = position.x + dx - (width if dx < 0 else 0)
    top = position.y + dy - (_TAG_HEIGHT if dy < 0 else 0)
    return Box(left, top, left + width, top + _TAG_HEIGHT)
