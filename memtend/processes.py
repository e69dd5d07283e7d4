"""Ends a child that was started in a session of its own, with all that it started."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    import psutil


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """The group has the orphans, and the descendants include those that have left the group."""
    descendants = _descendants(process.pid) if process.returncode is None else []
    kill_group(process.pid)
    _kill(descendants)
    process.kill()
    process.wait()


def end_own_tree() -> NoReturn:
    """For the child itself. Those outside its group go first, since it dies with the group."""
    _kill(_descendants(os.getpid()))
    kill_group(os.getpid())
    os._exit(1)  # Windows has no groups


def kill_group(leader: int) -> None:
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
