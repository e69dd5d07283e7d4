"""Applying again straight after a transient fault finishes the work, and loses nothing of the first attempt."""

import pytest

from memtend.errors import TransientError
from memtend.garden.apply import apply_decisions
from memtend.home import Home
from memtend.settings import load_settings
from tests.support.mcp import DROP, LOSE_REPLY
from tests.support.repository import source
from tests.support.settings import configure
from tests.support.stores import WayminderAgent
from tests.support.wayminder import Wayminder

OLD = ["Queries are in `src/db.py`.", "Tax is in `src/tax.py`."]
NEW = [text.replace("src/", "lib/") for text in OLD]


@pytest.fixture
def server(repo, memtend, monkeypatch):
    """A Wayminder with two stale memories, each answered with --apply."""
    monkeypatch.setattr(TransientError, "RETRY_DELAYS", (0, 0, 0))
    repo.commit({"src/db.py": source("db"), "src/tax.py": source("tax")}, days_ago=40)
    repo.move("src/db.py", "lib/db.py")
    repo.move("src/tax.py", "lib/tax.py")
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        for text in OLD:
            server.add(text, scope="project", days_ago=30)
        store = WayminderAgent(server).options | {"repository": "shop"}
        configure(stores={"team": store}, repositories={"shop": {"url": repo.root.as_uri()}})
        memtend.garden()
        memtend.answer("--apply", about="Queries")
        memtend.answer("--apply", about="Tax")
        yield server


def attempt(earlier=None):
    return apply_decisions(Home.open(), load_settings({}), earlier=earlier)


def texts(server):
    return sorted(WayminderAgent(server).texts())


def test_a_retry_makes_the_write_that_failed_and_the_report_lists_both_attempts(server, memtend):
    server.inject(DROP, "supersede", at=2)

    first = attempt()
    second = attempt(first)

    assert isinstance(first.transient, TransientError)
    assert (len(first.writes), len(first.problems)) == (1, 1)
    assert (second.transient, second.problems, second.failures) == (None, [], {})
    assert [entry.after for entry in second.writes] == texts(server) == NEW
    assert [write["after"] for write in memtend.garden()["writes"]] == NEW


def test_a_store_that_cannot_be_read_is_a_transient_fault_too(server):
    server.inject(DROP, "list_memories", times=100)
    first = attempt()
    server.clear_faults()

    second = attempt()

    assert isinstance(first.transient, TransientError)
    assert (first.writes, len(first.problems)) == ([], 2)
    assert (second.transient, len(second.writes), texts(server)) == (None, 2, NEW)


def test_a_write_whose_reply_was_lost_is_not_made_twice(server):
    server.inject(LOSE_REPLY, "supersede", at=2)
    server.inject(lambda: server.inject(DROP, "list_memories", times=100), "supersede", at=2)
    first = attempt()
    second = attempt(first)
    server.clear_faults()

    third = attempt(second)

    assert isinstance(first.transient, TransientError)
    assert isinstance(second.transient, TransientError)
    assert (third.transient, third.problems, len(third.writes)) == (None, [], 2)
    assert (len(server.called("supersede")), texts(server)) == (2, NEW)


def test_a_write_that_a_slow_server_makes_during_the_retry_can_still_be_undone(server, memtend):
    server.inject(DROP, "supersede", at=2)
    first = attempt()
    server.inject(lambda: WayminderAgent(server).rewrite(OLD[1], NEW[1]), "supersede")

    second = attempt(first)

    assert (second.problems, [entry.after for entry in second.writes]) == ([], NEW)
    memtend("undo", second.writes[1].proposal_id)
    assert texts(server) == [NEW[0], OLD[1]]


def test_a_decision_that_the_first_attempt_held_is_still_reported(server):
    WayminderAgent(server).rewrite(OLD[0], "Queries are the agent's now.")
    server.inject(DROP, "supersede")

    second = attempt(attempt())

    (problem,) = second.problems
    assert "the decision is held" in problem
    assert (second.transient, [entry.after for entry in second.writes]) == (None, [NEW[1]])
