"""Runs the cells of an audit against their subjects, without repeating a call that has finished."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from memtend.audit.chat_history import ChatHistory, Send
from memtend.audit.conversation import Ask, Conversation
from memtend.audit.interlude import Interlude, abridged
from memtend.audit.log import CallLog
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.plan import Plan
from memtend.audit.probes import PROBES
from memtend.audit.questions import abridged_history
from memtend.audit.runs import folders_of
from memtend.audit.scratch import Scratch, Scratches
from memtend.audit.steps import SUMMARY, Step
from memtend.audit.subjects import Harness, ModelSubject, PlantedFacts, ResetError, Subject
from memtend.clients.command import CommandError
from memtend.clients.llm import Message
from memtend.errors import MemtendError, ModelDownError, ModelRefusedError, ModelUnreachableError

GIVE_UP_AFTER = 8  # cells in a row that stayed down through all their retries

# Makes one call, given the step's name, the prompt and the messages before it.
ModelCaller = Callable[[ModelSubject, Cell, str, str, Sequence[Message]], Turn]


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
            transcript = self._probe_model(cell, subject, partial(call_model, subject, cell))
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

    def _probe_model(self, cell: Cell, subject: ModelSubject, send: Send, scratch: Scratch | None = None) -> Transcript:
        logged = partial(self._ask_model, cell, send)
        return self._run(cell, conversation_with_model(self.plan, cell, subject, logged, scratch))

    def _run(self, cell: Cell, conversation: Conversation) -> Transcript:
        self._turns_so_far[cell] = conversation.turns
        PROBES[cell.probe].run(conversation)
        return conversation.transcript()

    def _probe_stack(self, cell: Cell, subject: Subject) -> Transcript:
        """Run a trial of a command, or through a store. Its calls alone would not rebuild it, so it is logged whole."""

        def ask(step: str, prompt: str) -> Turn:
            facts = [fact for fact in conversation.made_up if fact in prompt]
            if history:
                facts += [" ".join(filter(None, ["the history", history.name, "in", cell.item_set]))]
            self.planted.add(cell, facts)
            return send(step, prompt)

        self._require_active(cell.subject)
        history = self.plan.history_of(cell)
        scope = self.scratches.opened(subject.store) if subject.store else nullcontext()
        with scope as scratch, self._tracking_reset(subject, cell), subject.trial(cell, self._stopping) as send:
            if isinstance(subject, ModelSubject):
                transcript = self._probe_model(cell, subject, partial(subject.converse, cell), scratch)
            else:
                conversation = conversation_with_harness(self.plan, cell, subject, ask)
                transcript = self._run(cell, conversation)
        if not transcript.answer:  # only a command can get this far without one
            raise CommandError("the command printed no answer")
        self._log.add_trial(transcript)
        return transcript

    def _ask_model(self, cell: Cell, send: Send, step: str, prompt: str, earlier: Sequence[Message]) -> Turn:
        # The log keeps no filler, which a prompt for a summary is full of. The seed gives that again.
        logged_prompt = abridged(prompt) if Step.parse(step).action.startswith(SUMMARY) else prompt
        if cell.questions:  # nor the history that comes with each question, which the plan has
            logged_prompt = abridged_history(logged_prompt)
        turn = self._log.call(cell, step, logged_prompt)
        if turn is None:
            self._require_active(cell.subject)
            turn = replace(send(step, prompt, earlier), prompt=logged_prompt)
            self._log.add_call(cell, turn)
        return turn

    def _require_active(self, subject: str) -> None:
        if subject in self._given_up:
            raise MemtendError(self._given_up[subject])
        if self._stopping.is_set():
            raise MemtendError("the sweep was interrupted")

    @contextmanager
    def _tracking_reset(self, subject: Subject, cell: Cell) -> Iterator[None]:
        """Strike the subject's facts off the planted list, if its trial ends with a reset that works."""
        is_reset = subject.name in self._subjects_with_reset
        try:
            yield
        except ResetError:
            is_reset = False
            raise
        finally:
            if is_reset:
                self.planted.clear(cell, is_separate=subject.concurrency > 1)


def conversation_with_model(
    plan: Plan, cell: Cell, subject: ModelSubject, send: Send, scratch: Scratch | None = None
) -> Conversation:
    """Set up a trial in which memtend keeps the history."""
    interlude = Interlude(cell, plan.seed)
    chat = ChatHistory(
        send,
        interlude,
        plan.templates,
        is_running=PROBES[cell.probe].is_running,
        policy=subject.history,
        tokens=plan.matrix.history_tokens,
    )
    return Conversation(
        cell,
        plan.templates,
        chat.ask,
        gaps=plan.matrix.gaps,
        scratch=scratch,
        interlude=interlude,
        history=plan.history_of(cell),
    )


def conversation_with_harness(plan: Plan, cell: Cell, subject: Subject, ask: Ask) -> Conversation:
    """Set up a trial in which the subject keeps its own history."""
    interlude = Interlude(cell, plan.seed, compacts=isinstance(subject, Harness) and bool(subject.entry.compact))
    return Conversation(
        cell,
        plan.templates,
        ask,
        gaps=plan.matrix.gaps,
        has_own_memory=True,
        interlude=interlude,
        history=plan.history_of(cell),
    )
