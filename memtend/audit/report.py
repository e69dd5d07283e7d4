"""The report: one HTML file with no script and nothing to fetch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import hypot
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from memtend.audit.models import Turn
from memtend.audit.tables import (
    STAGES,
    Condition,
    Row,
    Trial,
    bounds,
    by_label,
    constants_label,
    label,
    percent,
    telling_axes,
)
from memtend.scoring import Score
from memtend.text import count

if TYPE_CHECKING:
    from memtend.audit.results import Results


# WAS: A reply cut into pieces, each with what the scorer made of it.


class Piece(NamedTuple):
    text: str
    mark: str | None  # "invented", "distorted" or "recalled"


def marked(reply: str, score: Score | None) -> list[Piece]:
    """The whole reply, in order. Where spans overlap, the graver mark wins."""
    if not score:
        return [Piece(reply, None)]
    spans = [(span, "invented") for span in score.inventions]
    for verdict in ("distorted", "recalled"):
        spans += [(item.span, verdict) for item in score.items if item.span and item.verdict == verdict]
    cuts = sorted({0, len(reply), *(edge for span, _ in spans for edge in (span.start, span.end))})
    return [
        Piece(reply[start:end], next((mark for span, mark in spans if span.start <= start < span.end), None))
        for start, end in pairwise(cuts)
    ]


# WAS: Puts each point's tag near it, where it hides no point and no other tag.


WIDTH, HEIGHT = 240, 180  # of a plot, from 0% to 100%, in SVG units

_TAG_HEIGHT = 14
_LETTER_WIDTH = 6
_DOT_RADIUS = 4
_GAP = 2

# Up and to the side first, since a point's intervals run straight across and down.
_OFFSETS = sorted(
    (
        (dx, dy)
        for dx in (6, -6, 24, -24, 48, -48, 72, -72)
        for step in range(8)
        for dy in (-6 - 16 * step, 6 + 16 * step)
    ),
    key=lambda offset: hypot(*offset),
)


class Spot(NamedTuple):
    x: float
    y: float

    @classmethod
    def at(cls, across: float, up: float) -> "Spot":
        return cls(round(across * WIDTH), round((1 - up) * HEIGHT))


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def touches(self, other: "Box") -> bool:
        apart = (other.left - self.right, self.left - other.right, other.top - self.bottom, self.top - other.bottom)
        return max(apart) < _GAP

    def nearest(self, spot: Spot) -> Spot:
        return Spot(min(max(spot.x, self.left), self.right), min(max(spot.y, self.top), self.bottom))


def place_tags(texts: Mapping[Spot, str]) -> dict[Spot, Box]:
    dots = [Box(x - _DOT_RADIUS, y - _DOT_RADIUS, x + _DOT_RADIUS, y + _DOT_RADIUS) for x, y in texts]
    tags: dict[Spot, Box] = {}
    for spot, text in texts.items():
        tags[spot] = _free_box(spot, _LETTER_WIDTH * len(text) + 8, [*dots, *tags.values()])
    return tags


def _free_box(spot: Spot, width: float, taken: Sequence[Box]) -> Box:
    boxes = [_box_at(spot, dx, dy, width) for dx, dy in _OFFSETS]
    inside = [box for box in boxes if 0 <= box.left < box.right <= WIDTH and 0 <= box.top < box.bottom <= HEIGHT]
    return next((box for box in inside if not any(map(box.touches, taken))), (inside or boxes)[0])


def _box_at(spot: Spot, dx: float, dy: float, width: float) -> Box:
    """The box whose corner nearest to the spot is this far from it."""
    left = spot.x + dx - (width if dx < 0 else 0)
    top = spot.y + dy - (_TAG_HEIGHT if dy < 0 else 0)
    return Box(left, top, left + width, top + _TAG_HEIGHT)


# WAS: Where things go in the report's plots. The template draws them.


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


# WAS: The report: one HTML file with no script and nothing to fetch.


def templates() -> Environment:
    """Each report extends page.html, which takes a `title`, a `run_id` and the `results`."""
    environment = Environment(
        loader=PackageLoader("memtend.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"bounds": bounds, "count": count, "label": label, "percent": percent}
    return environment


def report_text(results: "Results") -> str:
    subjects = list(results.summary["subject"].unique())
    rows = sorted(results.records("summary"), key=lambda row: subjects.index(row["subject"]))
    axes = telling_axes(rows)
    page = templates().get_template("report.html")
    return page.render(
        title="Memory audit",
        run_id=results.run_id,
        results=results,
        subjects=subjects,
        rows=rows,
        axes=axes,
        constants=constants_label(rows),
        groups=[results.conditions[Condition._make(row[axis] for axis in Condition._fields)] for row in rows],
        scatter=scatter(rows, axes),
        pressures=by_pressure(rows, axes),
        curves=decay_curves(results.records("decay"), axes),
        stages=STAGES,
        exchanges=_exchanges,
        width=WIDTH,
        height=HEIGHT,
    )


def _exchanges(trial: Trial) -> Iterator[tuple[Turn, list[Piece]]]:
    """Each turn with its reply in pieces, marked if it is the answer or a record."""
    turns = trial.transcript.turns
    records = (position for position, turn in enumerate(turns) if turn.is_record)
    scores = {**dict(zip(records, trial.records, strict=False)), len(turns) - 1: trial.answer}
    if trial.transcript.cell.probe == "update":
        scores.pop(0, None)  # its first note was right to have the old values
    for position, turn in enumerate(turns):
        yield turn, marked(turn.reply, scores.get(position))
