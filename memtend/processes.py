"""Ends a child that was started in a session of its own, with all that it started."""

import os
import signal
import subprocess
from contextlib import suppress


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """The group has the orphans, and the descendants include those that have left the group."""
    import psutil

    descendants: list[psutil.Process] = []
    with suppress(psutil.Error):
        descendants = psutil.Process(process.pid).children(recursive=True) if process.returncode is None else []
    kill_group(process.pid)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.kill()
    process.wait()


def kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
