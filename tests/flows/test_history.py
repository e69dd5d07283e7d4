"""What Prefect adds: history, one run at a time, and deployments."""

import json
import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock

from tests.support.cli import run_apart
from tests.support.endpoint import ScriptedEndpoint
from tests.support.prefect import ask_prefect
from tests.support.processes import free_port

pytestmark = pytest.mark.slow


def test_a_plain_run_keeps_every_task_in_our_home_whatever_the_repository_says(shop, model, tmp_path):
    model.script = lambda request: {"verdict": "unsure", "confidence": "low", "reason": "", "edits": []}
    with ScriptedEndpoint() as decoy:
        shop.commit({".env": f"PREFECT_API_URL={decoy.base}\n", "prefect.toml": f'[api]\nurl = "{decoy.base}"\n'})
        result = run_apart("garden", *model.flags, "--format", "json", MEMTEND_API_KEY="sk-secret")

    report = json.loads(result.stdout)
    assert (result.returncode, report["judged"]) == (0, 2)
    assert result.stderr.splitlines() == [f"note: {notice}" for notice in report["notices"]]  # and nothing of Prefect's
    assert decoy.connections == []
    with closing(sqlite3.connect(tmp_path / "home/prefect/prefect.db")) as database:
        runs = dict(database.execute("SELECT name, state_type FROM task_run"))
    assert set(runs.values()) == {"COMPLETED"}
    reviews = {f"review CLAUDE.md:{line} with scripted" for line in (4, 5)}
    assert {"check git: shop", "read history: shop", "search for evidence: shop", "find pairs", *reviews} < runs.keys()
    assert len(runs) == 21
    assert not any(b"sk-secret" in path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert shop.git("status", "--porcelain", "--ignored") == ""


def test_a_second_garden_exits_3_while_answers_and_writes_go_on(shop, memtend, tmp_path):
    memtend.garden()
    with FileLock(tmp_path / "home/garden.lock"):
        second = run_apart("garden")
        memtend.answer("--apply", about="Queries")
        assert memtend.json("apply")["applied"] == 1

    assert (second.returncode, "another garden is running" in second.stderr) == (3, True)


def test_a_prefect_server_that_is_down_gets_a_clear_message(shop):
    result = run_apart("garden", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api", PREFECT_CLIENT_MAX_RETRIES="0")

    assert (result.returncode, "does not answer" in result.stderr, "Traceback" in result.stderr) == (3, True, False)


def deployed(server):
    return ask_prefect(f"{server}/deployments/name/garden/nightly")


def test_the_nightly_deployment_has_a_schedule_and_an_absolute_path(shop, prefect_server):
    from memtend.deployments.nightly import nightly

    nightly(["."], cron="0 4 * * *").apply()

    deployment = deployed(prefect_server)
    assert deployment["parameters"] == {"paths": [str(shop.root)]}
    assert [entry["schedule"]["cron"] for entry in deployment["schedules"]] == ["0 4 * * *"]


def test_the_demonstration_shows_the_whole_loop_and_leaves_no_state(tmp_path):
    result = run_apart("demo")

    assert result.returncode == 0, result.stderr
    for part in (
        "stale path src/db.py",
        "1 question open",
        "Recorded apply",
        "- Open connections only through `src/storage",
    ):
        assert part in result.stdout
    assert not (tmp_path / "home").exists()
