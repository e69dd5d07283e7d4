"""What an answer, or the lack of one, comes to."""

import pytest

from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, State
from memtend.garden.taskboard.messages import MY_WORDS
from memtend.garden.taskboard.ticket import adopt_task
from memtend.models import Record
from tests.support.taskboard import ANA, APPLY, FORGET, KEEP

pytestmark = pytest.mark.slow


def closing_note(board, task):
    assert (board.tasks[task]["status"], board.live_runs()) == ("done", [])
    return board.tasks[task]["current_note"]


def adopt(desk, board, name="a1", **options):
    desk.propose(name)
    task, escalation = board.open_as_gardener(**options)
    with Ledger.open(desk.home.ledger) as ledger:
        adopt_task(ledger, name, task, escalation)
    return task


def test_a_task_is_closed_only_when_its_answer_has_been_carried_out(desk, board):
    task = desk.ask()
    board.answer(task, APPLY)
    desk.collect()
    desk.deliver()
    assert board.tasks[task]["status"] != "done"

    assert desk.run().tasks == {"a1": task}
    assert closing_note(board, task).startswith(f'Answered "apply" here by {ANA}. The replacement was written')
    assert desk.tickets() == {}


@pytest.mark.parametrize("comment", ["looks fine", FORGET])
def test_the_chosen_option_wins_over_a_comment(desk, board, comment):
    task = desk.ask()
    board.answer(task, KEEP, comment)
    desk.collect()
    assert desk.decision() == (Action.KEEP, None, ANA)

    board.edit_answer(task, "looks very fine")
    desk.collect()
    assert desk.decision() == (Action.KEEP, None, ANA)


@pytest.mark.parametrize(
    ("choice", "decision"),
    [(MY_WORDS, (Action.TEXT, "Ask Ops.")), (APPLY, (Action.APPLY, None)), (KEEP, (Action.KEEP, None))],
)
def test_typed_words_become_the_memory_only_when_confirmed(desk, board, choice, decision):
    task = desk.ask()
    board.answer(task, text="Ask Ops.")
    desk.run()
    assert (desk.decision(), board.waiting()) == (None, [task])
    assert board.notes(task)[2].endswith("| + Ask Ops.")

    board.answer(task, choice, "fine")
    desk.run()
    assert desk.decision() == (*decision, ANA)
    assert closing_note(board, task)


def test_words_typed_at_the_second_question_are_confirmed_in_turn(desk, board):
    task = desk.ask()
    for words in ("Ask Ops.", "yes"):
        board.answer(task, text=words)
        desk.run()

    assert (desk.decision(), len(board.escalations[task])) == (None, 3)


def test_words_that_hold_a_mask_are_turned_down_with_the_reason(desk, board):
    task = desk.ask()
    board.answer(task, text="The token is [masked]")

    assert "[masked]" in desk.run().notices[0]
    assert "could not be used: it holds [masked]" in board.question(task)["text"]
    assert (desk.decision(), board.question(task)["options"]) == (None, [APPLY, FORGET, KEEP])


def test_an_answer_that_our_own_settings_cannot_take_is_kept_on_the_board(desk, board):
    task = desk.ask(store="gone", record=Record("01K", "A fact"))
    board.answer(task, FORGET)

    (problem,) = desk.run().problems
    assert "[stores.gone]" in problem
    assert len(board.escalations[task]) == 1


def test_an_edit_is_seen_behind_any_number_of_messages_but_only_from_whoever_answered(desk, board):
    task = desk.ask()
    board.answer(task, text="Ask Osp.")
    board.edit_answer(task, "Ask Ops.")
    board.edit_answer(task, "Ask nobody.", by="user:other")
    for number in range(450):
        board.comment(task, f"Remark {number}")

    desk.run()
    board.answer(task, MY_WORDS)
    desk.run()

    assert desk.decision() == (Action.TEXT, "Ask Ops.", ANA)


def test_an_edit_changes_or_takes_back_a_choice_until_it_is_carried_out(desk, board):
    task = desk.ask()
    board.answer(task, FORGET)
    desk.collect()
    board.edit_answer(task, "apply replacement")
    desk.collect()
    assert desk.decision() == (Action.APPLY, None, ANA)

    board.edit_answer(task, "No, wait")
    desk.run()
    assert (desk.proposal().state, desk.decision(), board.waiting()) == (State.OPEN, None, [task])


def test_an_edit_that_comes_too_late_is_reported(desk, board):
    task = desk.ask()
    board.answer(task, FORGET)
    desk.collect()
    desk.apply()
    board.edit_answer(task, KEEP)

    assert "already carried out" in desk.deliver().notices[0]
    assert "was forgotten" in closing_note(board, task)


@pytest.mark.parametrize("status", ["done", "cancelled", "blocked"])
def test_an_answer_counts_wherever_the_task_is_moved(desk, board, status):
    task = desk.ask()
    board.answer(task, FORGET)
    board.move(task, status)

    assert desk.run().problems == []
    assert (desk.decision(), desk.tickets()) == ((Action.FORGET, None, ANA), {})


def test_words_typed_on_a_finished_task_are_confirmed_on_a_new_one(desk, board):
    task = desk.ask()
    board.answer(task, text="Ask Ops.")
    board.finish(task)

    board.answer(desk.run().tasks["a1"], MY_WORDS)
    desk.run()

    assert desk.decision() == (Action.TEXT, "Ask Ops.", ANA)


