"""A real Prefect server on loopback."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from tests.support.processes import free_port, loopback_client, wait_until


def ask_prefect(url, body=None):
    """Posts the body if there is one. The server answers 503 while its SQLite is locked, and means: try again."""
    for _ in range(60):
        reply = loopback_client.request("GET" if body is None else "POST", url, json=body)
        if reply.status_code != 503:
            break
        time.sleep(0.5)
    return reply.raise_for_status().json()


@contextmanager
def prefect_server(home, idle_services=()):
    """Yields the variables that point a client at it."""
    home.mkdir(exist_ok=True)
    port = free_port()
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_LOCAL_STORAGE_PATH": str(home / "cache"),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "DO_NOT_TRACK": "1",
    }
    idle = {f"PREFECT_SERVER_SERVICES_{service}_ENABLED": "false" for service in idle_services}
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=home, env=os.environ | settings | idle, stdout=log, stderr=log)
        try:
            wait_until(lambda: loopback_client.get(f"{settings['PREFECT_API_URL']}/health").is_success, 180)
            yield settings
        finally:
            server.terminate()
            server.wait()


def make_database(target, home):
    """Write a database that has been migrated and never used."""
    with prefect_server(home):
        pass
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def last_flow_run(api):
    """The run that started last. Those that another test has scheduled would sort ahead of it."""
    started = {"flow_runs": {"start_time": {"is_null_": False}}, "sort": "START_TIME_DESC", "limit": 1}
    (run,) = ask_prefect(f"{api}/flow_runs/filter", started)
    return run


def last_task_runs(api):
    """The task runs of the latest garden, by name, once the server has recorded them all."""
    run = last_flow_run(api)

    def by_name():
        found = ask_prefect(f"{api}/task_runs/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})
        return {task["name"]: task for task in found}

    wait_until(lambda: "prune old history" in by_name())
    return by_name()
