"""Times an audit against bare Prefect tasks, and against the same calls made one after another.

The endpoint is on loopback, with 200 ms of latency. The audit and the bare tasks take turns, each on a fresh Prefect
server, and the medians are compared. CPU time is that of the command alone, without the Prefect server.

Usage: python -m benchmarks.sweep [--cells N] [--concurrency N] [--sample N] [--repeat N] [--no-cold]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx

from tests.support.endpoint import ScriptedEndpoint
from tests.support.prefect import prefect_server

LATENCY_SECONDS = 0.2
BARE_FLOW = """
import sys, httpx
from prefect import flow, task
from prefect.task_runners import ThreadPoolTaskRunner

base, cells, concurrency = sys.argv[1:]
client = httpx.Client(trust_env=False)

@task
def cell(number):
    for _ in range(2):
        client.post(f"{base}/chat/completions", json={"model": "echo", "messages": [{"content": "- a: 1"}]})

@flow(task_runner=ThreadPoolTaskRunner(int(concurrency)))
def sweep():
    cell.map(range(int(cells))).wait()

sweep()
"""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def slow_echo(request: dict[str, list[dict[str, str]]]) -> str:
    time.sleep(LATENCY_SECONDS)
    return "\n".join(line for line in request["messages"][0]["content"].split("\n") if line.startswith("- "))


def timed(command: list[str], environment: dict[str, str], stderr: int | None = None) -> tuple[Timing, bytes]:
    """Run a command, and return its timing and its output."""
    before, start = os.times(), time.perf_counter()
    result = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=stderr, check=True)
    after, seconds = os.times(), time.perf_counter() - start
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Timing(seconds, cpu_seconds), result.stdout


def time_audit(base: str, cells: int, concurrency: int, environment: dict[str, str]) -> Timing:
    axes = ["--probe", "record", "--trials", str(cells), "--concurrency", str(concurrency), "--format", "json"]
    command = [sys.executable, "-m", "memtend", "audit", "--base", base, "--model", "echo", *axes]
    timing, output = timed(command, environment)
    (row,) = json.loads(output)["summary"]
    assert (row["trials"], row["errors"], row["retention"]) == (cells, 0, 1), row
    return timing


def time_bare_tasks(base: str, cells: int, concurrency: int, environment: dict[str, str]) -> Timing:
    """Time the floor: Prefect tasks that make as many calls, and log, score and report nothing."""
    command = [sys.executable, "-c", BARE_FLOW, base, str(cells), str(concurrency)]
    return timed(command, environment, stderr=subprocess.DEVNULL)[0]


def serial_seconds(server: ScriptedEndpoint, calls: int, sample: int) -> float:
    """Estimate the time of that many calls in turn, by replaying a sample of the audit's."""
    with httpx.Client(trust_env=False) as client:
        requests = server.requests[: min(sample, calls)]
        start = time.perf_counter()
        for request in requests:
            client.post(f"{server.base}/chat/completions", json=request).raise_for_status()
        return (time.perf_counter() - start) / len(requests) * calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--sample", type=int, default=100, help="serial calls to time; the rest are scaled from them")
    parser.add_argument("--repeat", type=int, default=3, help="turns for the audit and the bare tasks")
    parser.add_argument("--no-cold", action="store_true", help="skip the audits that start their own Prefect server")
    options = parser.parse_args()
    audits, bare_tasks = [], []
    with tempfile.TemporaryDirectory() as folder, ScriptedEndpoint(slow_echo) as server:
        sweep = (server.base, options.cells, options.concurrency)
        home = {"MEMTEND_HOME": folder}
        for turn in range(options.repeat):  # a server that has been used may still have a backlog
            with prefect_server(Path(folder, f"audit {turn}")) as settings:
                audits.append(time_audit(*sweep, home | settings))
            with prefect_server(Path(folder, f"bare {turn}")) as settings:
                bare_tasks.append(time_bare_tasks(*sweep, settings))
        timings = {"server running": audits, "bare tasks, server running": bare_tasks}
        if not options.no_cold:
            timings["cold, new database"] = [time_audit(*sweep, home)]
            timings["cold"] = [time_audit(*sweep, home)]
        calls = 2 * options.cells
        serial = serial_seconds(server, calls, options.sample)
    print(f"{options.cells} cells, {calls} calls one after another: {serial:.0f} s")
    for name, runs in timings.items():
        seconds = median(run.seconds for run in runs)
        each = ", ".join(f"{run.seconds:.1f} s with {run.cpu_seconds:.1f} s of CPU" for run in runs)
        print(f"{name}: {seconds:.1f} s, {serial / seconds:.1f} times faster ({each})")
    share = median(run.seconds for run in bare_tasks) / median(run.seconds for run in audits)
    print(f"the audit has {share:.0%} of the speed of bare tasks")


if __name__ == "__main__":
    main()
