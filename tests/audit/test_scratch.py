"""Scratch scopes in the real mem0, the real memory server, Markdown, and a stand-in for Wayminder."""

import json
import math
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memtend.audit.scratch import Scratches
from memtend.errors import MemtendError, TransientError, UsageError
from memtend.home import Home
from memtend.settings import Settings
from memtend.stores.registry import open_record_store
from tests.support.mcp import DROP, LOSE_REPLY, SERVER_ERROR
from tests.support.stores import agents_store

pytestmark = pytest.mark.slow

KINDS = ["markdown", "mem0", "mcp-memory", "wayminder"]
THEIRS = "The harbour gate code is 1111"
GATE, FERRY = "The harbour gate code is 7342", "Zoë's ferry leaves at dawn"
_TRIAL = """
import json, sys
from memtend.audit.scratch import Scratches
from memtend.home import Home
from memtend.settings import Settings
with Scratches(Home.open(), Settings(stores={"mine": json.loads(sys.argv[1])})) as all, all.opened("mine") as scratch:
    print(json.dumps(scratch.add([sys.argv[2]])), flush=True)
    sys.stdin.read()
"""


def on(*kinds):
    return pytest.mark.parametrize("agent", kinds, indirect=True)


@pytest.fixture
def agent(request, tmp_path, monkeypatch):
    monkeypatch.setattr(TransientError, "RETRY_DELAYS", (0, 0, 0))
    with agents_store(request.param, tmp_path / "agent") as agent:
        agent.kind, agent.folder = request.param, tmp_path / "agent"
        agent.add(THEIRS)
        if agent.kind == "wayminder":  # these come with every scope, and are enough to fill a recall
            for number in range(6):
                agent.server.add(f"harbour gate code {number}", scope=("global", "personal")[number % 2])
        yield agent


def scratches_of(options=None):
    return Scratches(Home.open(), Settings(stores={"mine": options} if options else {}))


def state_of(agent):
    if agent.kind == "wayminder":
        return agent.server.live()
    if agent.kind == "mem0":
        collections = list(json.loads((agent.folder / "qdrant/meta.json").read_text())["collections"])
        return agent.payloads(), collections, (agent.folder / "history.db").read_bytes()
    return {file.name: file.read_bytes() for file in agent.folder.iterdir()}


def left_at_home():
    return sorted((Home.open().path / "scratch").glob("*"))


def gardened(agent):
    with closing(open_record_store("mine", agent.options)) as store:
        return [record.text for record in store.records()]


@on(*KINDS)
def test_a_scope_keeps_and_finds_only_its_own_memories_and_leaves_the_users_as_they_were(agent, capfd):
    before = state_of(agent)
    with scratches_of(agent.options) as scratches:
        with scratches.opened("mine") as scratch:
            assert scratch.search("harbour gate code") == []
            assert scratch.add([GATE, " "]) == [GATE]
            assert scratch.add([FERRY]) == [GATE, FERRY]
            found = scratch.search("harbour gate code")
            assert found[0] == GATE
            assert set(found) <= {GATE, FERRY}
            assert scratch.add(["half a pair \ud83d"])[-1] == "half a pair ?"
            scratch.clean_up()
            scratch.clean_up()
            assert scratch.search("harbour gate code") == []
        assert left_at_home() == []
    assert state_of(agent) == before
    assert capfd.readouterr() == ("", "")


@on(*KINDS)
def test_trials_at_the_same_time_do_not_see_each_other_and_are_not_taken_for_leftovers(agent):
    before, together = state_of(agent), threading.Barrier(3, timeout=60)

    def trial(word):
        with scratches.opened("mine") as scratch:
            scratch.add([f"lantern {word}"])
            together.wait()
            assert scratches.clean_leftovers() == []
            together.wait()
            return scratch.add([]), scratch.search("lantern")

    words = ["red", "green", "blue"]
    with scratches_of(agent.options) as scratches, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(trial, words)) == [([f"lantern {word}"],) * 2 for word in words]
    assert (state_of(agent), left_at_home()) == (before, [])


