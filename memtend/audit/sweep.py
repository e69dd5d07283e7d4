"""A sweep in progress: which cell goes next, and what has come of the others."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator

from memtend.audit.plan import Plan
from memtend.audit.probes import run_probe
from memtend.audit.prompts import Templates
from memtend.audit.runs import CallLog, folders_of
from memtend.audit.subject import Subject
from memtend.audit.transcript import Cell, Transcript, Turn
from memtend.errors import MemtendError
from memtend.llm import ModelDown, ModelRefused, ModelUnreachable
from memtend.memory import digest

GIVE_UP_AFTER = 8  # cells in a row that stayed down through all their retries


Calls = dict[str, Turn]  # finished ones, by their keys in the call log

_INTERRUPTED = "the sweep was interrupted"


class Errand:
    """A cell with all that another machine needs to probe it."""

    def __init__(self, cell: Cell, subject: Subject, templates: Templates, calls: Calls) -> None:
        self.cell = cell
        self.calls = calls
        self._subject, self._templates = subject, templates

    def probe(self, is_stopping: Callable[[], bool]) -> Transcript:
        """Adds to `calls` as it goes, so that neither a retry nor a resumed run repeats one."""

        def ask(step: str, prompt: str) -> Turn:
            key = _call_key(self.cell, step, prompt)
            if key not in self.calls:
                if is_stopping():
                    raise MemtendError(_INTERRUPTED)
                self.calls[key] = self._subject.converse(self.cell, step, prompt)
            return self.calls[key]

        return run_probe(self.cell, self._templates, ask)


def _call_key(cell: Cell, step: str, prompt: str) -> str:
    return digest(cell, step, prompt)


class Sweep:
    def __init__(self, plan: Plan, *, sends_errands: bool = False) -> None:
        self.plan = plan
        self._sends_errands = sends_errands
        self.cells = list(plan.cells())
        self.stopping = threading.Event()
        self._subjects = plan.subjects
        self._calls = CallLog(folders_of(plan)[0])
        self._turns: dict[Cell, list[Turn]] = {}
        self._outcomes: dict[Cell, Transcript] = {}
        self._waiting: dict[str, deque[Cell]] = defaultdict(deque)
        widest_first = sorted(self._subjects.values(), key=lambda subject: -subject.concurrency)
        self._limits = {subject.server: subject.concurrency for subject in widest_first}
        self._slots = {server: threading.Semaphore(limit) for server, limit in self._limits.items()}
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

    def key(self, cell: Cell) -> str:
        """With the run in it, so that a new audit asks afresh: the stack may have changed."""
        return digest(self.plan.id, cell)

    def startable(self) -> Iterator[Cell]:
        """The cells that fit within their servers' limits now."""
        for server, cells in self._waiting.items():
            while cells and self._running[server] < self._room_for(self._subjects[cells[0].subject]):
                cell = cells.popleft()
                if cause := self._given_up.get(cell.subject):
                    self._outcomes[cell] = self._from_log(cell, cause)
                else:
                    self._running[server] += 1
                    yield cell

    def probe(self, cell: Cell) -> Transcript:
        """Safe to call from many threads, and again after a failure: no finished call is repeated."""
        return self._probe(cell, refusal=None)

    def errand(self, cell: Cell) -> Errand | None:
        """None for a cell that is to be probed on this machine, such as one that has no call left to make."""
        subject = self._subjects[cell.subject]
        if not self._travels(subject) or self._from_log(cell, "unfinished").error is None:
            return None
        calls = {_call_key(cell, turn.step, turn.prompt): turn for turn in self._turns[cell]}
        return Errand(cell, subject, self.plan.templates, calls)

    def take_back(self, cell: Cell, calls: Calls) -> None:
        """Logs the calls of an errand, whether or not it succeeded."""
        self._turns[cell] = list(calls.values())
        for key, turn in calls.items():
            if self._calls.get(key) is None:
                self._calls.add(key, turn)

    def finish(self, cell: Cell, outcome: Transcript | MemtendError) -> None:
        self._running[self._subjects[cell.subject].server] -= 1
        self._failures[cell.subject] = self._failures[cell.subject] + 1 if isinstance(outcome, ModelDown) else 0
        if isinstance(outcome, ModelRefused | ModelUnreachable) or self._failures[cell.subject] >= GIVE_UP_AFTER:
            self._given_up[cell.subject] = str(outcome)
        self._outcomes[cell] = outcome if isinstance(outcome, Transcript) else self._failed(cell, str(outcome))

    def _travels(self, subject: Subject) -> bool:
        """Any model behind an endpoint can be asked from another machine."""
        return self._sends_errands

    def _room_for(self, subject: Subject) -> int:
        """More cells than calls, so that the server is not idle while one is recorded and the next set up."""
        if self._travels(subject):  # out of reach of our semaphores, so a cell counts as a call
            return self._limits[subject.server]
        return subject.concurrency + subject.concurrency // 2

    def _probe(self, cell: Cell, refusal: str | None) -> Transcript:
        turns = self._turns[cell] = []
        subject = self._subjects[cell.subject]

        def ask(step: str, prompt: str) -> Turn:
            key = _call_key(cell, step, prompt)
            if (turn := self._calls.get(key)) is None:
                if refusal:
                    raise MemtendError(refusal)
                with self._slots[subject.server]:
                    if self.stopping.is_set():
                        raise MemtendError(_INTERRUPTED)
                    turn = subject.converse(cell, step, prompt)
                self._calls.add(key, turn)
            turns.append(turn)
            return turn

        return run_probe(cell, self.plan.templates, ask)

    def _from_log(self, cell: Cell, cause: str) -> Transcript:
        """For a subject that has been given up on, an earlier sitting may still have finished the cell."""
        try:
            return self._probe(cell, refusal=cause)
        except MemtendError:
            return self._failed(cell, cause)

    def _failed(self, cell: Cell, cause: str) -> Transcript:
        return Transcript(cell, tuple(self._turns.get(cell, ())), cause)
