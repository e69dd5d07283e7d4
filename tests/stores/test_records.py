"""Writes to a store of records: its rules, its faults and its size."""

import pytest

from memtend.models import Record
from memtend.stores.records import rewritten
from tests.support.mcp import LOSE_REPLY
from tests.support.repository import Repository, source
from tests.support.settings import configure
from tests.support.wayminder import Wayminder

pytestmark = pytest.mark.slow

OLD, NEW = "Queries are in src/db.py.", "Queries are in src/storage/db.py."


@pytest.fixture
def asked(team, memtend):
    team.add(OLD, scope="repo:shop", summary="Where src/db.py is", days_ago=30)
    team.shop.move("src/db.py", "src/storage/db.py")
    memtend.garden()
    return team


def held(team):
    return [(memory["content"], memory["summary"], memory["scope"]) for memory in team.live()]


@pytest.mark.parametrize(
    ("old", "new", "summary", "expected"),
    [
        (OLD, NEW, "Where src/db.py is", "Where src/storage/db.py is"),
        (OLD, NEW, "Where queries live", "Where queries live"),
        (OLD, NEW, "", ""),
        (OLD, "Queries are in src/store.py.", "The db module", "Queries are in src/store.py."),
        ("The pool holds 8 connections.", "The pool holds 16 connections.", "Pool of 8", "Pool of 16"),
        ("Use 8 workers and 8 threads.", "Use 8 workers and 4 threads.", "8 workers", "Use 8 workers and 4 threads."),
        ("Tax is not built here.", "Tax is built here.", "No tax", "Tax is built here."),
        (OLD, "We dropped SQL.\nAll of it.", "Where queries live", "We dropped SQL."),
    ],
)
def test_a_summary_never_keeps_what_the_text_has_lost(old, new, summary, expected):
    assert rewritten(Record("key", old, summary=summary), new).summary == expected


def test_the_summary_is_corrected_and_restored_with_the_text(asked, memtend):
    proposal = memtend.answer("--apply")
    memtend("apply")
    assert held(asked) == [(NEW, "Where src/storage/db.py is", "repo:shop")]

    memtend("undo", proposal)
    assert held(asked) == [(OLD, "Where src/db.py is", "repo:shop")]


@pytest.mark.parametrize(("decision", "tool"), [("--apply", "supersede"), ("--forget", "forget")])
def test_a_write_whose_reply_is_lost_is_made_once_and_journalled_as_ours(asked, memtend, decision, tool):
    proposal = memtend.answer(decision)
    asked.inject(LOSE_REPLY, tool)

    assert memtend.json("apply")["applied"] == 1
    assert sum(map(len, asked.retired.values())) == 1
    memtend("undo", proposal)
    assert held(asked) == [(OLD, "Where src/db.py is", "repo:shop")]


def test_a_decision_outlasts_an_embedder_that_is_down(asked, memtend):
    memtend.answer("--apply")
    asked.embedder_down = True
    assert memtend.garden(expect=3)["applied"] == 0
    assert memtend.json("history")["writes"] == []

    asked.embedder_down = False
    assert memtend.garden()["applied"] == 1


@pytest.mark.parametrize("text", ["x" * 16_385, "Set DB_PASSWORD=$FROM_VAULT.", "The key is [masked]."])
def test_words_that_must_not_be_stored_are_refused_as_they_are_given(asked, memtend, text):
    memtend("review", "answer", memtend.questions()[0]["id"], "--text", text, expect=2)

    assert len(memtend.questions()) == 1


def test_a_replacement_that_the_store_would_refuse_is_not_offered(team, memtend):
    team.add(f"{OLD} {'x' * (16_383 - len(OLD))}", scope="repo:shop", days_ago=30)
    team.shop.move("src/db.py", "src/storage/db.py")

    report = memtend.garden()

    assert report["proposals"][0]["replacement"] is None
    assert "without its replacement" in report["notices"][0]


def test_words_that_the_server_refuses_after_all_reopen_the_question(asked, memtend):
    asked.max_bytes = 30
    memtend.answer("--text", "Queries are in the storage folder these days.")

    assert "the storage folder" in memtend.json("apply", expect=3)["problems"][0]
    assert len(memtend.questions()) == 1
    memtend("apply")


def test_ten_thousand_memories_in_fifty_scopes_are_gardened_whole_within_the_rate_limit(tmp_path, memtend, monkeypatch):
    shop = Repository(tmp_path / "upstream")
    shop.commit({f"src/part{number}.py": source(f"part{number}") for number in range(200)}, days_ago=40)
    shop.move("src/part7.py", "lib/part7.py")
    scopes = [f"team:{number}" for number in range(50)]
    with Wayminder(per_minute=120, burst=30) as server:
        for number in range(200):
            for scope in scopes:
                server.add(f"The shop does job {number} in src/part{number}.py.", scope=scope, days_ago=30)
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        store = {"kind": "wayminder", "url": server.url}
        configure(stores={"team": store}, repositories={"shop": {"url": shop.root.as_uri()}})

        report = memtend.garden()

    assert (report["memories"], report["proposed"], server.refusals) == (10_000, 50, 0)
    assert {proposal["scope"] for proposal in report["proposals"]} == set(scopes)
