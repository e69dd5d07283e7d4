"""What is particular to mem0, against the real package."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from memtend.errors import Conflict, MemtendError, UsageError
from memtend.stores.mem0 import Mem0Store
from memtend.stores.mem0 import store as module
from tests.support.mem0 import mem0_store


@pytest.fixture
def agent(tmp_path):
    with mem0_store(tmp_path) as store:
        yield store


def opened(agent, **options):
    return closing(Mem0Store("ours", {"config": agent.options["config"], **options}))


def test_every_scope_is_listed_past_any_limit_and_expired_memories_are_left_out(agent, monkeypatch):
    monkeypatch.setattr(module, "FIRST_ASK", 5)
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
        with pytest.raises(Conflict):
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
