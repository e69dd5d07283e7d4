"""Through `memtend garden`, on a real repository."""

import pytest

from memtend.garden.taskboard.messages import MY_WORDS
from tests.support.repository import source
from tests.support.taskboard import ANA, APPLY

NOTES = "# Shop\n\n- Queries are in `src/db.py`.\n- Be kind.\n"


@pytest.fixture
def shop(repo, board, tmp_path, monkeypatch):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": NOTES}, days_ago=40)
    repo.move("src/db.py", "src/storage/db.py")
    (tmp_path / "memtend.toml").write_text(f'[inbox]\nkind = "taskboard"\nurl = "{board.url}"\n')
    monkeypatch.setenv("MEMTEND_CONFIG", str(tmp_path / "memtend.toml"))
    return repo


def test_the_next_garden_applies_an_answer_from_the_board(shop, board, memtend):
    memtend.garden("--dry-run")
    assert board.requests == []
    memtend.garden()
    (task,) = board.waiting()
    board.answer(task, APPLY, "thanks")

    assert memtend.garden()["applied"] == 1
    assert shop.read("CLAUDE.md") == NOTES.replace("src/db", "src/storage/db")
    assert [write["by"] for write in memtend.json("history")["writes"]] == [ANA]
    assert board.tasks[task]["status"] == "done"


def test_words_that_the_file_cannot_hold_are_turned_down_and_better_ones_are_written(shop, board, memtend):
    shop.commit({"CLAUDE.md": "# Shop\n\nQueries are in `src/db.py`.\n\nBe kind.\n"})
    memtend.garden()
    (task,) = board.waiting()
    board.answer(task, text="```\nAsk Ops.")
    memtend.garden()
    assert "could not be used" in board.question(task)["text"]

    board.answer(task, text="Ask Ops.")
    assert memtend.garden()["applied"] == 0
    board.answer(task, MY_WORDS)
    memtend.garden()
    assert shop.read("CLAUDE.md") == "# Shop\n\nAsk Ops.\n\nBe kind.\n"


def test_with_the_board_out_of_reach_the_run_is_incomplete_and_the_terminal_answers(shop, memtend, monkeypatch):
    monkeypatch.delenv("TASKBOARD_TOKEN")

    assert "TASKBOARD_TOKEN" in memtend.garden(expect=3)["problems"][0]
    memtend.answer("--apply")
    memtend("apply")
    assert "src/storage/db.py" in shop.read("CLAUDE.md")
