"""What holds for every inbox."""

import pytest

from memtend.errors import UsageError
from memtend.garden import answers
from memtend.garden.models import Action, State
from memtend.garden.run import open_inbox
from tests.support.taskboard import ANA, APPLY, FORGET, KEEP

LABELS = {Action.APPLY: APPLY, Action.FORGET: FORGET, Action.KEEP: KEEP}


@pytest.fixture(params=["ledger", "taskboard"])
def either(request, desk):
    if request.param == "ledger":
        desk.options = {}
    return desk


def test_an_unanswered_question_stays_as_it_is(either):
    either.ask()
    before = either.proposal()

    exchange = either.run()

    assert (exchange.problems, exchange.notices, either.proposal()) == ([], [], before)


@pytest.mark.parametrize("action", LABELS)
def test_an_answer_given_where_the_person_was_asked_is_in_the_ledger_after_collecting(either, board, action):
    if task := either.ask():
        board.answer(task, LABELS[action])
    else:
        answers.answer(either.home, "a1", answers.Answer(action, by=ANA))

    assert either.collect().problems == []
    assert either.decision() == (action, None, ANA)


def test_the_terminal_can_always_answer_and_nothing_is_left_behind(either, board):
    either.ask()
    either.answer_in_terminal(Action.KEEP)

    assert either.run().problems == []
    assert (either.proposal().state, either.tickets(), board.waiting()) == (State.KEPT, {}, [])


def test_opening_and_an_empty_ledger_connect_to_nothing(either, board):
    assert either.run().tasks == {}
    assert board.requests == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "taskbord"}, "did you mean `taskboard`"),
        ({"kind": "ledger"}, "takes no `url`"),
        ({"url": "board.example.invalid"}, "not an http"),
        ({"projet": "x"}, "did you mean `project`"),
        ({"section": "é" * 41}, "80 bytes"),
        ({"priority": "soon"}, "priority"),
        ({"answerers": ["agent:me"]}, "a person's principal id"),
        ({"token_env": "a-token"}, "name of a variable"),
    ],
)
def test_bad_options_are_refused_on_opening(desk, options, words):
    with pytest.raises(UsageError, match=words):
        open_inbox(desk.home, desk.options | options)
