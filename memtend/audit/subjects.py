"""What an audit questions: a model, bare or with a store, or the user's own command."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Protocol

from memtend.audit.chat_history import Policy
from memtend.audit.conversation import Ask
from memtend.audit.log import cell_key
from memtend.audit.matrix import MatrixCommand
from memtend.audit.models import Cell, Turn
from memtend.audit.steps import COMPACT, Place, Step
from memtend.clients import llm
from memtend.clients.command import CommandError, Launch, users_variables, words_of
from memtend.clients.keys import hide_in_error, keys_in, without_keys
from memtend.clients.llm import strip_reasoning
from memtend.errors import MemtendError, UsageError
from memtend.files import TextFile, write_atomically

FILE = "planted.txt"

_MIN_REPLY_TOKENS = 1024
_TOKENS_PER_ITEM = 40


class ResetError(CommandError):
    """One trial's facts are still in the subject, and would spoil the next."""


class Subject(Protocol):
    """Anything that can be sent a prompt and gives a reply."""

    @property
    def name(self) -> str: ...

    @property
    def server(self) -> str:
        """Where it runs. Subjects on one server share its `concurrency`."""

    @property
    def concurrency(self) -> int: ...

    @property
    def store(self) -> str | None:
        """The store that its records pass through."""

    @property
    def has_own_memory(self) -> bool:
        """Whether a conversation changes it, and so can be neither repeated nor replayed."""

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        """Set up one trial, yield the function that holds its conversations, and clean up afterwards."""


@dataclass(frozen=True)
class ModelSubject:
    """A model behind an OpenAI-compatible endpoint."""

    name: str
    endpoint: llm.Endpoint
    concurrency: int = 1  # shared with the other subjects on its server
    max_tokens: int | None = None
    store: str | None = None
    history: Policy = "full"  # what it is shown of a running conversation
    system: str | None = None
    has_own_memory = False

    @property
    def server(self) -> str:
        return self.endpoint.chat_url

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        return nullcontext(partial(self.converse, cell))

    def converse(self, cell: Cell, step: str, prompt: str, earlier: Sequence[llm.Message] = ()) -> Turn:
        """Send the model one prompt, after those earlier messages."""
        asked_at_once = 1 if cell.questions else len(cell.items)
        limit = self.max_tokens or max(_MIN_REPLY_TOKENS, _TOKENS_PER_ITEM * asked_at_once)
        messages = [*earlier, llm.Message("user", prompt)]
        if self.system:
            messages.insert(0, llm.Message("system", self.system))
        started = time.monotonic()
        try:
            reply = llm.chat(self.endpoint, messages, max_tokens=limit, temperature=cell.temperature)
        except MemtendError as error:  # its message names the address, and is saved
            error.args = (hide_in_error(str(error), keys_in(self.endpoint.base)),)
            raise error from None
        notes = reply.notes
        if not _is_same_model(self.endpoint.model, reply.model):
            notes += (f"the server answered as {reply.model}",)
        turn = Turn(step, prompt, reply.text, reply.model, notes)
        return with_cost(turn, started, "\n".join(message.content for message in messages), reply)


