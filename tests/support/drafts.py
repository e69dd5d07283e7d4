"""Questions to draft for, opened by the garden's own steps without Prefect."""

import time

from memtend.checks.runner import check_all, extract
from memtend.garden.drafts import save_draft
from memtend.garden.proposals import open_questions
from memtend.garden.questions import questions
from memtend.garden.run import GardenRun
from memtend.garden.triage import triage
from memtend.home import Home
from memtend.stores.markdown.discovery import load

DRAFT = "Exports were dropped, so there is no module for them."


def ask(*repositories):
    run = GardenRun.prepare([str(each.root) for each in repositories], None, (), {}, time.time()).surveyed()
    loaded = load(run.targets)
    groups = extract(loaded.memories, {}, run.settings)
    return open_questions(run, loaded, triage(run, loaded, groups, check_all(groups, {})), {}).proposed


def question(about="Exports"):
    (found,) = (each for each in questions(Home.open()) if about in each.memory.text)
    return found


def draft(text=DRAFT, about="Exports"):
    return save_draft(Home.open(), question(about), text, "codex")
