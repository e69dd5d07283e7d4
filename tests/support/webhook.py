"""Receivers on loopback: a real ntfy, and a stand-in that keeps each post and answers 401 under /refusing."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from tests.support.processes import free_port, wait_until


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status, self.bodies = f"http://127.0.0.1:{self.server_port}", 200, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refuses = self.path.startswith("/refusing")
        if not refuses:
            self.server.bodies.append(body)
        self.send_response(401 if refuses else self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def ntfy(folder):
    """The real server, which sends nothing on. Yields a topic's address."""
    program = Path(os.environ.get("MEMTEND_TEST_TOOLS", ""), "ntfy/bin/ntfy")
    if not program.is_file():
        pytest.skip("no ntfy: run `.ci/install-tools DIR` and set MEMTEND_TEST_TOOLS=DIR")
    address = f"127.0.0.1:{free_port()}"
    (folder / "ntfy.yml").write_text(f'listen-http: "{address}"\n')  # in place of the machine's own settings
    with subprocess.Popen([program, "serve", "--config", folder / "ntfy.yml"], env={"HOME": str(folder)}) as server:
        try:
            wait_until(lambda: httpx.get(f"http://{address}/v1/health", trust_env=False).is_success)
            yield f"http://{address}/memtend"
        finally:
            server.terminate()


def notifications(topic):
    """Each title and message, as a subscriber gets them."""
    lines = httpx.get(f"{topic}/json?poll=1", trust_env=False).raise_for_status().iter_lines()
    return [(event["title"], event["message"]) for event in map(json.loads, lines)]