@dataclass(frozen=True)
class Harness:
    """The user's own command as a subject. Whatever it remembers between runs is what is being audited."""

    entry: MatrixCommand
    folder: str  # where its commands run
    server = "commands"  # one for all, since two commands may be two ways into one memory
    store = None
    has_own_memory = True

    @property
    def name(self) -> str:
        return self.entry.title

    @property
    def concurrency(self) -> int:
        return self.entry.parallel

    def check(self) -> None:
        """Raise UsageError unless each command names a program that exists. A shell's are taken on trust."""
        if self.entry.shell:
            return
        for command in self.entry.lines.values():
            try:
                program = self._words(command)[0]
            except (ValueError, IndexError):
                raise UsageError(f"a command of {self.name} is empty, or has a quote that is not closed") from None
            if not shutil.which(Path(self.folder, program) if os.path.dirname(program) else program):
                shown = without_keys(program)
                raise UsageError(f"cannot run `{shown}`: there is no such program. For shell syntax, ask for --shell")

    @contextmanager
    def trial(self, cell: Cell, stopping: Event) -> Iterator[Ask]:
        variables = users_variables() | {"MEMTEND_TRIAL": secrets.token_hex(8)}
        keys = []
        for command in self.entry.lines.values():
            keys += keys_in(command)
        launch = Launch(self.folder, variables, self.entry.timeout_seconds, self.entry.max_reply_bytes, keys)
        place = Place()

        def ask(step: str, prompt: str) -> Turn:
            nonlocal place
            place = place.at(Step.parse(step))
            return self._converse(launch, stopping, place, step, prompt)

        try:
            if self.entry.setup:
                launch.run("the set-up command", self._words(self.entry.setup), "", stopping)
            yield ask
        finally:
            self._reset(launch)

    def _converse(self, launch: Launch, stopping: Event, place: Place, step: str, prompt: str) -> Turn:
        launch = launch.with_variables(
            MEMTEND_STEP=step,
            MEMTEND_SESSION=str(place.session),
            MEMTEND_TURN=str(place.turn),
            MEMTEND_USER=Step.parse(step).user,
        )
        started = time.monotonic()
        if self.entry.compact and Step.parse(step).action == COMPACT:
            reply = launch.run("the compact command", self._words(self.entry.compact), prompt, stopping)
        else:
            reply = launch.run("the command", self._words(self.entry.command), prompt, stopping)
        return with_cost(Turn(step, prompt, strip_reasoning(reply)), started, prompt)

    def _reset(self, launch: Launch) -> None:
        try:
            if self.entry.reset:  # even after Ctrl-C
                launch.run("the reset command", self._words(self.entry.reset), "", Event())
        except CommandError as error:
            raise ResetError(str(error)) from error

    def _words(self, command: str) -> list[str] | str:
        return command if self.entry.shell else words_of(command)


class PlantedFacts:
    """The made-up facts that a subject with its own memory has been told, and has not been reset from.

    The list is saved before each conversation, so that it is whole even after a kill.
    """

    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE
        self._lines = TextFile.read(self.file).text.splitlines() if self.file.exists() else []
        # The keys of the trials that told each line. None stands for those of an earlier try at this run.
        self._trials: dict[str, set[str | None]] = {line: {None} for line in self._lines}
        self._changing = Lock()

    def add(self, cell: Cell, facts: Iterable[str]) -> None:
        trial = cell_key(cell)
        with self._changing:
            for fact in facts:
                self._trials.setdefault(f"{cell.subject}\t{' '.join(fact.split())}", set()).add(trial)
            self._save()

    def clear(self, cell: Cell, *, is_separate: bool) -> None:
        """Strike off what a reset has wiped: all of the subject's facts, or if trials are separate, that trial's."""
        trial = cell_key(cell)
        with self._changing:
            for line, trials in list(self._trials.items()):
                trials.discard(trial)
                if not trials or (not is_separate and line.startswith(f"{cell.subject}\t")):
                    del self._trials[line]
            self._save()

    def to_json(self) -> list[dict[str, str]]:
        entries = []
        for line in self._lines:
            subject, _, fact = line.partition("\t")
            entries.append({"subject": subject, "fact": fact})
        return entries

    def _save(self) -> None:
        lines = list(self._trials)
        if lines != self._lines:
            self._lines = lines
            write_atomically(self.file, "".join(f"{line}\n" for line in lines).encode(errors="replace"))


def with_cost(turn: Turn, started: float, sent: str, usage: llm.Reply | None = None) -> Turn:
    """Add the seconds since `started`, and the tokens as the server counted them or else as estimated."""
    turn = replace(turn, seconds=round(time.monotonic() - started, 3))
    if usage and usage.prompt_tokens and usage.completion_tokens:  # some servers that do not count say 0
        return replace(turn, prompt_tokens=usage.prompt_tokens, reply_tokens=usage.completion_tokens)
    prompt_tokens, reply_tokens = llm.estimate_tokens(sent), llm.estimate_tokens(turn.reply)
    return replace(turn, prompt_tokens=prompt_tokens, reply_tokens=reply_tokens, are_tokens_estimated=True)


def _is_same_model(asked: str, answered: str) -> bool:
    """Return whether two names differ by no more than a provider, a folder, a file ending or the default tag."""
    return not answered or _base_name(asked) == _base_name(answered)


def _base_name(model: str) -> str:
    return model.casefold().rpartition("/")[2].removesuffix(":latest").removesuffix(".gguf")
