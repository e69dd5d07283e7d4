"""A disk that is full, files that cannot be written, and state that is damaged."""

import os
import sqlite3
from contextlib import closing

import pytest

from memtend.garden.models import State
from memtend.home import Home
from tests.promises.crashes.story import APPLIED, EXPORTS, FILES, QUERIES
from tests.support.settings import configure

pytestmark = pytest.mark.slow


def test_with_no_room_for_the_ledger_nothing_is_written_and_no_answer_is_lost(decided):
    (problem,) = decided.run("apply", at=0, file_limit=4096).problems

    assert "Check that its disk has room" in problem
    assert decided.agent.files() == FILES
    decided.apply()


@pytest.mark.parametrize("point", ["write the rest", "open .notes.md.memtend", "sql UPDATE journal SET"])
def test_a_disk_that_fills_in_the_middle_of_a_write_leaves_whole_files_and_the_next_run_finishes(decided, point):
    assert decided.run("apply", at=point, file_limit=8).problems

    decided.check_wreck()
    assert not [name for name in decided.agent.files() if name.startswith(".")]
    decided.apply()


@pytest.mark.parametrize(("name", "complaint"), [("notes.md", "it is read-only"), (".", "its folder is read-only")])
def test_what_is_read_only_is_left_alone_until_it_is_not(decided, memtend, name, complaint):
    place = decided.agent.folder / name
    place.chmod(0o555)

    assert complaint in memtend("apply", expect=3).output
    assert decided.agent.files()["notes.md"] == FILES["notes.md"]
    assert decided.states()[QUERIES] is State.DECIDED

    place.chmod(0o755)
    decided.apply()


def test_another_hard_link_such_as_a_backups_keeps_the_old_text(decided, tmp_path):
    os.link(decided.agent.folder / "notes.md", tmp_path / "backup.md")

    decided.apply()

    assert (tmp_path / "backup.md").read_text("utf-8") == FILES["notes.md"]


def test_a_lock_that_cannot_be_taken_is_named(memtend):
    (Home.open().path / "write.lock").mkdir()

    assert "cannot take the lock" in memtend("history", expect=3).stderr


def test_a_mirror_that_cannot_be_written_holds_the_writes_that_rest_on_it(story, shop, memtend):
    stores = {"ours": story.agent.options | {"repository": "shop"}}
    configure(stores=stores, repositories={"shop": {"url": shop.root.as_uri()}})
    story.ask()
    story.answer()
    lock = Home.open().mirrors / "shop" / "memtend-refresh"
    lock.unlink(missing_ok=True)
    lock.mkdir()

    assert "cannot keep a mirror" in memtend("apply", expect=3).output
    assert (story.agent.files(), story.states()[EXPORTS]) == (FILES, State.DECIDED)


def _executing(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as ledger, ledger:
            ledger.execute(statement)

    return damage


def _spoil_a_table(path):
    """One that is first needed after a write has been made."""
    with closing(sqlite3.connect(path)) as ledger:
        (page,) = ledger.execute("SELECT rootpage FROM sqlite_master WHERE name = 'settled'").fetchone()
        (size,) = ledger.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


DAMAGE = {
    "garbage": lambda path: path.write_text("not a database" * 100),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a bad page": _spoil_a_table,
    "a bad row": _executing("UPDATE proposals SET body = '{\"id\": 1' WHERE rowid = 1"),
    "a row that is not text": _executing("UPDATE proposals SET body = CAST(x'ff' AS TEXT) WHERE rowid = 1"),
    "a bad journal entry": _executing("INSERT INTO journal (proposal_id, body) VALUES ('a', '[]')"),
    "a missing table": _executing("DROP TABLE journal"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_ledger_is_named_and_it_and_the_memories_are_untouched(decided, memtend, damage):
    ledger = Home.open().ledger
    damage(ledger)
    damaged = ledger.read_bytes()

    assert f"the ledger {ledger} is damaged" in memtend("apply", expect=3).stderr
    assert (decided.agent.files(), ledger.read_bytes()) == (FILES, damaged)


def test_a_write_reaches_the_disk_before_the_journal_calls_it_done(decided):
    points = decided.run("apply").points
    rename = points.index("os.rename .notes.md.memtend")

    assert "fsync" in points[points.index("open .notes.md.memtend") : rename]  # the draft
    assert "fsync" in points[rename : points.index("sql UPDATE journal SET", rename)]  # its folder
    assert decided.agent.files() == APPLIED
