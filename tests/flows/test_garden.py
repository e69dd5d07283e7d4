"""What a run leaves in Prefect, and whom it tells."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from memtend.clients import http, webhook
from memtend.errors import TransientError
from memtend.settings import Settings
from tests.support.prefect import ask_prefect, last_flow_run
from tests.support.processes import wait_until
from tests.support.webhook import Webhook

SECRET = "sk-abcdefghijklmnopqrstuvwx"


@pytest.fixture
def api(prefect_server):
    def post(path, **body):
        return ask_prefect(f"{prefect_server}/{path}", body)

    return post


def made_by(api, run, kind):
    return api(f"{kind}/filter", flow_runs={"id": {"any_": [run["id"]]}})


def test_a_run_has_named_tasks_real_dependencies_and_masked_artifacts(shop, memtend, model, api, prefect_server):
    model.script = lambda request: {"verdict": "unsure", "confidence": "low", "reason": "", "edits": []}
    shop.commit({"AGENTS.md": f"Call `src/db.py` with {SECRET}.\n"})
    memtend.garden(*model.flags)

    run = last_flow_run(prefect_server)
    assert (run["name"], run["state_type"], run["state_name"]) == ("garden shop", "COMPLETED", "Completed")
    wait_until(lambda: "prune old history" in {task["name"] for task in made_by(api, run, "task_runs")})
    tasks = made_by(api, run, "task_runs")
    names = {task["id"]: task["name"] for task in tasks}
    after = {t["name"]: {names.get(i["id"]) for given in t["task_inputs"].values() for i in given} for t in tasks}
    assert "load shop" in after["extract claims"]
    assert "extract claims" in after["check git: shop"] & after["check DNS"]
    assert {"check git: shop", "check DNS"} <= after["triage"]
    review = next(name for name in after if name.startswith("review") and "CLAUDE.md:5" in name)
    assert after[review] == {"triage"}
    assert review in after["open questions"]
    assert (after["deliver questions"], after["report"]) == ({"open questions"}, {"deliver questions"})
    artifacts = {artifact["key"]: artifact["data"] for artifact in made_by(api, run, "artifacts")}
    assert artifacts["garden-report"].startswith("# Complete")
    assert "Call `src/db.py` with [masked]." in [row["text"] for row in json.loads(artifacts["garden-questions"])]


def test_an_incomplete_run_is_failed_in_prefect_and_its_caller_still_gets_the_report(
    shop, memtend, api, prefect_server
):
    shop.commit({"memory-bank/[x](y).md": b"\0\1"})

    assert memtend.garden(expect=3)["proposed"] == 2

    run = last_flow_run(prefect_server)
    assert (run["state_type"], run["state_name"]) == ("FAILED", "Incomplete")
    assert run["state"]["message"].startswith("1 problem, such as: cannot read")
    (report,) = (artifact["data"] for artifact in made_by(api, run, "artifacts") if artifact["type"] == "markdown")
    assert report.startswith("# Incomplete")
    assert r"\[x\](y).md" in report


def test_a_worker_runs_both_deployments_of_prefect_yaml(shop, memtend, model, api, prefect_server, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", project)
    (project / "matrix.toml").write_text(f'probes = "record"\n[[endpoints]]\nbase = "{model.base}"\nmodels = "m"\n')
    variables = {"MEMTEND_GARDEN_PATH": str(shop.root), "MEMTEND_AUDIT_MATRIX": str(project / "matrix.toml")}
    api("work_pools/", name="memtend", type="process")

    def prefect(*words):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *words]
        subprocess.run(command, cwd=project, env=os.environ | variables, check=True, timeout=240)

    prefect("deploy", "--all")
    deployments = api("deployments/filter", work_pools={"name": {"any_": ["memtend"]}})
    started = [api(f"deployments/{deployment['id']}/create_flow_run")["id"] for deployment in deployments]
    prefect("worker", "start", "--pool", "memtend", "--run-once", "--install-policy", "never")

    runs = api("flow_runs/filter", flow_runs={"id": {"any_": started}})
    assert sorted((run["name"], run["state_type"]) for run in runs) == [
        ("audit matrix.toml", "COMPLETED"),
        ("garden shop", "COMPLETED"),
    ]
    assert (len(memtend.questions()), len(model.requests)) == (2, 2)
    for deployment in deployments:
        assert all(field["description"] for field in deployment["parameter_openapi_schema"]["properties"].values())
        httpx.delete(f"{prefect_server}/deployments/{deployment['id']}", trust_env=False)


def test_old_runs_of_ours_and_old_cached_results_are_pruned(shop, memtend, api, prefect_server):
    memtend.garden()
    flow = last_flow_run(prefect_server)["flow_id"]

    def run_of(version, days_ago):
        run = api("flow_runs/", flow_id=flow, flow_version=version, state={"type": "RUNNING"})
        then = time.strftime("%Y-%m-%d %H:%M:%S.000000", time.gmtime(time.time() - days_ago * 86400))
        with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"), timeout=30)) as database, database:
            database.execute("UPDATE flow_run SET start_time = ? WHERE id = ?", (then, run["id"]))
        api("artifacts/", key="garden-report", type="markdown", data="old", flow_run_id=run["id"])
        return run["id"]

    runs = [run_of("memtend 0.1.0", 31), run_of("memtend 0.1.0", 29), run_of("a namesake", 31)]
    cache = Path(os.environ["PREFECT_LOCAL_STORAGE_PATH"])
    files = [cache / f"probe-{'a' * 32}", cache / f"probe-{'b' * 32}", cache / "someone-elses"]
    for file, days_ago in zip(files, (31, 29, 31), strict=True):
        file.touch()
        os.utime(file, (0, time.time() - days_ago * 86400))

    memtend.garden()

    assert {run["id"] for run in api("flow_runs/filter", flow_runs={"id": {"any_": runs}})} == set(runs[1:])
    assert {a["flow_run_id"] for a in api("artifacts/filter", artifacts={"flow_run_id": {"any_": runs}})} == set(
        runs[1:]
    )
    assert [file.exists() for file in files] == [False, True, True]


def test_history_may_be_kept_for_ever(shop, memtend, monkeypatch):
    monkeypatch.setenv("MEMTEND_KEEP_DAYS", "999999")

    assert memtend.garden()["problems"] == []


def test_a_prefect_server_on_loopback_is_reached_without_the_proxy(shop, prefect_server):
    with Webhook() as proxy:  # it answers 501 to all but a POST
        variables = os.environ | {"http_proxy": proxy.url, "no_proxy": "corp.example", "NO_PROXY": ""}
        command = [Path(sys.executable).with_name("memtend"), "garden"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False)

    assert (done.returncode, proxy.bodies) == (0, []), done.stderr


class TestWebhook:
    @pytest.fixture
    def hook(self, monkeypatch):
        monkeypatch.setattr(TransientError, "RETRY_DELAYS", (0, 0, 0))
        with Webhook() as server:
            monkeypatch.setenv("MEMTEND_WEBHOOK", f"{server.url}/private-path")
            yield server

    def test_it_hears_of_new_questions_once_in_counts_alone(self, shop, memtend, hook):
        memtend.garden("--dry-run")
        memtend.garden()
        memtend.garden()

        (body,) = hook.bodies
        assert (body["text"], body["counts"]["open"]) == ("memtend garden: 2 questions waiting, 2 new", 2)
        assert not any(word in json.dumps(body) for word in ("Queries", "CLAUDE", "shop"))

    def test_news_that_did_not_get_through_is_a_problem_and_is_sent_again(self, shop, memtend, hook):
        hook.status = 503
        assert memtend.garden(expect=3)["problems"] == ["the webhook answered HTTP 503"]
        hook.status = 200
        hook.bodies.clear()

        memtend.garden()
        memtend.garden()

        assert [body["message"] for body in hook.bodies] == ["2 questions waiting, 0 new"]

    def test_certificates_that_cannot_be_read_are_a_problem(self, hook, monkeypatch, tmp_path):
        monkeypatch.setattr(http, "is_loopback", lambda host: False)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))

        (problem,) = webhook.notify_of_audit(Settings(webhook=hook.url), "run", ["a problem"])

        assert "SSL_CERT_FILE" in problem

    def test_places_are_sent_only_if_asked_for_and_stay_text(self, shop, memtend, hook, monkeypatch):
        monkeypatch.setenv("MEMTEND_WEBHOOK_DETAIL", "true")
        shop.commit({"memory-bank/<!channel>.md": "See `src/db.py`.\n"})
        memtend.garden()

        assert "memory-bank/&lt;!channel&gt;.md:1" in hook.bodies[0]["text"]

    def test_it_hears_of_an_incomplete_audit_and_of_a_run_that_failed(self, shop, memtend, hook, tmp_path):
        memtend("audit", "--base", f"{hook.url}/refusing", "--model", "m", "--probe", "record", expect=3)
        (tmp_path / "home/ledger.sqlite").write_text("damaged" * 100)
        memtend("garden", expect=3)

        told = [(body["flow"], body["status"]) for body in hook.bodies]
        assert told == [("audit", "incomplete"), ("garden", "incomplete")]
