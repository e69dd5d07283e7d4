"""What is particular to mem0, against the real package."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from memtend.errors import ConflictError, MemtendError, UsageError
from memtend.stores import mem0
from memtend.stores.mem0 import Mem0Store
from tests.support.mem0 import mem0_store
from tests.support.opensearch import OpenSearch
from tests.support.settings import configure

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(tmp_path):
    with mem0_store(tmp_path) as store:
        yield store


@pytest.fixture
def opensearch(agent):
    with OpenSearch() as server:
        agent.options["config"]["vector_store"] = server.vector_store
        yield server


@pytest.fixture
def faiss(agent, tmp_path):
    """The folder of a real FAISS store with one memory."""
    folder = tmp_path / "faiss"
    folder.mkdir()
    agent.options["config"]["vector_store"]["provider"] = "faiss"
    agent.options["config"]["vector_store"]["config"]["path"] = str(folder)
    agent.add("Here.")
    return folder


def opened(agent, **options):
    return closing(Mem0Store("ours", {"config": agent.options["config"], **options}))


def test_every_scope_is_listed_past_any_limit_and_expired_memories_are_left_out(agent, monkeypatch):
    monkeypatch.setattr(mem0, "_FIRST_LIMIT", 5)
    with agent.memory() as memory:
        for number in range(30):
            memory.add(f"Fact {number}.", user_id="owner", infer=False)
            memory.add(f"Lapsed {number}.", user_id="owner", infer=False, expiration_date="2020-01-01")
        memory.add("A tool's fact.", agent_id="tool", infer=False)

    with opened(agent) as store:
        assert sorted(record.scope for record in store.records()) == ["owner"] * 30 + ["tool"]
    with opened(agent, agent_ids=["tool"]) as store:
        assert [record.text for record in store.records()] == ["A tool's fact."]


def test_a_restored_memory_has_its_scope_metadata_and_age_and_a_twin_does_not_pass_for_it(agent):
    for _ in range(2):
        agent.add("Twice.", user_id="owner", run_id="r1", metadata={"topic": ["a"]}, expiration_date="2999-01-01")
    before = sorted(agent.payloads().values(), key=lambda payload: payload["created_at"])

    with opened(agent) as store:
        record = next(iter(store.records()))
        store.forget(record)
        assert store.restore(record).key == store.restore(record).key

    assert sorted(agent.payloads().values(), key=lambda payload: payload["created_at"]) == before


def test_a_write_reads_first_and_changes_nothing_while_the_embedder_is_down(agent):
    agent.add("Old.")
    with opened(agent) as store:
        (record,) = store.records()
        with pytest.raises(ConflictError):
            store.forget(replace(record, text="Other."))
        agent.embedder.down = True
        with pytest.raises(MemtendError, match="mem0 failed"):
            store.replace(record, replace(record, text="New."))

    assert agent.texts() == ["Old."]


def test_a_folder_that_is_in_use_or_is_not_there_is_no_empty_store(agent, tmp_path):
    with agent.memory(), opened(agent) as store, pytest.raises(MemtendError, match="is in use"):
        list(store.records())
    agent.options["config"]["vector_store"]["config"]["path"] = str(tmp_path / "typo")
    with opened(agent) as store, pytest.raises(MemtendError, match="absolute path of its folder"):
        list(store.records())


def test_the_configuration_may_be_a_file_and_must_name_its_embedder(agent, tmp_path):
    agent.add("Here.")
    (tmp_path / "mem0.json").write_text(json.dumps(agent.options["config"]))
    with opened(agent, config=str(tmp_path / "mem0.json")) as store:
        assert len(list(store.records())) == 1

    from mem0.memory import telemetry

    assert telemetry.MEM0_TELEMETRY is False
    with pytest.raises(UsageError, match="`embedder`"):
        Mem0Store("ours", {"config": {"vector_store": {}}})


def test_a_misspelt_collection_is_no_empty_store(agent):
    agent.add("Here.")
    agent.options["config"]["vector_store"]["config"]["collection_name"] = "typo"
    with opened(agent) as store, pytest.raises(MemtendError, match="no collection `typo`"):
        list(store.records())


def test_nothing_is_printed_or_written_in_the_users_home(agent, tmp_path, monkeypatch):
    monkeypatch.delenv("MEM0_DIR")
    options = {"config": agent.options["config"]}
    code = f"from memtend.stores.mem0 import Mem0Store; list(Mem0Store('ours', {options!r}).records())"

    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout == b""
    assert not list((tmp_path / "user").iterdir())


def test_a_garden_is_incomplete_while_the_server_fails(agent, opensearch, memtend):
    opensearch.fill("owner", 3)
    opensearch.down = True
    configure(stores={"ours": agent.options})

    (problem,) = memtend.garden(expect=3)["problems"]

    assert "ours was not read whole" in problem
    assert "all shards failed" in problem


def test_a_listing_that_missed_a_shard_is_a_problem(agent, opensearch):
    opensearch.failed_shards = 1
    with opened(agent) as store, pytest.raises(MemtendError, match="missed a shard"):
        list(store.records())


def test_a_store_is_read_whole_up_to_its_result_window_and_past_it_is_a_problem(agent, opensearch):
    opensearch.fill("owner", 9999)
    with opened(agent) as store:
        assert len(list(store.records())) == 9999

    opensearch.fill("other", 2)
    with opened(agent) as store, pytest.raises(MemtendError, match=r"Result window.*10,000 memories.*`user_ids`"):
        list(store.records())
    with opened(agent, user_ids=["other"]) as store:
        assert len(list(store.records())) == 2


def test_a_memory_that_cannot_be_fetched_does_not_pass_for_a_forgotten_one(agent, opensearch):
    opensearch.fill("owner", 1)
    with opened(agent) as store:
        (record,) = store.records()
        opensearch.down = True
        with pytest.raises(MemtendError, match="all shards failed"):
            store.current(record)
        opensearch.down, opensearch.documents = False, []
        assert store.current(record) is None


def test_a_scope_is_read_whole_where_the_limit_is_applied_before_the_filter(agent, monkeypatch):
    """As mem0 does for Cassandra, of which no server is at hand."""
    points = [SimpleNamespace(id=n, payload={"user_id": "other" if n < 1500 else "owner"}) for n in range(1502)]

    def get_all(filters, top_k, **_):
        return {"results": [{"id": p.id, "memory": "Fact."} for p in points[:top_k] if p.payload == filters]}

    table = SimpleNamespace(list=lambda filters, top_k: [points[:top_k]])
    memory = SimpleNamespace(get_all=get_all, vector_store=table, close=lambda: None)
    monkeypatch.setattr(mem0.Mem0Library, "_open", lambda _: memory)
    agent.options["config"]["vector_store"] = {"provider": "cassandra"}

    with opened(agent, user_ids=["owner"]) as store:
        assert [record.key for record in store.records()] == ["1500", "1501"]


@pytest.mark.parametrize(
    ("provider", "place"),
    [
        ("faiss", {"path": "typo/index"}),
        ("chroma", {"path": "typo"}),
        ("milvus", {"url": "typo.db"}),
        ("qdrant", {"path": "typo", "host": "no-port.invalid"}),
    ],
)
def test_a_misspelt_local_path_is_an_error_and_is_not_created(agent, tmp_path, provider, place):
    agent.options["config"]["vector_store"] = {"provider": provider, "config": place}
    with opened(agent) as store, pytest.raises(MemtendError, match=r"the vector store's `(path|url)`"):
        list(store.records())
    assert not list(tmp_path.glob("typo*"))


@pytest.mark.parametrize("lost", ["agent.faiss", "agent.json"])
def test_half_a_faiss_store_is_an_error_and_is_not_overwritten(agent, faiss, lost):
    (faiss / lost).unlink()
    before = {file: file.read_bytes() for file in faiss.iterdir()}
    with opened(agent) as store, pytest.raises(MemtendError, match="no collection `agent`"):
        list(store.records())
    assert {file: file.read_bytes() for file in faiss.iterdir()} == before


@pytest.mark.parametrize("damaged", ["agent.faiss", "agent.json"])
def test_a_damaged_faiss_store_is_an_error_each_time_that_it_is_read(agent, faiss, damaged):
    (faiss / damaged).write_text("{")
    with opened(agent) as store:
        for _ in range(2):
            with pytest.raises(MemtendError, match="Failed to load FAISS"):
                list(store.records())


def test_a_write_that_faiss_could_not_save_is_not_taken_as_made(agent, faiss, tmp_path):
    with opened(agent) as store:
        (record,) = store.records()
        faiss.rename(tmp_path / "away")
        faiss.write_text("in the way")
        with pytest.raises(MemtendError, match="Failed to save FAISS"):
            store.forget(record)
        faiss.unlink()
        (tmp_path / "away").rename(faiss)
        assert store.current(record).text == "Here."
