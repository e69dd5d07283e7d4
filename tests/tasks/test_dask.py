"""Audits and gardens on a real Dask scheduler with two workers, and the graphs of their runs."""

import asyncio
import itertools
import json
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.audit.subjects import by_name, eager, honest
from tests.support.dask import DaskCluster
from tests.support.endpoint import Response, ScriptedEndpoint
from tests.support.prefect import ask_prefect, last_flow_run
from tests.support.processes import free_port, wait_until

pytestmark = pytest.mark.slow

UNSURE = {"verdict": "unsure", "confidence": "low", "reason": "", "edits": []}
RECORD = ("--model", "honest", "--probe", "record")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask"), MEMTEND_API_KEY="sk-of-the-workers") as cluster:
        yield cluster


@pytest.fixture
def cluster(started, prefect_server):
    return started.staff(2)


@pytest.fixture
def server():
    with ScriptedEndpoint(by_name(honest=honest, eager=eager)) as endpoint:
        yield endpoint


@pytest.fixture
def impatient(prefect_server, monkeypatch):
    monkeypatch.setattr("memtend.tasks.dask.CONNECT_SECONDS", 2)
    monkeypatch.setattr("memtend.tasks.dask.PATIENCE_SECONDS", 4)


@pytest.fixture
def doubtful(repo):
    notes = "- `src/pool.py` holds 8 connections.\n- `src/queue.py` holds 3 jobs.\n"
    repo.commit({"src/pool.py": "SIZE = 8\n", "src/queue.py": "SIZE = 3\n", "CLAUDE.md": notes}, days_ago=40)
    repo.commit({"src/pool.py": "SIZE = 16\n", "src/queue.py": "SIZE = 6\n"}, "Double both")


def audit(memtend, server, *flags, expect=0):
    return memtend.json("audit", "--base", server.base, *flags, expect=expect)


def totals(report):
    return [(row["trials"], row["errors"], row["retention"]) for row in report["summary"]]


