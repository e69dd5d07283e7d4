"""Killed runs, killed servers, and what a restart keeps."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest

from memtend.home import Home
from memtend.running import RunRecord, RunRecords
from tests.support.cli import run_apart
from tests.support.prefect import ask_prefect
from tests.support.processes import have_ended, wait_until
from tests.support.serving import serving
from tests.support.webhook import Webhook

pytestmark = pytest.mark.slow

NEVER = ("--cron", "0 3 1 1 *")


@pytest.fixture
def hook(monkeypatch):
    with Webhook() as receiver:
        monkeypatch.setenv("MEMTEND_WEBHOOK", receiver.url)
        receiver.about = lambda words: [body for body in receiver.bodies if words in body["message"]]
        yield receiver


@pytest.fixture
def stalled(model):
    """A model that keeps a garden running until it is released."""
    model.release = threading.Event()
    verdict = {"verdict": "unsure", "confidence": "low", "reason": "", "edits": []}
    model.script = lambda request: model.release.wait(300) and verdict
    yield model
    model.release.set()


def doctor(**variables):
    checks = json.loads(run_apart("doctor", "--format", "json", **variables).stdout)["checks"]
    return "\n".join(f"{each['status']}: {each['message']}" for each in checks if each["check"] == "prefect")


def nightly(api):
    return ask_prefect(f"{api}/deployments/name/garden/nightly")


def start_run(api, *states):
    """The test itself moves the run through any given states."""
    run = ask_prefect(f"{api}/deployments/{nightly(api)['id']}/create_flow_run", {})["id"]
    for state in states:
        ask_prefect(f"{api}/flow_runs/{run}/set_state", {"state": {"type": state}})
    return run


def state(api, run):
    return ask_prefect(f"{api}/flow_runs/{run}")["state_type"]


@pytest.mark.usefixtures("used_home")
def test_after_a_power_cut_the_run_is_crashed_the_webhook_hears_and_gardens_go_on(shop, stalled, hook, tmp_path):
    with serving(*NEVER, *stalled.flags) as service:
        api = f"{service.prefect}/api"
        killed = start_run(api)
        wait_until(lambda: stalled.requests, 180)
        sweep = ask_prefect(f"{api}/deployments/name/audit/sweep")["id"]
        unrecorded = ask_prefect(f"{api}/deployments/{sweep}/create_flow_run", {})["id"]
        ask_prefect(f"{api}/flow_runs/{unrecorded}/set_state", {"state": {"type": "PENDING"}})
        saved = {**nightly(api)["parameters"], "dry_run": True}
        httpx.patch(f"{api}/deployments/{nightly(api)['id']}", json={"parameters": saved}, trust_env=False)
        service.kill_all()
    stalled.release.set()
    said = doctor()
    assert ("fault: the garden run of" in said, "`memtend serve` was killed" in said) == (True, True)

    with (tmp_path / "log").open("w") as log, serving(*NEVER, *stalled.flags, log=log) as service:
        api = f"{service.prefect}/api"
        assert (state(api, killed), state(api, unrecorded)) == ("CRASHED", "CRASHED")
        assert service.api("task_runs/filter", task_runs={"state": {"type": {"any_": ["RUNNING"]}}}) == []
        assert sorted(body["flow"] for body in hook.about("crashed")) == ["audit", "garden"]
        assert nightly(api)["parameters"] == saved
        assert "nightly: keeping dry_run = true, which was saved in the Prefect UI" in (tmp_path / "log").read_text()
        later = start_run(api)
        said = doctor()
        assert ("fault" in said, "crashed" in said, "has dry_run saved" in said) == (False, True, True)
        assert wait_until(lambda: {state(api, later)} & {"COMPLETED", "CANCELLED", "FAILED"}, 180) == {"COMPLETED"}
        service.kill_all()
    assert len(hook.about("crashed")) == 2


@contextmanager
def plain_garden(model):
    """With a temporary server, and waiting for the model."""
    alone = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    model.requests.clear()
    with subprocess.Popen([sys.executable, "-m", "memtend", "garden", *model.flags], env=alone) as process:
        try:
            wait_until(lambda: model.requests, 180)
            yield process
        finally:
            process.kill()


@pytest.mark.usefixtures("used_home")
def test_a_temporary_server_is_guarded_and_ends_with_its_parent_whose_run_is_crashed(shop, stalled, hook, tmp_path):
    for number in (signal.SIGKILL, signal.SIGTERM):
        with plain_garden(stalled) as garden:
            children = psutil.Process(garden.pid).children(recursive=True)
            (port,) = [
                each.laddr.port for child in children for each in child.net_connections() if each.status == "LISTEN"
            ]
            statuses = [
                httpx.post(
                    f"http://127.0.0.1:{port}/api/artifacts/filter", headers=headers, trust_env=False
                ).status_code
                for headers in ({}, {"Origin": "http://other.example"}, {"Host": "other.example"})
            ]
            assert statuses == [200, 403, 403]
            garden.send_signal(number)
            wait_until(lambda: have_ended([garden.pid, *(child.pid for child in children)]), 120)  # noqa: B023

    with closing(sqlite3.connect(tmp_path / "home/prefect/prefect.db")) as database:
        assert database.execute("SELECT state_type FROM flow_run").fetchall() == [("CRASHED",), ("CRASHED",)]
    assert len(hook.about("crashed")) == 1  # the second is told of by the next run
    assert "was stopped before its end" in doctor()


@pytest.mark.usefixtures("used_home")
def test_a_program_that_imported_prefect_first_gets_one_guarded_server_however_slow(model, tmp_path):
    script = f"""
import httpx, prefect, psutil
from memtend import api
for _ in range(2):
    api.audit({{"endpoints": [{{"base": "{model.base}", "models": ["m"]}}], "probes": ["record"], "trials": 1}})
