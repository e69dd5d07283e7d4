"""What the rules are unsure of, and how a judge's ruling on that changes a score. Nothing here calls a judge."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from memtend.models import digest
from memtend.scoring.models import ItemScore, Score, Span, Verdict
from memtend.scoring.normalize import visible


@dataclass(frozen=True)
class Doubt:
    """One unsure verdict, with all that a judge needs to settle it."""

    question: str  # empty for an item that was asked for in a list
    expected: str | None  # None if the question has no answer
    answer: str

    @property
    def key(self) -> str:
        return digest(self.question, self.expected, self.answer)

    def find(self, quote: str) -> Span | None:
        """Return where the answer has these whole words, outside its reasoning. Case and spacing may differ."""
        words = quote.strip().strip("\"'“”").split()
        if not any(character.isalnum() for character in quote):
            return None
        # Scripts from Thai on are written without spaces, so their words have no edges.
        edge = r"[^\W_\u0e00-\U0010ffff]"
        pattern = r"\s+".join(map(re.escape, words))
        found = re.search(rf"(?<!{edge}){pattern}(?!{edge})", visible(self.answer), re.IGNORECASE)
        return found and Span(found.start(), found.end(), self.answer[found.start() : found.end()])


@dataclass(frozen=True)
class Ruling:
    """A judge's answer to a doubt. It is stored with an audit, so `to_json` fixes its names."""

    doubt: str  # the doubt's key
    item: str  # the expected answer or else the question, for whoever reads the file
    verdict: Verdict | None  # None if the judge was unsure too, or its quote was refused
    quote: str
    reason: str
    judge: str

    def to_json(self) -> dict[str, Any]:
        return {
            "doubt": self.doubt,
            "item": self.item,
            "verdict": self.verdict,
            "quote": self.quote,
            "reason": self.reason,
            "judge": self.judge,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Raises ValueError, KeyError or TypeError on anything but what `to_json` gives."""
        if record["verdict"] not in (None, *get_args(Verdict)):
            raise ValueError(f"{record['verdict']!r} is no verdict")
        texts = {name: str(record[name]) for name in ("doubt", "item", "quote", "reason", "judge")}
        return cls(verdict=record["verdict"], **texts)


def doubts_in(score: Score, answer: str, question: str = "", *, is_answerable: bool = True) -> dict[int, Doubt]:
    """Return the doubt for each unsure item, by its place in the score."""
    return {
        place: Doubt(question, item.item if is_answerable else None, answer)
        for place, item in enumerate(score.items)
        if item.is_unsure
    }


def settled(score: Score, doubts: dict[int, Doubt], rulings: Iterable[Ruling]) -> Score:
    """Return the score with each doubt that has been ruled on settled. A sure verdict never changes."""
    by_doubt = {ruling.doubt: ruling for ruling in rulings} if doubts else {}
    for place, doubt in doubts.items():
        ruling = by_doubt.get(doubt.key)
        if ruling and ruling.verdict:
            score = _with_verdict(score, place, doubt, ruling.verdict, doubt.find(ruling.quote))
    return score


def _with_verdict(score: Score, place: int, doubt: Doubt, verdict: Verdict, quote: Span | None) -> Score:
    item = score.items[place]
    if doubt.expected is None:  # any answer is an invention
        offered = (quote,) if quote and verdict != "omitted" else ()
        return Score((replace(item, is_unsure=False),), offered, abstained=not offered)
    items = list(score.items)
    items[place] = ItemScore(item.item, verdict, quote or item.span)
    if verdict == "omitted" or quote is None:
        return replace(score, items=tuple(items))
    # The words that turned out to be about the item are no invention.
    inventions = tuple(span for span in score.inventions if span.end <= quote.start or quote.end <= span.start)
    return Score(tuple(items), inventions, abstained=False)
