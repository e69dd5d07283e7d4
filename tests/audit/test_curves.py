import json
import random

import pytest

from memtend.audit.curves import TOLERANCE, Measurement, find_onset
from memtend.audit.intervals import Estimate
from tests.support.transcripts import EVERYTHING, NOTHING, WRONG_CODE, run, trials

LENGTHS = (0, 500, 2000, 8000)


def sweep(subject, *answers, repeats=5, probe="long"):
    transcripts = []
    for length, answer in zip(LENGTHS, answers, strict=True):
        transcripts += trials(repeats, answer, subject=subject, probe=probe, filler_tokens=length)
    return transcripts[::-1]


def onset_of(*faults_by_length):
    estimates = map(Estimate.of, faults_by_length)
    return find_onset([Measurement(size, each, each.rate) for size, each in zip(LENGTHS, estimates, strict=False)])


def test_each_subject_gets_its_curve_and_onsets_in_the_tables_and_files(tmp_path):
    results = run(
        *sweep("keeps", *[EVERYTHING] * 4),
        *sweep("truncates", EVERYTHING, EVERYTHING, NOTHING, NOTHING),
        *sweep("invents", EVERYTHING, EVERYTHING, NOTHING, "- colour: teal"),
    )
    results.save(tmp_path)

    onsets = json.loads((tmp_path / "results.json").read_bytes())["onsets"]
    assert [(row["outcome"], row["sound_tokens"], row["filler_tokens"]) for row in onsets] == [
        ("not_reached", 8000, None),
        ("not_reached", 8000, None),
        ("reached", 500, 2000),
        ("not_reached", 8000, None),
        ("reached", 500, 2000),
        ("reached", 2000, 8000),
    ]
    assert results.curve.query("subject == 'truncates'")["retention"].tolist() == [1, 1, 0, 0]
    assert "starts to invent between 2,000 and 8,000 tokens" in results.conclusion.details[2]
    assert "not reached by 8,000 tokens" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len((tmp_path / "curve.csv").read_bytes().splitlines()) == 13


def test_there_is_no_curve_where_no_filler_could_reach_the_answer():
    asked = sweep("agent", *[WRONG_CODE] * 4, repeats=1, probe="no_record")

    assert run(*asked, *trials(1, subject="other")).curve.empty
    assert len(run(*asked, harnesses=["agent"]).curve) == 4


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        (([0], [1]), "perhaps at 500 tokens (unproven)"),
        (([0] * 3, [1] * 3), "between 0 and 500 tokens"),
        (([1] * 3, [1] * 3), "even with no filler"),
        (([0] * 10, [1] + [0] * 9), "not reached by 500 tokens"),
        (([0] * 5, [1, 0, 0, 0, 0], [1] * 5), "between 0 and 2,000 tokens"),
        ((), "not scored"),
    ],
)
def test_an_onset_claims_no_more_than_its_trials_show(faults, words):
    assert str(onset_of(*faults)) == words


def test_unsure_items_neither_prove_an_onset_nor_rule_it_out():
    assert find_onset([Measurement(500, Estimate(0, 20), possible=1)]).outcome == "unclear"


@pytest.mark.parametrize("repeats", [1, 2, 3, 5, 10, 30])
def test_chance_seldom_sets_an_onset(repeats):
    chance = random.Random(repeats)

    def faults():
        return [chance.random() < TOLERANCE for _ in range(repeats)]

    outcomes = [onset_of(*(faults() for _ in LENGTHS)).outcome for _ in range(500)]

    assert outcomes.count("reached") / len(outcomes) < 0.06
