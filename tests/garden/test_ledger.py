"""What is stored outlasts a release, and not for ever the memory that it is about."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memtend.stores.markdown.document import Document
from tests.support.repository import source

NOTES = """\
# Shop

- Queries are in `lib/db.py`.
- Exports come from `src/export.py`.
- Mail is in `src/mail.py`.
- Tax is in `src/tax.py`.
- Carts are in `src/cart.py`.
"""


def ledger_in(tmp_path):
    (tmp_path / "home").mkdir(exist_ok=True)
    return closing(sqlite3.connect(tmp_path / "home/ledger.sqlite", isolation_level=None))


def test_a_ledger_of_format_1_keeps_its_questions_decisions_keeps_and_undo(repo, memtend, tmp_path):
    names = ["db", "export", "mail", "tax", "cart"]
    repo.commit({**{f"src/{name}.py": source(name) for name in names}, "CLAUDE.md": NOTES}, days_ago=40)
    for name in names:
        repo.move(f"src/{name}.py", f"lib/{name}.py")
    dump = Path(__file__).with_name("ledger-1.sql").read_text().replace("@ROOT@", str(repo.root))
    for memory in Document.read(repo.root / "CLAUDE.md", str(repo.root)).memories:
        dump = dump.replace(f"@LINE{memory.line}@", memory.id)
    with ledger_in(tmp_path) as ledger:
        ledger.executescript(dump)

    report = memtend.garden()
    memtend("undo", "c45207")

    assert (report["applied"], report["proposed"]) == (1, 0)
    assert [question["id"] for question in memtend.questions()] == ["42e47e", "d2f332"]
    assert repo.read("CLAUDE.md") == NOTES.replace("lib/db", "src/db").replace("in `src/mail.py`", "gone")


def test_what_is_known_of_a_memory_is_dropped_ninety_days_after_it_has_gone(shop, memtend, tmp_path):
    memtend.garden()
    memtend.answer("--keep", about="Exports")
    memtend.garden()
    shop.commit({"CLAUDE.md": "Nothing.\n"})

    def rows_after(days):
        with ledger_in(tmp_path) as ledger:
            ledger.execute("UPDATE sightings SET gone_since = gone_since - ? * 86400", (days,))
            memtend.garden()
            return [
                ledger.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("settled", "proposals", "waiting")
            ]

    assert [rows_after(days) for days in (0, 89, 2)] == [[1, 2, 1], [1, 2, 1], [0, 1, 0]]


def test_a_ledger_that_is_damaged_or_too_new_is_named_and_left_alone(shop, memtend, tmp_path):
    memtend("history")
    path = tmp_path / "home/ledger.sqlite"
    with closing(sqlite3.connect(path)) as ledger:
        assert ledger.execute("PRAGMA user_version").fetchone() == (3,)
        ledger.execute("PRAGMA user_version = 99")
    assert "newer memtend" in memtend("history", expect=2).stderr

    path.write_text("not a database" * 100)

    assert "is damaged" in memtend("garden", expect=3).stderr
    assert path.read_text() == "not a database" * 100
