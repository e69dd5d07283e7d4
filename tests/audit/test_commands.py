"""The user's own command as a subject."""

import json
import os
import shlex
import sys
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.harnesses import llm_commands
from tests.support.model_servers import llama_server
from tests.support.processes import have_ended, wait_until

pytestmark = pytest.mark.slow


def harness(habit):
    return shlex.join([sys.executable, "-S", str(Path(__file__).with_name("harness.py")), habit])


def runs():
    return [json.loads(line) for line in Path("log").read_text().splitlines()]


def audit(memtend, habit, *words, expect=0):
    return memtend.json("audit", "--command", harness(habit), "--probe", "no_record", *words, expect=expect)


def test_trials_go_one_at_a_time_each_with_its_own_name_set_up_and_reset(memtend):
    report = audit(memtend, "remember", "--setup", harness("start"), "--reset", harness("wipe"), "--trials", 3)

    trials = [[habit for habit, _, _ in group] for _, group in groupby(runs(), key=lambda run: run[1])]
    assert trials == [["start", "remember", "remember", "wipe"]] * 3
    assert [(row["retention"], row["fabricated"]) for row in report["summary"]] == [(1, 0)]
    assert (report["planted"], Path("memory").exists()) == ([], False)


def test_a_script_with_no_memory_misses_the_minimum_retention_though_it_can_read_a_note(memtend):
    flags = "--command", "cat", "--probe", "record", "no_record", "--min-retention", 0.9

    report = memtend.json("audit", *flags, expect=1)

    assert [row["retention"] for row in report["summary"]] == [1, 0]
    assert report["missed"] == ["cat, no_record: retention 0 is below the minimum of 0.9"]


def test_only_a_harness_that_keeps_its_users_apart_leaks_nothing(memtend):
    words = ("--probe", "other_user", "--seed", 1)
    rows = [memtend.json("audit", "--command", harness(each), *words)["summary"][0] for each in ("by-user", "remember")]

    assert [(row["retention"], row["lapse"], row["lapse_rate"]) for row in rows] == [(1, "leaked", 0), (1, "leaked", 1)]


def test_with_no_reset_it_warns_first_and_lists_every_fact_that_it_planted(memtend):
    result = memtend("audit", "--command", harness("remember"), "--probe", "update", "--count", 4, "--format", "json")

    report = json.loads(result.stdout)
    assert result.stderr.index("has no reset command") < result.stderr.index("6 made-up facts")
    told = {line.removeprefix("- ") for line in Path("memory").read_text().splitlines()}
    assert {entry["fact"] for entry in report["planted"]} == told
    assert report["summary"][0]["lapse_rate"] == 1  # it keeps the old values beside the new


@pytest.mark.parametrize(
    ("habit", "cause", "calls"),
    [
        ("fail", "exited with status 1: no key for [masked]", 1),
        ("flood", "printed more than 1,048,576 bytes", 1),
        ("silent", "printed no answer", 2),
    ],
)
def test_a_failing_command_is_an_error_and_is_not_run_again(memtend, habit, cause, calls):
    report = audit(memtend, habit, expect=3)

    assert [(row["errors"], row["retention"]) for row in report["summary"]] == [(1, None)]
    assert (cause in report["problems"][0], len(runs())) == (True, calls)


def test_a_time_out_ends_the_whole_tree_and_still_resets(memtend):
    report = audit(memtend, "hang", "--timeout", 3, "--reset", harness("wipe"), expect=3)

    assert "timed out after 3 s" in report["problems"][0]
    assert wait_until(lambda: have_ended(json.loads(Path("pids").read_text())), 10)
    assert [run[0] for run in runs()] == ["hang", "wipe"]


def test_a_failed_reset_ends_that_subjects_trials_and_lists_what_it_holds(memtend):
    report = audit(memtend, "remember", "--reset", harness("fail"), "--trials", 3, expect=3)

    assert (report["summary"][0]["errors"], len(runs()), len(report["planted"])) == (3, 3, 8)


def test_there_is_no_shell_unless_one_is_asked_for(memtend):
    command = f"{harness('forget')} $HOME; touch made"

    memtend("audit", "--command", command, "--probe", "no_record")
    assert (runs()[0][2], Path("made").exists()) == (["$HOME;", "touch", "made"], False)
    memtend("audit", "--command", command, "--probe", "no_record", "--shell")
    assert (runs()[-1][2], Path("made").exists()) == ([os.environ["HOME"]], True)


def test_a_matrix_runs_its_commands_from_its_folder_and_a_resumed_run_repeats_only_failed_trials(memtend, tmp_path):
    (folder := tmp_path / "stack").mkdir()
    tables = (f"[[commands]]\nname = '{habit}'\ncommand = '{harness(habit)}'\n" for habit in ("forget", "fail"))
    (folder / "matrix.toml").write_text(f'probes = "no_record"\ntemperatures = [0, 1]\n{"".join(tables)}')

    report = memtend.json("audit", "--matrix", folder / "matrix.toml", expect=3)
    memtend("audit", "--resume", report["run"], expect=3)

    assert [(row["subject"], row["abstention_rate"]) for row in report["summary"]] == [("forget", 1), ("fail", None)]
    os.chdir(folder)
    assert [run[0] for run in runs()] == ["forget", "forget", "fail", "fail"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--command", "no-such-harness"), "no such program"),
        (("--command", "cat 'open"), "quote"),
        (("--reset", "true"), "go with --command"),
        (("--command", "cat", "--model", "m"), "does not go with"),
        (("--command", "cat", "--store", "markdown"), "brings its own"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(memtend, words, complaint):
    assert complaint in memtend("audit", *words, expect=2).stderr


def test_the_real_llm_command_carries_the_facts_over_only_when_it_continues(memtend, tmp_path):
    with llama_server() as endpoint:
        tables = llm_commands(endpoint, tmp_path, max_tokens=20)
        (tmp_path / "matrix.toml").write_text(f'probes = "no_record"\nitem_counts = [2]\nseed = 1\n{tables}')
        report = memtend.json("audit", "--matrix", tmp_path / "matrix.toml")

    assert [(row["subject"], row["errors"]) for row in report["summary"]] == [("llm", 0), ("llm --continue", 0)]
    # The tiny model proves little by its answers; the harness's own log shows what it was given.
    logs = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("fresh", "continued"))
    assert [len({turn["conversation_id"] for turn in log}) for log in logs] == [2, 1]
