"""`memtend serve`, from its schedule to its last child."""

import json
import signal
import socket
import sqlite3
from contextlib import closing
from itertools import pairwise

import httpx
import pytest

from tests.support.browser import browser_page
from tests.support.cli import run_apart
from tests.support.prefect import ask_prefect
from tests.support.processes import have_ended, wait_until
from tests.support.serving import serving

pytestmark = pytest.mark.slow

EVERY_TEN_SECONDS = "* * * * * */10"


def runs(service, state="COMPLETED"):
    return service.api("flow_runs/filter", flow_runs={"state": {"type": {"any_": [state]}}}, sort="START_TIME_ASC")


@pytest.mark.usefixtures("used_home")
def test_a_scheduled_run_asks_the_browser_answers_and_the_next_scheduled_run_applies(shop, memtend):
    with serving("--cron", EVERY_TEN_SECONDS, TZ="Asia/Tokyo") as service, browser_page() as page:
        wait_until(lambda: runs(service), 120)
        page.goto(service.page)
        page.locator("article", has_text="Queries are in").last.get_by_role("button", name="Apply").first.click()
        wait_until(lambda: "src/storage/db.py" in shop.read("CLAUDE.md"), 120)

        def writing_runs():
            artifacts = service.api("artifacts/filter", artifacts={"key": {"any_": ["garden-writes"]}})
            return [run for run in runs(service) if run["id"] in {artifact["flow_run_id"] for artifact in artifacts}]

        (run,) = wait_until(writing_runs)
        assert (run["auto_scheduled"], run["name"]) == (True, "garden shop")
        assert all(earlier["end_time"] <= later["start_time"] for earlier, later in pairwise(runs(service)))
        schedules = {each["name"]: each["schedules"] for each in service.api("deployments/filter")}
        assert (schedules["nightly"][0]["schedule"]["timezone"], schedules["sweep"]) == ("Asia/Tokyo", [])

        children = wait_until(lambda: runs(service, "RUNNING") and service.descendants())
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(90) == 0
        assert have_ended(children)
    assert len(memtend.json("history")["writes"]) == 1


@pytest.mark.usefixtures("used_home")
def test_its_server_takes_plain_commands_refuses_other_sites_and_ends_with_a_killed_parent(shop, tmp_path):
    with serving("--cron", "0 3 1 1 *") as service:
        assert json.loads(run_apart("garden", "--format", "json").stdout)["proposed"] == 2
        assert "already running" in run_apart("serve", "--port", "0", "--prefect-port", "0").stderr
        with closing(sqlite3.connect(tmp_path / "home/prefect/prefect.db")) as database:
            # Only a temporary server needs this task.
            assert database.execute("SELECT * FROM task_run WHERE name LIKE 'record%'").fetchall() == []
        assert [run["name"] for run in runs(service)] == ["garden shop"]

        def status(**headers):
            return httpx.post(f"{service.prefect}/api/flows/filter", headers=headers, trust_env=False).status_code

        statuses = [status(Origin=service.prefect), status(Origin="https://other.test"), status(Host="other.test")]
        assert statuses == [200, 403, 403]

        children = service.descendants()
        service.process.kill()
        wait_until(lambda: have_ended(children))
    from memtend.home import Home
    from memtend.running import served_api

    assert (len(children), served_api(Home.open())) == (2, None)


def test_it_uses_the_users_server_pauses_on_ctrl_c_and_resumes(shop, prefect_server, tmp_path):
    def nightly():
        return ask_prefect(f"{prefect_server}/deployments/name/garden/nightly")

    for cron in ("0 3 1 1 *", "0 4 1 1 *"):
        with serving("--cron", cron, PREFECT_API_URL=prefect_server) as service:
            (runner,) = service.descendants()
            assert [(each["schedule"]["cron"], each["active"]) for each in nightly()["schedules"]] == [(cron, True)]
            assert not nightly()["paused"]
            service.process.send_signal(signal.SIGINT)
            assert (service.process.wait(90), have_ended([runner]), nightly()["paused"]) == (0, True, True)
    assert not (tmp_path / "home/prefect/prefect.db").exists()
    httpx.delete(f"{prefect_server}/deployments/{nightly()['id']}", trust_env=False)


@pytest.mark.parametrize("flag", ["--port", "--prefect-port"])
def test_a_taken_port_is_named(shop, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_apart("serve", "--port", "0", "--prefect-port", "0", flag, port)

    assert (result.returncode, f"port {port}" in result.stderr, flag in result.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--cron", "nightly"), "not a cron expression"),
        (("--timezone", "Mars/Olympus"), "not a time zone"),
        (("--audit-cron", "0 4 * * *"), "needs --matrix"),
    ],
)
def test_a_bad_schedule_is_refused(shop, used_home, words, complaint):
    result = run_apart("serve", "--port", "0", "--prefect-port", "0", *words)

    assert (result.returncode, complaint in result.stderr, result.stdout) == (2, True, "")
