import csv
import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from memtend.clients.llm import Endpoint
from memtend.garden.judge import ModelJudge, is_calibrated
from memtend.home import Home
from memtend.web.pages import audit_runs
from tests.audit.calibrate.histories import guesser, reader, shop, verdict
from tests.support.endpoint import Response, ScriptedEndpoint, completion

pytestmark = pytest.mark.usefixtures("prefect_server")


def at(report, subject, level="high"):
    return next(row for row in report["summary"] if (row["subject"], row["min_confidence"]) == (subject, level))


def test_it_tells_a_perfect_judge_from_a_confident_one_and_a_random_one(repo, memtend, tmp_path):
    shop(repo, 8)
    judges = {"sure": lambda _: verdict("still_true"), "random": guesser, "perfect": reader}
    with ScriptedEndpoint(lambda request: judges[request["model"]](request)) as server:
        (tmp_path / "m.toml").write_text(f'[[endpoints]]\nbase = "{server.base}"\nmodels = {json.dumps(list(judges))}')
        report = memtend.json("calibrate", "--matrix", tmp_path / "m.toml", "--cases", 32, "--seed", 1)

    perfect, sure, guessed = at(report, "perfect"), at(report, "sure"), at(report, "random", "low")
    assert [perfect[rate] for rate in ("precision", "recall", "valid_edits", "right_edits")] == [1, 1, 1, 1]
    assert (sure["recall"], sure["precision"], sure["wrongly_confirmed_count"]) == (0, None, 16)
    assert guessed["precision_low"] < 0.5 < guessed["precision_high"]
    assert 0 < at(report, "random")["recall"] < guessed["recall"] < 1
    assert {row["subject"] for row in report["summary"] if row["standing"] != "fails"} == {"perfect"}
    assert tomllib.loads(report["advice"]["settings"]) == {
        "base": server.base,
        "model": "perfect",
        "min_confidence": "high",
    }
    trusted = [name for name in judges if is_calibrated(Home.open(), ModelJudge(Endpoint(server.base, name)), "high")]
    assert trusted == ["perfect"]
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert not Home.open().ledger.exists()


def test_a_failed_call_is_left_out_but_a_reply_that_is_no_verdict_counts(repo, memtend):
    shop(repo, 1)
    replies = {
        "refused": Response(400, {"error": {"message": "no"}}),
        "chatty": "Looks fine to me!",
        "endless": completion("{", finish_reason="length"),
        "mute": "",
        "inventive": verdict("needs_update", edits=[{"find": "src/", "replace": "made_up/"}]),
    }
    with ScriptedEndpoint(lambda request: replies[request["model"]]) as server:
        report = memtend.json("calibrate", "--base", server.base, "--model", *replies, "--cases", 2, expect=3)

    counts = {name: [at(report, name)[key] for key in ("errors", "no_verdict", "recall")] for name in replies}
    silent = {name: [0, 2, 0] for name in ("chatty", "endless", "mute")}
    assert counts == {"refused": [2, 0, None], "inventive": [0, 0, 0], **silent}
    assert [at(report, "inventive")[key] for key in ("valid_edits_count", "valid_edits_of")] == [0, 2]
    assert [problem.split(" failed")[0] for problem in report["problems"]] == ["refused: 2 calls"]


def test_a_passing_fault_is_retried_and_no_verdict_is_reused(repo, memtend):
    shop(repo, 1)
    with ScriptedEndpoint(lambda request: Response(503) if len(server.requests) == 1 else reader(request)) as server:
        command = ("calibrate", "--base", server.base, "--model", "m", "--cases", 2, "--seed", 1)
        first = memtend(*command)
        server.script = lambda _: verdict("still_true")
        second = memtend.json(*command)

    assert "100% (21-100)" in first.stdout
    assert "Too few cases" in first.stdout
    assert at(second, "m")["recall"] == 0


JUDGE = """
import pathlib, sys
calls = pathlib.Path(sys.argv[1])
calls.write_text(calls.read_text() + "x")
sys.exit("Out of credit") if calls.read_text() == "xx" else print('I think {"verdict": "obsolete"}')
"""


def test_a_command_is_resumed_only_if_it_is_named_again_and_repeats_no_finished_call(repo, memtend, tmp_path):
    shop(repo, 1)
    (calls := tmp_path / "calls").touch()
    (tmp_path / "judge.py").write_text(JUDGE)
    judge = ("--judge-command", shlex.join([sys.executable, str(tmp_path / "judge.py"), str(calls)]))
    first = memtend.json("calibrate", *judge, "--cases", 2, expect=3)
    resume = ("calibrate", "--resume", first["run_id"])
    with (Path(first["folder"]) / "calls.jsonl").open("a") as log:
        log.write('\n["cut short')
    repo.commit({"src/part0.py": ""})

    assert "name it again" in memtend(*resume, expect=2).stderr
    assert "other settings" in memtend(*resume, *judge, "--cases", 4, expect=2).stderr
    second = memtend.json(*resume, *judge, "--cases", 2)

    (subject,) = {row["subject"] for row in first["summary"]}
    assert "Out of credit" in first["problems"][0]
    assert [at(report, subject, "low")["precision_of"] for report in (first, second)] == [1, 2]
    assert calls.read_text() == "xxx"


def test_its_folder_keeps_a_models_words_as_text_and_is_listed_but_is_no_audit(repo, memtend, tmp_path):
    shop(repo, 3)
    with ScriptedEndpoint(lambda _: verdict("obsolete", reason="=1+1 <script>alert(1)</script>")) as server:
        report = memtend.json("calibrate", "--base", server.base, "--model", "m", "--out", tmp_path / "out")

    folder = Path(report["folder"])
    page = (folder / "report.html").read_text()
    rows = list(csv.DictReader((folder / "trials.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert report["advice"]["outcome"] == "none_good_enough"
    assert "<script" not in page
    assert "&lt;script" in page
    assert all(row["memory"] in page and row["reason"].startswith("'=") for row in rows)
    (run,) = audit_runs(Home.open())
    assert (run.id, run.index.trials, run.report.read_text()) == (report["run_id"], len(rows), page)
    for command in (("compare", folder, run.id), ("audit", "--resume", run.id)):
        assert memtend(*command, expect=2).stderr.startswith("error:")


def test_bad_input_is_refused_before_any_call(repo, memtend, tmp_path):
    with ScriptedEndpoint() as server:
        model = ("--base", server.base, "--model", "m")
        assert "no commits" in memtend("calibrate", *model, expect=2).stderr
        repo.commit({"a.py": "MAX_SIZE = 1\n"})
        (tmp_path / "run.json").write_text("{}")
        for arguments, complaint in (
            (model, "too little history"),
            ((), "name what to calibrate"),
            ((tmp_path / "nowhere", *model), "not in a git repository"),
            (("--matrix", "m.toml", *model), "do not go with --matrix"),
            (("--matrix", "m.toml", "--judge-command", "cat"), "do not go with --matrix"),
            (("--judge-command", "no-such-program"), "no such program"),
            (("--resume", "no-such-run"), "neither a folder nor a run"),
            (("--resume", tmp_path), "is no calibration"),
            (("--out", tmp_path, *model), "holds an audit"),
        ):
            assert complaint in memtend("calibrate", *arguments, expect=2).stderr

    assert server.requests == []
    assert audit_runs(Home.open()) == []