@on(*KINDS)
def test_a_killed_trial_is_hidden_from_the_garden_and_cleaned_by_the_next_audit(agent):
    before = state_of(agent)
    command = [sys.executable, "-c", _TRIAL, json.dumps(agent.options), GATE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trial:
        try:
            assert json.loads(trial.stdout.readline()) == [GATE]
            held = left_at_home()
            with scratches_of(agent.options) as scratches:
                assert scratches.clean_leftovers() == []
        finally:
            trial.kill()
    assert left_at_home() == held
    (record,) = (path for path in held if path.suffix == ".json")
    assert json.loads(record.read_text()) == {"store": "mine", "kind": agent.kind, "scope": record.stem}
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in [record.parent, *held])
    if agent.kind in ("mem0", "wayminder"):
        assert GATE in agent.texts()
        assert set(gardened(agent)) == set(agent.texts()) - {GATE}
    with scratches_of(agent.options):
        assert left_at_home() == []
    assert state_of(agent) == before


@on("wayminder")
def test_a_store_that_is_down_at_the_end_fails_no_trial_and_is_cleaned_when_it_is_back(agent):
    before = state_of(agent)
    with scratches_of(agent.options) as scratches:
        with scratches.opened("mine") as scratch:
            scratch.add([GATE])
            agent.server.inject(SERVER_ERROR, times=math.inf)
        (problem,) = scratches.clean_leftovers()
    assert f"{agent.server.live()[-1]['scope']} may still be in mine" in problem
    agent.server.clear_faults()
    assert "no longer has that wayminder store" in scratches_of().clean_leftovers()[0]
    assert GATE in agent.texts()
    with scratches_of(agent.options):
        assert (state_of(agent), left_at_home()) == (before, [])


@on("mem0")
def test_cleaning_up_outside_an_audit_leaves_mem0_free_for_the_agent(agent):
    before, scratches = state_of(agent), scratches_of(agent.options)
    with agent.memory(), scratches, scratches.opened("mine") as scratch, pytest.raises(MemtendError, match="in use"):
        scratch.add([GATE])
    assert left_at_home()
    assert scratches.clean_leftovers() == []
    assert (state_of(agent), left_at_home()) == (before, [])


@on("wayminder")
@pytest.mark.parametrize("fault", [LOSE_REPLY, DROP])
@pytest.mark.parametrize("tool", ["remember", "forget"])
def test_a_lost_reply_from_wayminder_neither_doubles_a_memory_nor_leaves_one(agent, tool, fault):
    before = state_of(agent)
    agent.server.inject(fault, tool)
    with scratches_of(agent.options) as scratches:
        with scratches.opened("mine") as scratch:
            assert scratch.add([GATE, FERRY]) == [GATE, FERRY]
        assert (state_of(agent), agent.server.pending_faults) == (before, 0)
        assert bool(left_at_home()) == (tool == "remember")  # a write that had no answer may yet land
        assert (scratches.clean_leftovers(), left_at_home()) == ([], [])


@on("wayminder")
def test_what_wayminder_refuses_or_merges_is_missing_and_it_recalls_five(agent):
    agent.server.max_bytes = 200
    long = " ".join(f"w{number}" for number in range(30))
    with scratches_of(agent.options) as scratches, scratches.opened("mine") as scratch:
        assert scratch.add(["password: not-a-real-one", "x" * 201, "y" * 99_000, long, f"{long} z"]) == [f"{long} z"]
        scratch.add([f"buoy {number}" for number in range(7)])
        assert len(scratch.search("buoy")) == 5


@on("wayminder")
def test_wayminders_embedder_being_down_is_a_passing_fault_and_no_finding(agent):
    agent.server.embedder_down = True
    with scratches_of(agent.options) as scratches, scratches.opened("mine") as scratch:
        with pytest.raises(TransientError, match="embedder"):
            scratch.add([GATE])
        with pytest.raises(TransientError, match="embedder"):
            scratch.search(GATE)