@pytest.mark.parametrize("status", ["done", "cancelled", "queued"])
def test_moving_a_task_decides_nothing_and_is_mentioned_once(desk, board, status):
    task = desk.ask()
    board.comment(task, FORGET, kind="answer")
    board.move(task, status)

    assert "stays in `memtend review`" in desk.run().notices[0]
    assert (desk.run().notices, desk.decision(), len(board.tasks)) == ([], None, 1)

    board.move(task, "waiting")
    board.answer(task, KEEP)
    desk.run()
    assert desk.proposal().state is State.KEPT


def test_a_task_that_is_not_found_is_reported_and_its_answer_is_read_when_it_is_back(desk, board):
    hidden = desk.ask()
    board.answer(hidden, FORGET)
    board.principal = "agent:other"

    assert "not found" in desk.run().problems[0]
    later = desk.run()
    assert (later.problems, len(later.notices), len(board.tasks), desk.decision()) == ([], 1, 1, None)

    board.principal = "agent:memtend"
    desk.run()
    assert desk.decision() == (Action.FORGET, None, ANA)


def test_a_deleted_task_stops_no_other_and_is_let_go_once_its_question_is_settled(desk, board):
    board.delete(desk.ask("a1"))
    board.answer(desk.ask("b2"), KEEP)

    assert len(desk.run().problems) == 1
    assert desk.proposal("b2").state is State.KEPT

    desk.answer_in_terminal(Action.KEEP)
    assert (desk.run().problems, desk.tickets()) == ([], {})


def test_an_answer_in_the_terminal_withdraws_the_question_and_claims_no_write(desk, board):
    task = desk.ask()
    desk.answer_in_terminal(Action.APPLY)

    desk.deliver()

    assert (
        closing_note(board, task)
        == 'Answered "apply" outside this task by terminal. That has not been carried out yet.'
    )


def test_of_an_answer_on_the_board_and_one_in_the_terminal_the_later_holds(desk, board):
    first, second = desk.ask("a1"), desk.ask("b2")
    board.answer(first, FORGET)
    desk.answer_in_terminal(Action.KEEP, "a1")
    desk.answer_in_terminal(Action.KEEP, "b2")
    board.answer(second, FORGET)

    assert len(desk.run().notices) == 2
    assert (desk.decision("a1")[0], desk.decision("b2")[0]) == (Action.KEEP, Action.FORGET)


def test_a_suspended_question_is_withdrawn_and_gets_a_new_task_when_it_revives(desk, board):
    task = desk.ask()
    desk.change(suspended=True)
    desk.run()
    assert closing_note(board, task).startswith("Withdrawn")

    desk.change(suspended=False)
    assert [desk.run().tasks["a1"]] == board.waiting() != [task]


def test_an_answer_given_during_the_withdrawal_is_kept(desk, board):
    task = desk.ask()
    desk.change(suspended=True)
    board.inject(lambda: board.answer(task, FORGET), "task_complete")

    assert desk.deliver().problems == []
    assert desk.decision() == (Action.FORGET, None, ANA)

    desk.change(suspended=True)
    desk.run()
    assert "Not carried out" in closing_note(board, task)


def test_a_deferred_task_is_closed_without_a_claim(desk, board):
    task = desk.ask()
    board.answer(task, KEEP)
    board.defer(task)

    assert desk.run().problems == []
    assert "kept unchanged" in closing_note(board, task)


@pytest.mark.parametrize("older", [False, True])
def test_more_adopted_tasks_than_live_runs_are_settled_in_one_run(desk, board, older):
    board.older = older
    tasks = [adopt(desk, board, f"p{number}") for number in range(10)]
    for task in tasks:
        board.answer(task, KEEP, "looks fine")

    exchange = desk.run()

    assert (exchange.problems, exchange.notices, len(board.tasks)) == ([], [], 10)
    assert all("kept unchanged" in closing_note(board, task) for task in tasks)


def test_adopting_again_changes_nothing_and_asks_nothing(desk, board):
    task = adopt(desk, board)
    board.answer(task, text="Ask Ops.")
    desk.run()
    with Ledger.open(desk.home.ledger) as ledger:
        adopt_task(ledger, "a1", task, board.escalations[task][0]["id"])

    assert (desk.run().notices, len(board.tasks), len(board.escalations[task])) == ([], 1, 2)


def test_an_adopted_answer_counts_though_another_agent_finished_the_task(desk, board):
    task = adopt(desk, board, options=(FORGET, KEEP))
    board.answer(task, FORGET)
    board.claim_as("agent:other", task)
    board.finish(task)

    assert desk.run().problems == []
    assert desk.decision() == (Action.FORGET, None, ANA)


def test_an_adopted_answer_that_an_older_server_hides_is_reported_and_asked_again(desk, board):
    board.older = True
    task = adopt(desk, board)
    board.answer(task, FORGET)
    board.finish(task)

    exchange = desk.run()

    assert "any answer there is unread" in exchange.problems[0]
    assert [exchange.tasks["a1"]] == board.waiting() != [task]
    assert desk.run().problems == []


def test_a_decision_that_the_store_gives_back_is_asked_again_on_the_same_task(desk, board):
    task = desk.ask()
    board.answer(task, APPLY)
    desk.collect()
    desk.change(state=State.OPEN, decision=None, replacement=None)

    assert desk.deliver().problems == []
    assert (list(board.waiting()), "the store refused" in board.question(task)["text"]) == ([task], True)
    desk.run()
    assert (desk.decision(), list(board.waiting())) == (None, [task])
