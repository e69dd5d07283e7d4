"""A sweep in progress: which cell goes next, and what has come of the others."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from memtend.audit.errand import INTERRUPTED, Calls, Errand, call_key
from memtend.audit.harness import NotReset
from memtend.audit.plan import Plan
from memtend.audit.planted import Planted
from memtend.audit.probes import PROBES
from memtend.audit.process import CommandFailed
from memtend.audit.runs import call_log, folders_of, trial_log
from memtend.audit.scratch import Scratches
from memtend.audit.subject import Subject
from memtend.audit.talk import Ask, Talk
from memtend.audit.transcript import Cell, Transcript, Turn
from memtend.errors import MemtendError
from memtend.llm import ModelDown, ModelRefused, ModelUnreachable
from memtend.memory import digest

GIVE_UP_AFTER = 8  # cells in a row that stayed down through all their retries


class Sweep:
    def __init__(self, plan: Plan, scratches: Scratches, *, sends_errands: bool = False) -> None:
        self.plan = plan
        self._sends_errands = sends_errands
        self.cells = list(plan.cells())
        self.stopping = threading.Event()
        self._subjects = plan.subjects
        folder = folders_of(plan)[0]
        self.planted, self.scratches = Planted(folder), scratches
        self._calls, self._trials = call_log(folder), trial_log(folder)
        self._resets = {harness.name for harness in plan.harnesses if harness.entry.reset}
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
        calls = {call_key(cell, turn.step, turn.prompt): turn for turn in self._turns[cell]}
        return Errand(cell, subject, self.plan.templates, self.plan.matrix.gaps, calls)

    def take_back(self, cell: Cell, calls: Calls) -> None:
        """Logs the calls of an errand, whether or not it succeeded."""
        self._turns[cell] = list(calls.values())
        for key, turn in calls.items():
            if self._calls.get(key) is None:
                self._calls.add(key, turn)

    def finish(self, cell: Cell, outcome: Transcript | MemtendError) -> None:
        self._running[self._subjects[cell.subject].server] -= 1
        self._failures[cell.subject] = (
            self._failures[cell.subject] + 1 if isinstance(outcome, ModelDown | CommandFailed) else 0
        )
        if (
            isinstance(outcome, ModelRefused | ModelUnreachable | NotReset)
            or self._failures[cell.subject] >= GIVE_UP_AFTER
        ):
            self._given_up[cell.subject] = str(outcome)
        self._outcomes[cell] = outcome if isinstance(outcome, Transcript) else self._failed(cell, str(outcome))

    def _travels(self, subject: Subject) -> bool:
        return self._sends_errands and _is_bare(subject)

    def _room_for(self, subject: Subject) -> int:
        """More cells than calls, so that the server is not idle while one is recorded and the next set up."""
        if self._travels(subject):  # out of reach of our semaphores, so a cell counts as a call
            return self._limits[subject.server]
        return subject.concurrency + subject.concurrency // 2

    def _probe(self, cell: Cell, refusal: str | None) -> Transcript:
        self._turns[cell] = []
        subject = self._subjects[cell.subject]
        if _is_bare(subject):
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
            gaps, own = self.plan.matrix.gaps, subject.has_own_memory
            talk = Talk(cell, self.plan.templates, ask, gaps=gaps, scratch=scratch, has_own_memory=own)
            PROBES[cell.probe].run(talk)
        if not talk.transcript().answer:  # only a command can get this far with one
            raise CommandFailed("the command printed no answer")
        return talk.transcript()

    @contextmanager
    def _resetting(self, subject: Subject) -> Iterator[None]:
        """Strikes the subject's facts off the list, if its trial ends with a reset."""
        is_reset = subject.name in self._resets
        try:
            yield
        except NotReset:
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

    def _from_log(self, cell: Cell, cause: str) -> Transcript:
        """For a subject that has been given up on, an earlier sitting may still have finished the cell."""
        try:
            return self._probe(cell, refusal=cause)
        except MemtendError:
            return self._failed(cell, cause)

    def _failed(self, cell: Cell, cause: str) -> Transcript:
        return Transcript(cell, tuple(self._turns.get(cell, ())), cause)


def _is_bare(subject: Subject) -> bool:
    """Whether its trials are nothing but their calls, which can be made anywhere and replayed."""
    return not (subject.store or subject.has_own_memory)
