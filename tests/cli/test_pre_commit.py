"""The shipped hook definition, run by the real pre-commit from a real `git commit`."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from pre_commit.clientlib import load_manifest

from tests.support.repository import Repository, source

pytestmark = pytest.mark.slow

MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"
FILES = {"src/db.py": source("db"), "src/app.py": source("app"), "CLAUDE.md": "See `src/db.py`.\n"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs the hook as shipped, except that it runs this environment's memtend, so nothing is downloaded."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    (hook,) = load_manifest(str(MANIFEST))
    config = tmp_path / "hooks.yaml"
    config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}))
    command = [sys.executable, "-m", "pre_commit", "install", "--config", config]
    return lambda repo: subprocess.run(command, cwd=repo.root, check=True, capture_output=True)


@pytest.fixture
def hooked(repo, install):
    repo.commit(FILES)
    install(repo)
    return repo


def commit(folder, *options):
    """Whether the commit was made, and what the hook said."""
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "commit", "--message", "Change", *options]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert "memtend..." in result.stderr, result.stderr
    return result.returncode == 0, result.stderr


def assert_stopped(folder, *options, saying="fix: src/db.py -> src/pool.py"):
    made, said = commit(folder, *options)
    assert not made
    assert saying in said


def test_a_staged_rename_is_stopped_until_the_repair_is_staged_too(hooked):
    hooked.move("src/db.py", "src/pool.py", commit=False)
    hooked.write({"CLAUDE.md": "See `src/pool.py`.\n"})

    assert_stopped(hooked.root)
    assert commit(hooked.root, "--all")[0]


def test_commit_all_is_judged_by_its_temporary_index(hooked):
    (hooked.root / "src/db.py").unlink()
    hooked.write({"src/pool.py": source("db") + "changed = True\n"})
    hooked.git("add", "src/pool.py")

    assert_stopped(hooked.root, "--all")


def test_a_deletion_stops_the_commit_that_has_it_and_no_other(hooked):
    (hooked.root / "src/db.py").unlink()
    hooked.write({"src/app.py": "changed = True\n"})

    assert commit(hooked.root, "src/app.py")[0]
    assert_stopped(hooked.root, "--all", saying="src/db.py: deleted")


def test_in_a_linked_worktree(hooked, tmp_path):
    hooked.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    hooked.git("-C", str(tmp_path / "linked"), "mv", "src/db.py", "src/pool.py")

    assert_stopped(tmp_path / "linked", "--all")


def test_the_first_commit_passes(repo, install):
    install(repo)
    repo.write(FILES)
    repo.git("add", "--all")

    assert commit(repo.root)[0]


def test_a_shallow_clone_stops_only_what_it_can_prove(repo, install, tmp_path):
    repo.commit(FILES)
    repo.commit()
    clone = Repository(tmp_path / "shallow", clone_of=repo, options=["--depth=1"])
    install(clone)

    assert commit(clone.root, "--allow-empty")[0]
    clone.move("src/db.py", "src/pool.py", commit=False)
    assert_stopped(clone.root)


def test_private_notes_do_not_hold_up_later_commits(repo, memtend, tmp_path):
    repo.commit(FILES | {"CLAUDE.md": "Be brief.\n"})
    repo.move("src/db.py", "src/pool.py")
    (tmp_path / "MEMORY.md").write_text(FILES["CLAUDE.md"])

    memtend("check", tmp_path / "MEMORY.md", "--repo", ".", expect=1)
    memtend("check", tmp_path / "MEMORY.md", "--repo", ".", "--hook")


def test_another_repositorys_hook_variables_do_not_misdirect(repo, memtend, tmp_path, monkeypatch):
    repo.commit(FILES)
    repo.write({"src/db.py": source("db") + "changed = True\n"})
    repo.move("src/db.py", "src/pool.py", commit=False)
    other = Repository(tmp_path / "other")
    other.commit({"README.md": "Other.\n"})
    for name, path in {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_WORK_TREE": ""}.items():
        monkeypatch.setenv(name, str(other.root / path))

    assert [finding["edits"][0]["replace"] for finding in memtend.findings()] == ["src/pool.py"]
