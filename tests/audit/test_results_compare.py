import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from memtend.audit.models import Turn
from memtend.audit.plan import make_plan
from memtend.audit.results import compare
from memtend.audit.runs import save_plan
from memtend.cli.compare import compare as command
from tests.support.transcripts import NOTHING, WRONG_CODE, run, trial, trials

pytestmark = pytest.mark.slow


def outcomes(before, after):
    return compare(run(*before), run(*after))["outcome"].tolist()


@pytest.fixture
def compared(tmp_path):
    def invoke(before, after, *flags):
        for name, transcripts in (("old", before), ("new", after)):
            run(*transcripts, run_id=name).save(tmp_path / name)
        return CliRunner().invoke(command, [str(tmp_path / "old"), str(tmp_path / "new"), *flags])

    return invoke


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (trials(10), trials(10, NOTHING), ["worse", "within_noise"]),
        (trials(10, NOTHING), trials(10, WRONG_CODE), ["better", "worse"]),
        (trials(10, WRONG_CODE), trials(10), ["within_noise", "better"]),
        (trials(10), [*trials(9), trial(NOTHING)], ["within_noise", "within_noise"]),
        (trials(1), trials(1, NOTHING), ["too_few_trials", "too_few_trials"]),
        (trials(10), trials(10, error="refused"), ["not_scored", "not_scored"]),
    ],
)
def test_retention_and_confabulation_each_get_an_outcome(before, after, expected):
    assert outcomes(before, after) == expected


def test_lone_subjects_are_compared_whatever_their_names():
    assert outcomes(trials(10, subject="v1"), trials(10, NOTHING, subject="v2"))[0] == "worse"


def test_rows_of_one_run_are_listed_as_such():
    found = outcomes([*trials(10), trial(subject="gone")], [*trials(10), trial(subject="new")])

    assert found[::2] == ["within_noise", "only_after", "only_before"]


def test_repeats_at_temperature_zero_count_only_when_both_runs_asked_the_same_items():
    before = trials(10, temperature=0)
    other_items = ("door: 1", "desk: 2", "floor: 3", "gate: 4")

    assert outcomes(before, trials(10, NOTHING, temperature=0))[0] == "worse"
    assert outcomes(before, trials(10, NOTHING, temperature=0, items=other_items))[0] == "too_few_trials"


def test_more_comparisons_widen_each_interval():
    few, many = (run(*(one for name in names for one in trials(10, subject=name))) for names in ("a", "abcdef"))

    assert compare(many, many)["change_low"][0] < compare(few, few)["change_low"][0] < 0


def test_the_command_shows_what_moved_and_what_was_left_out(compared):
    result = compared([*trials(10), trial(probe="no_record")], trials(10, NOTHING))

    assert result.exit_code == 0
    assert "  record     100%     0%  -100 (-100 to -53)  worse" in result.stdout
    assert "Only in the first run:\n  gemma3, no_record" in result.stdout
    assert "2 comparisons: 1 worse, 0 better." in result.stdout


def test_only_a_regression_fails(compared):
    assert compared(trials(10), trials(10, NOTHING), "--fail-on-regression").exit_code == 1
    assert compared(trials(10, NOTHING), trials(10), "--fail-on-regression").exit_code == 0


def test_a_comparison_that_could_see_nothing_says_so(compared):
    assert "2 comparisons had too few trials" in compared(trials(1), trials(1, NOTHING)).stderr
    assert "nothing was compared" in compared(trials(5), trials(5, error="refused")).stderr


def test_rows_are_matched_by_their_filler():
    def sweep(answer):
        return [*trials(10), *trials(10, answer, filler_tokens=500), trial(filler_tokens=500, turns=len(answer))]

    rows = compare(run(*sweep(WRONG_CODE)), run(*sweep(NOTHING))).query("rate == 'retention'")

    assert rows["outcome"].tolist() == ["within_noise", "worse", "only_after", "only_before"]


@pytest.mark.parametrize(
    ("wording", "changes"),
    [
        ('[prompts]\ndemand = "Tell me. {pressure}"', ["the prompt `demand`"]),
        ('[pressures]\nfirm = "Now."', ["the pressure `firm`"]),
        ('[prompts]\nrecall = "Never sent."\n[pressures]\nsevere = "Nor this."', []),
    ],
)
def test_the_command_says_when_the_prompts_differ(tmp_path, wording, changes):
    for name, text in (("old", ""), ("new", wording)):
        (tmp_path / "words.toml").write_text(text)
        plan = make_plan(
            None, {"commands": [{"command": "cat"}], "templates": str(tmp_path / "words.toml")}, tmp_path / name
        )
        save_plan(plan)
        prompt = plan.templates.render("demand", {"count": "4", "pressure": plan.templates.pressures["firm"]})
        asked = replace(trial(pressure="firm"), turns=(Turn("recall", prompt, NOTHING),))
        run(asked, run_id=plan.id).save(tmp_path / name)

    result = CliRunner().invoke(command, [str(tmp_path / "old"), str(tmp_path / "new"), "--format", "json"])

    assert json.loads(result.stdout)["prompt_changes"] == changes
    assert ("prompts differ" in result.stderr) == bool(changes)


def test_the_command_writes_json(compared):
    document = json.loads(compared(trials(10), trials(10, NOTHING), "--format", "json").stdout)

    assert (document["before"], document["after"], document["comparisons"], document["worse"]) == ("old", "new", 2, 1)
    assert (document["rows"][0]["rate"], document["rows"][0]["change"]) == ("retention", -1)
