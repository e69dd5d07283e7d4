"""memtend's commands, as the calls that they make. Prefect's engine would be too slow for hundreds of kills."""

import time
from concurrent.futures import Future
from unittest.mock import patch

from memtend.errors import MemtendError
from memtend.garden import answers
from memtend.garden.apply import apply_now
from memtend.garden.models import Action
from memtend.garden.run import GardenRun
from memtend.garden.undo import list_writes
from memtend.garden.undo import undo as undo_write
from memtend.home import Home


def garden():
    """Runs the flow's own graph, with each step as a plain call. Gives the problems."""
    from memtend.flows.garden import run_steps  # not at the top, since Prefect reads its settings as it is imported
    from memtend.tasks.steps import Step

    with (
        patch.multiple(Step, __call__=_call, submit=_submit),
        GardenRun.prepare([], None, [], {}, time.time()).started(dry=False) as run,
    ):
        return run_steps(run).problems


def _call(step, *arguments):
    return step.function(*arguments)


def _submit(step, *arguments):
    future = Future()
    try:
        future.set_result(step.function(*arguments))
    except MemtendError as error:
        future.set_exception(error)
    return future


def answer(actions):
    for proposal_id, action in actions.items():
        answers.answer(Home.open(), proposal_id, answers.Answer(Action(action)))


def apply():
    return apply_now(Home.open()).problems


def undo(*proposal_ids):
    for proposal_id in proposal_ids:
        undo_write(Home.open(), proposal_id)


def history():
    list_writes(Home.open())
