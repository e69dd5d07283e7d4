"""What every checker works with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from memtend.checks.anchors import Anchors
from memtend.findings import Finding, Status
from memtend.memory import Edit, Memory
from memtend.reading import Reading
from memtend.repository import Snapshot
from memtend.settings import Settings

MAX_EVIDENCE_COMMITS = 30


@dataclass(frozen=True)
class Claim:
    """Something in a memory that can be checked. `text` stands at `start` in the memory's text."""

    kind: str
    memory: Memory
    start: int
    text: str

    def finding(self, status: Status, detail: str, **evidence: Any) -> Finding:
        line = self.memory.line_at(self.start)
        return Finding(self.memory.id, self.kind, status, self.text, line, detail, **evidence)

    def edit(self, replacement: str) -> Edit:
        return Edit(self.start, self.text, replacement)


@dataclass(frozen=True)
class Context:
    snapshot: Snapshot
    anchors: Anchors
    settings: Settings
    stale_only: bool = False  # lets a checker skip the work behind the other findings


ClaimType = TypeVar("ClaimType", bound=Claim)


class Checker(Protocol[ClaimType]):
    """One kind of claim that a repository can settle."""

    kind: str

    def extract(self, reading: Reading) -> Iterable[ClaimType]:
        """The claims in one memory, from its text alone."""

    def check(self, claims: Sequence[ClaimType], context: Context) -> Iterable[Finding]:
        """Findings for those that do not plainly hold. All come at once, so git can be asked once."""
