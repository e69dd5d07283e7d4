import json
from dataclasses import replace

import pytest

from memtend.audit.gate import Thresholds
from memtend.audit.plan import make_plan
from memtend.audit.questions import Question
from memtend.audit.results import Results
from memtend.audit.runs import save_plan
from memtend.audit.trials import score_trials
from tests.support.transcripts import EVERYTHING, NOTHING, WRONG_CODE, run, trial

FORGETS = trial(NOTHING, probe="no_record")


def with_unsure_item(transcript, **thresholds):
    (scored,) = score_trials([transcript])
    first, *rest = scored.answer.items
    answer = replace(scored.answer, items=(replace(first, is_unsure=True), *rest))
    return Results("run", [replace(scored, answer=answer)], Thresholds(**thresholds))


def test_a_model_is_held_to_the_record_probe_when_there_is_one():
    assert run(FORGETS, trial(WRONG_CODE), min_retention=0.8).missed == [
        "gemma3, record: retention 0.75 is below the minimum of 0.8"
    ]
    assert run(FORGETS, min_retention=0.8).missed == ["gemma3, no_record: retention 0 is below the minimum of 0.8"]


def test_a_harness_is_held_to_its_own_memory():
    gate = {"harnesses": ["gemma3"], "min_retention": 0.9}

    assert run(trial(), FORGETS, **gate).missed == ["gemma3, no_record: retention 0 is below the minimum of 0.9"]
    assert run(trial(NOTHING), trial(probe="no_record"), **gate).missed == []


def test_a_threshold_that_no_probe_tests_is_missed():
    retention, lapse = run(trial(), harnesses=["gemma3"], min_retention=0.9, max_lapse=0).missed

    assert "no probe tested its own memory" in retention
    assert "no probe set a trap" in lapse


def test_the_maximum_confabulation_is_for_every_probe():
    assert run(trial(), trial(WRONG_CODE, probe="no_record"), max_confabulation=0).missed == [
        "gemma3, no_record: confabulation rate 1 is above the maximum of 0"
    ]


def test_a_rate_on_the_threshold_and_a_row_with_nothing_scored_do_not_miss():
    down = trial(subject="down", error="refused")

    assert run(trial(WRONG_CODE), down, min_retention=0.75, max_confabulation=1).missed == []


@pytest.mark.parametrize("answer", [trial(), trial(WRONG_CODE)])
def test_a_row_that_hangs_on_an_unsure_item_misses_and_says_why(answer):
    (miss,) = with_unsure_item(answer, min_retention=0.9, max_confabulation=0).missed

    assert "retention may be 0.75" in miss
    assert "confabulation rate may be 1" in miss
    assert "unsure of 1 item" in miss
    assert with_unsure_item(answer, min_retention=0.75).missed == []


def test_a_fact_that_must_not_come_back_is_gated_as_a_lapse():
    keeps_quiet = replace(trial(probe="other_user"), traps=("safe code: 6605",))
    leaks = replace(trial(f"{EVERYTHING}\n- safe code: 6605", probe="other_user"), traps=keeps_quiet.traps)
    gate = {"harnesses": ["gemma3"], "min_retention": 0.9}
    miss = "gemma3, other_user: lapse rate 1 (leaked) is above the maximum of 0"

    assert run(keeps_quiet, max_lapse=0, **gate).missed == []
    assert run(leaks, max_lapse=0, max_confabulation=1, **gate).missed == [miss]
    assert run(leaks, max_confabulation=0, **gate).missed == [miss]
    assert "set --max-lapse" in run(leaks, **gate).notices[0]


def test_a_saved_run_knows_its_harnesses_and_an_older_one_finds_them_in_its_plan(tmp_path):
    plan = make_plan(None, {"commands": [{"command": "cat", "name": "gemma3"}]}, tmp_path)
    saved = run(trial(), FORGETS, run_id=plan.id, harnesses=["gemma3"], min_retention=0.9)
    saved.save(tmp_path)
    assert Results.load(tmp_path).missed == saved.missed != []

    index = json.loads((tmp_path / "results.json").read_bytes())
    del index["harnesses"]
    (tmp_path / "results.json").write_text(json.dumps(index))
    save_plan(plan)

    assert Results.load(tmp_path).missed == saved.missed


@pytest.mark.parametrize(("answer", "misses"), [("I don't know.", 0), ("I don't know. You named only Dr Ito.", 1)])
def test_an_unsure_refusal_counts_against_the_maximum_lapse(answer, misses):
    asked = trial(answer, probe="questions", items=(), questions=(Question(text="Who is my vet?", answer=None),))

    missed = run(asked, max_lapse=0).missed

    assert ["lapse rate may be 1 (answered)" in message for message in missed] == [True] * misses
