"""memtend's commands, as the calls that they make on the domain. Prefect would be too slow for hundreds of kills."""

import time
from pathlib import Path

from memtend.checks import runner
from memtend.garden import answers, moves, proposals, steps
from memtend.garden import undo as undoing
from memtend.garden.apply import apply_decisions, apply_now
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action
from memtend.garden.report import make_report
from memtend.garden.run import GardenRun, open_inbox
from memtend.garden.triage import triage
from memtend.git.mirror import refresh_mirror
from memtend.home import Home
from memtend.stores.targets import settings_by_repository


def garden():
    """The steps of flows/garden.py in their order, with no model. Gives the problems."""
    with GardenRun.prepare([], None, [], {}, time.time()).started(dry=False) as run:
        for root, url in run.mirrors.items():
            refresh_mirror(Path(root), url)
        run = run.surveyed()
        moves.follow_moves(run.home, run.ledger, run.repositories)
        with open_inbox(run.home, run.settings.inbox) as inbox:
            heard = inbox.collect()
        applied = apply_decisions(run.home, run.settings)
        loaded = steps.load(run)
        groups = runner.extract(loaded.memories, settings_by_repository(run.targets), run.settings)
        with Ledger.open(run.ledger) as ledger:
            reviewed = ledger.anchors()
        sorted_out = triage(run, loaded, groups, runner.check_all(groups, reviewed))
        asked = proposals.open_questions(run, loaded, sorted_out, {})
        with open_inbox(run.home, run.settings.inbox) as inbox:
            told = inbox.deliver()
        return make_report(run, applied, loaded, sorted_out, asked, [heard, told]).problems


def answer(actions):
    for proposal_id, action in actions.items():
        answers.answer(Home.open(), proposal_id, answers.Answer(Action(action)))


def apply():
    return apply_now(Home.open()).problems


def undo(*proposal_ids):
    for proposal_id in proposal_ids:
        undoing.undo(Home.open(), proposal_id)


def history():
    undoing.journal(Home.open())
