"""Runs one of the user's commands, with bounds on its time and its output."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Event
from typing import IO

from memtend.audit.keys import hide_in_error, hide_in_reply
from memtend.errors import MemtendError
from memtend.processes import end_tree
from memtend.text.masking import masked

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