(server,) = psutil.Process().children()
(port,) = [each.laddr.port for each in server.net_connections() if each.status == "LISTEN"]
url = f"http://127.0.0.1:{{port}}/api/flow_runs/count"
with httpx.Client(trust_env=False) as client:
    print(client.post(url).json(), client.post(url, headers={{"Origin": "null"}}).status_code)
"""
    model.script = lambda request: "Noted."
    result = run_apart(python=("-c", script), PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="1")

    assert (result.returncode, result.stdout, "Traceback" in result.stderr) == (0, "2 403\n", False), result.stderr


@pytest.fixture
def watchdog(shop, prefect_server):
    """On a server of the user's, with no runner."""
    from prefect import get_client

    from memtend.deployments.nightly import nightly as deployment
    from memtend.deployments.watchdog import Watchdog

    made = deployment(["."], cron="0 3 1 1 *").apply()
    with get_client(sync_client=True) as client:
        watching = Watchdog(client, RunRecords.of(Home.open()), {made: "garden"})
        watching.before_serving(is_only_runner=False)
        yield watching
        client.delete_deployment(made)


def test_on_a_shared_server_only_our_dead_runs_are_touched_and_cancelled_ones_are_told_of(
    watchdog, prefect_server, hook
):
    api = prefect_server
    holder = start_run(api, "PENDING", "RUNNING")
    cancelled = [start_run(api, "PENDING") for _ in range(2)]
    watchdog.look()
    watchdog.look()
    assert [state(api, run) for run in (holder, *cancelled)] == ["RUNNING", "CANCELLED", "CANCELLED"]
    assert len(hook.bodies) == len(hook.about("2 garden runs did not start: cancelled")) == 1
    assert "fault: garden/nightly has had 2 runs in a row cancelled" in doctor(PREFECT_API_URL=api)

    record = RunRecord(id=holder, flow="garden", started=time.time() - 13 * 3600)
    with watchdog.records.held(record):
        watchdog.look()
        assert (state(api, holder), len(hook.about("has not ended after 12 hours"))) == ("RUNNING", 1)
    watchdog.look()
    assert state(api, holder) == "RUNNING"  # it has left its flow, and is about to say so

    watchdog.records.save(record.model_copy(update={"ended": None}))
    watchdog.look()
    assert (state(api, holder), len(hook.about("crashed"))) == ("CRASHED", 1)
    assert state(api, start_run(api, "PENDING")) == "PENDING"


def test_a_slot_that_no_run_holds_is_freed(watchdog, prefect_server):
    limit = nightly(prefect_server)["global_concurrency_limit"]["id"]
    httpx.patch(f"{prefect_server}/v2/concurrency_limits/{limit}", json={"active_slots": 1}, trust_env=False)
    assert state(prefect_server, start_run(prefect_server, "PENDING")) == "CANCELLED"

    watchdog.look()

    assert state(prefect_server, start_run(prefect_server, "PENDING")) == "PENDING"


def test_a_flow_that_is_killed_or_cannot_start_under_a_living_serve_is_told_of(shop, stalled, hook, prefect_server):
    api = prefect_server
    with serving(*NEVER, *stalled.flags, PREFECT_API_URL=api) as service:
        killed = start_run(api)
        wait_until(lambda: stalled.requests, 180)
        _runner, flow = service.descendants()
        os.kill(flow, signal.SIGKILL)
        bad = {"parameters": {"dry_run": "perhaps"}, "enforce_parameter_schema": False}
        ask_prefect(f"{api}/deployments/{nightly(api)['id']}/create_flow_run", bad)
        wait_until(lambda: hook.about("crashed") and hook.about("could not be loaded"), 180)
        assert (state(api, killed), len(hook.bodies)) == ("CRASHED", 2)

        os.kill(service.descendants()[0], signal.SIGKILL)
        assert (service.process.wait(90), len(hook.about("runner has stopped"))) == (3, 1)
    httpx.delete(f"{api}/deployments/{nightly(api)['id']}", trust_env=False)


@pytest.mark.parametrize(
    ("last", "saved", "now", "served", "note"),
    [
        ({"model": "a"}, {"model": "a", "dry_run": False, "repo": None}, {"model": "a"}, {"model": "a"}, ""),
        ({"model": "a"}, {"model": "b"}, {"model": "a"}, {"model": "b"}, 'and not the command line\'s "a"'),
        ({"model": "a"}, {}, {"model": "a"}, {}, "keeping model = nothing"),
        ({"model": None}, {"model": "b"}, {"model": None}, {"model": "b"}, "keeping model"),
        ({"model": "a"}, {"model": "a"}, {"model": None}, {}, ""),
        ({"model": "a"}, {"model": "a"}, {"model": "c"}, {"model": "c"}, ""),
        ({"model": "a"}, {"model": "b"}, {"model": "c"}, {"model": "c"}, "the command line has changed"),
        (None, {"model": "b"}, {"model": None}, {}, "no record of who saved it"),
        (None, {"dry_run": True}, {"model": "a"}, {"model": "a", "dry_run": True}, "keeping dry_run = true"),
        ({}, {"gone": 1}, {}, {}, "dropping the saved parameter gone"),
    ],
)
def test_whoever_changed_a_parameter_last_wins(prefect_server, last, saved, now, served, note):
    from memtend.deployments.saved import GivenParameters, merged
    from memtend.flows.garden import garden

    def given(parameters):
        return None if parameters is None else GivenParameters(parameters=parameters, cron=None, timezone="UTC")

    parameters, notes = merged(garden, saved, given(now), given(last))

    assert (parameters, [note in each for each in notes]) == (served, [True] if note else [])
