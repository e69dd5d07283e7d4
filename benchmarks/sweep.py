"""Times an audit against the same calls made one after another, on a loopback endpoint with 200 ms of latency.

Usage: python -m benchmarks.sweep [--cells N] [--concurrency N] [--sample N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def slow_echo(request: dict[str, list[dict[str, str]]]) -> str:
    time.sleep(LATENCY_SECONDS)
    return "\n".join(line for line in request["messages"][0]["content"].split("\n") if line.startswith("- "))


def sweep_seconds(base: str, cells: int, concurrency: int, environment: dict[str, str]) -> float:
    axes = ["--probe", "record", "--trials", str(cells), "--concurrency", str(concurrency), "--format", "json"]
    command = [sys.executable, "-m", "memtend", "audit", "--base", base, "--model", "echo", *axes]
    start = time.perf_counter()
    result = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    elapsed = time.perf_counter() - start
    (row,) = json.loads(result.stdout)["summary"]
    assert (row["trials"], row["errors"], row["retention"]) == (cells, 0, 1), row
    return elapsed


def bare_seconds(base: str, cells: int, concurrency: int, environment: dict[str, str]) -> float:
    """The floor: Prefect tasks that make the same calls, and cache, log and score nothing."""
    command = [sys.executable, "-c", BARE_FLOW, base, str(cells), str(concurrency)]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | environment, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def serial_seconds(server: ScriptedEndpoint, calls: int, sample: int) -> float:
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
    options = parser.parse_args()
    size = (options.cells, options.concurrency)
    with tempfile.TemporaryDirectory() as folder, ScriptedEndpoint(slow_echo) as server:
        home = {"MEMTEND_HOME": folder}
        first = sweep_seconds(server.base, *size, home)
        calls = len(server.requests)
        cold = sweep_seconds(server.base, *size, home)
        with prefect_server(Path(folder, "server")) as settings:
            bare = bare_seconds(server.base, *size, settings)
        with prefect_server(Path(folder, "second server")) as settings:  # the first may still have a backlog
            warm = sweep_seconds(server.base, *size, home | settings)
        serial = serial_seconds(server, calls, options.sample)
    print(f"{options.cells} cells, {calls} calls one after another: {serial:.0f} s")
    timings = {"server running": warm, "cold": cold, "cold, new database": first, "bare tasks, server running": bare}
    for name, seconds in timings.items():
        print(f"{name}: {seconds:.1f} s, {serial / seconds:.1f} times faster")


if __name__ == "__main__":
    main()
