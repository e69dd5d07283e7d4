"""Garden, answer, apply and undo, with no model."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.gardens import NOTES
from tests.support.repository import DAY, Repository, source

COUNTS = ("memories", "flagged", "judged", "proposed", "waiting", "applied", "open")
REPAIRED = NOTES.replace("src/db.py", "src/storage/db.py")


def counts(report):
    return tuple(report[key] for key in COUNTS)


def test_stale_memories_become_questions_once_and_nothing_is_written(shop, memtend):
    assert counts(memtend.garden()) == (3, 3, 0, 2, 1, 0, 2)
    assert counts(memtend.garden()) == (3, 3, 0, 0, 1, 0, 2)

    assert [(q["store"], q["file"], q["line"], q["text"], q["replacement"]) for q in memtend.questions()] == [
        ("markdown", "CLAUDE.md", 3, "Queries are in `src/db.py`.", "Queries are in `src/storage/db.py`."),
        ("markdown", "CLAUDE.md", 4, "Exports come from `src/export.py`.", None),
    ]
    assert shop.git("status", "--porcelain", "--ignored") == ""


def test_a_first_garden_reads_the_history_once(shop, memtend, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))

    memtend.garden()

    assert (tmp_path / "trace").read_text().count("built-in: git log") == 1


def test_the_next_garden_applies_the_answers_and_asks_no_more(shop, memtend):
    memtend.garden()
    memtend.answer("--apply", about="Queries")
    memtend.answer("--text", "Exports went with `src/export.py`.", about="Exports")
    assert shop.read("CLAUDE.md") == NOTES

    assert counts(memtend.garden()) == (3, 1, 0, 0, 1, 2, 0)
    assert shop.read("CLAUDE.md") == REPAIRED.replace("come from", "went with")


def test_what_was_kept_or_undone_is_listed_and_can_be_asked_about_again(shop, memtend):
    memtend.garden()
    undone, kept = memtend.answer("--forget", about="Queries"), memtend.answer("--keep", about="Exports")
    assert "is decided, not kept" in memtend("review", "reopen", kept, expect=2).stderr
    memtend("apply")
    memtend("undo", undone)
    assert [question["id"] for question in memtend.json("review", "list", "--kept")["proposals"]] == [undone, kept]

    memtend("review", "reopen", undone)

    assert [question["id"] for question in memtend.json("review", "list", "--kept")["proposals"]] == [kept]
    assert [question["line"] for question in memtend.garden()["proposals"]] == [3]
    memtend.answer("--apply", about="Queries")
    memtend("apply")
    assert shop.read("CLAUDE.md") == REPAIRED


def test_keep_holds_until_the_findings_change(shop, memtend):
    memtend.garden()
    memtend.answer("--keep", about="Queries")
    shop.commit({"unrelated.py": ""})
    assert (memtend.garden()["proposed"], shop.read("CLAUDE.md")) == (0, NOTES)

    shop.move("src/storage/db.py", "src/storage/sql.py")

    assert [q["replacement"] for q in memtend.garden()["proposals"]] == ["Queries are in `src/storage/sql.py`."]


def test_a_memory_that_changed_after_the_answer_is_not_written(shop, memtend):
    memtend.garden()
    memtend.answer("--forget", about="Queries")
    rewritten = NOTES.replace("Queries are", "All queries, the agent adds, are")
    shop.write({"CLAUDE.md": rewritten})

    assert "no longer the text" in memtend("apply", expect=3).stderr
    assert shop.read("CLAUDE.md") == rewritten
    assert memtend.json("history")["writes"] == []


def test_a_memory_that_only_moved_in_its_file_is_written(shop, memtend):
    memtend.garden()
    memtend.answer("--apply", about="Queries")
    shop.write({"CLAUDE.md": NOTES.replace("- Queries", "- A new first line.\n- Queries")})

    memtend("apply")

    assert shop.read("CLAUDE.md") == REPAIRED.replace("- Queries", "- A new first line.\n- Queries")


def test_a_decision_is_held_while_its_finding_is_gone_and_revives_with_it(shop, memtend):
    memtend.garden()
    memtend.answer("--apply", about="Queries")
    shop.git("switch", "--quiet", "--detach", "HEAD~3")

    assert "no longer stand" in memtend.garden(expect=3)["problems"][0]
    assert (memtend.garden()["open"], memtend.questions(), shop.read("CLAUDE.md")) == (0, [], NOTES)

    shop.git("switch", "--quiet", "main")
    report = memtend.garden()

    assert (report["applied"], report["proposed"], report["open"], shop.read("CLAUDE.md")) == (1, 0, 1, REPAIRED)


def test_twins_are_settled_one_at_a_time(repo, memtend):
    repo.commit({"a.py": source("a"), "CLAUDE.md": "- See `a.py`\n- Between\n- See `a.py`\n"})
    repo.move("a.py", "b.py")
    first, second = (question["id"] for question in memtend.garden()["proposals"])

    memtend("review", "answer", first, "--apply")
    memtend("apply")
    assert [question["id"] for question in memtend.questions()] == [second]
    memtend("review", "answer", second, "--forget")
    memtend("apply")

    assert repo.read("CLAUDE.md") == "- See `b.py`\n- Between\n"


def test_a_partial_repair_settles_only_what_it_repaired(shop, memtend):
    shop.git("switch", "--quiet", "--create", "other", "HEAD~3")
    shop.commit({"CLAUDE.md": "See `src/db.py`, `src/export.py` and `src/pool.py`.\n"}, days_ago=39)
    shop.git("cherry-pick", "main~3..main")
    memtend.garden()
    memtend.answer("--apply")
    memtend("apply")
    shop.commit(message="Commit the repair, so that blame dates the line from today")

    assert [found["claim"] for found in memtend.garden()["proposals"][0]["findings"]] == ["src/export.py"]
    memtend.answer("--keep")
    assert memtend.garden()["waiting"] == 1  # the doubt about the pool has not been washed away


def test_a_run_leaves_other_repositories_questions_and_decisions_alone(shop, memtend, tmp_path):
    other = Repository(tmp_path / "other", clone_of=shop)
    memtend.garden()
    memtend.answer("--apply", about="Queries")

    assert counts(memtend.garden(other.root)) == (3, 3, 0, 2, 1, 0, 2)
    assert (shop.read("CLAUDE.md"), len(memtend.questions())) == (NOTES, 3)


def test_an_unreadable_file_does_not_lose_its_questions(shop, memtend):
    memtend.garden()
    shop.write({"CLAUDE.md": b"\0"})

    memtend.garden(expect=3)

    assert len(memtend.questions()) == 2


def test_a_repository_in_mid_merge_is_skipped(shop, memtend):
    memtend.garden()
    memtend.answer("--apply", about="Queries")
    shop.git("switch", "--quiet", "--create", "side", "HEAD~1")
    shop.commit({"src/pool.py": "SIZE = 4\n"})
    shop.git("merge", "main", check=False)

    assert "a merge is in progress" in memtend.garden(expect=3)["problems"][0]
    assert "a merge is in progress" in memtend("apply", expect=3).stderr
    assert shop.read("CLAUDE.md") == NOTES


def test_a_dry_run_asks_and_applies_nothing(shop, memtend):
    assert counts(memtend.garden("--dry-run")) == (3, 3, 0, 2, 1, 0, 0)
    assert memtend.questions() == []

    memtend.garden()
    memtend.answer("--apply", about="Queries")

    assert (memtend.garden("--dry-run")["applied"], shop.read("CLAUDE.md")) == (0, NOTES)


def test_ignored_questions_stop_counting_against_the_cap(shop, memtend, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMTEND_MAX_OPEN_QUESTIONS", "1")
    assert [memtend.garden()["proposed"] for _ in range(2)] == [1, 0]

    with closing(sqlite3.connect(tmp_path / "home/ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE proposals SET body = json_set(body, '$.asked.time', strftime('%s') - 15 * 86400)")

    assert memtend.garden()["proposed"] == 1


@pytest.mark.parametrize(
    ("decision", "complaint"),
    [
        (["--apply"], "no replacement"),
        (["--text", "  "], "empty"),
        (["--keep", "--forget"], "exactly one"),
        ([], "exactly one"),
    ],
)
def test_an_answer_that_cannot_be_carried_out_is_refused(shop, memtend, decision, complaint):
    question = memtend.garden()["proposals"][1]

    assert complaint in memtend("review", "answer", question["id"], *decision, expect=2).stderr
    assert len(memtend.questions()) == 2


def test_a_partial_clone_is_gardened(shop, memtend, tmp_path):
    shop.commit({"src/pool.py": None, "src/other.py": source("other")})
    shop.git("config", "uploadpack.allowFilter", "true")
    clone = Repository(tmp_path / "partial", clone_of=shop, options=["--filter=blob:none"])

    report = memtend.garden(clone.root, expect=3)  # the pool's size cannot be followed without old contents

    assert report["proposed"] == 3
    assert ["without --filter" in problem for problem in report["problems"]] == [True]


def test_a_write_to_an_untracked_file_does_not_vouch_for_its_other_memories(shop, memtend, tmp_path):
    note = tmp_path / "MEMORY.md"
    note.write_text(NOTES)
    os.utime(note, (time.time() - 30 * DAY,) * 2)
    memtend.garden(note, "--repo", shop.root)
    memtend.answer("--apply", about="Queries")

    report = memtend.garden(note, "--repo", shop.root)

    assert (report["applied"], report["waiting"]) == (1, 1)


@pytest.mark.parametrize("words", ["old → gone", "caf\udce9"])
def test_words_that_the_file_cannot_hold_are_refused_at_once(shop, memtend, words):
    shop.write({"CLAUDE.md": f"{NOTES}\nCafé.\n".encode("cp1252")})

    memtend("review", "answer", memtend.garden()["proposals"][0]["id"], "--text", words, expect=2)

    assert len(memtend.questions()) == 2


def test_a_decision_in_a_repository_that_has_gone_is_reported_once(shop, memtend, tmp_path, monkeypatch):
    memtend.garden()
    memtend.answer("--apply", about="Queries")
    monkeypatch.chdir(tmp_path)
    shop.root.rename(tmp_path / "elsewhere")

    assert f"{shop.root} is gone" in memtend("apply", expect=3).stderr
    assert memtend.json("apply")["problems"] == []


def test_a_finding_that_rests_on_its_neighbours_still_stands_at_the_write(repo, memtend):
    diagram = "```\nsrc/\n├── a.py\n├── router/\n└── b.py\n```\n"
    repo.commit({"src/a.py": "", "src/b.py": "", "CLAUDE.md": diagram})
    memtend.garden()
    memtend.answer("--forget")

    memtend("apply")

    assert repo.read("CLAUDE.md") == diagram.replace("├── router/\n", "")
