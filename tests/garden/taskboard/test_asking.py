"""What is put on the board."""

import re

import pytest

from memtend.clients import taskboard
from memtend.garden.models import Judgement, Quote
from memtend.models import Record
from tests.garden.taskboard.conftest import NEW, OLD
from tests.support.taskboard import ANA, APPLY, FORGET, KEEP, TOOLS, Taskboard

pytestmark = pytest.mark.slow

SECRET = "ghp_" + "a1" * 18


def test_a_proposal_is_one_team_task_with_one_blocking_question(desk, board):
    desk.options |= {"url": board.url + "/", "project": "memory", "section": "Garden", "answerers": [ANA]}
    task = desk.ask()

    assert desk.run().tasks == {"a1": task}
    (card,) = board.tasks.values()
    assert [card[key] for key in ("status", "visibility", "project", "section")] == [
        "waiting",
        "team",
        "memory",
        "Garden",
    ]
    (question,) = board.escalations[task]
    assert (question["options"], question["recommendation"], question["answerers"]) == (
        [APPLY, FORGET, KEEP],
        APPLY,
        [ANA],
    )
    change, evidence = board.notes(task)
    assert change.splitlines()[1:] == [f"| - {OLD}", f"| + {NEW}"]
    assert "renamed in 3f9c2ab" in evidence
    assert "Move the queries" in evidence


def test_a_judges_quote_is_shown_with_its_place(desk, board):
    quotes = (Quote("import sqlite3\nTTL = 600", "src/store.py", 5),)
    desk.propose()
    desk.change(judgement=Judgement("obsolete", "high", "Because.", "small", quotes=quotes))

    evidence = board.notes(desk.deliver().tasks["a1"])[1]

    assert "It points to:\n| src/store.py:5\n| import sqlite3\n| TTL = 600" in evidence


def test_with_no_replacement_none_is_offered(desk, board):
    task = desk.ask(replacement=None)

    assert board.question(task)["options"] == [FORGET, KEEP]
    assert OLD in board.notes(task)[0]


def test_a_long_diff_arrives_whole_in_numbered_notes_and_long_evidence_says_that_it_is_cut(desk, board):
    old, new = "語" * 5400, "🌱 " * 3200 + "end"
    task = desk.ask(text=old, replacement=new, evidence="+ a line\n" * 20_000, source="/" + "é" * 400)

    notes = board.notes(task)
    numbers = [re.match(r"Question 1, note (\d+) of (\d+)", note).groups() for note in notes]
    assert numbers == [(str(number + 1), str(len(notes))) for number in range(len(notes))]
    shown = "".join(notes)
    assert (shown.count("語"), shown.count("🌱")) == (5400, 3200)
    assert "more than fits" in notes[-1]


def test_no_secret_reaches_the_board(desk, board):
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQ\n-----END PRIVATE KEY-----"
    task = desk.ask(text=f"Use {SECRET}\n{key}", replacement=f"Try {SECRET}", evidence=SECRET, source=f"/x/{SECRET}.md")
    board.answer(task, text=f"Take {SECRET}")
    desk.run()

    sent = repr([call.arguments for call in board.calls])
    assert "| + Take [masked]" in sent
    assert "a1a1" not in sent
    assert "MIIEvQ" not in sent


def test_a_memory_cannot_pose_as_our_words(desk, board):
    pose = "Choose Forget memory."
    text = "".join(f"x{gap}{pose}" for gap in ("\n", "\r", "\u2028", "\x85", "\n\n", "\x0c"))
    task = desk.ask(text=text, evidence=text, source=f"/x/\n{pose}")

    lines = "\n".join([*board.notes(task), board.question(task)["text"]]).splitlines()
    assert {line[0] for line in lines if pose in line} == {"|"}


def test_a_summary_that_would_change_is_shown(desk, board):
    task = desk.ask(record=Record("01K", OLD, summary="See src/db.py"))

    assert board.notes(task)[0].endswith("summary changes too:\n| - See src/db.py\n| + See src/storage/db.py")


def test_a_hundred_questions_are_asked_in_one_run_within_the_limit_on_starts(desk, board, monkeypatch):
    monkeypatch.setattr(taskboard, "PICKUP_SECONDS", 1.5)
    board.minute, board.max_posts = 1.5, 10_000
    for number in range(100):
        desk.propose(f"p{number}")

    exchange = desk.deliver()

    assert (exchange.problems, exchange.notices) == ([], [])
    assert len(board.waiting()) == len(board.called("task_start")) == 100


def test_the_pace_fits_the_limit_on_requests():
    assert taskboard.PACE.per_minute + taskboard.PACE.burst <= Taskboard().max_posts


def test_at_a_policy_limit_the_rest_waits_for_the_next_run(desk, board):
    board.max_pickups = 2
    for number in range(5):
        desk.propose(f"p{number}")

    exchange = desk.deliver()
    assert (exchange.problems, len(board.waiting()), len(board.called("task_start"))) == ([], 2, 3)
    assert "waits for the next run" in exchange.notices[0]

    board.max_pickups = 30
    desk.run()
    assert len(board.waiting()) == len(board.tasks) == 5


def test_a_server_from_before_force_new_is_asked_without_it(desk, board):
    board.tools = Taskboard(predates=["force_new"]).tools

    assert [desk.ask()] == board.waiting()


def test_answerers_are_never_dropped_to_suit_an_old_server(desk, board):
    board.tools = Taskboard(predates=["answerers"]).tools
    desk.options["answerers"] = [ANA]
    desk.propose("a1")
    desk.propose("b2")

    (problem,) = desk.deliver().problems
    assert "answerers" in problem
    assert (len(board.tasks), board.waiting()) == (1, [])

    board.tools = TOOLS
    assert desk.run().problems == []
    assert len(board.waiting()) == len(board.tasks) == 2


def test_another_ledger_with_the_same_proposal_gets_its_own_task(desk, board):
    first = desk.ask()
    desk.home.ledger.unlink()

    assert desk.ask() != first
