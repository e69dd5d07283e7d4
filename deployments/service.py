"""`memtend serve`: the review page here, and Prefect's server and runner as children."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

from memtend import served
from memtend.deployments.children import child, is_ready
from memtend.deployments.server import own_origins
from memtend.deployments.timetable import Timetable
from memtend.errors import MemtendError, UsageError
from memtend.flows.environment import prefect_settings
from memtend.flows.launch import require_server
from memtend.home import Home
from memtend.text.masking import without_credentials
from memtend.web import serve_page


@dataclass
class Service:
    page: str
    prefect: str
    children: dict[str, "subprocess.Popen[bytes]"] = field(default_factory=dict)

    def watch(self) -> NoReturn:
        """A part that has died ends the whole, for a supervisor such as systemd to start again."""
        while True:
            for name, process in self.children.items():
                if process.poll() is not None:
                    raise MemtendError(f"Prefect's {name} has stopped, with status {process.returncode}")
            time.sleep(0.5)


@contextmanager
def serving(home: Home, timetable: Timetable, port: int, prefect_port: int) -> Iterator[Service]:
    with ExitStack() as stack:
        stack.enter_context(home.serve_lock(seconds=1))  # other commands hold it for a moment, to look
        served.withdraw(home)
        page = stack.enter_context(serve_page(home, port))
        theirs = os.environ.get("PREFECT_API_URL")
        prefect_port = prefect_port if theirs else _free(prefect_port)
        stack.enter_context(prefect_settings(home, {} if theirs else _own_server(home, prefect_port)))
        timetable.check()
        api = os.environ["PREFECT_API_URL"]
        service = Service(
            page, os.environ.get("PREFECT_UI_URL") or without_credentials(api).rstrip("/").removesuffix("/api")
        )

        def start(name: str, argument: str) -> None:
            service.children[name] = stack.enter_context(child(f"memtend.deployments.{name}", argument))
            if not is_ready(service.children[name]):
                raise MemtendError(f"Prefect's {name} did not start; its own words are above")

        if theirs:
            require_server()
        else:
            start("server", str(prefect_port))
        start("runner", timetable.model_dump_json())
        stack.enter_context(served.announced(home, api))
        yield service


def _free(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        raise UsageError(
            f"port {port} is taken or not allowed ({error.strerror}). Choose another with --prefect-port, "
            "or set PREFECT_API_URL to use a Prefect server that is running."
        ) from error


def _own_server(home: Home, port: int) -> dict[str, str]:
    os.environ.pop("PREFECT_API_URL", None)  # it may be set, and empty
    return {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": ",".join(own_origins(port)),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home.prefect / "ui"),  # else it writes into the installed package
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
