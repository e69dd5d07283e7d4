"""A reply cut into pieces, each with what the scorer made of it."""

from itertools import pairwise
from typing import NamedTuple

from memtend.scoring import Score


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
