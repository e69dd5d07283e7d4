"""Starts child processes that end with us, and stops them with all that they started.

A child stops when its standard input closes, which happens even if we are killed.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from memtend.errors import MemtendError

if TYPE_CHECKING:
    import psutil

_STOP_SECONDS = 25  # how long a child has to stop in order, before it is killed


@dataclass(frozen=True)
class Child:
    """A running child, as its parent sees it."""

    name: str
    process: "subprocess.Popen[bytes]"

    def read_line(self) -> str:
        """Return the next line that the child reports.

        There is no deadline: a slow machine is no fault, and a child that ends closes the pipe.
        """
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            raise MemtendError(f"{self.name} did not start; its own words are above")
        return line.decode().strip()


@contextmanager
def child(name: str, module: str, *arguments: str, variables: Mapping[str, str] | None = None) -> Iterator[Child]:
    """Run `python -m module` for the length of the block.

    It gets a session of its own, so that Ctrl-C reaches us alone and the children are stopped in order.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield Child(name, process)
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(b"stop", _STOP_SECONDS)
            _kill_group(process.pid)
            process.kill()


class Parent:
    """The parent, as its child sees it. Creating one makes this process stop when the parent does.

    The child's own output, and its children's, goes to standard error from then on. A child that `dies_with_parent` is
    killed at once, with all that it started, if its parent was killed.
    """

    def __init__(self, *, dies_with_parent: bool = False) -> None:
        self._lifeline, self._report = os.dup(0), os.dup(1)
        self._dies_with_parent = dies_with_parent
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._follow, daemon=True).start()

    def send_line(self, line: str) -> None:
        """Send the parent one line."""
        with suppress(BrokenPipeError):  # it has ended, and we are about to follow
            os.write(self._report, f"{line}\n".encode())

    def _follow(self) -> None:
        was_asked = os.read(self._lifeline, 1)
        if was_asked or not self._dies_with_parent:
            os.kill(os.getpid(), signal.SIGTERM)
            threading.Event().wait(_STOP_SECONDS)
        _end_own_tree()


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """Kill a child that was started in a session of its own, with all that it started.

    The group has the orphans, and the descendants include those that have left the group.
    """
    descendants = _descendants(process.pid) if process.returncode is None else []
    _kill_group(process.pid)
    _kill(descendants)
    process.kill()
    process.wait()


def _end_own_tree() -> NoReturn:
    """Kill this process and all that it started. Those outside its group go first, since it dies with the group."""
    _kill(_descendants(os.getpid()))
    _kill_group(os.getpid())
    os._exit(1)  # Windows has no groups


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _descendants(pid: int) -> list["psutil.Process"]:
    import psutil

    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def _kill(processes: list["psutil.Process"]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()
