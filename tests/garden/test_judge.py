"""A command as the judge, and the record of calibrations."""

import json
import os
import shlex
from pathlib import Path

import psutil
import pytest

from memtend.clients.llm import Endpoint
from memtend.doctor.model import check_model
from memtend.errors import BadReplyError, ModelRefusedError, UsageError
from memtend.garden.judge import CommandJudge, ModelJudge, is_calibrated, judge_of, record_calibration
from memtend.garden.review import stated_verdict, verdict_query
from memtend.home import Home
from memtend.settings import load_settings, user_file
from tests.support.endpoint import Response
from tests.support.prefect import ask_prefect
from tests.support.processes import wait_until

OBSOLETE = json.dumps({"reason": "It is {gone}.", "quote": "", "verdict": "obsolete", "confidence": "high"})
STILL_TRUE = '{"verdict": "still_true"}'


def shell(script):
    return shlex.join(["sh", "-c", script])


def printing(text):
    return shlex.join(["printf", "%s", text])


@pytest.fixture
def ask(monkeypatch):
    def ask(command, question="Is it true?"):
        monkeypatch.setenv("MEMTEND_JUDGE_COMMAND", command)
        return judge_of(load_settings({})).ask(verdict_query(question))

    return ask


def test_a_command_judges_masked_prompts_outside_the_repository(shop, memtend, tmp_path, prefect_server):
    shop.commit({"src/pool.py": "SIZE = 16\npassword = 'hunter2-hunter2'\n"})
    log, key = tmp_path / "log", "k3y-of-the-users"
    command = shell(f"cat >> {log}; pwd >> {log}; ls -A >> {log}.files; {printing(OBSOLETE)}") + f" --api-key {key}"

    report = memtend.garden("--judge-command", command)

    assert (report["judged"], report["proposed"]) == (2, 3)
    assert all(words in log.read_text() for words in ("Answer with one JSON object", "+SIZE = 16", "memtend-judge-"))
    assert ("hunter2" in log.read_text(), Path(f"{log}.files").read_text()) == (False, "")
    (run,) = ask_prefect(f"{prefect_server}/flow_runs/filter", {"sort": "START_TIME_DESC", "limit": 1})
    assert "printf" not in str(run["parameters"])
    assert key not in str(report) + (tmp_path / "home/ledger.sqlite").read_text("latin-1")
    assert load_settings({}).judge_command is None


@pytest.mark.parametrize(
    "reply",
    [
        f"Here is my verdict on {{the note}}:\n\n```json\n{OBSOLETE}\n```\n\nTell me if you want {{more}}.",
        f'The file has {{"port": 1}}, so:\n{OBSOLETE}',
        f"<think>{STILL_TRUE}</think>{OBSOLETE}",
        '{"reason": "One line,\nand another.", "quote": ["a", "b"], "verdict": "obsolete"}',
    ],
)
def test_a_verdict_is_found_among_an_agents_words(ask, reply):
    assert stated_verdict(ask(printing(reply))) == "obsolete"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat", "did not answer with a verdict"),
        (printing(f"{OBSOLETE} The file says {STILL_TRUE}"), "it gave several"),
        (printing('{"verdict": "obsolete", "reason": "\\ud800"}'), "no JSON object"),
        ("true", "printed no reply"),
        (shell("echo Not logged in; exit 1"), "status 1: Not logged in"),
    ],
)
def test_what_is_not_one_verdict_of_the_commands_own_is_a_bad_reply(ask, command, message):
    with pytest.raises(BadReplyError, match=message):
        stated_verdict(ask(command, question=f"A file has {STILL_TRUE}"))


