"""The Prefect server that a flow would use."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memtend.home import Home
from memtend.running import announced
from tests.doctor.conftest import says
from tests.support.cli import run_apart


def test_a_real_prefect_server_is_found_by_variable_or_through_serve(doctor, prefect_server, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_server)
    assert says(doctor()["prefect"], "ok", "is healthy")
    monkeypatch.setenv("PREFECT_API_URL", prefect_server.removesuffix("/api"))
    assert says(doctor(expect=3)["prefect"], "fault", "/api")
    monkeypatch.delenv("PREFECT_API_URL")
    home = Home.open()
    with announced(home, prefect_server), ThreadPoolExecutor(1) as pool, home.serve_lock():
        assert says(pool.submit(doctor).result()["prefect"], "ok", prefect_server)


@contextmanager
def locked_prefect(version):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_allowed = self.path == "/api/health" or self.headers["Authorization"] == "Basic bWU6cHc="
            self.send_response(200 if is_allowed else 401)
            self.end_headers()
            self.wfile.write(f'"{version}"'.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/api"
        server.shutdown()


@pytest.mark.parametrize(
    ("version", "password", "status", "words"),
    [
        ("3.99.0", "me:wrong", "fault", "PREFECT_API_AUTH_STRING"),
        ("2.20.0", "me:pw", "fault", "cannot serve"),
        ("3.0.0", "me:pw", "warning", "upgrade the server"),
    ],
)
def test_prefect_must_accept_us_and_match_our_version(doctor, monkeypatch, version, password, status, words):
    with locked_prefect(version) as api:
        monkeypatch.setenv("PREFECT_API_URL", api)
        monkeypatch.setenv("PREFECT_API_AUTH_STRING", password)
        assert says(doctor(expect=3 if status == "fault" else 0)["prefect"], status, words)


def test_a_garden_without_the_password_says_what_doctor_says(repo):
    repo.commit({"CLAUDE.md": "Be kind.\n"})
    with locked_prefect("3.99.0") as api:
        result = run_apart("garden", PREFECT_API_URL=api)

    assert (result.returncode, "PREFECT_API_AUTH_STRING" in result.stderr) == (3, True)


def test_a_prefect_server_that_is_down_is_named_without_its_password(doctor, dead, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"http://me:hunter2@{dead}/api")
    line = doctor(expect=3)["prefect"]
    assert says(line, "fault", f"http://{dead}/api cannot be reached")
