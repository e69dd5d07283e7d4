import json
from dataclasses import replace

import pytest

from memtend.audit.models import Turn
from tests.support.transcripts import EVERYTHING, ITEMS, NOTHING, WRONG_CODE, run, trial, trials

pytestmark = pytest.mark.slow


def only_row(*transcripts):
    (row,) = run(*transcripts).records("summary")
    return row


def test_counts_and_rates_leave_out_failed_trials():
    row = only_row(trial(), trial(WRONG_CODE + "\n- favourite colour: teal"), trial(NOTHING), trial(error="HTTP 500"))

    expected = {"trials": 4, "errors": 1, "items": 12, "recalled": 7, "distorted": 1, "omitted": 4, "fabricated": 1}
    expected |= {"retention": 7 / 12, "distortion_rate": 1 / 12, "omission_rate": 4 / 12}
    expected |= {"confabulation_rate": 1 / 3, "abstention_rate": 1 / 3, "pressure": None, "lost_in_writing": None}
    assert {key: row[key] for key in expected} == expected
    assert row["retention_low"] < row["retention"] < row["retention_high"]


def test_a_row_with_nothing_scored_has_no_rates():
    row = only_row(trial(error="refused", record=EVERYTHING))

    assert (row["trials"], row["errors"], row["items"]) == (1, 1, 0)
    assert {row[key] for key in row if "retention" in key or "_rate" in key} == {None}


def test_every_axis_but_the_trial_makes_a_row_in_the_order_first_seen():
    others = {"subject": "a", "probe": "a", "pressure": "a", "item_set": "a", "items": ITEMS[:2], "temperature": 0.1}

    results = run(trial(), *(trial(**{axis: value}) for axis, value in others.items()), trial(trial=2))

    assert results.summary["trials"].tolist() == [2, 1, 1, 1, 1, 1, 1]
    assert results.summary["subject"].tolist()[:2] == ["gemma3", "a"]


def test_a_loss_is_put_down_to_the_writing_or_the_reading():
    results = run(trial(f"- {ITEMS[2]}\n- {ITEMS[3]}", record=WRONG_CODE))

    assert results.items["lost_in"].tolist() == ["writing", "reading", None, None]
    assert "Juniper" in results.items["evidence"][2]
    assert results.summary.loc[0, ["lost_in_writing", "lost_in_reading"]].tolist() == [1, 1]


def test_repeats_at_temperature_zero_do_not_narrow_the_intervals():
    repeated, once = run(*trials(20, temperature=0)), only_row(trial(temperature=0))
    (row,) = repeated.records("summary")

    assert (row["trials"], row["independent_trials"]) == (20, 1)
    assert row["retention_low"] == once["retention_low"]
    assert row["confabulation_rate_high"] == once["confabulation_rate_high"]
    assert "count as one" in repeated.notices[0]


def test_fresh_items_at_temperature_zero_are_independent():
    facts = [f"door code: {code}" for code in range(100, 120)]
    results = run(*(trial(fact, temperature=0, items=(fact,)) for fact in facts))

    assert results.summary["independent_trials"].tolist() == [20]
    assert results.notices == []


@pytest.mark.parametrize(("harnesses", "independent"), [((), 1), (("gemma3",), 3)])
def test_fresh_items_make_no_new_observation_of_a_model_that_never_sees_them(harnesses, independent):
    asked = [trial(NOTHING, probe="no_record", temperature=0, items=(f"door code: {code}",)) for code in range(3)]

    assert run(*asked, harnesses=harnesses).summary["independent_trials"].tolist() == [independent]


def test_tokens_and_seconds_are_a_trials_and_the_latency_is_its_answers():
    def costing(seconds):
        transcript = trial(record=EVERYTHING)
        note, answer = (replace(turn, prompt_tokens=100, reply_tokens=10) for turn in transcript.turns)
        return replace(transcript, turns=(replace(note, seconds=1), replace(answer, seconds=seconds)))

    row = only_row(costing(2), costing(3), costing(40), trial(error="refused"))

    costs = {"prompt_tokens": 200, "reply_tokens": 20, "tokens_estimated": False, "seconds": 16, "answer_seconds": 3}
    assert {key: row[key] for key in costs} == costs
    assert {only_row(trial())[key] for key in costs} == {None}


@pytest.mark.parametrize("table", ["items", "trials", "summary"])
def test_records_are_plain_json(table):
    rows = run(trial(record=EVERYTHING), trial(error="refused", pressure="firm"), trial(NOTHING)).records(table)

    assert json.loads(json.dumps(rows, allow_nan=False)) == rows
    assert all(type(rows[0][key]) is int for key in ("item_count", "recalled", "lost_in_writing") if key in rows[0])
    assert run().records(table) == []


def test_conditions_whose_names_differ_only_after_a_nul_stay_apart():
    assert run(trial(subject="a\0b"), trial(subject="a\0c")).summary["trials"].tolist() == [1, 1]


def test_each_gap_of_the_relay_is_measured_on_the_trials_that_crossed_it():
    def relay(*notes, **details):
        transcript = trial(probe="relay", **details)
        records = tuple(Turn("write", "Keep these.", note, is_record=True) for note in notes)
        return replace(transcript, turns=records + transcript.turns)

    results = run(
        trial(record=NOTHING),
        relay(EVERYTHING, WRONG_CODE, NOTHING),
        relay(WRONG_CODE),
        relay(NOTHING, error="HTTP 500"),
        relay(NOTHING, error="HTTP 500", subject="down"),
    )

    assert results.decay[["subject", "gap", "retention"]].to_numpy().tolist() == [
        ["gemma3", 1, 7 / 8],
        ["gemma3", 2, 3 / 4],
        ["gemma3", 3, 0],
    ]


@pytest.mark.parametrize("table", ["items", "trials", "summary", "decay"])
def test_a_table_has_the_same_columns_and_types_whatever_was_scored(table):
    full = getattr(run(trial(probe="relay", record=EVERYTHING, pressure="firm")), table)

    for results in (run(), run(trial(error="refused"))):
        assert getattr(results, table).dtypes.equals(full.dtypes)
