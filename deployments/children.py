"""Child processes that end with us, even if we are killed: each stops when its standard input closes."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memtend.processes import kill_group

_PATIENCE_SECONDS = 25


@contextmanager
def child(module: str, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """In a session of its own, so that Ctrl-C reaches us alone and the children are stopped in order."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process
        finally:
            assert process.stdin is not None
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE_SECONDS)
            kill_group(process.pid)
            process.kill()


def is_ready(process: "subprocess.Popen[bytes]") -> bool:
    """Waits until the child says so, or ends."""
    assert process.stdout is not None
    return bool(process.stdout.readline())


class Parent:
    """The child's side. Its own output, and its children's, goes to standard error."""

    def __init__(self) -> None:
        self._lifeline, self._report = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._follow, daemon=True).start()

    def tell_ready(self) -> None:
        os.write(self._report, b"ready\n")

    def _follow(self) -> None:
        os.read(self._lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait(_PATIENCE_SECONDS)
        kill_group(os.getpid())