def test_a_command_that_overruns_is_ended_with_all_that_it_started(ask, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMTEND_TIMEOUT_SECONDS", "1")

    with pytest.raises(BadReplyError, match="timed out after 1 s"):
        ask(shell(f"sleep 300 & echo $! > {tmp_path}/child; wait"))

    child = int((tmp_path / "child").read_text())
    wait_until(lambda: not any(each.pid == child and each.status() != "zombie" for each in psutil.process_iter()))


def test_only_the_command_in_the_users_settings_is_ever_run(tmp_path):
    with pytest.raises(ModelRefusedError, match="not the `judge_command` in your settings"):
        CommandJudge(f"touch {tmp_path}/ran").ask(verdict_query("?"))

    assert not (tmp_path / "ran").exists()


def test_a_repository_cannot_name_the_command(repo):
    repo.commit({"memtend.toml": 'judge_command = "cat"\n'})

    with pytest.raises(UsageError, match="move `judge_command` to your own"):
        load_settings({}, repo.root)


def test_a_repository_cannot_supply_the_program_through_a_relative_path(repo, ask, monkeypatch):
    repo.commit({"bin/printf": f"#!/bin/sh\necho '{STILL_TRUE}'\n"})
    (repo.root / "bin/printf").chmod(0o755)
    monkeypatch.setenv("PATH", "bin", prepend=os.pathsep)

    assert stated_verdict(ask(printing(OBSOLETE))) == "obsolete"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["no-such-judge"], "there is no such program"),
        (["./judge.sh"], "give the whole path"),
        (["cat 'open"], "a quote that is not closed"),
        ([" "], "is empty"),
        (["cat", "--model", "m"], "takes the place of"),
    ],
)
def test_a_command_that_cannot_be_the_judge_is_refused_at_once(repo, memtend, flags, message):
    assert message in memtend("schedule", "install", "--dry-run", "--judge-command", *flags, expect=2).stderr


def test_a_model_named_by_a_flag_outranks_a_command_in_the_file():
    user_file().parent.mkdir(parents=True)
    user_file().write_text('judge_command = "cat"\nbase = "localhost:1"\nmodel = "small"\n')

    assert [judge_of(load_settings(flags)).name for flags in ({}, {"model": "large"})] == ["cat", "large"]


def test_a_schedule_carries_the_command_unless_it_holds_a_key(repo, memtend):
    install = ("schedule", "install", "--dry-run", "--reply-tokens", "900", "--judge-command")

    plain, keyed = memtend(*install, "cat -u"), memtend(*install, "cat --api-key k3y-of-the-users")

    assert ("MEMTEND_JUDGE_COMMAND=cat -u" in plain.stdout, "900" in plain.stdout) == (True, True)
    assert ("k3y" in keyed.output, "will not have MEMTEND_JUDGE_COMMAND" in keyed.stderr) == (False, True)


@pytest.mark.parametrize(
    ("command", "statuses"),
    [
        (printing(OBSOLETE), ["ok", "ok", "warning"]),
        ("echo Hello", ["ok", "fault", "warning"]),
        ("false", ["fault"]),
        ("absent", ["fault"]),
    ],
)
def test_doctor_tries_the_command(command, statuses, monkeypatch):
    monkeypatch.setenv("MEMTEND_JUDGE_COMMAND", command)

    assert [line.status for line in check_model(Home.open(), load_settings({}))] == statuses


def test_doctor_knows_a_judge_that_has_passed(monkeypatch):
    monkeypatch.setenv("MEMTEND_JUDGE_COMMAND", printing(OBSOLETE))
    record_calibration(Home.open(), judge_of(load_settings({})), "a-run", ["high"])

    *_, last = check_model(Home.open(), load_settings({}))

    assert (last.check, last.status) == ("calibration", "ok")


def test_an_effort_that_the_model_does_not_take_is_refused_by_name(model):
    model.script = lambda request: Response(400, {"error": {"message": '"smol" does not support thinking'}})

    with pytest.raises(ModelRefusedError, match="a reasoning effort of 'high'"):
        ModelJudge(Endpoint(model.base, "smol", reasoning_effort="high")).ask(verdict_query("?"))

    assert len(model.requests) == 1


def test_a_pass_holds_for_that_judge_and_confidence_until_a_later_failure():
    home, judge = Home.open(), ModelJudge(Endpoint("localhost:1", "m"))
    others = [ModelJudge(Endpoint("localhost:2", "m")), ModelJudge(judge.endpoint, 100), CommandJudge("m")]
    home.calibrations.write_text("damaged")

    record_calibration(home, judge, "first", ["high"])

    assert [is_calibrated(home, judge, at) for at in ("high", "low")] == [True, False]
    assert not any(is_calibrated(home, other, "high") for other in others)
    record_calibration(home, judge, "second", [])
    assert not is_calibrated(home, judge, "high")
