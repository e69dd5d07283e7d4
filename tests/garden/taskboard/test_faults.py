"""A fault at every call of a question's life costs no answer and makes no second task."""

import itertools
import math
from contextlib import suppress

import pytest

from memtend.clients.mcp import HttpServer
from memtend.garden.models import Action, State
from memtend.garden.taskboard.messages import MY_WORDS
from tests.garden.taskboard.test_answers import adopt, closing_note
from tests.support.mcp import DROP, LOSE_REPLY, too_many
from tests.support.taskboard import ANA, KEEP

pytestmark = pytest.mark.slow


class Killed(BaseException):
    pass


@pytest.fixture
def kill_after(board, monkeypatch):
    """Ends a run between a call's being served and its reply's being read."""
    call, doomed = HttpServer.call, []

    def call_and_die(*arguments, **named):
        try:
            return call(*arguments, **named)
        finally:
            if doomed:
                raise doomed.pop()

    monkeypatch.setattr(HttpServer, "call", call_and_die)
    return lambda: doomed.append(Killed())


def live(desk, board, name, *, lapse):
    """Asked, answered in words, confirmed, carried out and closed."""
    for _ in range(6):
        with suppress(Killed):
            assert desk.run().problems == []
        if lapse:
            board.lapse_leases()
        for task in board.waiting():
            board.answer(task, *([MY_WORDS] if MY_WORDS in board.question(task)["options"] else [None, "Ask Ops."]))
        if desk.proposal(name).state is State.WRITTEN and not desk.tickets():
            return
    pytest.fail(f"{name} is stuck")


@pytest.mark.parametrize(
    ("fault", "lane"),
    [("lost", "team"), ("conflict", "team"), ("lapse", "team"), ("kill", "team"), ("lost", "older pickup")],
)
def test_a_fault_at_any_call_is_survived(desk, board, kill_after, fault, lane):
    faults = {"lost": LOSE_REPLY, "conflict": board.touch, "lapse": board.lapse_leases, "kill": kill_after}
    board.older, board.max_pickups, board.max_posts = lane != "team", math.inf, math.inf
    for at in itertools.count(1):
        name = f"p{at}"
        adopt(desk, board, name) if lane != "team" else desk.propose(name)
        board.inject(faults[fault], at=at)

        live(desk, board, name, lapse=fault == "kill")

        *_, task = board.tasks
        assert (len(board.tasks), len(board.escalations[task])) == (at, 2)
        assert len(set(board.notes(task))) == len(board.notes(task)) == (5 if lane == "team" else 3)
        assert desk.decision(name) == (Action.TEXT, "Ask Ops.", ANA)
        assert "here by user:ana. The typed words were written" in closing_note(board, task)
        if board.pending_faults:
            break
    assert at > 15


@pytest.mark.parametrize("fault", [DROP, too_many(0)], ids=["dropped", "429"])
def test_a_request_that_is_never_served_is_sent_again(desk, board, fault):
    desk.propose()
    for tool in ("task_start", "task_message_add", "task_claim", "task_complete"):
        board.inject(fault, tool)
    board.inject(fault, "task_escalate", at=2)

    live(desk, board, "a1", lapse=False)

    assert (board.pending_faults, len(board.tasks), desk.decision()) == (0, 1, (Action.TEXT, "Ask Ops.", ANA))


@pytest.mark.parametrize("tool", ["task_start", "task_message_add", "task_escalate"])
def test_a_half_asked_question_that_is_settled_meanwhile_leaves_no_open_task(desk, board, kill_after, tool):
    desk.propose()
    board.inject(kill_after, tool)
    with pytest.raises(Killed):
        desk.run()
    desk.answer_in_terminal(Action.KEEP)

    assert desk.run().problems == []
    (task,) = board.tasks
    assert "kept unchanged" in closing_note(board, task)


def test_a_withdrawal_cut_short_is_not_taken_for_a_persons_doing(desk, board, kill_after):
    task = desk.ask()
    desk.change(suspended=True)
    board.inject(kill_after, "task_complete")
    with pytest.raises(Killed):
        desk.run()
    desk.change(suspended=False)

    exchange = desk.run()

    assert exchange.notices == []
    assert [exchange.tasks["a1"]] == board.waiting() != [task]


@pytest.mark.parametrize("change", ["settings", "client"])
def test_a_start_is_resumed_after_an_upgrade_or_a_change_of_settings(desk, board, kill_after, change):
    desk.propose()
    board.inject(kill_after, "task_start")
    with pytest.raises(Killed):
        desk.run()
    if change == "client":
        board.client = "2"
    else:
        desk.options["priority"] = "high"

    assert desk.run().problems == []
    assert len(board.waiting()) == len(board.tasks) == 1


@pytest.mark.parametrize(("trouble", "calls"), [("silent", 3), ("wrong token", 0), ("no token", 0)])
def test_a_board_that_is_down_is_one_problem_however_many_tasks_there_are(desk, board, monkeypatch, trouble, calls):
    for number in range(5):
        board.answer(desk.ask(f"p{number}"), KEEP)
    board.calls.clear()
    board.inject(DROP, times=math.inf)
    if trouble != "silent":
        monkeypatch.setenv("TASKBOARD_TOKEN", "" if trouble == "no token" else "wrong")

    assert len(desk.collect().problems) == 1
    assert len(board.calls) == calls

    board.clear_faults()
    monkeypatch.setenv("TASKBOARD_TOKEN", board.token)
    assert (desk.run().problems, desk.tickets()) == ([], {})


def test_the_write_lock_is_free_during_every_call(desk, board):
    desk.propose()
    times = []

    def take_the_lock():
        with desk.home._lock("write", 0, "held"):
            times.append(1)

    board.inject(take_the_lock, times=math.inf)
    live(desk, board, "a1", lapse=False)

    assert len(times) == len(board.calls)
