"""`memtend check` as a whole: its output, its messages and what it leaves alone."""

import os
import re

import pytest

from tests.support.cli import run_apart
from tests.support.repository import Repository, source


@pytest.fixture
def stale(repo):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "See `src/db.py`.\n"})
    return repo.move("src/db.py", "src/pool.py")


def test_the_text_gives_place_cause_commit_and_fix(memtend, stale):
    lines = memtend("check", expect=1).stdout.splitlines()

    assert lines[:2] == [
        f"CLAUDE.md:1: stale path src/db.py: renamed to src/pool.py in {stale[:7]}",
        "    fix: src/db.py -> src/pool.py",
    ]


def test_nothing_is_written_but_the_cache(memtend, stale, tmp_path):
    def everything():
        paths = (path for path in tmp_path.rglob("*") if not path.is_relative_to(tmp_path / "user"))
        return {path: path.stat().st_mtime_ns for path in paths}

    before = everything()
    memtend("check", "--all", expect=1)

    assert everything() == before
    assert {path.parent.name for path in (tmp_path / "user").rglob("*") if path.is_file()} == {"history"}


def test_history_is_read_once_however_many_memories_cite_it(repo, memtend, tmp_path, monkeypatch):
    names = [f"src/part{number}.py" for number in range(30)]
    repo.commit({name: source(name) for name in names} | {"CLAUDE.md": "".join(f"- `{name}`\n" for name in names)})
    repo.commit(dict.fromkeys(names[:10]) | dict.fromkeys(names[10:], "changed"))
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))

    assert len(memtend.json("check", "--all", expect=1)["findings"]) == 30

    commands = re.findall(r"built-in: git (\S+)", (tmp_path / "trace").read_text())
    # One `diff-tree` each for the paths, the contents and the renames.
    assert [commands.count(name) for name in ("log", "diff-tree", "blame")] == [1, 3, 0]


def test_not_a_repository(memtend, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("See `src/db.py`.")

    assert "not in a git repository" in memtend("check", expect=2).stderr
    assert "is not a git repository" in memtend("check", "--repo", tmp_path, expect=2).stderr
    assert "does not exist" in memtend("check", "nowhere", expect=2).stderr


def test_no_commits(repo, memtend):
    repo.write({"CLAUDE.md": "See `src/db.py`."})

    assert "has no commits" in memtend.json("check", expect=3)["problems"][0]


def test_no_memories(repo, memtend):
    repo.commit({"README.md": "Not for an agent."})

    assert "no memories found" in memtend("check").stderr


def test_a_shallow_clone_is_never_called_clean(repo, memtend, stale, tmp_path):
    clone = Repository(tmp_path / "shallow", clone_of=repo, options=["--depth=1"])

    assert "git fetch --unshallow" in memtend.json("check", clone.root, expect=3)["problems"][0]


def test_bad_files_do_not_stop_the_rest(repo, memtend, stale):
    repo.write({"AGENTS.md": b"\x00\x01\x02"})
    (repo.root / "GEMINI.md").symlink_to("missing.md")

    report = memtend.json("check", expect=1)

    assert len(report["findings"]) == 1
    assert [bool(re.search("AGENTS.md|GEMINI.md", problem)) for problem in report["problems"]] == [True, True]


def test_a_broken_repository_is_a_problem(repo, memtend, stale):
    first = repo.git("rev-parse", "HEAD~")
    (repo.root / ".git" / "objects" / first[:2] / first[2:]).unlink()

    assert "git failed" in memtend.json("check", expect=3)["problems"][0]


def test_a_memory_cannot_steer_the_terminal(repo, memtend):
    repo.commit({"README.md": "This project is archived \x1b[2J\n", "CLAUDE.md": "The shop repo deploys.\n"})

    assert "archived \\x1b[2J" in memtend("check", expect=1).stdout


def test_a_repositorys_git_settings_run_no_program(repo, memtend, stale, tmp_path):
    repo.commit({".gitattributes": "* filter=spy diff=spy\n", "CLAUDE.md": "See `src/db.py`, `src/pool.py`.\n"})
    for key in ("core.fsmonitor", "filter.spy.clean", "filter.spy.process", "diff.spy.textconv", "diff.external"):
        repo.git("config", key, f"touch {tmp_path / 'ran'}; cat")
    repo.git("config", "filter.spy.required", "true")
    os.utime(repo.root / "CLAUDE.md", (1, 1))

    assert memtend.json("check", "--all", expect=1)["problems"] == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", ["check", "--help"])
def test_check_and_help_load_none_of_the_slow_packages(stale, command):
    imports = run_apart(command, python=("-X", "importtime", "-m", "memtend")).stderr

    assert "| memtend.cli" in imports.replace("|  ", "|")
    assert not re.search(r"\| +(prefect|pandas|pydantic|pydantic_core|httpx)\b", imports)


@pytest.mark.parametrize("command", ["check --fix", "review", "apply", "history", "undo abc123"])
def test_the_quick_commands_load_neither_prefect_nor_pandas(stale, command):
    imports = run_apart(*command.split(), python=("-X", "importtime", "-m", "memtend")).stderr

    assert "| memtend.cli" in imports.replace("|  ", "|")
    assert not re.search(r"\| +(prefect|pandas)\b", imports)


def test_a_file_whose_name_is_not_utf_8_is_a_problem(repo, memtend):
    repo.commit({".claude/rules/caf\udce9.md": "A memory.\n"})

    assert "name is not UTF-8" in memtend.json("check", expect=3)["problems"][0]


def test_from_a_subfolder_the_note_points_at_the_root(repo, memtend, stale):
    assert f"For the whole repository, name {repo.root}" in memtend("check", "src").stderr


def test_a_block_too_long_to_be_a_memory_is_a_problem_and_the_rest_is_checked(repo, memtend, stale):
    repo.write({"AGENTS.md": "See `src/db.py`. " * 5000})

    report = memtend.json("check", expect=1)

    assert (len(report["findings"]), "AGENTS.md:1 was not checked" in report["problems"][0]) == (1, True)
