"""Git, repositories, stores and mirrors."""

import os
import shutil

import pytest

from memtend.home import Home
from tests.doctor.conftest import says
from tests.support.cli import run_apart
from tests.support.repository import Repository
from tests.support.settings import configure
from tests.support.wayminder import Wayminder

pytestmark = pytest.mark.slow


def test_a_repositorys_own_bad_settings_are_a_fault(doctor, shop):
    shop.write({"memtend.toml": 'model = "theirs"'})
    found = doctor(expect=3)
    assert says(found["files ."], "fault", "may set only")
    assert says(found["repository shop"], "ok")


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
