"""Anchors, and the findings that depend on them."""

import os
import time

import pytest

from memtend.text import day
from tests.support.repository import DAY


def test_a_file_that_changed_since_the_line_was_written_is_doubtful(repo, memtend):
    repo.commit({"src/db.py": "1", "CLAUDE.md": "- See `src/db.py`\n"}, days_ago=30)
    sha = repo.commit({"src/db.py": "2"}, days_ago=20)
    repo.commit({"CLAUDE.md": "- See `src/db.py`\n- Also `src/db.py`\n"}, days_ago=10)

    assert [(found["line"], found["commit"]) for found in memtend.findings(status="doubtful")] == [(1, sha)]
    assert memtend.json("check")["findings"] == []


def test_a_missing_file_of_revisions_to_ignore_hides_no_doubt(repo, memtend):
    repo.commit({"src/db.py": "1", "CLAUDE.md": "- See `src/db.py`\n"}, days_ago=30)
    sha = repo.commit({"src/db.py": "2"}, days_ago=20)
    repo.commit({"CLAUDE.md": "- See `src/db.py`\n- Be brief\n"}, days_ago=10)
    repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")

    assert [found["commit"] for found in memtend.findings(status="doubtful")] == [sha]


def test_work_written_before_the_memory_but_merged_after_it_counts(repo, memtend):
    repo.commit({"src/db.py": "1"}, days_ago=30)
    repo.git("switch", "--quiet", "--create", "side")
    sha = repo.commit({"src/db.py": "2"}, days_ago=25)
    repo.git("switch", "--quiet", "main")
    repo.commit({"CLAUDE.md": "See `src/db.py`.\n"}, days_ago=20)
    repo.git("merge", "--quiet", "--no-edit", "side")

    assert [found["commit"] for found in memtend.findings(status="doubtful")] == [sha]


@pytest.mark.parametrize(("days_ago", "doubtful"), [(25, True), (15, False), (-400, True)])
def test_a_verified_date_is_the_anchor_unless_it_is_in_the_future(repo, memtend, days_ago, doubtful):
    notes = f"See `src/db.py` (verified {day(time.time() - days_ago * DAY)}).\n"
    repo.commit({"src/db.py": "1", "CLAUDE.md": notes}, days_ago=30)
    repo.commit({"src/db.py": "2"}, days_ago=20)

    assert bool(memtend.findings(status="doubtful")) is doubtful


def test_a_cited_commit_is_the_anchor(repo, memtend):
    first = repo.commit({"src/db.py": "1"})
    second = repo.commit({"src/db.py": "2"})
    repo.commit({"CLAUDE.md": f"- At commit {first[:9]}, see `src/db.py`\n- At commit {second[:9]}, see `src/db.py`\n"})

    assert [found["line"] for found in memtend.findings(status="doubtful")] == [1]


@pytest.mark.parametrize(("frontmatter", "doubtful"), [("", True), ("---\nmodified: 2999-01-01\n---\n", False)])
def test_an_untracked_note_is_dated_by_its_timestamp_or_else_its_mtime(repo, memtend, tmp_path, frontmatter, doubtful):
    repo.commit({"src/db.py": "1"}, days_ago=30)
    repo.commit({"src/db.py": "2"}, days_ago=20)
    note = tmp_path / "note.md"
    note.write_text(f"{frontmatter.replace('2999-01-01', day(time.time()))}See `src/db.py`.\n")
    os.utime(note, (time.time() - 25 * DAY,) * 2)

    assert bool(memtend.findings(note, "--repo", repo.root, status="doubtful")) is doubtful


@pytest.mark.parametrize(("age", "moved_on", "doubtful"), [(30, True, True), (30, False, False), (3, True, False)])
def test_a_not_yet_must_have_aged_while_the_repository_moved_on(repo, memtend, age, moved_on, doubtful):
    repo.commit({"CLAUDE.md": "Refunds are not yet supported.\n"}, days_ago=age)
    if moved_on:
        repo.commit({"refunds.py": ""}, days_ago=1)

    assert memtend.claims(status="doubtful") == (["not yet"] if doubtful else [])


def test_a_commit_that_is_not_in_the_history_is_unverified(repo, memtend):
    sha = repo.commit({"a.py": ""})
    repo.commit({"CLAUDE.md": f"- Since commit {sha[:8]}\n- Since `abc1234`\n- Colour #abc1234, defaced, 12345678\n"})

    assert memtend.claims(status="unverified") == ["abc1234"]
    assert memtend.claims() == []


def test_a_reverted_commit_is_doubtful(repo, memtend):
    sha = repo.commit({"a.py": "retry"}, "Retry uploads")
    repo.commit({"CLAUDE.md": f"Uploads retry since commit {sha[:8]}.\n"})
    repo.git("revert", "--no-edit", sha)

    assert memtend.claims(status="doubtful") == [sha[:8]]


@pytest.mark.parametrize(
    ("readme", "retired"),
    [
        ("# Shop\n\n> **This repository is archived.** Use store.", True),
        ("# Shop (deprecated)", True),
        ("# DEPRECATED\n\nUse store.", True),
        ("# Shop\n\nshop is no longer maintained.", True),
        ("# Shop\n\n## Deprecated options", False),
        ("# Shop\n\n## Deprecated", False),
        ("# Shop\n\nThe v1 API is deprecated.", False),
        ("# Shop\n\nArchived orders are kept for a year.", False),
    ],
)
def test_a_retired_repository(repo, memtend, tmp_path, readme, retired):
    repo.commit({"README.md": readme})
    (tmp_path / "note.md").write_text("- Billing is deployed from shop.\n- The workshop is on Friday.\n")

    found = memtend.findings(tmp_path / "note.md", "--repo", repo.root)

    assert [(finding["kind"], finding["line"]) for finding in found] == ([("repository", 1)] if retired else [])


@pytest.mark.parametrize(
    ("plan", "work"),
    [
        ("- [ ] Write `src/export.py`", {"src/export.py": ""}),
        ("`export_orders()` is planned.", {"src/app.py": "def export_orders(): ..."}),
        ("## Next steps\n\n- CSV export of orders", {}),
    ],
)
def test_a_plan_whose_subject_has_appeared_is_doubtful_with_the_commits_about_it(repo, memtend, plan, work):
    repo.commit({"src/app.py": "", "CLAUDE.md": plan})
    repo.commit({"other.py": ""}, "Tidy the cart")
    assert memtend.claims(status="doubtful") == []

    sha = repo.commit(work, "Export orders as CSV" if not work else "Work")
    repo.commit({"other.py": "1"}, "Tidy the cart again")

    assert [found["commit"] for found in memtend.findings(status="doubtful", kind="plan")] == [sha]


def test_a_checklist_and_a_plan_for_a_file_that_was_always_there_are_quiet(repo, memtend):
    notes = "- [ ] Speed up `app.py`\n\n## Release checklist\n\n- [ ] Bump the version number\n"
    repo.commit({"app.py": "", "CLAUDE.md": notes})
    repo.commit({"app.py": "1"}, "Bump the version number")

    assert memtend.claims(status="doubtful") == []
