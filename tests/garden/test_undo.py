"""Reversing a write."""

from tests.support.gardens import NOTES
from tests.support.repository import source

REPAIRED = NOTES.replace("src/db.py", "src/storage/db.py")


def test_undo_restores_one_memory_and_counts_as_keep(shop, memtend):
    memtend.garden()
    repaired, forgotten = memtend.answer("--apply", about="Queries"), memtend.answer("--forget", about="Exports")
    memtend("apply")

    memtend("undo", forgotten)

    assert shop.read("CLAUDE.md") == REPAIRED
    journal = [(entry["id"], entry["action"]) for entry in memtend.json("history")["writes"]]
    assert journal == [(forgotten, "forget"), (repaired, "apply"), (forgotten, "undo")]
    report = memtend.garden()
    assert (report["proposed"], report["applied"], len(report["writes"])) == (0, 0, 3)
    assert memtend.garden()["writes"] == []
    assert "undone already" in memtend("undo", forgotten, expect=2).stderr


def test_undo_does_not_vouch_for_a_doubt_beside_the_repair(repo, memtend):
    repo.commit({"a.py": source("a"), "c.py": "1", "CLAUDE.md": "See `a.py` and `c.py`.\n"})
    repo.commit({"c.py": "2"})
    repo.move("a.py", "b.py")
    memtend.garden()
    question = memtend.answer("--apply")
    memtend("apply")
    repo.commit()

    memtend("undo", question)

    assert memtend.garden()["waiting"] == 1


def test_undo_does_not_double_a_memory_that_is_already_back(shop, memtend):
    memtend.garden()
    question = memtend.answer("--forget", about="Queries")
    memtend("apply")
    shop.write({"CLAUDE.md": f"{NOTES}- More.\n"})

    assert "already back" in memtend("undo", question, expect=3).stderr
    assert shop.read("CLAUDE.md") == f"{NOTES}- More.\n"
