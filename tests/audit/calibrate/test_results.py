import random
from itertools import product

import pytest

from memtend.audit.calibrate.cases import mine_cases
from memtend.audit.calibrate.plan import make_calibration_plan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import CalibrationTrial, ModelAnswer
from memtend.clients.llm import Endpoint
from memtend.errors import MemtendError
from memtend.garden.models import Judgement
from tests.audit.calibrate.histories import shop

pytestmark = pytest.mark.slow

UNCALLED = Endpoint("http://127.0.0.1:1", "m")


@pytest.fixture
def cases(repo):
    """Two true memories and two false ones."""
    shop(repo, 1)
    return mine_cases(make_calibration_plan([repo.root], {"m": UNCALLED}, 4, 1, None)).cases


def test_each_rate_counts_its_own_trials_at_each_confidence_and_a_model_that_failed_keeps_its_rows(repo, cases):
    def answer(known):
        verdict, confidence = ("still_true", "high") if known.holds else ("obsolete", "medium")
        return ModelAnswer("", "", 2.0, Judgement(verdict, confidence, "", "m"))

    trials = [CalibrationTrial("up", number, known, answer(known)) for number, known in enumerate(cases)]
    trials += [CalibrationTrial("down", number, known, MemtendError("no")) for number, known in enumerate(cases)]

    tables = Calibration(
        make_calibration_plan([repo.root], {"up": UNCALLED, "down": UNCALLED}, 4, 1, None), trials, []
    ).tables

    keys = ("subject", "min_confidence", "errors", "recall_of", "recall", "precision", "rightly_confirmed", "seconds")
    assert [tuple(row[key] for key in keys) for row in tables["summary"]] == [
        ("up", "low", 0, 2, 1, 1, 1, 2),
        ("up", "medium", 0, 2, 1, 1, 1, 2),
        ("up", "high", 0, 2, 0, None, 1, 2),
        *(("down", level, 4, 0, None, None, None, None) for level in ("low", "medium", "high")),
    ]
    assert {row["subject"] for row in tables["kinds"]} == {"up"}


def test_no_judge_that_ignores_the_diff_passes_by_luck(repo, cases):
    chance = random.Random(1)
    habits = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (1, 0, 1), (2, 0, 1)]
    judges, trials = {}, []
    for size, habit, repeat in product((8, 32, 60), habits, range(60)):
        name = f"{size} cases, {habit}, {repeat}"
        judges[name] = UNCALLED
        for number, verdict in enumerate(chance.choices(["obsolete", "still_true", "unsure"], habit, k=size)):
            answer = ModelAnswer("", "", 1, Judgement(verdict, "high", "", "m"))
            trials.append(CalibrationTrial(name, number, cases[number % 4], answer))

    summary = Calibration(make_calibration_plan([repo.root], judges, 60, 1, None), trials, []).tables["summary"]

    assert {row["standing"] for row in summary} == {"fails", "undecided"}
