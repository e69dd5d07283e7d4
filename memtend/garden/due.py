"""The memories that git has nothing against, and that are due for a review all the same.

The search says whose evidence has changed, and `--review-all` requests a review of the rest. A request is kept in the
ledger, so that later gardens carry on with it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from memtend.checks import code_version
from memtend.checks.anchors import REQUESTED, Reviewed
from memtend.checks.runner import Claims
from memtend.errors import MemtendError
from memtend.garden.ledger import Ledger
from memtend.garden.models import Case, Judgement, Quote
from memtend.garden.run import GardenRun, settled_snapshot
from memtend.git.mirror import Mirror
from memtend.git.snapshot import WorkingTree
from memtend.models import CheckResult, Finding, Memory, digest
from memtend.search import due
from memtend.secrets import MASK

_MAYBE_CUT = 150  # characters; the evidence shows only the start of a very long line


@dataclass(frozen=True)
class Search:
    """The search of one repository, on behalf of the memories that speak of it."""

    claims: Claims
    tree: WorkingTree | Mirror
    ledger_identity: str
    reviewed: Reviewed

    @classmethod
    def prepare(cls, run: GardenRun, claims: Claims) -> "Search":
        """Open the repository, and record the run's request for a review of every memory, if it makes one."""
        assert claims.repository is not None
        tree = settled_snapshot(claims.repository)
        with Ledger.open(run.ledger) as ledger:
            if run.review_all:
                with ledger.transaction():
                    ledger.request_reviews((memory.id for memory in claims.memories), run.started_at)
            return cls(claims, tree, ledger.identity, ledger.anchors())

    @property
    def key(self) -> str:
        """A digest of all that the result depends on, but for reviews: each comes with the finding that it settles."""
        requests = request_times(self.claims.memories, self.reviewed)
        state = self.ledger_identity, self.tree.state()
        return digest(_search_version(), self.claims.repository, self.claims.memories, requests, state)

    def find_due(self) -> CheckResult:
        """Return a doubt for each memory that is due."""
        pending = set()
        for memory_id, requested_at in request_times(self.claims.memories, self.reviewed).items():
            last_review = self.reviewed[memory_id].get(due.CLAIM)
            if last_review is None or last_review.time < requested_at:
                pending.add(memory_id)
        return CheckResult(tuple(due.find_due(self.claims.memories, self.tree, self.reviewed, pending)))


def request_times(memories: Iterable[Memory], reviewed: Reviewed) -> Mapping[str, float]:
    """Return when a review was requested, by memory id."""
    times = {}
    for memory in memories:
        if request := reviewed.get(memory.id, {}).get(REQUESTED):
            times[memory.id] = request.time
    return times


def is_from_search(findings: Iterable[Finding]) -> bool:
    """Return whether only the search has anything against a memory with these findings."""
    return {finding.kind for finding in findings} == {due.KIND}


def as_of_today(judgement: Judgement, case: Case) -> Judgement:
    """Return the judgement, or `unsure` if all that speaks against the memory is a quote that no longer holds.

    A diff can show a line that has since been changed again.
    """
    if not (judgement.quotes and is_from_search(case.findings)):
        return judgement
    if are_in_place(judgement.quotes, case.memory, case.findings):
        return judgement
    reason = f"{judgement.reason} (Its quote was refused: the file has changed since.)"
    return replace(judgement, verdict="unsure", confidence="low", reason=reason, replacement=None, quotes=())


def are_in_place(quotes: Sequence[Quote], memory: Memory, findings: Iterable[Finding]) -> bool:
    """Return whether the files are still as a judge's quotes show them.

    Every line that stood must still stand. If it quoted only lines that were removed, they must not all be back.
    """
    root = next((finding.repository for finding in findings if finding.repository), memory.repository)
    assert root is not None
    standing = [quote for quote in quotes if not quote.is_removed]
    try:
        tree = settled_snapshot(root)
        if standing or not quotes:
            return all(quote.file is None or _has_lines(tree.read(quote.file), quote) for quote in standing)
        return not all(quote.file and _has_lines(tree.read(quote.file), quote) for quote in quotes)
    except MemtendError:
        return False


def _has_lines(text: str, quote: Quote) -> bool:
    """Whole lines are compared, since `SIZE = 160` holds `SIZE = 16`. One that was masked or cut cannot be."""
    lines = {line.strip() for line in text.split("\n")}
    for line in quote.text.split("\n"):
        if MASK in line or len(line) >= _MAYBE_CUT:
            if not all(part.strip() in text for part in line.split(MASK)):
                return False
        elif line.strip() and line.strip() not in lines:
            return False
    return True


@cache
def _search_version() -> str:
    return digest(code_version(), [file.read_bytes() for file in sorted(Path(due.__file__).parent.glob("*.py"))])
