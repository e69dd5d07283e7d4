import os
import sys
from contextlib import closing

import pytest

from memtend.clients.mcp import StdioServer
from memtend.errors import ReplyLostError, ServerRefusedError, ServerUnreachableError

pytestmark = pytest.mark.slow

CHILD = """
import json, os, sys, time
print("starting up", file=sys.stderr)
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    params = message["params"]
    if message["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "c", "version": "1"}}
    elif params["name"] == "crash":
        sys.exit("the disk is full")
    elif params["name"] == "hang":
        time.sleep(600)
    else:
        about = json.dumps({"pid": os.getpid(), "env": dict(os.environ)})
        result = {"content": [{"type": "text", "text": params["arguments"].get("say", about)}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def child(program=CHILD, **options):
    return closing(StdioServer("Child", [sys.executable, "-c", program], **options))


def assert_ended(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_the_child_gets_only_its_own_variables_and_ends_on_closing(monkeypatch, capfd):
    monkeypatch.setenv("OUR_SECRET", "x")
    with child(env={"GIVEN": "yes"}) as server:
        about = server.call("about")
        assert server.call("echo", say="plain words") == {"text": "plain words"}

    assert about["env"]["GIVEN"] == "yes"
    assert "OUR_SECRET" not in about["env"]
    assert capfd.readouterr().err == ""
    assert_ended(about["pid"])


def test_a_crash_is_told_with_the_last_output_and_the_next_call_starts_afresh():
    with child() as server:
        with pytest.raises(ReplyLostError, match="the disk is full"):
            server.call("crash")

        assert server.call("echo", say='{"a": 1}') == {"a": 1}


def test_a_hung_child_times_out_and_is_ended():
    with child(timeout=2) as server:
        pid = server.call("about")["pid"]
        with pytest.raises(ReplyLostError, match="silent"):
            server.call("hang")

        assert_ended(pid)


def test_a_child_that_dies_at_once_is_unreachable():
    with (
        child("raise SystemExit('no such package')") as server,
        pytest.raises(ServerUnreachableError, match="no such package"),
    ):
        server.call("about")


def test_a_missing_program_is_refused(tmp_path):
    with pytest.raises(ServerRefusedError, match="Install it"):
        StdioServer("Child", [str(tmp_path / "missing")]).call("about")


def test_a_module_in_the_current_folder_cannot_shadow_the_childs(repo):
    repo.write({"json.py": "raise SystemExit"})

    with child() as server:
        assert server.call("echo", say="words") == {"text": "words"}
