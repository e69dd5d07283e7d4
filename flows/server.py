"""Starts a Prefect server as a child. `serve` and the plain commands all start theirs here."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from memtend.home import Home
from memtend.processes import Child, child

# A temporary server has only to record runs; the rest of its work would slow a sweep.
_IDLE_SERVICES = ("EVENT_PERSISTER", "TRIGGERS", "SCHEDULER", "LATE_RUNS", "FOREMAN", "PAUSE_EXPIRATIONS")
_DRAIN_SECONDS = 10

_starting = threading.Lock()
_temporary: dict[Home, "PrefectServer"] = {}


@dataclass
class PrefectServer:
    """A server that we started, and the address of its API."""

    child: Child
    api: str
    is_ready: bool = False

    def wait_until_ready(self) -> None:
        with _starting:
            if not self.is_ready:
                self.is_ready = bool(self.child.read_line())


@contextmanager
def started_server(home: Home, port: int = 0, *, is_temporary: bool = False) -> Iterator[PrefectServer]:
    """Start a server, inside `prefect_settings`. The caller can import Prefect while it gets ready."""
    Path(os.environ["PREFECT_HOME"]).mkdir(mode=0o700, parents=True, exist_ok=True)
    defaults = _for_one_command() if is_temporary else _for_serve(home)
    variables = {name: value for name, value in defaults.items() if name not in os.environ}
    kind = "temporary" if is_temporary else "lasting"
    with child("Prefect's server", "memtend.flows.server_main", str(port), kind, variables=variables) as process:
        yield PrefectServer(process, f"http://127.0.0.1:{process.read_line()}/api")


def temporary_server(home: Home) -> PrefectServer:
    """Return a server that lasts as long as this process, so that a program with several runs waits for one start."""
    with _starting:
        if home not in _temporary or _temporary[home].child.process.poll() is not None:
            stack = ExitStack()
            atexit.register(stack.close)
            _temporary[home] = stack.enter_context(started_server(home, is_temporary=True))
            stack.callback(_send_the_rest)
        return _temporary[home]


def _send_the_rest() -> None:
    """Prefect sends its queued logs and events at exit, which may be after the server has gone."""
    if "prefect.flow_engine" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=_DRAIN_SECONDS)
        EventsWorker.drain_all(timeout=_DRAIN_SECONDS)


def _for_one_command() -> dict[str, str]:
    idle = {f"PREFECT_SERVER_SERVICES_{service}_ENABLED": "false" for service in _IDLE_SERVICES}
    return {**idle, "PREFECT_SERVER_UI_ENABLED": "false"}


def _for_serve(home: Home) -> dict[str, str]:
    return {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home.prefect / "ui"),  # else it writes into the installed package
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
