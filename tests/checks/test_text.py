import json

import pytest

from tests.support.repository import source


@pytest.fixture
def moved(repo):
    repo.commit({"src/db.py": source("db"), "web/app.js": "run()\n", "CLAUDE.md": "See `src/db.py`.\n"})
    repo.move("src/db.py", "lib/db.py")
    return repo


def checked(memtend, text, *flags, expect):
    return json.loads(memtend("check", "-", "--format", "json", *flags, keys=text, expect=expect).stdout)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_text_that_cites_a_renamed_file_is_stale_with_its_repair(moved, memtend, encoding):
    report = checked(memtend, "# Notes\r\n\r\nQueries are in `src/db.py`.\r\n".encode(encoding), expect=1)

    (finding,) = report["findings"]  # and not the one in CLAUDE.md
    assert (finding["file"], finding["line"]) == ("<text>", 3)
    assert finding["edits"] == [{"find": "src/db.py", "replace": "lib/db.py"}]


@pytest.mark.parametrize("text", ["Queries are in `lib/db.py`.", "`src/db.py` was renamed last week.", ""])
def test_a_true_text_passes(moved, memtend, text):
    assert checked(memtend, text, expect=0)["findings"] == []


def test_a_text_is_checked_against_the_branch_and_the_work_in_hand(moved, memtend, monkeypatch):
    moved.git("switch", "--create", "feature")
    moved.move("web/app.js", "web/main.js", commit=False)
    monkeypatch.chdir(moved.root / "lib")

    printed = memtend("check", "-", keys="It starts in `web/app.js`.", expect=1).stdout

    assert printed.startswith("<text>:1: stale path web/app.js")


def test_the_repository_can_be_named(moved, memtend, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    assert "--repo" in memtend("check", "-", keys="See `src/db.py`.", expect=2).stderr
    assert checked(memtend, "See `src/db.py`.", "--repo", moved.root, expect=1)["claims"] == 1


def test_bad_input_is_refused(moved, memtend):
    assert "binary" in memtend("check", "-", keys=b"\0\1\2", expect=2).stderr
    assert "another PATH" in memtend("check", "-", "CLAUDE.md", keys="", expect=2).stderr
