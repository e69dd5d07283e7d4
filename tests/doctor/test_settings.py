"""memtend's home, and the databases in it."""

import shutil
import sqlite3
from contextlib import closing

from memtend.garden.ledger import Ledger
from memtend.garden.load import load
from memtend.garden.models import Action, JournalEntry
from memtend.garden.run import GardenRun
from memtend.home import Home
from memtend.stores.markdown.store import MarkdownStore
from tests.doctor.conftest import says


def test_an_open_or_full_home_is_reported(doctor, monkeypatch):
    Home.open().path.chmod(0o755)
    assert says(doctor()["home"], "warning", "chmod 700")
    usage = shutil.disk_usage(".")._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert "has 1 MB free; make room" in doctor(expect=3)["home"]


def test_an_older_ledger_is_left_as_it_is_and_a_newer_one_is_a_fault(doctor):
    file = Home.open().ledger
    file.touch()
    assert says(doctor()["ledger"], "ok", "0 open questions")
    assert file.read_bytes() == b""
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 999")
    assert says(doctor(expect=3)["ledger"], "fault", str(file), "upgrade memtend")


def test_damaged_databases_are_faults(doctor):
    home = Home.open()
    with Ledger.open(home.ledger):
        pass
    home.ledger.write_bytes(home.ledger.read_bytes()[:-4096] + b"\xff" * 4096)
    home.prefect.mkdir()
    (home.prefect / "prefect.db").write_text("not a database" * 100)
    found = doctor(expect=3)
    assert says(found["ledger"], "fault", "damaged", "backup")
    assert says(found["prefect"], "fault", "damaged", "Move it aside")


def test_an_interrupted_write_is_reported_and_left_alone(doctor, shop):
    run = GardenRun.prepare([], None, [], {}, 0)
    (memory,) = load(run).memories
    with Ledger.open(run.ledger) as ledger:
        ledger.begin(
            JournalEntry("a", Action.FORGET, memory, memory.text, None, "me", 0, MarkdownStore().plan(memory, None))
        )
    assert says(doctor()["ledger"], "warning", "1 write", "memtend apply")
    assert "app.py" in shop.read("CLAUDE.md")
