"""What an audit questions: a model, bare or with a store, or the user's own command."""

import os
import secrets
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import IO, Protocol

from memtend.audit.conversation import Ask
from memtend.audit.matrix import MatrixCommand, hide_in_error, hide_in_reply, keys_in, without_keys
from memtend.audit.models import Cell, Turn
from memtend.clients import llm
from memtend.clients.llm import strip_reasoning
from memtend.errors import MemtendError, UsageError
from memtend.files import TextFile, write_atomically
from memtend.processes import end_tree
from memtend.secrets import masked

# WAS: What an audit questions.


class Subject(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def server(self) -> str:
        """Subjects with the same one share its `concurrency`."""

    @property
    def concurrency(self) -> int: ...

    @property
    def store(self) -> str | None:
        """The store that its records pass through."""

    @property
    def has_own_memory(self) -> bool:
        """If so, a conversation changes it, and can be neither repeated nor replayed."""

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        """Gives the way to hold that trial's conversations."""


def is_bare(subject: Subject) -> bool:
    """Whether its trials are nothing but their calls, which can be made anywhere and replayed."""
    return not (subject.store or subject.has_own_memory)


# WAS: A model as a subject: bare, or with a store.


_LEAST_REPLY_TOKENS = 1024
_TOKENS_AN_ITEM = 40


@dataclass(frozen=True)
class ModelSubject:
    """A model behind an OpenAI-compatible endpoint."""

    name: str
    endpoint: llm.Endpoint
    concurrency: int = 1  # shared with the other subjects on its server
    max_tokens: int | None = None
    store: str | None = None
    has_own_memory = False

    @property
    def server(self) -> str:
        return self.endpoint.chat_url

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        return nullcontext(partial(self.converse, cell))

    def converse(self, cell: Cell, step: str, prompt: str) -> Turn:
        limit = self.max_tokens or max(_LEAST_REPLY_TOKENS, _TOKENS_AN_ITEM * len(cell.items))
        messages = [llm.Message("user", prompt)]
        try:
            reply = llm.chat(self.endpoint, messages, max_tokens=limit, temperature=cell.temperature)
        except MemtendError as fault:  # its words name the address, and are saved
            fault.args = (hide_in_error(str(fault), keys_in(self.endpoint.base)),)
            raise fault from None
        substitute = () if _is_named(self.endpoint.model, reply.model) else (f"the server answered as {reply.model}",)
        return Turn(step, prompt, reply.text, reply.model, reply.notes + substitute)


def _is_named(wanted: str, model: str) -> bool:
    """Whether the two differ by no more than a provider, a folder, a file ending or the default tag."""
    asked, answered = (
        name.casefold().rpartition("/")[2].removesuffix(":latest").removesuffix(".gguf") for name in (wanted, model)
    )
    return not model or asked == answered


# WAS: Runs one of the user's commands, with bounds on its time and its output.


_POLL_SECONDS = 0.02
_MAX_LOG_BYTES = 64 * 1024 * 1024
_QUOTED_BYTES = 300
_READ_BYTES = 64 * 1024  # far more than is quoted, since half a key would not be recognised


class CommandError(MemtendError):
    """An error, never forgetting. It is not retried, since the subject may have heard."""


@dataclass(frozen=True)
class Launch:
    folder: str
    variables: Mapping[str, str] = field(repr=False)
    timeout_seconds: float
    max_output_bytes: int
    keys: list[str] = field(default_factory=list, repr=False)  # hidden in whatever the command prints

    def with_variables(self, **more: str) -> "Launch":
        return replace(self, variables={**self.variables, **more})

    def run(self, what: str, command: list[str] | str, given: str, stopping: Event) -> str:
        """Its standard output. Files stand in for pipes, which a child left running on purpose would hold open."""
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            source.write(given.encode(errors="replace"))
            source.seek(0)
            try:
                process = subprocess.Popen(
                    command,
                    shell=isinstance(command, str),
                    stdin=source,
                    stdout=output,
                    stderr=log,
                    cwd=self.folder,
                    env=self.variables,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise CommandError(f"{what} could not be started: {hide_in_error(str(error), self.keys)}") from None
            try:
                fault = self._wait(process, output, log, stopping)
            except BaseException:
                end_tree(process)
                raise
            if fault:
                end_tree(process)
                raise CommandError(f"{what} {fault}")
            if process.returncode:
                raise CommandError(f"{what} exited with status {process.returncode}{_last_words(log, self.keys)}")
            output.seek(0)
            return hide_in_reply(output.read(self.max_output_bytes).decode(errors="replace"), self.keys)

    def _wait(
        self, process: "subprocess.Popen[bytes]", output: IO[bytes], log: IO[bytes], stopping: Event
    ) -> str | None:
        """Why it must be ended, if it must."""
        deadline = time.monotonic() + self.timeout_seconds
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if _size(output) > self.max_output_bytes:
                return f"printed more than {self.max_output_bytes:,} bytes"
            if _size(log) > _MAX_LOG_BYTES:
                return f"printed more than {_MAX_LOG_BYTES:,} bytes on standard error"
            if process.returncode is not None:
                return None
            if stopping.is_set():
                return "was interrupted"
            if time.monotonic() > deadline:
                return f"timed out after {self.timeout_seconds:g} s"


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _last_words(log: IO[bytes], keys: list[str]) -> str:
    log.seek(max(0, _size(log) - _READ_BYTES))
    words = " ".join(masked(hide_in_error(log.read().decode(errors="replace"), keys)).split())[-_QUOTED_BYTES:]
    return f": {words}" if words else ""


# WAS: The user's own command as a subject. Whatever it remembers between runs is what is being audited.


class ResetError(CommandError):
    """One trial's facts are still in the subject, and would spoil the next."""


@dataclass(frozen=True)
class Harness:
    entry: MatrixCommand
    folder: str  # where its commands run
    server = "commands"  # one for all, since two commands may be two ways into one memory
    concurrency = 1
    store = None
    has_own_memory = True

    @property
    def name(self) -> str:
        return self.entry.title

    def check(self) -> None:
        for command in self.entry.lines.values():
            if self.entry.shell:
                continue
            try:
                program = self._words(command)[0]
            except (ValueError, IndexError):
                raise UsageError(f"a command of {self.name} is empty, or has a quote that is not closed") from None
            if not shutil.which(Path(self.folder, program) if os.path.dirname(program) else program):  # noqa: PTH120
                shown = without_keys(program)
                raise UsageError(f"cannot run `{shown}`: there is no such program. For shell syntax, ask for --shell")

    @contextmanager
    def trial(self, cell: Cell, stopping: Event) -> Iterator[Ask]:
        # Our own settings for Prefect are not the harness's business.
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        variables["MEMTEND_TRIAL"] = secrets.token_hex(8)
        keys = [key for command in self.entry.lines.values() for key in keys_in(command)]
        launch = Launch(self.folder, variables, self.entry.timeout_seconds, self.entry.max_reply_bytes, keys)
        try:
            if self.entry.setup:
                launch.run("the set-up command", self._words(self.entry.setup), "", stopping)
            yield partial(self._converse, launch, stopping)
        finally:
            self._reset(launch)

    def _converse(self, launch: Launch, stopping: Event, step: str, prompt: str) -> Turn:
        reply = launch.with_variables(MEMTEND_STEP=step).run(
            "the command", self._words(self.entry.command), prompt, stopping
        )
        return Turn(step, prompt, strip_reasoning(reply))

    def _reset(self, launch: Launch) -> None:
        try:
            if self.entry.reset:  # even after Ctrl-C
                launch.run("the reset command", self._words(self.entry.reset), "", Event())
        except CommandError as error:
            raise ResetError(str(error)) from error

    def _words(self, command: str) -> list[str] | str:
        return command if self.entry.shell else shlex.split(command, posix=os.name != "nt")


# WAS: The made-up facts that a subject with its own memory has been told, and has not been reset from.


FILE = "planted.txt"


class PlantedFacts:
    """Kept on disk before each conversation, so that the list is whole even after a kill."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE
        self.lines = dict.fromkeys(TextFile.read(self.file).text.splitlines() if self.file.exists() else ())

    def add(self, subject: str, facts: Iterable[str]) -> None:
        self._save(self.lines | dict.fromkeys(f"{subject}\t{' '.join(fact.split())}" for fact in facts))

    def clear(self, subject: str) -> None:
        self._save({line: None for line in self.lines if not line.startswith(f"{subject}\t")})

    def to_json(self) -> list[dict[str, str]]:
        return [dict(zip(("subject", "fact"), line.split("\t", 1), strict=False)) for line in self.lines]

    def _save(self, lines: dict[str, None]) -> None:
        if lines != self.lines:
            self.lines = lines
            write_atomically(self.file, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
