"""Scores an answer line by line."""

import re
from collections.abc import Sequence

from memtend.scoring.results import ItemScore, Score, Span


def score(items: Sequence[str], answer: str) -> Score:
    lines = [Span(line.start(), line.end(), line[0]) for line in re.finditer(r".+", answer)]
    scores = tuple(_score_item(item, lines) for item in items)
    used = {item.span for item in scores}
    inventions = tuple(line for line in lines if line not in used and re.match(r"([-*]|\d+[.)]) ", line.text))
    offers = inventions or any(item.verdict != "omitted" for item in scores)
    return Score(scores, inventions, not offers and bool(re.search(r"n't|\bno\b|not\b", answer)))


def _score_item(item: str, lines: list[Span]) -> ItemScore:
    label, _, fact = item.casefold().partition(":")
    for line in lines:
        if label in line.text.casefold():
            return ItemScore(item, "recalled" if fact.strip() in line.text.casefold() else "distorted", line)
    return ItemScore(item, "omitted", None)
