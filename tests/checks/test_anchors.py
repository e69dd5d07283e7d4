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


def verified(days_ago, body="See `src/db.py`.\n"):
    return f"---\nlast_verified: '{day(time.time() - days_ago * DAY)}'\n---\n\n{body}"


@pytest.mark.parametrize(("days_ago", "doubtful"), [(25, True), (15, False), (-400, True)])
def test_last_verified_is_the_anchor_of_its_file_unless_it_is_in_the_future(repo, memtend, days_ago, doubtful):
    repo.commit({"src/db.py": "1", "CLAUDE.md": "See `src/db.py`.\n"}, days_ago=30)
    repo.commit({"src/db.py": "2"}, days_ago=20)
    repo.commit({"CLAUDE.md": verified(days_ago)}, days_ago=10)

    assert bool(memtend.findings(status="doubtful")) is doubtful


@pytest.mark.parametrize("value", ["soon", "2026-13-45", "01/02/2020", ""])
def test_a_last_verified_that_is_no_single_date_is_passed_over(repo, memtend, value):
    repo.commit({"src/db.py": "1"}, days_ago=30)
    repo.commit({"CLAUDE.md": f"---\nlast_verified: {value}\n---\n\nSee `src/db.py`.\n"})

    assert memtend.json("check", "--all")["findings"] == []


def test_last_verified_covers_that_days_earlier_commits_and_excuses_nothing_that_is_false(repo, memtend):
    body = "See `src/db.py`.\n\nSee `src/old.py`.\n"
    repo.commit({"src/db.py": "1", "src/old.py": "old", "CLAUDE.md": body}, days_ago=30)
    repo.commit({"src/db.py": "2", "src/old.py": None})
    repo.commit({"CLAUDE.md": verified(0, body)})

    (finding,) = memtend.json("check", "--all", expect=1)["findings"]
    assert (finding["claim"], finding["status"], finding["age_days"]) == ("src/old.py", "stale", 30)


def test_last_verified_does_not_speak_for_a_line_that_was_added_later(repo, memtend):
    repo.commit({"src/db.py": "1", "CLAUDE.md": verified(30)}, days_ago=30)
    repo.commit({"src/db.py": "2"}, days_ago=20)
    repo.commit({"CLAUDE.md": verified(30) + "\nAlso `src/db.py`.\n"}, days_ago=10)

    assert [finding["line"] for finding in memtend.findings(status="doubtful")] == [5]


def test_last_verified_counts_before_the_time_of_a_file_that_git_does_not_track(repo, memtend):
    repo.commit({"src/db.py": "1"}, days_ago=30)
    repo.commit({"src/db.py": "2"}, days_ago=20)
    repo.write({"CLAUDE.local.md": verified(25)})

    assert memtend.claims(status="doubtful") == ["src/db.py"]
