import os
import shutil
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, JournalEntry
from memtend.garden.run import GardenRun
from memtend.garden.steps import load
from memtend.home import Home
from memtend.running import announced
from memtend.settings import user_file
from memtend.stores.markdown.store import MarkdownStore
from tests.support.cli import run_apart
from tests.support.dns import dnsmasq
from tests.support.endpoint import OUTPUT_LIMIT, Response, ScriptedEndpoint, completion, halving
from tests.support.model_servers import llama_server, ollama
from tests.support.repository import Repository
from tests.support.settings import configure
from tests.support.taskboard import Taskboard
from tests.support.wayminder import Wayminder
from tests.support.webhook import Webhook

VERDICT = '{"verdict": "still_true", "confidence": "high", "reason": "It does.", "edits": []}'


@pytest.fixture(autouse=True)
def shop(repo, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)  # another test's server
    monkeypatch.delenv("PREFECT_HOME", raising=False)
    repo.commit({"CLAUDE.md": "- Start in `app.py`.\n", "app.py": "PORT = 1\n"})
    return repo


@pytest.fixture
def doctor(memtend):
    """Gives each check's lines, as `status: message`."""

    def examine(*arguments, expect=0):
        lines = {}
        for each in memtend.json("doctor", *arguments, expect=expect)["checks"]:
            lines[each["check"]] = f"{lines.get(each['check'], '')}{each['status']}: {each['message']}\n"
        return lines

    return examine


