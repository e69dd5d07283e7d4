"""Runs a sweep's cells against their subjects, and logs each so that no finished call is repeated."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Event

from memtend.audit.conversation import Ask, Conversation
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.plan import Plan
from memtend.audit.probes import PROBES
from memtend.audit.prompts import Templates
from memtend.audit.runs import call_log, folders_of, trial_log
from memtend.audit.scratch import Scratches
from memtend.audit.subjects import CommandError, PlantedFacts, ResetError, Subject, is_bare
from memtend.errors import MemtendError, ModelDownError, ModelRefusedError, ModelUnreachableError
from memtend.models import digest

# WAS: A cell with all that another machine needs to probe it.


Calls = dict[str, Turn]  # finished ones, by their keys in the call log

INTERRUPTED = "the sweep was interrupted"


def call_key(cell: Cell, step: str, prompt: str) -> str:
    return digest(cell, step, prompt)


class RemoteCell:
    def __init__(self, cell: Cell, subject: Subject, templates: Templates, gaps: int, calls: Calls) -> None:
        self.cell = cell
        self.calls = calls
        self._subject, self._templates, self._gaps = subject, templates, gaps

    def probe(self, is_stopping: Callable[[], bool]) -> Transcript:
        """Adds to `calls` as it goes, so that neither a retry nor a resumed run repeats one."""

        def ask(step: str, prompt: str) -> Turn:
            key = call_key(self.cell, step, prompt)
            if key not in self.calls:
                if is_stopping():
                    raise MemtendError(INTERRUPTED)
                self.calls[key] = converse(step, prompt)
            return self.calls[key]

        with self._subject.trial(self.cell, Event()) as converse:
            talk = Conversation(self.cell, self._templates, ask, gaps=self._gaps)
            PROBES[self.cell.probe].run(talk)
        return talk.transcript()


# WAS: Runs one cell at a time against its subject, and logs it so that no finished call is repeated.


class CellRunner:
    def __init__(self, plan: Plan, scratches: Scratches) -> None:
        folder = folders_of(plan)[0]
        self.stopping = threading.Event()
        self.planted, self.scratches = PlantedFacts(folder), scratches
        self._plan, self._subjects = plan, plan.subjects
        self._calls, self._trials = call_log(folder), trial_log(folder)
        self._resets = {harness.name for harness in plan.harnesses if harness.entry.reset}
        self._slots = {server: threading.Semaphore(limit) for server, limit in plan.limits.items()}
        self._turns: dict[Cell, list[Turn]] = {}

    def key(self, cell: Cell) -> str:
        """With the run in it, so that a new audit asks afresh: the stack may have changed."""
        return digest(self._plan.id, cell)

    def errand(self, cell: Cell) -> RemoteCell | None:
        """For another machine. None if the cell needs this one, or has no call left to make."""
        subject = self._subjects[cell.subject]
        if not is_bare(subject) or self.from_log(cell, "unfinished").error is None:
            return None
        calls = {call_key(cell, turn.step, turn.prompt): turn for turn in self._turns[cell]}
        return RemoteCell(cell, subject, self._plan.templates, self._plan.matrix.gaps, calls)

    def take_back(self, cell: Cell, calls: Calls) -> None:
        """Logs the calls of an errand, whether or not it succeeded."""
        self._turns[cell] = list(calls.values())
        for key, turn in calls.items():
            if self._calls.get(key) is None:
                self._calls.add(key, turn)

    def probe(self, cell: Cell, refusal: str | None = None) -> Transcript:
        """Safe to call from many threads, and again after a failure. With a `refusal`, it makes no new call."""
        self._turns[cell] = []
        subject = self._subjects[cell.subject]
        if is_bare(subject):
            return self._talk(cell, subject, refusal)
        if (transcript := self._trials.get(self.key(cell))) is None:
            if refusal:
                raise MemtendError(refusal)
            self._trials.add(self.key(cell), transcript := self._talk(cell, subject, None))
        return transcript

    def _talk(self, cell: Cell, subject: Subject, refusal: str | None) -> Transcript:
        def ask(step: str, prompt: str) -> Turn:
            if subject.has_own_memory:
                self.planted.add(subject.name, (fact for fact in (*talk.items, *talk.traps) if fact in prompt))
                turn = converse(step, prompt)
            else:
                turn = self._ask_once(cell, converse, step, prompt, refusal)
            self._turns[cell].append(turn)
            return turn

        opened = self.scratches.opened(subject.store) if subject.store else nullcontext()
        with opened as scratch, self._resetting(subject), subject.trial(cell, self.stopping) as converse:
            gaps, own = self._plan.matrix.gaps, subject.has_own_memory
            talk = Conversation(cell, self._plan.templates, ask, gaps=gaps, scratch=scratch, has_own_memory=own)
            PROBES[cell.probe].run(talk)
        if not talk.transcript().answer:  # only a command can get this far with one
            raise CommandError("the command printed no answer")
        return talk.transcript()

    @contextmanager
    def _resetting(self, subject: Subject) -> Iterator[None]:
        """Strikes the subject's facts off the list, if its trial ends with a reset."""
        is_reset = subject.name in self._resets
        try:
            yield
        except ResetError:
            is_reset = False
            raise
        finally:
            if is_reset:
                self.planted.clear(subject.name)

    def _ask_once(self, cell: Cell, converse: Ask, step: str, prompt: str, refusal: str | None) -> Turn:
        key = call_key(cell, step, prompt)
        if (turn := self._calls.get(key)) is None:
            if refusal:
                raise MemtendError(refusal)
            with self._slots[self._subjects[cell.subject].server]:
                if self.stopping.is_set():
                    raise MemtendError(INTERRUPTED)
                turn = converse(step, prompt)
            self._calls.add(key, turn)
        return turn

    def from_log(self, cell: Cell, cause: str) -> Transcript:
        """For a subject that has been given up on, an earlier sitting may still have finished the cell."""
        try:
            return self.probe(cell, refusal=cause)
        except MemtendError:
            return self.failed(cell, cause)

    def failed(self, cell: Cell, cause: str) -> Transcript:
        return Transcript(cell, tuple(self._turns.get(cell, ())), cause)


# WAS: A sweep in progress: which cell goes next, and what has come of the others.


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
