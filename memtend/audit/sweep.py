"""A sweep in progress: which cell goes next, and what has come of the others."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from memtend.audit.harness import ResetError
from memtend.audit.plan import Plan
from memtend.audit.prober import CellRunner
from memtend.audit.process import CommandError
from memtend.audit.subject import Subject, is_bare
from memtend.audit.transcript import Cell, Transcript
from memtend.errors import MemtendError
from memtend.llm import ModelDownError, ModelRefusedError, ModelUnreachableError

GIVE_UP_AFTER = 8  # cells in a row that stayed down through all their retries


class Sweep:
    def __init__(self, plan: Plan, prober: CellRunner, *, sends_errands: bool = False) -> None:
        self.plan, self.prober = plan, prober
        self.cells = list(plan.cells())
        self._sends_errands = sends_errands
        self._subjects, self._limits = plan.subjects, plan.limits
        self._outcomes: dict[Cell, Transcript] = {}
        self._waiting: dict[str, deque[Cell]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._given_up: dict[str, str] = {}
        # A subject at a time on each server, which may have to unload one model to run another.
        for cell in self.cells:
            self._waiting[self._subjects[cell.subject].server].append(cell)

    @property
    def finished(self) -> int:
        return len(self._outcomes)

    @property
    def is_running(self) -> bool:
        return self._running.total() > 0

    @property
    def transcripts(self) -> list[Transcript]:
        return [self._outcomes[cell] for cell in self.cells]

    def startable(self) -> Iterator[Cell]:
        """The cells that fit within their servers' limits now."""
        for server, cells in self._waiting.items():
            while cells and self._running[server] < self._room_for(self._subjects[cells[0].subject]):
                cell = cells.popleft()
                if cause := self._given_up.get(cell.subject):
                    self._outcomes[cell] = self.prober.from_log(cell, cause)
                else:
                    self._running[server] += 1
                    yield cell

    def finish(self, cell: Cell, outcome: Transcript | MemtendError) -> None:
        self._running[self._subjects[cell.subject].server] -= 1
        self._failures[cell.subject] = (
            self._failures[cell.subject] + 1 if isinstance(outcome, ModelDownError | CommandError) else 0
        )
        if (
            isinstance(outcome, ModelRefusedError | ModelUnreachableError | ResetError)
            or self._failures[cell.subject] >= GIVE_UP_AFTER
        ):
            self._given_up[cell.subject] = str(outcome)
        self._outcomes[cell] = outcome if isinstance(outcome, Transcript) else self.prober.failed(cell, str(outcome))

    def _room_for(self, subject: Subject) -> int:
        """More cells than calls, so that the server is not idle while one is recorded and the next set up."""
        if self._sends_errands and is_bare(subject):  # out of reach of our semaphores, so a cell counts as a call
            return self._limits[subject.server]
        return subject.concurrency + subject.concurrency // 2
