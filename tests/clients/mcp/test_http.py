import logging
import subprocess
import sys
import threading

import pytest

from memtend.clients.mcp import HttpServer, RateLimit
from memtend.errors import ReplyLostError, ServerRefusedError, ServerUnreachableError, ToolError, UsageError
from tests.support import mcp
from tests.support.mcp import STRING, Fault, Reply, StandIn, ToolFailure, schema

pytestmark = pytest.mark.slow

TOOLS = {"note": schema("text", text=STRING, name=STRING), "fail": schema("text", text=STRING)}


class Notes(StandIn):
    tools = TOOLS
    notes = ()

    def tool_note(self, text, name=""):
        self.notes += (text,)
        return {"count": len(self.notes)}

    def tool_fail(self, text):
        raise ToolFailure(text)


@pytest.fixture
def server(monkeypatch):
    with Notes() as server:
        monkeypatch.setenv("NOTES_TOKEN", server.token)
        yield server


@pytest.fixture
def connect(server, capfd, caplog):
    clients = []

    def connect(url=None, **options):
        clients.append(HttpServer("Notes", url or server.url, "NOTES_TOKEN", **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
    assert capfd.readouterr().err == ""
    assert [record for record in caplog.get_records("call") if record.name == "asyncio"] == []
    assert not logging.getLogger("mcp").propagate
    assert "memtend-mcp" not in [thread.name for thread in threading.enumerate()]


def test_it_connects_at_the_first_call_and_again_after_closing(server, connect):
    client = connect(headers={"X-Source": "us"})
    assert server.requests == []

    assert client.call("note", text="a", name=None) == {"count": 1}
    assert client.call("note", text="b", name="n") == {"count": 2}
    client.close()
    assert client.call("note", text="c") == {"count": 3}

    assert len(server.requests) == 3 + 2 * 2
    assert server.calls[0].headers["X-Source"] == "us"
    assert server.calls[0].headers["MCP-Protocol-Version"] == "2025-11-25"


def test_a_tool_error_keeps_its_exact_text_but_shows_no_token_or_escape(server, connect):
    text = f"no  such\n\x1b[2Jthing {server.token}"
    with pytest.raises(ToolError) as raised:
        connect().call("fail", text=text)

    assert raised.value.text == text
    assert str(raised.value).endswith("no such [2Jthing [masked]")


def test_a_gateway_needs_its_prefix(server, connect):
    server.tool_prefix = "notes_"
    with pytest.raises(ToolError, match="unknown tool"):
        connect().call("note", text="a")

    assert connect(tool_prefix="notes_").call("note", text="a") == {"count": 1}


@pytest.mark.parametrize(
    "fault",
    [mcp.LOSE_REPLY, mcp.DROP, mcp.SERVER_ERROR, mcp.BAD_GATEWAY, mcp.GARBAGE, Fault(True, Reply(200, "<html>"))],
)
@pytest.mark.parametrize("step", ["initialize", "notifications/initialized", "note"])
def test_a_fault_is_told_by_its_outcome_and_neither_resent_nor_left_for_the_next_call(server, connect, fault, step):
    client = connect()
    server.inject(fault, step)

    if step == "notifications/initialized" and fault.reply and fault.reply.status == 200:
        client.call("note", text="a")  # nobody reads the reply to a notification
    else:
        with pytest.raises(ReplyLostError if step == "note" else ServerUnreachableError):
            client.call("note", text="a")
        assert len(server.calls) == (step == "note")

    client.call("note", text="b")
    assert server.notes[-1] == "b"


def test_a_silent_server_times_out(server, connect):
    client = connect(timeout=2)
    server.inject(mcp.STALL)
    with pytest.raises(ReplyLostError, match="silent for 2 seconds"):
        client.call("note", text="a")

    assert client.call("note", text="b") == {"count": 2}


def test_a_stopped_server_is_unreachable(connect):
    with Notes() as stopped:
        pass
    with pytest.raises(ServerUnreachableError, match="that it is running"):
        connect(stopped.url).call("note", text="a")


@pytest.mark.parametrize("step", ["initialize", "notifications/initialized", "note"])
def test_a_429_is_waited_out(server, connect, step):
    server.inject(mcp.TOO_MANY, step)

    assert connect().call("note", text="a") == {"count": 1}
    assert len(server.requests) == 4


def test_waiting_out_429s_has_an_end(server, connect):
    server.inject(mcp.too_many(retry_after=0), times=1000)
    with pytest.raises(ServerUnreachableError, match="rate limit"):
        connect().call("note", text="a")

    assert len(server.calls) == 10


@pytest.mark.parametrize(("pace", "refused"), [(RateLimit(300, 3), False), (None, True)])
def test_one_pace_covers_every_request_of_every_client_of_a_url(server, connect, pace, refused):
    server.per_minute, server.burst = 300, 3
    for _ in range(3):
        connect(pace=pace).call("note", text="a")

    assert bool(server.refusals) == refused


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed_even_within_the_server(server, connect, status):
    with Notes() as elsewhere:
        for location in (elsewhere.url, f"{server.url}/moved"):
            server.inject(mcp.redirect(location, status))
            with pytest.raises(ServerRefusedError, match="final address"):
                connect().call("note", text="a")

    assert (elsewhere.requests, server.notes) == ([], ())


@pytest.mark.parametrize("token", ["", "wrong-one", "two\nlines"])
def test_a_missing_or_bad_token_is_refused_by_its_variable(connect, monkeypatch, token):
    client = connect()
    monkeypatch.setenv("NOTES_TOKEN", token)
    with pytest.raises(ServerRefusedError, match="NOTES_TOKEN") as raised:
        client.call("note", text="a")

    assert not token or token not in str(raised.value)


def test_a_wrong_path_or_host_is_refused_with_the_fix(server, connect):
    with pytest.raises(ServerRefusedError, match="ends in /mcp"):
        connect(server.url.removesuffix("mcp")).call("note", text="a")
    server.allowed_hosts = set()
    with pytest.raises(ServerRefusedError, match=r"host is not allowed.*host name"):
        connect().call("note", text="a")


@pytest.mark.parametrize("form", ["http://me:hunter2@{}", "http://{}?token=hunter2", "hunter2@{}", "http://[hunter2"])
def test_an_address_with_credentials_is_refused_and_not_shown(server, connect, form):
    with pytest.raises(UsageError) as raised:
        connect(form.format(server.url.removeprefix("http://")))

    assert "hunter2" not in str(raised.value)


def test_loopback_is_reached_without_the_proxy(connect, monkeypatch):
    with Notes() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name.upper(), raising=False)
            monkeypatch.setenv(name, "" if name == "no_proxy" else proxy.url.removesuffix("/mcp"))

        assert connect().call("note", text="a") == {"count": 1}
        assert proxy.requests == []


def test_the_sdk_loads_at_the_first_call_and_an_open_connection_does_not_keep_the_process(server):
    program = (
        "import sys; from memtend.clients.mcp import HttpServer;"
        "client = HttpServer('Notes', sys.argv[1], 'NOTES_TOKEN');"
        "print('mcp' in sys.modules, client.call('note', text='a'))"
    )
    ran = subprocess.run([sys.executable, "-c", program, server.url], capture_output=True, text=True, timeout=60)

    assert (ran.stdout, ran.stderr) == ("False {'count': 1}\n", "")
