"""The user's own command as a subject. Whatever it remembers between runs is what is being audited."""

import os
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

from memtend.audit.keys import keys_in, without_keys
from memtend.audit.matrix import MatrixCommand
from memtend.audit.process import CommandError, Launch
from memtend.audit.talk import Ask
from memtend.audit.transcript import Cell, Turn
from memtend.errors import UsageError
from memtend.llm.reasoning import strip_reasoning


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
