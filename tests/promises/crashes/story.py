"""Three stale memories are asked about, answered, applied and undone, with a kill in each phase and checks after it."""

import random
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from memtend.garden.ledger import Ledger
from memtend.garden.load import load
from memtend.garden.models import State
from memtend.garden.run import GardenRun
from memtend.home import Home
from tests.support import taskboard
from tests.support.repository import Repository, source
from tests.support.settings import configure
from tests.support.stores import agents_store

STORES, INBOXES = ("markdown", "wayminder", "mcp-memory", "mem0"), ("ledger", "taskboard")
QUERIES, REPAIRED = "Queries are in `src/db.py`.", "Queries are in `src/storage/db.py`."
EXPORTS, REPORTS, GREETING = "Exports come from `src/export.py`.", "Reports use `src/report.py`.", "Say Grüß Gott."
ACTIONS = {QUERIES: "apply", EXPORTS: "forget", REPORTS: "keep"}
BEFORE, AFTER = sorted([*ACTIONS, GREETING]), sorted([REPAIRED, REPORTS, GREETING])
NOTES = f"- {QUERIES}\n- {REPORTS}\n- {GREETING}\n"
LISTING = "- [Exports](exports.md)\n"
FILES = {"MEMORY.md": f"{LISTING}- [Notes](notes.md)\n", "notes.md": NOTES, "exports.md": f"{EXPORTS}\n"}
APPLIED = {"MEMORY.md": "- [Notes](notes.md)\n", "notes.md": NOTES.replace(QUERIES, REPAIRED)}
_OPTIONS = {"apply": taskboard.APPLY, "forget": taskboard.FORGET, "keep": taskboard.KEEP}


