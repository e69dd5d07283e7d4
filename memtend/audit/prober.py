"""Runs one cell at a time against its subject, and logs it so that no finished call is repeated."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from memtend.audit.errand import INTERRUPTED, Calls, RemoteCell, call_key
from memtend.audit.harness import ResetError
from memtend.audit.plan import Plan
from memtend.audit.planted import PlantedFacts
from memtend.audit.probes import PROBES
from memtend.audit.process import CommandError
from memtend.audit.runs import call_log, folders_of, trial_log
from memtend.audit.scratch import Scratches
from memtend.audit.subject import Subject, is_bare
from memtend.audit.talk import Ask, Conversation
from memtend.audit.transcript import Cell, Transcript, Turn
from memtend.errors import MemtendError
from memtend.memory import digest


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
