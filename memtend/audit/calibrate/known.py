"""A memory whose answer is known, however it was come by."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from memtend.garden.evidence import Evidence
from memtend.garden.models import Case
from memtend.git import Commit

BUILT_KINDS = ("value_changed", "value_kept", "symbol_removed", "symbol_kept")
MINED_KINDS = ("mined_false", "mined_true")


@dataclass(frozen=True, kw_only=True)
class KnownCase(ABC):
    """A memory with its answer, in the form in which the garden would put it to a judge."""

    case: Case
    commit: Commit  # it is judged as if this were the newest
    holds: bool  # whether it is true there
    evidence: list[Evidence] = field(default_factory=list)  # gathered once the case is chosen

    @property
    @abstractmethod
    def kind(self) -> str:
        """One of BUILT_KINDS or MINED_KINDS."""

    @property
    @abstractmethod
    def details(self) -> dict[str, object]:
        """Where it came from, as columns of trials.csv."""

    @abstractmethod
    def is_put_right_by(self, replacement: str) -> bool | None:
        """Return whether an edit makes the memory true; None if history does not say."""

    def is_fair_on(self, shown: set[str]) -> bool:
        """Return whether a judge can be held to the answer, when these lines are all the evidence that fits."""
        return True


Pair = tuple[KnownCase, KnownCase]  # the false memory, then the true one, at the same commit
