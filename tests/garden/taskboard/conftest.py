import time
from dataclasses import replace

import pytest

from memtend.clients import taskboard
from memtend.clients.mcp import RateLimit
from memtend.garden import answers
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Proposal, State
from memtend.garden.run import open_inbox
from memtend.home import Home
from memtend.models import Anchor, Finding, Form, Memory, Status
from tests.support.taskboard import Taskboard

OLD, NEW = "Queries are in `src/db.py`.", "Queries are in `src/storage/db.py`."


class Desk:
    """A ledger and an inbox, with the garden's part played by hand."""

    def __init__(self, options):
        self.home, self.options = Home.open(), options

    def propose(self, name="a1", text=OLD, replacement=NEW, evidence="3f9c2ab Move the queries", **about):
        source = str(self.home.path.parent / "shop" / "CLAUDE.md")
        memory = replace(Memory(f"memory-{name}", "markdown", source, 3, text, Form.ITEM), **about)
        finding = Finding(memory.id, "path", Status.STALE, "src/db.py", 3, "renamed in 3f9c2ab")
        with Ledger.open(self.home.ledger) as ledger:
            ledger.save(
                Proposal(name, memory, (finding,), replacement, None, evidence, None, None, Anchor(time.time()), {})
            )

    def proposal(self, name="a1"):
        with Ledger.open(self.home.ledger) as ledger:
            return ledger.proposal(name)

    def decision(self, name="a1"):
        decision = self.proposal(name).decision
        return decision and (decision.action, decision.text, decision.by)

    def change(self, name="a1", **changes):
        with Ledger.open(self.home.ledger) as ledger:
            ledger.save(replace(ledger.proposal(name), **changes))

    def tickets(self):
        with Ledger.open(self.home.ledger) as ledger:
            return ledger.tickets()

    def answer_in_terminal(self, action, name="a1"):
        answers.answer(self.home, name, answers.Answer(action, by="terminal"))

    def collect(self):
        with open_inbox(self.home, self.options) as inbox:
            return inbox.collect()

    def deliver(self):
        with open_inbox(self.home, self.options) as inbox:
            return inbox.deliver()

    def ask(self, name="a1", **about):
        """Gives the task's id."""
        self.propose(name, **about)
        exchange = self.deliver()
        assert exchange.problems == []
        return exchange.tasks.get(name)

    def apply(self):
        with Ledger.open(self.home.ledger) as ledger:
            for proposal in ledger.proposals(State.DECIDED):
                state = State.KEPT if proposal.decision.action is Action.KEEP else State.WRITTEN
                ledger.save(proposal if proposal.suspended else replace(proposal, state=state))

    def run(self):
        with open_inbox(self.home, self.options) as inbox:
            heard = inbox.collect()
            self.apply()
            told = inbox.deliver()
        return InboxResult(heard.problems + told.problems, heard.notices + told.notices, heard.tasks | told.tasks)


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr(taskboard, "PACE", RateLimit(per_minute=1e9, burst=1000))
    with Taskboard(mandatory_keys=True) as server:
        monkeypatch.setenv("TASKBOARD_TOKEN", server.token)
        yield server


@pytest.fixture
def desk(board):
    return Desk({"kind": "taskboard", "url": board.url.removesuffix("/mcp")})
