"""Runs a command of the user's on a prompt, within bounds of time and output."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Event
from typing import IO

from memtend.clients.keys import hide_in_error, hide_in_reply
from memtend.errors import MemtendError
from memtend.processes import end_tree
from memtend.secrets import masked

_POLL_SECONDS = 0.02
_MAX_LOG_BYTES = 64 * 1024 * 1024
_QUOTED_BYTES = 300
_READ_BYTES = 64 * 1024  # far more than is quoted, since half a key would not be recognised


class CommandError(MemtendError):
    """A user's command failed. It is not retried, since it may have taken in the prompt."""


@dataclass(frozen=True)
class Launch:
    """How to run the user's commands: where, with which variables, and within what bounds of time and output."""

    folder: str
    variables: Mapping[str, str] = field(repr=False)
    timeout_seconds: float
    max_output_bytes: int
    keys: list[str] = field(default_factory=list, repr=False)  # hidden in whatever the command prints

    def with_variables(self, **more: str) -> "Launch":
        return replace(self, variables={**self.variables, **more})

    def run(self, what: str, command: list[str] | str, stdin: str, stopping: Event) -> str:
        """Run a command and return its standard output. `what` names it in errors, and a string goes to a shell."""
        # Files stand in for pipes, which a child left running on purpose would hold open.
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            source.write(stdin.encode(errors="replace"))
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
                overrun = self._wait(process, output, log, stopping)
            except BaseException:
                end_tree(process)
                raise
            if overrun:
                end_tree(process)
                raise CommandError(f"{what} {overrun}")
            if process.returncode:
                said = _log_excerpt(log, self.keys) or _log_excerpt(output, self.keys)  # agents complain on either
                raise CommandError(f"{what} exited with status {process.returncode}{said}")
            output.seek(0)
            return hide_in_reply(output.read(self.max_output_bytes).decode(errors="replace"), self.keys)

    def _wait(
        self, process: "subprocess.Popen[bytes]", output: IO[bytes], log: IO[bytes], stopping: Event
    ) -> str | None:
        """Wait for the process. Return None once it exits, or else the reason why it must be ended."""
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


def words_of(command: str) -> list[str]:
    """Split a command as a shell would. Raises `ValueError` if a quote is not closed."""
    return shlex.split(command, posix=os.name != "nt")


def users_variables() -> dict[str, str]:
    """Return the environment without our own settings for Prefect, which are not a command's business."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _log_excerpt(log: IO[bytes], keys: list[str]) -> str:
    log.seek(max(0, _size(log) - _READ_BYTES))
    words = " ".join(masked(hide_in_error(log.read().decode(errors="replace"), keys)).split())[-_QUOTED_BYTES:]
    return f": {words}" if words else ""
