"""A garden that looks for pairs, run by its own steps without Prefect, and a judge for it."""

import re
import time

from memtend.checks.runner import check_all, extract
from memtend.errors import MemtendError
from memtend.garden.load import load
from memtend.garden.pairs.asking import ask_about_pairs
from memtend.garden.pairs.candidates import find_candidates
from memtend.garden.pairs.reach import reaches
from memtend.garden.pairs.review import review_pair
from memtend.garden.pairs.triage import triage_pairs
from memtend.garden.proposals import open_questions
from memtend.garden.run import GardenRun
from memtend.garden.triage import triage


def garden(*paths, **flags):
    run = GardenRun.prepare([str(path) for path in paths], None, (), flags, time.time()).surveyed()
    loaded = load(run)
    groups = extract(loaded.memories, {}, run.settings)
    triaged = triage(run, loaded, groups, check_all(groups, {}))
    found = find_candidates(loaded.memories, reaches(loaded.memories, [target.path for target in run.targets]))
    pairs = triage_pairs(run, loaded.memories, found, triaged)
    reviews = {}
    for case in pairs.for_judge:
        try:
            reviews[case.key] = review_pair(case.pair, run.judge)
        except MemtendError as error:
            reviews[case.key] = error
    return ask_about_pairs(run, loaded, pairs, reviews, open_questions(run, loaded, triaged, {}))


def notes_in(request):
    return re.findall(r"(?:first|second) note\n(.*)\n", request["messages"][-1]["content"])


def saying(verdict, **changes):
    """A script that gives that verdict on any pair, and quotes both notes whole."""

    def script(request):
        first, second = notes_in(request)
        reply = {"reason": "One at a time.", "first_quote": first, "second_quote": second}
        return reply | {"verdict": verdict, "confidence": "high"} | changes

    return script
