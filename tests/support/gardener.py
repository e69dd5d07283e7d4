"""A memory-gardener deployment: the command, and stand-ins for all that it talks to."""

import json
import os
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from memtend.compat.memory_gardener.cli import main
from tests.support.repository import DAY, Repository, source

DB = "Queries are in `src/db.py`."
MOVED_DB = "Queries are in `src/storage/db.py`."
EXPORT = "Exports come from `src/export.py`."
POOL = "The pool in `src/pool.py` holds 8 connections."


def verdict(name, confidence="high", edits=None):
    edits = [{"find": find, "replace": replace} for find, replace in (edits or {}).items()]
    return {"verdict": name, "confidence": confidence, "reason": "Because.", "edits": edits}


def go_time(days_ago):
    moment = datetime.fromtimestamp(time.time() - days_ago * DAY, timezone(timedelta(hours=2)))
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f789+02:00")


@contextmanager
def fleetglass():
    """Yields a server with `url` and `posts`. It answers with its `status` and `location`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            checks = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append({"path": self.path, "authorization": self.headers["Authorization"], "checks": checks})
            self.send_response(server.status)
            self.send_header("Location", server.location)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.posts, server.status, server.location = [], 202, ""
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@dataclass
class Finished:
    stdout: str
    stderr: str


class Deployment:
    """In its repository, 20 days ago, db.py moved, export.py was dropped and the pool was doubled."""

    def __init__(self, folder, store, board, model, fleet, capsys):
        self.store, self.board, self.model, self.fleet = store, board, model, fleet
        self._capsys = capsys
        self.data, self.policy_file = folder / "data", folder / "policy.json"
        self.home = self.data / "memtend"
        self.data.mkdir()
        self.shop = Repository(folder / "shop")
        files = {"src/db.py": source("db"), "src/export.py": source("export"), "src/pool.py": "SIZE = 8\n"}
        self.shop.commit(files, days_ago=60)
        changes = {"src/db.py": None, "src/storage/db.py": source("db"), "src/export.py": None}
        self.tidied = self.shop.commit(changes | {"src/pool.py": "SIZE = 16\n"}, "Tidy up", days_ago=20)
        self.policy = {"repos": [{"name": "shop", "url": self.shop.root.as_uri()}]}
        self.variables = {
            "WAYMINDER_URL": store.url,
            "WAYMINDER_TOKEN": store.token,
            "TASKBOARD_URL": board.url.removesuffix("mcp"),
            "TASKBOARD_TOKEN": board.token,
            "JUDGE_URL": model.base,
            "FLEETGLASS_URL": f"{fleet.url}/",
            "FLEETGLASS_TOKEN": "fleet-token",
            "FLEETGLASS_HOST": "box1",
            "POLICY": str(self.policy_file),
            "DATA_DIR": str(self.data),
        }

    def environment(self):
        if self.policy is not None:
            self.policy_file.write_text(self.policy if isinstance(self.policy, str) else json.dumps(self.policy))
        ours = {f"MEMORY_GARDENER_{name}": value for name, value in self.variables.items()}
        others = {name: value for name, value in os.environ.items() if not name.startswith("MEMORY_GARDENER_")}
        return others | {"MEMTEND_HOME": ""} | ours

    def command(self, *flags, expect=0):
        self._capsys.readouterr()
        with mock.patch.dict(os.environ, self.environment(), clear=True), pytest.raises(SystemExit) as end:
            main(flags)
        finished = Finished(*self._capsys.readouterr())
        assert end.value.code == expect, finished
        return finished

    def run(self, *flags, expect=0):
        return json.loads(self.command("-json", *flags, expect=expect).stdout)

    def shell(self):
        """The environment in which the manual runs memtend's own commands."""
        state = {"MEMTEND_HOME": str(self.home), "MEMTEND_CONFIG": str(self.home / "memtend.toml")}
        return mock.patch.dict(os.environ, self.environment() | state)

    def remember(self, text, days_ago=40, scope="repo:shop", **fields):
        return self.store.add(text, scope=scope, days_ago=days_ago, **fields)

    def ask(self, *texts):
        """Stores the memories, runs, and gives their tasks."""
        ids = [self.remember(text) for text in texts]
        tasks = {finding["memory_id"]: finding["task_id"] for finding in self.run()["findings"]}
        return [tasks[memory_id] for memory_id in ids]

    def inherit(self, **state):
        (self.data / "state.json").write_text(json.dumps(state))

    def old_proposal(self, memory_id, replacement=None, days_ago=10):
        task, escalation = self.board.open_as_gardener()
        proposal = {"memory_id": memory_id, "task_id": task, "escalation_id": escalation, "fingerprint": "0" * 16}
        drafted = {"verdict": "needs_update", "replacement": replacement} if replacement else {"verdict": "obsolete"}
        return proposal | drafted | {"created_at": go_time(days_ago)}

    def texts(self):
        return sorted(memory["content"] for memory in self.store.live())

    def statuses(self):
        """Those of the last post to Fleetglass."""
        return {check["name"]: check["status"] for check in self.fleet.posts[-1]["checks"]}


def signals(report):
    """The kinds and targets, by memory id."""
    return {
        finding["memory_id"]: [(signal["kind"], signal["target"]) for signal in finding["signals"]]
        for finding in report["findings"] or ()
    }