class Topics:
    """An agent's folder with an index. Forgetting the exports takes their file and its index line."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.options = folder, {"kind": "markdown", "path": str(folder)}
        for name, text in FILES.items():
            (folder / name).write_text(text, "utf-8")

    def files(self):
        return {file.name: file.read_bytes().decode(errors="replace") for file in self.folder.iterdir()}

    def texts(self):
        topics = (text for name, text in self.files().items() if name in ("notes.md", "exports.md"))
        return [line.removeprefix("- ") for text in topics for line in text.splitlines()]


def shop_at(folder):
    shop = Repository(folder)
    shop.commit({f"src/{name}.py": source(name) for name in ("db", "export", "report")}, days_ago=40)
    shop.commit({"src/db.py": None, "src/storage/db.py": source("db"), "src/export.py": None, "src/report.py": None})
    return shop


@contextmanager
def story(victims, shop, folder, store="markdown", inbox="ledger"):
    folder.mkdir()
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("MEMTEND_HOME", str(folder / "home"))
        patch.setenv("MEMTEND_CONFIG", str(folder / "memtend.toml"))
        if store == "markdown":
            agent = Topics(folder / "store")
        else:
            agent = stack.enter_context(agents_store(store, folder / "store"))
            for text in BEFORE:
                agent.add(text)
        board = stack.enter_context(taskboard.Taskboard(mandatory_keys=True)) if inbox == "taskboard" else None
        patch.setenv("TASKBOARD_TOKEN", board.token if board else "")
        configure(
            stores={"ours": agent.options | {"repository": "shop"}},
            repositories={"shop": {"path": str(shop.root)}},
            inbox={"kind": inbox} | ({"url": board.url} if board else {}),
        )
        yield Story(victims, agent, board)


class Story:
    def __init__(self, victims, agent, board):
        self.agent, self.board = agent, board
        self._victims, self._random = victims, random.Random(0)

    def tell(self, kills, seed=0):
        """`kills` has a point's number for each phase that is cut off. Gives how each phase's first process ended."""
        self._random.seed(seed)
        phases = {"ask": self.ask, "answer": self.answer, "apply": self.apply, "undo": self.undo}
        return {name: ended for name, phase in phases.items() if (ended := phase(kills.get(name)))}

    def run(self, step, *arguments, **orders):
        return self._victims.run(step, *arguments, **orders)

    def ask(self, at=None):
        with self._cut_off(at, "garden") as ended:
            assert sorted(self.agent.texts()) == BEFORE
            self._after(ended, "garden")
            assert self.states() == dict.fromkeys(ACTIONS, State.OPEN)
            self._check_board("waiting")
        return ended

    def answer(self, at=None):
        if self.board:  # it is memtend's part to collect them, which it does as it applies
            for task in self.board.waiting():
                (text,) = (text for text in ACTIONS if text.split()[0] in str(self.board.messages[task]))
                self.board.answer(task, _OPTIONS[ACTIONS[text]])
            return None
        with self._cut_off(at, "answer", self._answers()) as ended:
            self._after(ended, "answer", self._answers())  # only those that were not taken
            assert {p.memory.text: p.decision.action for p in self.proposals()} == ACTIONS
        return ended

    def apply(self, at=None):
        with self._cut_off(at, "garden") as ended:
            for step in (*self._sometimes("history", "apply"), "garden"):
                self._after(ended, step)
            assert self.states() == {QUERIES: State.WRITTEN, EXPORTS: State.WRITTEN, REPORTS: State.KEPT}
            self.check_stored(AFTER, APPLIED, [(EXPORTS, None), (QUERIES, REPAIRED)])
            self._check_board("done")
        return ended

    def undo(self, at=None):
        with self._cut_off(at, "undo", *self.ids(State.WRITTEN)) as ended:
            for step in self._sometimes("history", "garden"):
                self._after(ended, step)
            self._after(ended, "undo", *self.ids(State.WRITTEN))
            assert self.states() == {QUERIES: State.UNDONE, EXPORTS: State.UNDONE, REPORTS: State.KEPT}
            writes = [(EXPORTS, None), (QUERIES, REPAIRED), (None, EXPORTS), (REPAIRED, QUERIES)]
            self.check_stored(BEFORE, FILES, writes)
        return ended

    def states(self):
        proposals = self.proposals()
        assert len(proposals) == len(ACTIONS), "a memory has no question, or two"
        return {proposal.memory.text: proposal.state for proposal in proposals}

    def ids(self, state):
        return [proposal.id for proposal in self.proposals() if proposal.state is state]

    def journal(self):
        with Ledger.open(Home.open().ledger) as ledger:
            return ledger.journal()

    def check_stored(self, texts, files, writes):
        assert sorted(self.agent.texts()) == texts, f"the store holds {self.agent.texts()}"
        assert not isinstance(self.agent, Topics) or self.agent.files() == files, f"the files are {self.agent.files()}"
        journal = self.journal()
        made = Counter((entry.before, entry.after) for entry in journal)
        assert made == Counter(writes), f"the journal has {made}"
        with Ledger.open(Home.open().ledger) as ledger:
            assert ledger.interrupted() == [], "a write is still unfinished"
        stored = {memory.id for memory in load(GardenRun.prepare([], None, [], {}, 0)).memories}
        latest = {entry.proposal_id: entry for entry in journal}.values()
        assert {entry.write.result.id for entry in latest if entry.after} <= stored, "the journal names other memories"

    @contextmanager
    def _cut_off(self, at, step, *arguments):
        ended = self.run(step, *arguments, at=at)
        try:
            assert not ended.problems, ended.problems
            if ended.killed:
                self.check_wreck()
            yield ended
        except AssertionError as error:
            error.add_note(f"`{step}` was killed at point {at}, after {ended.points[-4:-1]}, before {ended.points[-1]}")
            raise

    def check_wreck(self):
        """What an agent would read before memtend runs again."""
        texts = set(self.agent.texts())
        assert {REPORTS, GREETING} <= texts <= {*BEFORE, REPAIRED}, f"the store holds {texts}"
        assert texts & {QUERIES, REPAIRED}, "a memory is lost"
        for name, text in self.agent.files().items() if isinstance(self.agent, Topics) else ():
            assert name.startswith(".") or text in (FILES[name], APPLIED.get(name)), f"{name} is half written"
        with Ledger.open(Home.open().ledger) as ledger:
            begun = {entry.proposal_id for entry in ledger.interrupted()}
        for entry in {entry.proposal_id: entry for entry in self.journal() if entry.proposal_id not in begun}.values():
            assert entry.before not in texts, "the journal has a write that was not made"
            assert entry.after in {*texts, None}, "the journal has a write that was not made"

    def _after(self, ended, step, *arguments):
        if ended.killed:
            problems = self.run(step, *arguments).problems
            assert problems == [], problems

    def _check_board(self, status):
        if self.board:
            tasks = self.board.tasks
            assert [task["status"] for task in tasks.values()] == [status] * len(ACTIONS), "tasks are lost or doubled"
            assert [len(self.board.escalations[task]) for task in tasks] == [1] * len(ACTIONS), "asked twice"
            assert all(len(set(notes)) == len(notes) for notes in map(self.board.notes, tasks)), "a note is doubled"
            assert self.board.live_runs() == []

    def _sometimes(self, *steps):
        """Any of these may be the next command, and so be the one that has to recover."""
        return self._random.choice([(), *((step,) for step in steps)])

    def _answers(self):
        return {p.id: ACTIONS[p.memory.text] for p in self.proposals() if p.state is State.OPEN}

    def proposals(self):
        with Ledger.open(Home.open().ledger) as ledger:
            return ledger.proposals(*State)
