import random
import tomllib
from itertools import product

import pytest

from memtend.audit.calibrate.cases import choose_cases
from memtend.audit.calibrate.plan import judges_in, make_calibration_plan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import CalibrationTrial, ModelAnswer
from memtend.clients.llm import Endpoint
from memtend.errors import MemtendError
from memtend.garden.judge import ModelJudge, is_calibrated, judge_of
from memtend.garden.models import Judgement
from memtend.home import Home
from memtend.settings import Settings
from tests.audit.calibrate.histories import corrected, shop

pytestmark = pytest.mark.slow

UNCALLED = ModelJudge(Endpoint("http://127.0.0.1:1", "m"))


@pytest.fixture
def cases(repo):
    """Two true memories and two false ones."""
    shop(repo, 1)
    return choose_cases(make_calibration_plan([repo.root], {"m": UNCALLED}, 4, 1, None)).cases


def faultless(known):
    if known.kind == "value_changed":
        return Judgement("needs_update", "high", "", "m", known.case.memory.text.replace("`30`", "`45`"))
    return Judgement("still_true" if known.holds else "obsolete", "high", "", "m")


def sloppy(known):
    """Its verdicts are right, and its edits wrong."""
    if known.kind == "value_changed":
        return Judgement("needs_update", "high", "", "m", known.case.memory.text.replace("`30`", "`7`"))
    return faultless(known)


def calibration(repo, cases, decide, judge=UNCALLED):
    trials = []
    for number, known in enumerate(cases):
        judgement = decide(known)
        answer = ModelAnswer("", "", 1, judgement, offered_edit=bool(judgement.replacement))
        trials.append(CalibrationTrial("m", number, known, answer))
    return Calibration(make_calibration_plan([repo.root], {"m": judge}), trials, [])


def test_a_judge_whose_edits_are_wrong_is_neither_labelled_right_nor_recommended(repo, cases, tmp_path):
    # So few of the false memories take an edit that, as a share of them, the wrong ones would not show.
    many = cases * 3 + [known for known in cases if known.kind.startswith("symbol")] * 50

    results = calibration(repo, many, sloppy)
    results.save(tmp_path)

    assert calibration(repo, many, faultless).advice.outcome == "recommended"
    assert results.advice.outcome == "none_good_enough"
    assert {(row["recall"], row["wrong_edits"]) for row in results.tables["summary"]} == {(1, 1)}
    assert {row["grade"] for row in results.tables["trials"] if row["replacement"]} == {"wrong edit"}
    page = (tmp_path / "report.html").read_text()
    assert (page.count("wrong edit: needs_update"), page.count("right: needs_update")) == (3, 0)


def test_corrections_can_fail_a_judge_but_one_slip_or_doubt_does_not_and_they_pass_nobody(repo, cases):
    corrected(repo)
    found = choose_cases(make_calibration_plan([repo.root], {"m": UNCALLED}, 2, 1, corrections=1)).cases
    mined = [known for known in found if known.kind.startswith("mined")]

    def outcome(chosen, on_mined):
        def decide(known):
            return Judgement(on_mined, "high", "", "m") if known in mined and on_mined else faultless(known)

        return calibration(repo, chosen, decide).advice.outcome

    assert outcome(cases * 8 + mined * 4, "still_true") == "none_good_enough"
    assert outcome(cases * 8 + mined, "still_true") == "recommended"
    assert outcome(cases * 8 + mined * 4, "unsure") == "recommended"
    assert outcome(mined * 30, None) == "too_few_cases"


def test_a_pass_holds_for_the_advised_settings_until_a_run_that_can_tell_fails_it(repo, cases, tmp_path):
    (tmp_path / "m.toml").write_text(
        '[[endpoints]]\nbase = "http://127.0.0.1:1"\nmodels = ["m"]\ncontext_tokens = 8000'
    )
    (judge,) = judges_in(tmp_path / "m.toml", Settings(reply_tokens=900, reasoning_effort="low")).values()
    passed = calibration(repo, cases * 8, faultless, judge)
    in_garden = judge_of(Settings(**tomllib.loads(passed.advice.settings)))

    trusted = []
    too_few, failed = calibration(repo, cases, faultless, judge), calibration(repo, cases * 8, sloppy, judge)
    for results in (too_few, passed, too_few, failed):
        results.record(Home.open(), "m")
        trusted.append(is_calibrated(Home.open(), in_garden, "high"))

    assert trusted == [False, True, True, False]
    assert failed.notices == ["m has lost its earlier pass at min_confidence low, medium, high"]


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