@pytest.fixture
def dead():
    """An address of ours where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def says(line, status, *words):
    return line.startswith(f"{status}:") and all(word in line for word in words)


def model(context=10**6, text=VERDICT):
    def answer(request):
        words = sum(len(message["content"].split()) for message in request["messages"])
        return completion(text, model="m", usage={"prompt_tokens": min(words, context)})

    return answer


def test_a_sound_setup_passes_without_prefect_a_ledger_or_a_post(shop):
    with Webhook() as hook:
        configure(webhook=hook.url)
        result = run_apart("doctor", python=("-X", "importtime", "-m", "memtend"))
    assert result.returncode == 0, result.stdout
    assert "files .: 1 memory, 1 about a repository" in result.stdout
    assert "skipped  model: not configured" in result.stdout
    assert "prefect" not in {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (hook.bodies, Home.open().ledger.exists(), shop.git("status", "--porcelain")) == ([], False, "")


def test_each_bad_setting_is_named_and_the_good_ones_are_still_checked(doctor, shop, dead, monkeypatch):
    stores = {"notes": {"kind": "markdown", "path": str(shop.root)}, "bad": {"kind": "markdown"}}
    configure(modle="m", stores=stores, scheduler=dead)
    monkeypatch.setenv("MEMTEND_KEEP_DAYS", "0")
    found = doctor(expect=3)
    assert says(found["settings"], "fault", "did you mean `model`", "bad needs the `path`", "keep_days")
    assert says(found["store notes"], "ok", "1 memory")
    assert says(found["dask"], "fault", "dask scheduler")


def test_unreadable_settings_and_home_hide_nothing_else(doctor, shop, monkeypatch):
    configure()
    user_file().write_text("base = ")
    monkeypatch.setenv("MEMTEND_HOME", str(shop.root / "app.py" / "home"))
    found = doctor(".", "missing", expect=3)
    assert says(found["settings"], "fault", "not valid TOML")
    assert says(found["home"], "fault", "MEMTEND_HOME")
    assert says(found["files missing"], "fault", "does not exist")
    assert says(found["repository shop"], "ok")


def test_a_repositorys_own_bad_settings_are_a_fault(doctor, shop):
    shop.write({"memtend.toml": 'model = "theirs"'})
    found = doctor(expect=3)
    assert says(found["files ."], "fault", "may set only")
    assert says(found["repository shop"], "ok")


def test_an_open_or_full_home_is_reported(doctor, monkeypatch):
    Home.open().path.chmod(0o755)
    assert says(doctor()["home"], "warning", "chmod 700")
    usage = shutil.disk_usage(".")._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert "has 1 MB free; make room" in doctor(expect=3)["home"]


def test_an_older_ledger_is_left_as_it_is_and_a_newer_one_is_a_fault(doctor):
    file = Home.open().ledger
    file.touch()
    assert says(doctor()["ledger"], "ok", "0 open questions")
    assert file.read_bytes() == b""
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 999")
    assert says(doctor(expect=3)["ledger"], "fault", str(file), "upgrade memtend")


def test_damaged_databases_are_faults(doctor):
    home = Home.open()
    with Ledger.open(home.ledger):
        pass
    home.ledger.write_bytes(home.ledger.read_bytes()[:-4096] + b"\xff" * 4096)
    home.prefect.mkdir()
    (home.prefect / "prefect.db").write_text("not a database" * 100)
    found = doctor(expect=3)
    assert says(found["ledger"], "fault", "damaged", "backup")
    assert says(found["prefect"], "fault", "damaged", "Move it aside")


def test_an_interrupted_write_is_reported_and_left_alone(doctor, shop):
    run = GardenRun.prepare([], None, [], {}, 0)
    (memory,) = load(run).memories
    with Ledger.open(run.ledger) as ledger:
        ledger.begin(
            JournalEntry("a", Action.FORGET, memory, memory.text, None, "me", 0, MarkdownStore().plan(memory, None))
        )
    assert says(doctor()["ledger"], "warning", "1 write", "memtend apply")
    assert "app.py" in shop.read("CLAUDE.md")


def test_a_missing_or_old_git_is_a_fault(doctor, tmp_path, monkeypatch):
    result = run_apart("doctor", PATH=str(tmp_path))
    assert (result.returncode, result.stderr) == (3, "")
    assert "git: git was not found" in result.stdout
    assert "ok       prefect" in result.stdout
    old = tmp_path / "git"
    old.write_text(f'#!/bin/sh\n[ "$1" = version ] && echo git version 2.30.2 || exec {shutil.which("git")} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert says(doctor(expect=3)["git"], "fault", "2.30.2 is too old")


def test_each_repository_gets_its_own_diagnosis(doctor, shop, tmp_path):
    shop.commit({"app.py": "PORT = 2\n"})
    shop.git("config", "uploadpack.allowFilter", "true")
    others = [
        Repository(tmp_path / "empty"),
        Repository(tmp_path / "shallow", shop, ["--depth=1"]),
        Repository(tmp_path / "partial", shop, ["--filter=blob:none"]),
    ]
    shop.git("rebase", "--exec", "false", "HEAD~", check=False)
    found = doctor(".", *(each.root for each in others), expect=3)
    assert says(found["repository shop"], "fault", "rebase is in progress")
    assert says(found["repository empty"], "fault", "commit first")
    assert says(found["repository shallow"], "warning", "--unshallow")
    assert says(found["repository partial"], "warning", "--filter")


def test_a_repository_of_another_user_is_a_fault(doctor, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert says(doctor(expect=3)["repository shop"], "fault", "another user owns", "safe.directory")


def test_stores_and_mirrors_are_read_and_no_credential_is_shown(doctor, shop, dead, tmp_path, monkeypatch):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "one.md").write_text("Start in `app.py`.\n")
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        monkeypatch.setenv("OTHER_TOKEN", "hunter2hunter2")
        server.add("Tea is at four.")
        good = {"kind": "wayminder", "url": server.url}
        notes = {"kind": "markdown", "path": str(tmp_path / "notes"), "repository": "shop"}
        configure(
            stores={"locked": good | {"token_env": "OTHER_TOKEN"}, "loose": good, "notes": notes}
            | {"tied": good | {"repository": "shop"}},
            repositories={"shop": {"url": shop.root.as_uri()}, "far": {"url": f"http://me:hunter2@{dead}/far.git"}},
        )
        found = doctor(expect=3)
    assert says(found["store locked"], "fault", "OTHER_TOKEN")
    assert says(found["store loose"], "warning", "speaks of a repository")
    assert says(found["store tied"], "ok", "1 memory, 1 about")
    assert says(found["store notes"], "ok", "1 memory")
    assert says(found["mirror shop"], "ok", "1 branch")
    assert says(found["mirror far"], "fault", "cannot fetch", "`url`")
    assert "hunter2" not in str(found)
    assert {call.tool for call in server.calls} <= {"status", "list_memories"}
    assert not Home.open().mirrors.exists()


def test_the_inbox_is_only_read_and_must_accept_the_token(doctor, monkeypatch):
    with Taskboard() as board:
        configure(inbox={"kind": "taskboard", "url": board.url})
        monkeypatch.setenv("TASKBOARD_TOKEN", board.token)
        assert says(doctor()["inbox"], "ok")
        monkeypatch.setenv("TASKBOARD_TOKEN", "wrong")
        assert says(doctor(expect=3)["inbox"], "fault", "TASKBOARD_TOKEN")
    assert [call.tool for call in board.calls] == ["task_list"]


def test_the_resolver_must_know_each_suffix(doctor):
    with dnsmasq(hosts={"db.corp.test": "10.0.0.9"}, options=["--address=/wild.test/10.0.0.1"]) as nameserver:
        configure(nameserver=nameserver, host_suffixes=["corp.test", "wild.test", "other.test"])
        known, wild, other = doctor(expect=3)["dns"].splitlines()
    assert says(known, "ok", "corp.test")
    assert says(wild, "warning", "every name")
    assert says(other, "fault", "--nameserver")


def _without_schema(request):
    refuses = request.get("response_format", {}).get("type") == "json_schema"
    return Response(400, {"error": "response_format is not supported"}) if refuses else model()(request)


def _reasoning(request):
    return OUTPUT_LIMIT if request.get("max_tokens", request.get("max_completion_tokens")) < 500 else model()(request)


@pytest.mark.parametrize(
    ("script", "check", "status", "words"),
    [
        (model(), "context size", "ok", "read all"),
        (model(context=2048), "context size", "fault", "down to 2,048"),
        (halving(2048, text=VERDICT), "context size", "fault", "down to 1,026"),
        (_reasoning, "context size", "ok", "took a prompt"),
        (lambda _: OUTPUT_LIMIT, "structured output", "fault", "reasoning model"),
        (lambda _: VERDICT, "context size", "warning", "does not say"),
        (model(text="It looks fine."), "structured output", "fault", "can write JSON"),
        (lambda _: completion("{", finish_reason="length"), "structured output", "fault", "cut off"),
        (_without_schema, "structured output", "warning", "refused the JSON schema"),
        (lambda _: completion(VERDICT, model="other"), "model", "warning", "other answered"),
        (lambda _: Response(401, {"error": "no"}), "model", "fault", "MEMTEND_API_KEY"),
        (lambda _: Response(404, {"error": "model m not found"}), "model", "fault", "no model named"),
        (lambda _: Response(503, {"error": "loading"}), "model", "fault", "server's log"),
        (lambda _: Response(200, "<html>"), "model", "fault", "OpenAI-compatible"),
    ],
)
def test_a_model_is_diagnosed_by_how_it_answers(doctor, script, check, status, words):
    with ScriptedEndpoint(script) as server:
        found = doctor("--base", server.base, "--model", "m", expect=3 if status == "fault" else 0)
    assert says(found[check], status, words)


def test_a_model_that_is_not_there_or_half_named_is_a_fault(doctor, dead):
    assert says(doctor("--base", dead, "--model", "m", expect=3)["model"], "fault", "Start the server")
    assert says(doctor("--model", "m", expect=3)["model"], "fault", "needs both")


@pytest.mark.parametrize(("server", "words"), [(llama_server, "refused"), (ollama, "silently cut")])
def test_a_real_server_with_less_context_than_promised_is_found_out(doctor, server, words):
    with server(context_tokens=512) as endpoint:
        configure(base=endpoint.base, model=endpoint.model, context_tokens=2048)
        found = doctor(expect=3)
    assert says(found["model"], "ok")
    # The schema is enforced, but a model this small may go on writing inside it.
    assert says(found["structured output"], "ok") or says(found["structured output"], "fault", "cut off")
    assert says(found["context size"], "fault", words, "Lower `context_tokens`")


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


def test_dask_needs_its_extra_and_an_address_that_listens(doctor, monkeypatch):
    assert says(doctor("--scheduler", "tcp://:x", expect=3)["dask"], "fault", "not an address")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        assert "accepts connections" in doctor("--scheduler", address, expect=None)["dask"]
        monkeypatch.setitem(sys.modules, "prefect_dask", None)
        assert says(doctor("--scheduler", address, expect=3)["dask"], "fault", "`dask` extra")
