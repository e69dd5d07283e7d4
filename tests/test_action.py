"""Runs the scripts of action.yml as GitHub's runner would, in a clone like that of actions/checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.repository import Repository, source

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SCRIPTS = [step for step in ACTION["runs"]["steps"] if "run" in step]
BASE = "release/$(touch${IFS}ran)"  # a valid name for a branch


@pytest.fixture
def workspace(repo, tmp_path):
    """A pull request's merge commit, one commit deep. It breaks one note, and eleven were stale before."""
    notes = "".join(f"- Report {number} comes from `src/export.py`.\n" for number in range(11))
    files = {"src/db.py": source("db"), "src/export.py": source("export")}
    repo.commit({**files, "CLAUDE.md": f"{notes}- Queries are in `src/db.py`.\n", "my notes/a.md": "Be brief.\n"})
    repo.commit({"src/export.py": None})
    repo.git("branch", BASE)
    repo.move("src/db.py", "lib/db.py")
    merge = repo.git("commit-tree", "-p", BASE, "-p", "main", "-m", "Merge", "main^{tree}")
    repo.git("update-ref", "refs/pull/1/merge", merge)
    clone = Repository(tmp_path / "workspace")
    clone.git("remote", "add", "origin", repo.root.as_uri())
    clone.git("fetch", "--depth=1", "origin", "+refs/pull/1/merge:refs/remotes/pull/1/merge")
    clone.git("checkout", "refs/remotes/pull/1/merge")
    return clone


def run_action(workspace, base, **inputs):
    """Return the exit code, the log and the summary. The install needs a registry, so this Python stands in for it."""
    temp = workspace.root.parent / "runner"
    program = temp / "memtend/bin/memtend"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m memtend "$@"\n')
    program.chmod(0o755)
    values = {f"inputs.{name}": inputs.get(name, spec["default"]) for name, spec in ACTION["inputs"].items()}
    variables = {"RUNNER_TEMP": str(temp), "GITHUB_BASE_REF": base, "GITHUB_STEP_SUMMARY": str(temp / "summary")}

    def evaluated(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: values.get(match[1], ""), text)

    log = ""
    for step in SCRIPTS[1:]:
        result = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace.root / evaluated(step["working-directory"]),
            env=os.environ | variables | {name: evaluated(value) for name, value in step.get("env", {}).items()},
            capture_output=True,
            text=True,
            check=False,
        )
        log += result.stdout + result.stderr
        if result.returncode:
            break
    return result.returncode, log, (temp / "summary").read_text()


def test_no_value_is_pasted_into_a_script():
    assert [step["name"] for step in SCRIPTS if "${{" in step["run"]] == []


@pytest.mark.slow
def test_a_pull_request_is_told_only_of_what_it_broke(workspace):
    code, log, summary = run_action(workspace, BASE, paths="CLAUDE.md\nmy notes\n")

    assert code == 1
    assert re.findall(r"(?m)^::(\w+) file=(\S+?),line=(\d+)", log) == [("error", "CLAUDE.md", "12")]
    assert "11 older not shown" in summary
    assert "`src/db.py` → `lib/db.py`" in summary
    assert workspace.git("status", "--porcelain") == ""


def test_each_cause_is_among_the_ten_annotations_that_github_shows(workspace, memtend):
    log = memtend("check", "--format", "github", expect=1).stdout

    errors = re.findall(r"(?m)^::error .*", log)
    assert len(errors) == 12
    assert "src/db.py" in errors[1]
    assert log.startswith("::notice title=memtend found more than is shown::")


@pytest.mark.slow
def test_history_that_cannot_be_fetched_fails_the_step_with_the_cause(workspace, tmp_path):
    workspace.git("remote", "set-url", "origin", str(tmp_path / "gone"))

    code, log, summary = run_action(workspace, BASE)

    assert code == 2
    assert "fetch-depth: 0" in log
    assert "Nothing was checked" in summary
