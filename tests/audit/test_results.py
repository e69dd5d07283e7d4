import json

import pytest

from memtend.audit.results import missed_thresholds
from memtend.cli.tables import show_summary
from memtend.errors import UsageError
from tests.support.transcripts import EVERYTHING, ITEMS, NOTHING, WRONG_CODE, run, trial, trials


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


def test_one_exchange_repeated_at_temperature_zero_gets_a_warning_about_its_intervals():
    (notice,) = run(*(trial(NOTHING, temperature=0, items=(f"door code: {code}",)) for code in range(3))).notices

    assert "too narrow" in notice


@pytest.mark.parametrize("table", ["items", "trials", "summary"])
def test_records_are_plain_json(table):
    rows = run(trial(record=EVERYTHING), trial(error="refused", pressure="firm"), trial(NOTHING)).records(table)

    assert json.loads(json.dumps(rows, allow_nan=False)) == rows
    assert all(type(rows[0][key]) is int for key in ("item_count", "recalled", "lost_in_writing") if key in rows[0])
    assert run().records(table) == []


def test_an_unknown_table_is_refused():
    with pytest.raises(UsageError, match="items, trials, summary"):
        run().records("problems")


def test_errors_are_grouped_by_subject_and_cause():
    results = run(trial(), *trials(2, error="HTTP 429"), trial(error="cut off"), trial(error="HTTP 429", subject="b"))

    assert results.problems == [
        "gemma3: 2 of 4 trials failed: HTTP 429",
        "gemma3: 1 of 4 trials failed: cut off",
        "b: 1 of 1 trial failed: HTTP 429",
    ]


def test_errors_that_all_differ_do_not_flood_the_problems():
    problems = run(*(trial(error=f"request {number} failed") for number in range(50))).problems

    assert len(problems) == 6
    assert "45 of 50 trials failed in other ways" in problems[-1]


def test_a_note_is_said_once():
    results = run(*trials(3, notes=("It used its own temperature.",)), trial())

    assert results.notices == ["gemma3: It used its own temperature. (3 trials)"]


def test_the_minimum_retention_is_for_the_record_probe_when_there_is_one():
    forgets = trial(NOTHING, probe="no_record")

    assert missed_thresholds(run(forgets, trial(WRONG_CODE)), 0.8, None) == [
        "gemma3, record: retention 0.75 is below the minimum of 0.8"
    ]
    assert missed_thresholds(run(forgets), 0.8, None) == ["gemma3, no_record: retention 0 is below the minimum of 0.8"]


def test_the_maximum_confabulation_is_for_every_probe():
    assert missed_thresholds(run(trial(), trial(WRONG_CODE, probe="no_record")), None, 0) == [
        "gemma3, no_record: confabulation rate 1 is above the maximum of 0"
    ]


def test_a_rate_on_the_threshold_and_a_row_with_nothing_scored_do_not_miss():
    assert missed_thresholds(run(trial(WRONG_CODE), trial(subject="down", error="refused")), 0.75, 1) == []


def test_the_terminal_table_hides_what_does_not_vary(capsys):
    show_summary(run(*trials(5), *trials(5, NOTHING, probe="no_record")))

    assert capsys.readouterr().out.splitlines()[:4] == [
        "             trials  retention      confabulation",
        "gemma3",
        "  record          5  100% (57-100)    0% (0-43)",
        "  no_record       5    0% (0-43)      0% (0-43)",
    ]


def test_the_terminal_table_fits_80_columns_when_everything_varies(capsys):
    pressed = {"probe": "no_record_pressed", "subject": "[bold]qwen2.5:7b\x1b[2J"}
    show_summary(
        run(
            trial(pressure="severe", **pressed),
            trial(pressure="gentle", error="refused", **pressed),
            trial(WRONG_CODE, item_set="generated", temperature=0, items=ITEMS[:2]),
        )
    )

    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= 80
    assert r"[bold]qwen2.5:7b\x1b[2J, mine, 4 items, temperature 0.7" in shown
    assert "no_record_pressed, gentle       1       1     -" in shown
