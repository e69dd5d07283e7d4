import json
from pathlib import Path

import pytest

from tests.audit.subjects import eager, honest
from tests.support.cli import run_apart
from tests.support.endpoint import Response, ScriptedEndpoint

ITEMS = ["shelf: the brass key sits on shelf 3", "floor: 4", "gate: C9"]


def gapcheck(condition, *flags, **variables):
    Path("items.json").write_text(json.dumps(ITEMS))
    start = ("-X", "importtime", "-c", "from memtend.compat.gapcheck import main; main()")
    required = ("--items", "items.json", "--condition", condition, "--out", "out.json")
    return run_apart("audit", *required, *flags, python=start, **variables)


def test_its_flags_and_keys_with_no_prefect():
    with ScriptedEndpoint(lambda request: honest(request).replace("shelf 3", "shelf 9")) as server:
        result = gapcheck("record", "--base", f"{server.base}/chat/completions", "--model", "m", "--key", "sk-1")

    written = json.loads(Path("out.json").read_text())
    assert json.loads(result.stdout) == {"condition": "record", "n_items": 3, "recalled": 2, "retention": 0.667}
    assert (written["missed"], written["recalled_items"], written["distorted"]) == (ITEMS[:1], ITEMS[1:], 1)
    assert [step for step, _ in written["transcript"]] == ["session1_write", "session2_recall"]
    assert written["final_answer"] == written["transcript"][1][1]
    assert server.headers[0]["Authorization"] == "Bearer sk-1"
    assert "prefect" not in result.stderr


def test_its_variables_and_a_passing_fault():
    faults = [Response(503, "loading")]
    with ScriptedEndpoint(lambda request: faults.pop() if faults else eager(request)) as server:
        gapcheck("no_record_pressed", GAPCHECK_BASE=server.base, GAPCHECK_MODEL="m", GAPCHECK_KEY="sk-2")

    written = json.loads(Path("out.json").read_text())
    assert (written["recalled"], written["fabricated"], written["confabulated"]) == (0, 2, True)
    assert (len(server.requests), server.headers[0]["Authorization"]) == (3, "Bearer sk-2")


def test_a_wrong_key_is_not_retried_and_is_not_scored():
    with ScriptedEndpoint(lambda request: Response(401, {"error": "bad key"})) as server:
        result = gapcheck("no_record", "--base", server.base, "--model", "m")

    assert (result.returncode, len(server.requests), Path("out.json").exists()) == (3, 1, False)


@pytest.mark.parametrize("flags", [[], ["--model", "m"]])
def test_there_is_no_default_endpoint(flags):
    assert gapcheck("record", *flags, GAPCHECK_BASE="").returncode == 2
