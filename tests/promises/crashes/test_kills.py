"""A quick part of `python -m benchmarks.crashes`, and the crashes that need more than a rerun."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from memtend.garden.ledger import Ledger
from memtend.garden.models import State
from memtend.home import Home
from tests.promises.crashes import story as stories
from tests.promises.crashes.effects import NO_EXCHANGE
from tests.promises.crashes.story import AFTER, APPLIED, BEFORE, EXPORTS, FILES, QUERIES, REPAIRED
from tests.promises.crashes.sweep import sweep
from tests.support.taskboard import KEEP

pytestmark = pytest.mark.slow

WRITES = [(EXPORTS, None), (QUERIES, REPAIRED)]


@pytest.mark.parametrize(("store", "inbox", "rounds"), [("markdown", "ledger", 6), ("wayminder", "taskboard", 2)])
def test_seeded_kills_in_every_phase_are_survived(victims, shop, tmp_path, store, inbox, rounds):
    counts = sweep(victims, shop, tmp_path, store, inbox, rounds=rounds)

    assert [counts[phase][0] for phase in ("ask", "apply", "undo")] == [rounds] * 3


@pytest.mark.parametrize(
    ("store", "kills"),
    [
        ("mcp-memory", {"apply": "call delete_observations", "undo": "sql UPDATE journal SET"}),
        ("mem0", {"apply": "sql INSERT INTO history", "undo": "sql UPDATE journal SET"}),
    ],
)
def test_a_kill_inside_a_stores_own_write_is_survived(victims, shop, tmp_path, store, kills):
    with stories.story(victims, shop, tmp_path / "story", store) as story:
        ends = story.tell(kills)

    assert {phase for phase, ended in ends.items() if ended.killed} == kills.keys()


def test_the_check_fails_when_the_record_of_a_begun_write_is_lost(decided):
    decided.run("garden", at="os.rename exports.md")
    with Ledger.open(Home.open().ledger) as ledger:
        ledger.abandon(*ledger.interrupted())
    decided.run("garden")

    with pytest.raises(AssertionError, match="the files are"):
        decided.check_stored(AFTER, APPLIED, WRITES)


def test_an_answer_cannot_be_changed_once_a_crash_has_hidden_its_write(decided, memtend):
    decided.run("apply", at="sql UPDATE journal SET")
    with Ledger.open(Home.open().ledger) as ledger:
        (begun,) = ledger.interrupted()

    assert "already written" in memtend("review", "answer", begun.proposal_id, "--keep", expect=2).stderr


def test_nor_can_it_on_the_board(victims, shop, tmp_path):
    with stories.story(victims, shop, tmp_path / "story", inbox="taskboard") as story:
        story.ask()
        story.answer()
        story.run("garden", at="sql UPDATE journal SET")
        (task,) = (task for task, messages in story.board.messages.items() if "Exports" in str(messages))
        story.board.edit_answer(task, KEEP)

        story.apply()

        with Ledger.open(Home.open().ledger) as ledger:
            assert {proposal.decision.action for proposal in ledger.proposals(State.WRITTEN)} == {"apply", "forget"}


def test_a_topic_that_an_agent_adds_to_after_the_crash_keeps_its_index_line(decided):
    decided.run("apply", at="os.rename exports.md")
    (decided.agent.folder / "exports.md").write_text(f"{EXPORTS}\n\nThey are slow.\n")

    assert decided.run("history", at="write the rest").killed  # as it puts the line back
    decided.run("history")

    assert decided.agent.files() == FILES | {"exports.md": f"{EXPORTS}\n\nThey are slow.\n"}
    assert decided.journal() == []


def test_an_undo_is_finished_in_an_index_that_an_agent_changed_after_the_crash(decided):
    decided.apply()
    decided.run("undo", *decided.ids(State.WRITTEN), at="os.rename .MEMORY.md.memtend")
    index = decided.agent.folder / "MEMORY.md"
    index.write_text(f"{index.read_text()}- [Tax](tax.md)\n")

    decided.run("history")

    assert index.read_text() == f"{FILES['MEMORY.md']}- [Tax](tax.md)\n"


@pytest.mark.parametrize("action", ["forget", "apply"])
@pytest.mark.parametrize(
    ("point", "is_made"),
    [
        ("open .notes.md.memtend", False),
        ("os.rename .notes.md.memtend", False),
        ("exchange notes.md", False),
        ("sql UPDATE journal SET", True),
    ],
)
def test_the_journal_tells_our_write_from_an_agents_rewording_after_the_crash(story, action, point, is_made):
    story.ask()
    (queries,) = (proposal.id for proposal in story.proposals() if proposal.memory.text == QUERIES)
    story.run("answer", {queries: action})
    assert story.run("apply", at=point).killed
    (story.agent.folder / "notes.md").write_text(FILES["notes.md"].replace(QUERIES, "Ask Ana about queries."), "utf-8")

    story.run("history")

    assert [entry.before for entry in story.journal()] == [QUERIES] * is_made


def test_kills_are_survived_where_files_cannot_be_exchanged(victims, shop, tmp_path, monkeypatch):
    monkeypatch.setenv(NO_EXCHANGE, "1")

    for number, point in enumerate(["os.link notes.md", "os.remove .notes.md.memtend-old"]):
        with stories.story(victims, shop, tmp_path / str(number)) as story:
            ends = story.tell({"apply": point, "undo": point})
        assert (ends["apply"].killed, ends["undo"].killed) == (True, True)


_KILLED_GARDEN = """
import os, signal
from memtend.cli import main
from tests.promises.crashes.effects import watch

watch(lambda point: point == "os.rename exports.md" and os.kill(os.getpid(), signal.SIGKILL))
main(["garden"])
"""


def test_the_real_garden_finishes_what_it_was_killed_in(decided, memtend, prefect_server):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    killed = subprocess.run([sys.executable, "-c", _KILLED_GARDEN], env=environment, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert (sorted(decided.agent.texts()), decided.agent.files()["MEMORY.md"]) == (BEFORE, APPLIED["MEMORY.md"])
    (leftover := Home.open().path / ".memtend-dry-run-killed").mkdir()

    assert memtend.garden()["applied"] == 2

    decided.check_stored(AFTER, APPLIED, WRITES)
    assert not leftover.exists()
