"""Puts each point's tag near it, where it hides no point and no other tag."""

from collections.abc import Mapping, Sequence
from math import hypot
from typing import NamedTuple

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
