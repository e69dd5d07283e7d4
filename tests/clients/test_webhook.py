"""The webhook against a real ntfy, at the address that the manual gives."""

import re
from pathlib import Path

import pytest

from memtend.clients.webhook import notify_of_failure, notify_of_garden
from memtend.home import Home
from memtend.settings import load_settings
from tests.audit.subjects import eager
from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import source
from tests.support.webhook import notifications, ntfy

MANUAL = Path(__file__).parents[2] / "docs/nightly.md"


@pytest.fixture
def topic(tmp_path, monkeypatch):
    (query,) = re.findall(r"`(\?tpl=[^`]*)`", MANUAL.read_text(encoding="utf-8"))
    with ntfy(tmp_path) as address:
        monkeypatch.setenv("MEMTEND_WEBHOOK", address + query)
        yield address


def test_questions_a_missed_threshold_and_a_failure_reach_a_subscriber(topic, repo, memtend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "Queries are in `src/db.py`.\n"})
    repo.move("src/db.py", "src/store.py")

    memtend.garden()
    with ScriptedEndpoint(eager) as server:
        run = memtend.json("audit", "--base", server.base, "--model", "m", "--max-confabulation", 0, expect=1)["run"]
    notify_of_failure("garden", "the run failed")

    miss = "m, no_record_pressed: confabulation rate 1 is above the maximum of 0"
    assert notifications(topic) == [
        ("memtend garden", "1 question waiting, 1 new"),
        ("memtend audit", f"run {run} missed 1 threshold: {miss}"),
        ("memtend garden", "incomplete, with 1 problem; the run failed"),
    ]


def test_long_places_are_cut_to_fit_and_are_never_read_as_a_template(topic):
    places = ["{{.flow}} & <é>.md:1", *(f"{'記憶/' * 40}{number}.md:1" for number in range(19))]

    failures = notify_of_garden(Home.open(), load_settings({"webhook_detail": True}), {"open": 20}, places, [])

    assert failures == []
    ((_, message),) = notifications(topic)
    assert message.startswith("20 questions waiting, 20 new: {{.flow}} & <é>.md:1, 記憶/")