@on("mem0")
def test_mem0s_embedder_being_down_is_a_passing_fault_and_does_not_stop_the_cleaning(agent):
    before = state_of(agent)
    with scratches_of(agent.options) as scratches, scratches.opened("mine") as scratch:
        scratch.add([GATE])
        agent.embedder.down = True  # answers 404, as for a model that it does not have
        with pytest.raises(MemtendError) as lasting:
            scratch.add([FERRY])
        assert not isinstance(lasting.value, TransientError)
        agent.embedder.shutdown()
        agent.embedder.server_close()
        with pytest.raises(TransientError):
            scratch.search(GATE)
    assert (state_of(agent), left_at_home()) == (before, [])


@on("mcp-memory")
def test_the_memory_server_gets_our_file_though_its_env_names_theirs_and_no_name_matches_a_query(agent):
    before = state_of(agent)
    options = {"kind": "mcp-memory", "command": agent.options["command"], "env": {"MEMORY_FILE_PATH": str(agent.file)}}
    with scratches_of(options) as scratches, scratches.opened("mine") as scratch:
        assert scratch.add(["¿", "¿"]) == ["¿", "¿"]
        assert not any(scratch.search(query) for query in "abcdefghijklmnopqrstuvwxyz0123456789-")
    assert state_of(agent) == before


@on("mcp-memory")
@pytest.mark.skipif(not shutil.which("env"), reason="needs env")
@pytest.mark.parametrize("is_empty", [False, True])
def test_a_command_that_insists_on_the_users_file_is_refused_even_if_that_is_empty(agent, is_empty):
    if is_empty:
        agent.file.write_text("")
    before = state_of(agent)
    options = agent.options | {"command": ["env", f"MEMORY_FILE_PATH={agent.file}", *agent.options["command"]]}
    with scratches_of(options) as scratches, scratches.opened("mine") as scratch:
        with pytest.raises(UsageError, match="among your memories"):
            scratch.add([GATE])
        with pytest.raises(UsageError, match="among your memories"):
            scratch.search("gate")
    assert (state_of(agent), left_at_home()) == (before, [])


@pytest.mark.parametrize(("width", "loaded"), [(10, 200), (997, 25)])
def test_markdown_holds_everything_but_loads_only_200_lines_or_25_kb(width, loaded):
    memories = [f"m{number}".ljust(width, "x") for number in range(210)]
    with scratches_of() as scratches, scratches.opened("markdown") as scratch:
        assert scratch.add(memories) == memories
        assert scratch.search("m209") == memories[:loaded]


def test_a_memory_of_several_lines_is_one_item_in_markdown():
    with scratches_of() as scratches, scratches.opened("markdown") as scratch:
        assert [text.split() for text in scratch.add(["one\ntwo", "three"])] == [["one", "two"], ["three"]]


def test_a_trial_that_fails_is_cleaned_up_too():
    with scratches_of() as scratches, pytest.raises(KeyError), scratches.opened("markdown") as scratch:  # noqa: PT012
        scratch.add([GATE])
        raise KeyError
    assert left_at_home() == []


def test_a_damaged_record_is_a_problem_and_is_kept():
    (record := Home.open().path / "scratch/memtend-scratch-1.json").parent.mkdir()
    record.write_text("[")
    with scratches_of() as scratches:
        (problem,) = scratches.clean_leftovers()
    assert str(record) in problem
    assert record.exists()


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("markdwn", None, "did you mean `markdown`"),
        ("mine", {"kind": "folder"}, "an audit can use only"),
        ("mine", {"kind": "wayminder"}, "url"),
    ],
)
def test_a_store_that_an_audit_cannot_use_is_a_usage_error(name, options, said):
    with pytest.raises(UsageError, match=said):
        scratches_of(options).check(name)


@on("wayminder")
def test_checking_a_store_connects_to_nothing(agent):
    with scratches_of(agent.options | {"repository": "shop"}) as scratches:
        scratches.check("mine")
    assert (agent.server.requests, left_at_home()) == ([], [])


def test_importing_it_loads_no_stores_library():
    code = "import sys, memtend.audit.scratch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mem0", "mcp", "prefect", "markdown_it"}.intersection(loaded)
