"""`memtend serve`: the review page here, and Prefect's server and runner as children."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NoReturn

from filelock import Timeout

from memtend import running
from memtend.clients.webhook import notify_of_failure
from memtend.deployments.config import ServeConfig
from memtend.errors import MemtendError, UsageError
from memtend.flows.environment import prefect_settings
from memtend.flows.launch import require_server
from memtend.flows.server import started_server
from memtend.home import Home
from memtend.processes import Child, child
from memtend.secrets import without_credentials
from memtend.web import serve_page

_ORPHAN_SECONDS = 60  # more than a child takes to end itself


@dataclass
class Service:
    """A running `serve`: the addresses of the review page and the Prefect UI, and its child processes."""

    page: str
    prefect: str
    children: list[Child]

    def watch(self) -> NoReturn:
        """Wait until a child dies, and then fail, so that a supervisor such as systemd starts the whole again."""
        while True:
            for each in self.children:
                if each.process.poll() is not None:
                    news = f"{each.name} has stopped, with status {each.process.returncode}"
                    notify_of_failure("serve", f"{news}; nothing runs until `memtend serve` is started again")
                    raise MemtendError(news)
            time.sleep(0.5)


@contextmanager
def serving(home: Home, config: ServeConfig, port: int, prefect_port: int) -> Iterator[Service]:
    """Start the page, a Prefect server unless the user has one, and the runner."""
    with ExitStack() as stack:
        stack.enter_context(home.serve_lock(seconds=1))  # other commands hold it for a moment, to look
        running.withdraw(home)
        _wait_for_orphans(home)
        page = stack.enter_context(serve_page(home, port))
        stack.enter_context(prefect_settings(home, {}))
        children = []
        users_server = os.environ.get("PREFECT_API_URL")
        if users_server:
            config.check()
            require_server()
        else:
            _require_free(prefect_port)
            server = stack.enter_context(started_server(home, prefect_port))
            os.environ["PREFECT_API_URL"] = server.api
            config.check()  # imports Prefect, while the server starts
            server.wait_until_ready()
            children.append(server.child)
        arguments = (config.model_dump_json(), "theirs" if users_server else "ours")
        runner = stack.enter_context(child("Prefect's runner", "memtend.deployments.runner", *arguments))
        runner.read_line()
        api = os.environ["PREFECT_API_URL"]
        stack.enter_context(running.announced(home, api))
        ui = os.environ.get("PREFECT_UI_URL") or without_credentials(api).rstrip("/").removesuffix("/api")
        yield Service(page, ui, [*children, runner])


def _wait_for_orphans(home: Home) -> None:
    """A killed `serve` leaves a server that still has the port, and a runner that would pause our schedules."""
    for name in ("server", "runner"):
        try:
            with running.child_lock(home, name).acquire(timeout=_ORPHAN_SECONDS):
                pass
        except Timeout:
            raise MemtendError(f"the Prefect {name} of an earlier `memtend serve` is still running; end it") from None


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(
            f"port {port} is taken or not allowed ({error.strerror}). Choose another with --prefect-port, "
            "or set PREFECT_API_URL to use a Prefect server that is running."
        ) from error
