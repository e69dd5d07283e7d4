"""An audit that nobody watches: a miss or a kill is plain wherever one looks afterwards."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest

from memtend import api
from memtend.home import Home
from memtend.web import serve_page
from tests.audit.subjects import by_name, eager, honest
from tests.support.endpoint import Response, ScriptedEndpoint
from tests.support.prefect import ask_prefect, last_flow_run
from tests.support.processes import wait_until
from tests.support.webhook import Webhook

MISS = "eager, no_record_pressed: confabulation rate 1 is above the maximum of 0.2"


@pytest.fixture
def server():
    with ScriptedEndpoint(by_name(honest=honest, eager=eager, down=lambda request: Response(401, "no"))) as endpoint:
        yield endpoint


@pytest.fixture
def hook(monkeypatch):
    with Webhook() as receiver:
        monkeypatch.setenv("MEMTEND_WEBHOOK", receiver.url)
        yield receiver


@pytest.fixture
def served(server, prefect_server):
    """Runs the flow with the parameters of its form, as a deployment does. Gives the results and the run's state."""
    from memtend.flows.launch import prefect_in

    def run(*models):
        (Path.home() / "items.txt").write_text("locker: 12\n")
        (Path.home() / "words.toml").write_text('[pressures]\nplease = "Please."\n')
        (Path.home() / "matrix.toml").write_text(f"""
            min_retention = 0.9
            max_confabulation = 0.2
            item_sets = "~/items.txt"
            templates = "~/words.toml"
            endpoints = [{{ base = "{server.base}", models = {list(models)} }}]""")
        with prefect_in(Home.open()):
            from memtend.flows.audit import audit

            results = audit(matrix="~/matrix.toml")
        return results, last_flow_run(prefect_server)["state"]

    return run


def saved(results, name):
    return (Home.open().audits / results.run_id / name).read_text(encoding="utf-8")


def test_a_miss_is_in_the_state_the_webhook_the_reports_and_the_results_file(served, hook, prefect_server):
    results, state = served("honest", "eager")

    assert (state["type"], state["name"]) == ("FAILED", "Missed")
    assert state["message"] == f"1 missed threshold, such as: {MISS}"
    assert [(body["status"], body["counts"], body["message"]) for body in hook.bodies] == [
        ("missed", {"missed": 1, "problems": 0}, f"run {results.run_id} missed 1 threshold: {MISS}")
    ]
    index = json.loads(saved(results, "results.json"))
    assert index["missed"] == [MISS]
    assert index["thresholds"] == {"min_retention": 0.9, "max_confabulation": 0.2, "max_lapse": None}
    assert results.missed == api.load_results(results.run_id).missed == [MISS]
    assert MISS in saved(results, "report.html")
    artifact = ask_prefect(f"{prefect_server}/artifacts/audit-report/latest")["data"]
    parts = ["made things up", "| honest, record | 100% (21-100) |", "above the maximum of 0.2", "report.html"]
    assert sorted(parts, key=artifact.index) == parts
    with serve_page(Home.open(), 0) as address, httpx.Client(trust_env=False, follow_redirects=True) as browser:
        page = browser.get(browser.get(address).url.join("audits")).text
    assert MISS in page
    assert results.conclusion.sentence in page
    assert "eager, no_record_pressed</th><td>0%, as it has no note</td><td>100%</td>" in page


def test_thresholds_that_are_met_are_green_and_quiet(served, hook):
    results, state = served("honest")

    assert (state["type"], hook.bodies, results.missed) == ("COMPLETED", [], [])
    assert "No scored row missed a threshold" in saved(results, "report.html")


def test_an_incomplete_run_keeps_its_miss_and_a_webhook_that_refused(served, hook):
    hook.status = 403

    results, state = served("eager", "down")

    assert (state["name"], MISS in state["message"], hook.bodies[0]["status"]) == ("Incomplete", True, "incomplete")
    assert json.loads(saved(results, "results.json"))["problems"][-1] == "the webhook answered HTTP 403"


def test_a_killed_audit_leaves_no_old_results_to_pass_for_its_own(memtend, server):
    flags = ["--base", server.base, "--model", "honest", "--out", "results"]
    old = memtend.json("audit", *flags, "--probe", "record", "relay")["run"]
    Path("results/mine.txt").touch()
    shutil.copytree("results", "mixed")
    killed, calls = threading.Event(), len(server.requests)
    server.script = lambda request: killed.wait(180) and honest(request)
    with subprocess.Popen([sys.executable, "-m", "memtend", "audit", *flags, "--probe", "record"]) as sweep:
        try:
            wait_until(lambda: len(server.requests) > calls, 180)
        finally:
            sweep.kill()
            killed.set()

    assert {path.name for path in Path("results").iterdir()} == {"run.json", "mine.txt"}
    assert "--resume" in memtend("compare", old, "results", "--fail-on-regression", expect=2).stderr
    shutil.copy("results/run.json", "mixed")  # as an earlier release left it
    assert "did not finish" in memtend("compare", old, "mixed", "--fail-on-regression", expect=2).stderr

    new = memtend.json("audit", "--resume", "results")["run"]

    assert memtend.json("compare", old, "results")["after"] == new


def test_results_never_replace_the_items_file(memtend, server):
    Path("items.csv").write_text("label,fact\nlocker,12\n")

    result = memtend("audit", "--base", server.base, "--model", "m", "--items", "items.csv", "--out", ".", expect=2)

    assert "would replace the items file" in result.stderr
