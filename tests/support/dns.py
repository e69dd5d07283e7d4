"""A real dnsmasq on loopback, with no upstream."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.processes import free_port

_ISOLATED = [
    "--no-daemon",
    "--conf-file=/dev/null",
    "--no-resolv",
    "--no-hosts",
    "--bind-interfaces",
    "--listen-address=127.0.0.1",
]


@contextmanager
def dnsmasq(zone="corp.test", hosts=None, options=()):
    """Yields "127.0.0.1:PORT". Other names in `zone` are denied, and names outside it refused."""
    records = [f"--host-record={host},{address}" for host, address in (hosts or {}).items()]
    local = [f"--local=/{zone}/"] if zone else []
    command = [_program(), *_ISOLATED, *local, *records, *options]
    for _ in range(5):  # Another process may take the port before dnsmasq does.
        port = free_port()
        with subprocess.Popen(
            [*command, f"--port={port}"], stderr=subprocess.PIPE, text=True, env={"LC_ALL": "C"}
        ) as process:
            try:
                greeting = _first_words(process)
                if "started" in greeting:
                    yield f"127.0.0.1:{port}"
                    return
            finally:
                process.kill()
    raise RuntimeError(f"dnsmasq did not start: {greeting}")


def _program():
    search_path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin", "/sbin"])
    return shutil.which("dnsmasq", path=search_path) or pytest.skip("dnsmasq is not installed")


def _first_words(process):
    """It logs its start once its sockets are bound, or else why it could not."""
    return next(filter(str.strip, process.stderr), "")