def graph(api, tasks):
    """The last run's tasks, each with the names of those before it, once `tasks` of them are as wanted."""

    def post(path, **query):
        return ask_prefect(f"{api}/{path}/filter", query)

    run = last_flow_run(api)

    def recorded():
        runs = post("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
        ended = [each for each in runs if each["state_type"] in ("COMPLETED", "FAILED")]
        return len(ended) == len(runs) >= tasks and any("prune" in each["name"] for each in runs) and runs

    runs = wait_until(recorded, 30)
    names = {each["id"]: each["name"] for each in runs}
    return [
        (each["name"], {names.get(edge["id"]) for edges in each["task_inputs"].values() for edge in edges})
        for each in runs
    ]


def assert_plan_probes_score_report(api, cells, calls_on_workers=0):
    tasks = graph(api, cells + calls_on_workers + 4)
    probes = [name for name, before in tasks if "trial" in name and before == {"plan"}]
    assert len(probes) == len(set(probes)) == cells
    assert dict(tasks)["score"] == set(probes)
    assert "score" in dict(tasks)["report"]
    calls = [before for name, before in tasks if name.endswith("on a worker")]
    assert len(calls) == calls_on_workers
    assert all(before & set(probes) for before in calls)


def test_reviews_run_on_the_workers_at_once_and_a_cached_one_needs_no_cluster(
    memtend, server, cluster, doubtful, prefect_server, request
):
    both = threading.Barrier(2, timeout=30)
    server.script = lambda request: (both.wait(), UNSURE)[1]
    flags = ("--base", server.base, "--model", "m")

    assert memtend.garden(*flags, *cluster.flags, "--dry-run")["judged"] == 2

    assert [headers["Authorization"] for headers in server.headers] == ["Bearer sk-of-the-workers"] * 2
    assert all("Double both" in request["messages"][1]["content"] for request in server.requests)
    tasks, reviews = graph(prefect_server, 17), {f"review CLAUDE.md:{line} with m" for line in (1, 2)}
    assert ["triage" in before for name, before in tasks if name in reviews] == [True, True]
    assert {one for name, before in tasks if name == "ask m on a worker" for one in before} >= reviews
    assert reviews == dict(tasks)["open questions"]
    request.getfixturevalue("impatient")
    nowhere = ("--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert (memtend.garden(*flags, *nowhere)["judged"], len(server.requests)) == (2, 2)


def test_a_failed_cell_keeps_its_finished_call_and_a_refusal_stops_the_rest(memtend, server, cluster):
    calls = itertools.count(1)
    faults = {2: Response(500, "busy"), 5: Response(402, {"error": "no credit"})}
    server.script = lambda request: faults.get(next(calls)) or honest(request)

    report = audit(memtend, server, *RECORD, "--trials", "4", "--concurrency", "1", *cluster.flags, expect=3)

    assert (totals(report), len(server.requests)) == ([(4, 3, 1)], 5)
    assert totals(memtend.json("audit", "--resume", report["run"], *cluster.flags)) == [(4, 0, 1)]
    assert len(server.requests) == 8 + len(faults)
    assert not (cluster.folder / "memtend").exists()


def test_ctrl_c_stops_the_workers_and_keeps_the_call_in_flight(memtend, server, cluster):
    server.script = lambda request: time.sleep(2) or honest(request)
    flags = ["--base", server.base, *RECORD, "--trials", "3", "--concurrency", "1", *cluster.flags]
    with subprocess.Popen([sys.executable, "-m", "memtend", "audit", *flags], stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: server.requests, 120)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()
    assert (run.returncode, "Traceback" in said, len(server.requests) <= 2) == (130, False, True)
    server.script = honest

    report = memtend.json(*re.findall(r"memtend (audit --resume \S+)", said)[-1].split())

    assert (totals(report), len(server.requests)) == ([(3, 0, 1)], 6)


def without_times(file):
    if file.suffix == ".csv":
        table = pd.read_csv(file)
        return table.drop(columns=table.filter(regex="seconds").columns).to_csv()
    return re.sub(r'"seconds": [\d.e-]+', "", file.read_text())


def test_a_worker_killed_mid_sweep_changes_no_table_and_each_cell_is_still_one_task_run(
    memtend, server, cluster, prefect_server
):
    flags = ("--model", "honest", "eager", "--trials", "2", "--seed", "7", "--concurrency", "4")
    audit(memtend, server, *flags, "--out", "here")
    assert_plan_probes_score_report(prefect_server, cells=12)
    answer, calls = server.script, itertools.count(1)
    all_busy, killed = threading.Barrier(4, action=cluster.kill_worker, timeout=30), threading.Event()

    def killing(request):
        if next(calls) <= 4:  # as many as may be in flight, so each worker has some
            all_busy.wait()
            killed.set()
        return answer(request) if killed.is_set() else Response(400, "more calls at once than allowed")

    server.script = killing

    report = audit(memtend, server, *flags, "--out", "there", *cluster.flags)

    assert 48 < len(server.requests) <= 52  # the dead worker's calls were made again
    for table in ("summary.csv", "trials.csv", "items.csv", "transcripts.jsonl"):
        assert without_times(Path("there", table)) == without_times(Path("here", table))
    log = Path("home/audits", report["run"], "calls.jsonl").read_text().split("\n")[1:]
    assert len(log) == len({json.loads(line)[0] for line in log}) == 24
    assert_plan_probes_score_report(prefect_server, cells=12, calls_on_workers=24)


def test_losing_every_worker_is_a_problem_and_not_forgetting(memtend, server, started, prefect_server, impatient):
    cluster, calls = started.staff(1), itertools.count(1)

    def killing(request):
        while next(calls) >= 3 and cluster.workers:
            cluster.kill_worker()
        return honest(request)

    server.script = killing

    report = audit(memtend, server, *RECORD, "--trials", "3", "--concurrency", "1", *cluster.flags, expect=3)

    assert (totals(report), "no worker" in report["problems"][0]) == ([(3, 2, 1)], True)
    again = memtend.json("audit", "--resume", report["run"], *cluster.flags, expect=3)
    assert (totals(again), "no worker" in again["problems"][0]) == ([(3, 2, 1)], True)


def test_a_garden_without_its_scheduler_says_so_and_the_memories_wait(memtend, server, doubtful, impatient):
    nowhere = f"tcp://127.0.0.1:{free_port()}"

    report = memtend.garden("--base", server.base, "--model", "other", "--scheduler", nowhere, expect=3)

    assert (report["waiting"], server.requests) == (2, [])
    assert report["problems"] == [f"the Dask scheduler at {nowhere} does not answer; start it, or check the address"]


def test_a_missing_extra_a_bad_address_and_a_temporary_server_are_usage_errors(
    memtend, server, prefect_server, monkeypatch
):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from memtend.errors import UsageError
    from memtend.tasks.dask import require_dask

    command = ("audit", "--base", server.base, *RECORD, "--scheduler")
    assert "tcp://HOST:PORT" in memtend(*command, "pigeon://127.0.0.1", expect=2).stderr
    with temporary_settings({PREFECT_API_URL: ""}), pytest.raises(UsageError, match="PREFECT_API_URL"):
        require_dask()
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    assert "memtend[dask]" in memtend(*command, f"tcp://127.0.0.1:{free_port()}", expect=2).stderr


def test_without_a_scheduler_nothing_of_dask_is_imported(server, prefect_server):
    script = f"""
import sys
import memtend.flows.garden
from memtend import api
api.audit({{"endpoints": [{{"base": "{server.base}", "models": ["honest"]}}], "probes": ["record"]}})
print(sorted({{"dask", "distributed", "prefect_dask"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_worker_is_unfit_with_another_version_or_out_of_prefects_reach(prefect_server):
    from memtend import __version__
    from memtend.tasks.dask import _worker_problem

    assert asyncio.run(_worker_problem(prefect_server, __version__)) is None
    assert "install 0.0 there" in asyncio.run(_worker_problem(prefect_server, "0.0"))
    assert "PREFECT_API_URL" in asyncio.run(_worker_problem(f"http://127.0.0.1:{free_port()}/api", __version__))
