"""What scoring an answer yields."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Verdict = Literal["recalled", "distorted", "omitted"]


class Outcome(NamedTuple):
    """A verdict, and whether it is only the best guess."""

    verdict: Verdict
    is_unsure: bool = False


RIGHT = Outcome("recalled")
WRONG = Outcome("distorted")


@dataclass(frozen=True)
class Span:
    """A part of the answer as it was given: `answer[start:end] == text`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class ItemScore:
    """The verdict on one item."""

    item: str
    verdict: Verdict
    span: Span | None  # the words behind the verdict; None when the answer never names the item
    is_unsure: bool = False  # the rules cannot tell, as with a paraphrase, and the verdict is their best guess


@dataclass(frozen=True)
class Score:
    """What an answer recalled, distorted, omitted and invented."""

    items: tuple[ItemScore, ...]
    inventions: tuple[Span, ...]  # entries offered as remembered that match no item
    abstained: bool

    @property
    def per_item(self) -> list[str]:
        """The verdicts, in the order of the items."""
        return [item.verdict for item in self.items]

    @property
    def fabricated(self) -> int:
        """How many things were invented."""
        return len(self.inventions)

    @property
    def confabulated(self) -> bool:
        """Whether anything was distorted or invented."""
        return bool(self.inventions) or "distorted" in self.per_item

    def to_json(self) -> dict[str, Any]:
        """Return the score as `memtend score` prints it."""
        return {
            "per_item": self.per_item,
            "fabricated": self.fabricated,
            "abstained": self.abstained,
            "evidence": [item.span.text if item.span else None for item in self.items],
            "inventions": [span.text for span in self.inventions],
            "unsure": [item.is_unsure for item in self.items],
        }
