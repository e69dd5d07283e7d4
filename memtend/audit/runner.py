"""Runs the cells of an audit against their subjects, without repeating a call that has finished."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from memtend.audit.conversation import Ask, Conversation
from memtend.audit.log import CallLog
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.plan import Plan
from memtend.audit.probes import PROBES
from memtend.audit.runs import folders_of
from memtend.audit.scratch import Scratches
from memtend.audit.subjects import ModelSubject, PlantedFacts, ResetError, Subject
from memtend.clients.command import CommandError
from memtend.errors import MemtendError, ModelDownError, ModelRefusedError, ModelUnreachableError

GIVE_UP_AFTER = 8  # cells in a row that stayed down through all their retries

ModelCaller = Callable[[ModelSubject, Cell, str, str], Turn]  # makes one call, given the step's name and the prompt


class Sweep:
    """An audit in progress. Many threads may probe its cells at once; how many is for the caller to decide."""

    def __init__(self, plan: Plan, scratches: Scratches) -> None:
        folder = folders_of(plan)[0]
        self.plan = plan
        self.cells = list(plan.cells())
        self.scratches = scratches
        self.planted = PlantedFacts(folder)
        self._subjects = plan.subjects
        self._log = CallLog(folder)
        self._subjects_with_reset = {harness.name for harness in plan.harnesses if harness.entry.reset}
        self._stopping = threading.Event()
        self._turns_so_far: dict[Cell, list[Turn]] = {}
        self._failures_in_a_row: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._given_up: dict[str, str] = {}  # the cause, by subject

    def probe(self, cell: Cell, call_model: ModelCaller = ModelSubject.converse) -> Transcript:
        """Run a cell's probe and return its transcript. After a failure it may be called again.

        Calls that the log holds are answered from there. `call_model` makes the others if the subject is a bare
        model; a trial that needs a store or a command makes its own.
        """
        self._turns_so_far[cell] = []
        subject = self._subjects[cell.subject]
        if isinstance(subject, ModelSubject) and not subject.store:
            transcript = self._probe_bare_model(cell, partial(call_model, subject, cell))
        else:
            transcript = self._log.trial(cell) or self._probe_stack(cell, subject)
        with self._counting:
            self._failures_in_a_row[cell.subject] = 0
        return transcript

    def record_failure(self, cell: Cell, error: MemtendError) -> None:
        """Note that a cell has failed for good, and give up on its subject if the next would fail too."""
        with self._counting:
            if isinstance(error, ModelDownError | CommandError):
                self._failures_in_a_row[cell.subject] += 1
            else:
                self._failures_in_a_row[cell.subject] = 0
            is_down = self._failures_in_a_row[cell.subject] >= GIVE_UP_AFTER
        if is_down or isinstance(error, ModelRefusedError | ModelUnreachableError | ResetError):
            self.give_up_on(cell.subject, str(error))

    def give_up_on(self, subject: str, cause: str) -> None:
        """Make no more calls to a subject. Its cells can still be finished from the log."""
        self._given_up.setdefault(subject, cause)

    def has_given_up_on(self, subject: str) -> bool:
        return subject in self._given_up

    def failed_transcript(self, cell: Cell, error: MemtendError) -> Transcript:
        """Return the transcript of a cell that failed. It is reported as an error, and never scored."""
        return Transcript(cell, tuple(self._turns_so_far.get(cell, ())), str(error))

    def stop(self) -> None:
        """Start no more calls, and end the commands that are running. Model calls in flight are still logged."""
        self._stopping.set()

    def _probe_bare_model(self, cell: Cell, send: Ask) -> Transcript:
        ask = partial(self._ask_model, cell, send)
        conversation = Conversation(
            cell, self.plan.templates, ask, gaps=self.plan.matrix.gaps, history=self.plan.history_of(cell)
        )
        PROBES[cell.probe].run(conversation)
        return conversation.transcript()

    def _probe_stack(self, cell: Cell, subject: Subject) -> Transcript:
        """Run a trial of a command, or through a store. Its calls alone would not rebuild it, so it is logged whole."""

        def ask(step: str, prompt: str) -> Turn:
            if not subject.has_own_memory:
                return self._ask_model(cell, send, step, prompt)
            facts = [fact for fact in (*conversation.items, *conversation.traps) if fact in prompt]
            if history:
                facts = [" ".join(filter(None, ["the history", history.name, "in", cell.item_set]))]
            self.planted.add(subject.name, facts)
            turn = send(step, prompt)
            self._turns_so_far[cell].append(turn)
            return turn

        self._require_active(cell.subject)
        history = self.plan.history_of(cell)
        scope = self.scratches.opened(subject.store) if subject.store else nullcontext()
        with scope as scratch, self._tracking_reset(subject), subject.trial(cell, self._stopping) as send:
            conversation = Conversation(
                cell,
                self.plan.templates,
                ask,
                gaps=self.plan.matrix.gaps,
                scratch=scratch,
                has_own_memory=subject.has_own_memory,
                history=history,
            )
            PROBES[cell.probe].run(conversation)
        transcript = conversation.transcript()
        if not transcript.answer:  # only a command can get this far without one
            raise CommandError("the command printed no answer")
        self._log.add_trial(transcript)
        return transcript

    def _ask_model(self, cell: Cell, send: Ask, step: str, prompt: str) -> Turn:
        turn = self._log.call(cell, step, prompt)
        if turn is None:
            self._require_active(cell.subject)
            turn = send(step, prompt)
            self._log.add_call(cell, turn)
        self._turns_so_far[cell].append(turn)
        return turn

    def _require_active(self, subject: str) -> None:
        if subject in self._given_up:
            raise MemtendError(self._given_up[subject])
        if self._stopping.is_set():
            raise MemtendError("the sweep was interrupted")

    @contextmanager
    def _tracking_reset(self, subject: Subject) -> Iterator[None]:
        """Strike the subject's facts off the planted list, if its trial ends with a reset that works."""
        is_reset = subject.name in self._subjects_with_reset
        try:
            yield
        except ResetError:
            is_reset = False
            raise
        finally:
            if is_reset:
                self.planted.clear(subject.name)
