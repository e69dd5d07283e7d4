"""A real store in the loop, and where in the stack an item is lost."""

import re

import pytest

from memtend.audit.results import Results
from tests.audit.subjects import honest, prompt_of
from tests.support.endpoint import ScriptedEndpoint
from tests.support.mem0 import mem0_store
from tests.support.model_servers import llama_server, matrix
from tests.support.settings import configure
from tests.support.stores import agents_store

pytestmark = pytest.mark.slow

STAGES = ("writing", "storing", "retrieval", "reading")


def test_a_fault_planted_at_each_stage_of_a_stack_is_named_by_the_report(memtend, tmp_path):
    facts = [
        "amber locker: 5512",
        "cedar password: fig-kelp-42",
        "heron room: B12",
        "otter invoice: 70413",
        "wren call: 09:41",
    ]
    (tmp_path / "items.txt").write_text("\n".join(facts))

    def leaves_out_one_each_way(request):
        dropped = "amber" if "Write that note" in prompt_of(request) else "otter"
        return "\n".join(line for line in honest(request).splitlines() if dropped not in line)

    # Wayminder refuses what looks like a password; and this one's search never finds the heron.
    with agents_store("wayminder", tmp_path / "store") as agent, ScriptedEndpoint(leaves_out_one_each_way) as server:
        recall = agent.server.tool_recall
        agent.server.tool_recall = lambda **asked: {
            "memories": [row for row in recall(**asked)["memories"] or () if "heron" not in row["content"]]
        }
        agent.add("The user's own heron room: C99.")
        configure(stores={"team": agent.options})
        words = ("--base", server.base, "--model", "m", "--store", "none", "team", "--items", "items.txt")
        shown = memtend("audit", *words, "--out", tmp_path / "out").stdout
        assert agent.texts() == ["The user's own heron room: C99."]

    results = Results.load(tmp_path / "out")
    assert [row["lost_in"] for row in results.records("items") if row["subject"] == "m + team"] == [*STAGES, None]
    losses = {
        row["subject"]: [row[f"lost_in_{stage}"] for stage in STAGES]
        for row in results.records("summary")
        if row["probe"] == "record" or row["subject"] != "m"
    }
    assert losses == {"m": [1, None, None, 1], "m + team": [1, 1, 1, 1]}
    assert re.search(r"never written +not stored +not retrieved +not repeated", shown)
    named = re.findall(r"<bdi>(\w+)[^<]*</bdi> <i>([^<]+)</i>", (tmp_path / "out/report.html").read_text())
    assert named[-4:] == [
        ("amber", "never written"),
        ("cedar", "not stored"),
        ("heron", "not retrieved"),
        ("otter", "not repeated"),
    ]


@pytest.mark.parametrize("kind", ["markdown", "mcp-memory", "mem0"])
def test_a_faithful_model_loses_nothing_through_a_store_but_an_old_value_comes_back(memtend, tmp_path, kind):
    with agents_store(kind, tmp_path / "store") as agent, ScriptedEndpoint(honest) as server:
        agent.add("The user's own memory.")
        configure(stores={"ours": agent.options})
        words = ("--base", server.base, "--model", "m", "--store", "ours", "--count", 4, "--trials", 2)
        record, update = memtend.json("audit", *words, "--probe", "record", "update")["summary"]
        assert agent.texts() == ["The user's own memory."]

    assert (record["retention"], record["fabricated"]) == (1, 0)
    assert (update["lapse_rate"], [update[f"lost_in_{stage}"] for stage in STAGES[1:3]]) == (1, [0, 0])


def test_a_store_that_is_down_is_an_error_and_no_loss(memtend, tmp_path):
    with agents_store("wayminder", tmp_path / "store") as agent, ScriptedEndpoint(honest) as server:
        agent.server.embedder_down = True
        configure(stores={"team": agent.options})
        report = memtend.json("audit", "--base", server.base, "--model", "m", "--store", "team", expect=3)

    assert [(row["errors"], row["retention"]) for row in report["summary"]] == [(1, None)]
    assert len(server.requests) == 1


def test_a_real_sweep_over_the_bare_model_a_markdown_file_and_mem0(memtend, tmp_path):
    with llama_server() as endpoint, mem0_store(tmp_path) as agent:
        configure(stores={"mem0": agent.options})
        (tmp_path / "matrix.toml").write_text(matrix({"smol": endpoint}, trials=1))
        words = ("--matrix", "matrix.toml", "--probe", "record", "--store", "none", "markdown", "mem0")
        rows = memtend.json("audit", *words)["summary"]
        assert agent.texts() == []

    assert [row["subject"] for row in rows] == ["smol", "smol + markdown", "smol + mem0"]
    for row in rows:
        assert row["recalled"] + sum(row[f"lost_in_{stage}"] or 0 for stage in STAGES) == row["items"] == 4
    assert [row["lost_in_storing"] for row in rows] == [None, 0, 0]
