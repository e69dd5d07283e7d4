"""`memtend serve` in a process of its own, as a user starts it."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from tests.support.prefect import ask_prefect
from tests.support.processes import free_port, have_ended, wait_until


@dataclass
class Serving:
    process: subprocess.Popen
    page: str
    prefect: str

    def api(self, path, **body):
        return ask_prefect(f"{self.prefect}/api/{path}", body)

    def descendants(self):
        return [child.pid for child in psutil.Process(self.process.pid).children(recursive=True)]

    def kill_all(self):
        """As a power cut would: all are stopped first, so that none sees another end."""
        pids = [self.process.pid, *self.descendants()]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        wait_until(lambda: have_ended(pids))


@contextmanager
def serving(*arguments, log=None, **variables):
    port = free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | variables
    command = [
        sys.executable,
        "-m",
        "memtend",
        "serve",
        "--port",
        "0",
        "--prefect-port",
        str(port),
        *map(str, arguments),
    ]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            page = process.stdout.readline().strip()
            assert page, "memtend serve did not start"
            api = variables.get("PREFECT_API_URL", f"http://127.0.0.1:{port}/api")
            yield Serving(process, page, api.removesuffix("/api"))
        finally:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGTERM)
