"""Who gets in, and how the server starts and stops."""

import logging
import signal
import stat
import subprocess
import sys

import httpx
import pytest

from memtend.garden.questions import decided
from memtend.home import Home
from memtend.web import serve_page
from tests.web.conftest import form, signed_in

pytestmark = pytest.mark.slow


def get(url, **options):
    return httpx.get(url, trust_env=False, **options)


def test_nothing_is_shown_without_the_token_or_under_another_name(address, client):
    root = address.partition("?")[0]
    for url in (root, f"{root}?token=", f"{root}?token=é", address[:-1], client.base_url):
        reply = get(url)
        assert (reply.status_code, client.base_url.path in reply.text) == (403, False)
    assert get(address, headers={"Host": "localhost.example.test"}).status_code == 421
    assert client.get("", headers={"Host": "example.test"}).status_code == 421


def test_the_token_becomes_a_cookie_and_is_never_logged(caplog):
    caplog.set_level(logging.DEBUG, "uvicorn")
    with serve_page(Home.open(), 0) as address:
        reply = get(address)

    cookie = reply.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict", f"Path={reply.headers['location']}"} <= set(cookie.split("; "))
    logged = [record.getMessage() for record in caplog.records if record.name.startswith("uvicorn")]
    assert logged
    assert address.partition("=")[2] not in str([cookie, logged])
    assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]


def test_only_the_pages_own_form_can_answer(shop, client):
    fields = form(client.get("")) | {"action": "keep"}
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": ""},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert client.post("", data=fields, headers=headers).status_code == 403
    for path in ("", "decided", "carry-out", "undo"):
        assert client.post(path, data=fields | {"key": "é"}).status_code == 403
    assert client.post("", data=fields | {"action": "undo"}).status_code == 400
    assert client.post("", content=b"text=%ff").status_code == 400
    assert client.post("", content=b"x" * (4 * 1024 * 1024 + 1)).status_code == 413
    assert decided(Home.open()) == []

    client.post("", data=fields)
    assert len(decided(Home.open())) == 1


def test_only_reports_in_the_home_are_served_and_in_a_sandbox(client, tmp_path):
    home = Home.open()
    for folder in (home.path, tmp_path / "outside", home.audits / "done"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text("a report")
    (home.audits / "linked").symlink_to(tmp_path / "outside")
    (home.audits / "begun").mkdir()
    (home.audits / "begun/report.html").symlink_to(home.path / "report.html")

    assert client.get("audits/done").headers["content-security-policy"].startswith("sandbox;")
    for name in ("%2e%2e", "..%2f..%2foutside", "linked", "begun", "%00", "missing"):
        assert client.get(f"audits/{name}").status_code == 404
    assert "--resume begun" in client.get("audits").text


def test_the_token_is_private_and_lasts_unless_it_is_damaged_or_exposed():
    def token():
        with serve_page(Home.open(), 0) as address:
            return address.partition("=")[2]

    file, first = Home.open().path / "page-token", token()
    assert token() == first
    file.chmod(0o644)
    assert token() != first
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_text("")
    assert len(token()) == len(first)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_review_web_serves_without_prefect_until_stopped(stop):
    code = (
        "import signal, sys; sys.modules['prefect'] = None; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from memtend.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "review", "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with signed_in(process.stdout.readline().strip()) as client:
                assert "No questions are open" in client.get("").text
        finally:
            process.send_signal(stop)
    assert process.returncode == 0


def test_a_taken_port_and_misplaced_flags_are_explained(address, memtend, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the command runs in pytest's process
    port = httpx.URL(address).port

    assert f"port {port} is taken" in memtend("review", "--web", "--port", port, expect=2).stderr
    assert "--port needs --web" in memtend("review", "--port", 0, expect=2).stderr
    assert "cannot go with" in memtend("review", "--web", "list", expect=2).stderr
