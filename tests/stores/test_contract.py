"""The one contract that every store passes."""

import pytest

from memtend.errors import ConflictError
from memtend.garden.load import load
from memtend.garden.run import GardenRun
from memtend.stores.registry import Stores
from tests.support.repository import source
from tests.support.settings import configure
from tests.support.stores import KINDS, agents_store

QUERIES, EXPORTS, GREETING = (
    "Queries are in `src/db.py`.",
    "Exports come from `src/export.py`.",
    "Greet with Grüß Gott.",
)
ALL = sorted([QUERIES, EXPORTS, GREETING])


@pytest.fixture(params=KINDS)
def agent(request, repo, tmp_path):
    repo.commit({"src/db.py": source("db"), "src/export.py": source("export")}, days_ago=40)
    with agents_store(request.param, tmp_path / "store") as store:
        for text in ALL:
            store.add(text)
        repositories = {"shop": {"url": repo.root.as_uri()}}
        configure(stores={"ours": store.options | {"repository": "shop"}}, repositories=repositories)
        yield store


def memories():
    loaded = load(prepared())
    assert loaded.problems == []
    return {memory.text: memory for memory in loaded.memories}


def prepared():
    return GardenRun.prepare([], None, [], {}, 0)


def using(memory, step, *arguments):
    """One step on a store that is opened for it, as after a restart."""
    run = prepared()
    with Stores(run.home, run.settings) as stores:
        return getattr(stores.of(memory), step)(*arguments)


def test_a_write_changes_one_memory_and_is_known_to_be_made_only_once_it_is(agent):
    found = memories()
    memory = found[QUERIES]
    assert sorted(found) == ALL
    assert memory.id in using(memory, "locate", [memory])

    write = using(memory, "plan", memory, "Queries moved.")
    assert using(memory, "resume", write) is None
    assert sorted(agent.texts()) == ALL
    made = using(memory, "make", write)

    assert using(memory, "resume", write).result.id == made.result.id
    assert sorted(agent.texts()) == sorted(["Queries moved.", EXPORTS, GREETING])
    after = memories()
    assert (after["Queries moved."].id, after[EXPORTS].id) == (made.result.id, found[EXPORTS].id)
    assert memory.id not in using(memory, "locate", [memory])


def test_what_the_agent_has_rewritten_is_neither_written_nor_undone(agent):
    found = memories()
    queries, exports = found[QUERIES], found[EXPORTS]
    made = using(queries, "make", using(queries, "plan", queries, "Queries moved."))
    agent.rewrite("Queries moved.", "Queries are the agent's now.")
    agent.rewrite(EXPORTS, "Exports are the agent's now.")

    for memory, step, *arguments in [
        (queries, "plan_undo", made, queries),
        (exports, "plan", exports, "Ours."),
        (exports, "plan", exports, None),
    ]:
        with pytest.raises(ConflictError):
            using(memory, step, *arguments)
    assert sorted(agent.texts()) == ["Exports are the agent's now.", GREETING, "Queries are the agent's now."]


def test_the_whole_loop_and_its_undoing(agent, repo, memtend):
    repo.move("src/db.py", "src/storage/db.py")
    repo.commit({"src/export.py": None})

    assert memtend.garden()["proposed"] == 2
    answered = [memtend.answer("--apply", about="Queries"), memtend.answer("--forget", about="Exports")]
    report = memtend.garden()

    assert (report["applied"], report["flagged"], report["memories"]) == (2, 0, 2)
    assert sorted(agent.texts()) == [GREETING, "Queries are in `src/storage/db.py`."]
    for proposal in answered:
        memtend("undo", proposal)
    assert sorted(agent.texts()) == ALL
    assert memtend.garden()["flagged"] == 0
    assert len(memtend.json("history")["writes"]) == 4
