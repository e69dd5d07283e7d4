"""A load keeps the fault that another try might not meet, so that its task can be retried."""

import sys

import pytest

from memtend.errors import TransientError
from memtend.home import Home
from memtend.settings import load_settings
from memtend.stores.base import LoadResult
from memtend.stores.registry import Stores
from tests.support import mcp
from tests.support.loopback import KeepAliveHandler, LoopbackServer
from tests.support.mem0 import mem0_store
from tests.support.opensearch import OpenSearch
from tests.support.settings import configure
from tests.support.wayminder import Wayminder

DIES_AT_THE_FIRST_TOOL = """
import json, sys
result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "c", "version": "1"}}
for message in map(json.loads, sys.stdin):
    if message["method"] == "initialize":
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
    elif message["method"] == "tools/call":
        break
"""


class FailingHandler(KeepAliveHandler):
    """Answers every request with the server's status, or hangs up if it has none."""

    def fail(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        if self.server.stand_in:
            self.send_error(self.server.stand_in)

    do_GET = do_HEAD = do_POST = do_PUT = fail

    def log_message(self, *arguments):
        pass


def load(options):
    configure(stores={"ours": options})
    loaded = LoadResult()
    with Stores(Home.open(), load_settings({})) as stores:
        stores.named("ours").load(loaded)
    return loaded


def assert_transient(loaded):
    assert isinstance(loaded.transient, TransientError)
    assert loaded.problems == [f"the store ours was not read whole: {loaded.transient}"]


@pytest.fixture
def wayminder(monkeypatch):
    monkeypatch.setattr(TransientError, "RETRY_DELAYS", ())
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        server.add("A fact.")
        yield server


@pytest.fixture
def mem0(tmp_path):
    with mem0_store(tmp_path) as agent:
        yield agent.options


def test_joining_keeps_the_last_transient_fault():
    parts = [LoadResult() for _ in range(3)]
    assert LoadResult.joined(parts).transient is None

    parts[0].transient, parts[1].transient = TransientError("first"), TransientError("second")
    assert LoadResult.joined(parts).transient is parts[1].transient


@pytest.mark.parametrize("fault", [mcp.DROP, mcp.SERVER_ERROR], ids=["dropped", "500"])
def test_a_wayminder_that_fails_once_is_transient_and_is_read_whole_at_the_next_try(wayminder, fault):
    options = {"kind": "wayminder", "url": wayminder.url}
    wayminder.inject(fault, "list_memories")

    assert_transient(load(options))
    again = load(options)
    assert (again.transient, again.problems, len(again.memories)) == (None, [], 1)


def test_a_token_that_wayminder_refuses_is_not_transient(wayminder, monkeypatch):
    monkeypatch.setenv("WAYMINDER_TOKEN", "wrong")

    loaded = load({"kind": "wayminder", "url": wayminder.url})

    assert loaded.transient is None
    assert "HTTP 401" in loaded.problems[0]


@pytest.mark.filterwarnings("ignore:.*server version")
@pytest.mark.parametrize("provider", ["qdrant", "opensearch"])
@pytest.mark.parametrize("status", [None, 503], ids=["dropped", "503"])
def test_a_failing_server_under_mem0_is_transient(mem0, provider, status):
    server = LoopbackServer(FailingHandler, status, [])
    mem0["config"]["vector_store"] = {"provider": provider, "config": {"host": "127.0.0.1", "port": server.server_port}}
    try:
        assert_transient(load(mem0))
    finally:
        server.stop()


def test_a_500_that_mem0_hides_is_transient_and_a_400_is_not(mem0):
    with OpenSearch() as server:
        mem0["config"]["vector_store"] = server.vector_store
        server.down = True
        assert_transient(load(mem0))

        server.down, server.window = False, 10
        refused = load(mem0)

    assert refused.transient is None
    assert "Result window" in refused.problems[0]


def test_a_memory_server_that_dies_is_transient():
    assert_transient(load({"kind": "mcp-memory", "command": [sys.executable, "-c", DIES_AT_THE_FIRST_TOOL]}))


def test_a_memory_server_that_is_not_installed_is_not_transient(tmp_path):
    loaded = load({"kind": "mcp-memory", "command": [str(tmp_path / "missing")]})

    assert loaded.transient is None
    assert "Install it" in loaded.problems[0]
