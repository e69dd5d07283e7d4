"""What is particular to the MCP reference memory server, against the real package."""

import json
from contextlib import closing

import pytest

from memtend.errors import MemtendError, UnwritableError
from memtend.garden.load import load
from memtend.garden.run import GardenRun
from memtend.stores.registry import Stores, open_record_store
from tests.support.mcp_memory import mcp_memory_store
from tests.support.settings import configure

pytestmark = pytest.mark.slow

ENTITY = {"type": "entity", "name": "project", "entityType": "topic", "observations": ["Old."]}


@pytest.fixture
def agent(tmp_path):
    with mcp_memory_store(tmp_path) as store:
        yield store


@pytest.fixture
def store(agent):
    with closing(open_record_store("ours", agent.options)) as opened:
        yield opened


def test_a_replacement_cut_off_between_its_two_calls_is_finished_and_never_merges_with_a_twin(agent):
    agent.add("Old.")
    agent.add("Twin.")
    configure(stores={"ours": agent.options})
    run = GardenRun.prepare([], None, [], {}, 0)
    memory = load(run).memories[0]
    with Stores(run.home, run.settings) as stores:
        with pytest.raises(UnwritableError, match="those very words"):
            stores.of(memory).plan(memory, "Twin.")
        write = stores.of(memory).plan(memory, "New.")
        agent.add("New.")

        assert stores.of(memory).resume(write).result.text == "New."
    assert agent.texts() == ["Twin.", "New."]


def test_restoring_brings_back_an_entity_that_has_gone(agent, store):
    agent.add("Old.")
    (record,) = store.records()
    agent.server.call("delete_entities", entityNames=["project"])

    assert store.restore(record) == store.restore(record) == record
    assert json.loads(agent.file.read_text()) == ENTITY


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ([ENTITY | {"owner": "me"}], "would drop"),
        ([ENTITY, {"type": "note"}], "would drop"),
        ([ENTITY | {"observations": []}, ENTITY], "two entities"),
    ],
)
def test_a_write_that_would_lose_data_or_miss_is_refused(agent, store, lines, complaint):
    agent.file.write_text(content := "\n".join(map(json.dumps, lines)))
    (record,) = store.records()

    with pytest.raises(MemtendError, match=complaint):
        store.forget(record)
    assert agent.file.read_text() == content


def test_a_missing_or_damaged_file_is_no_empty_store(agent, store):
    with pytest.raises(MemtendError, match="does not exist"):
        list(store.records())
    agent.file.write_text(f"{json.dumps(ENTITY)}\n{{")
    with pytest.raises(MemtendError, match="read_graph"):
        list(store.records())
