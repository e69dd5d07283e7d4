"""One proposal's task on the board: what the ledger keeps of it, and the calls made for it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memtend.clients.taskboard import DeclinedError, Escalation, RateLimitError, Task, TaskboardClient, TaskReply, given
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Proposal, State
from memtend.home import Home
from memtend.models import digest

# WAS: What the ledger keeps of a proposal's task. It is stored as JSON, so a new field needs a default.


class Question(BaseModel):
    """Saved before any of it is sent, so that one cut short is resumed in the same words."""

    text: str
    options: list[str]
    recommendation: str | None = None
    notes: list[str] = []
    shown: list[str] = []  # the digest of the whole note, if the notes show that forgetting takes it


class Ticket(BaseModel):
    """One round, which is one task. A proposal that revives after its task was closed gets another."""

    round: int = 1
    task_id: str | None = None
    run_id: str | None = None
    # Requests that may have been carried out, exactly as they were sent.
    start: dict[str, Any] | None = None
    claim: dict[str, Any] | None = None

    question: Question | None = None
    escalation_id: str | None = None
    earlier: list[str] = []  # the task's escalations whose answers led to another question
    words: str | None = None  # what a person typed, which the question asks them to confirm
    objection: str | None = None  # why their last answer could not be used

    heard: str | None = None  # the message that was last read as the answer
    decided_at: float | None = None  # the time of the decision made from it, which tells it from the terminal's
    told: str | None = None  # the last mishap that was reported, so that it is reported once
    closing: bool = False  # if the task is done, that may be our own doing
    closed: bool = False

    def next_round(self) -> "Ticket":
        return Ticket(round=self.round + 1, words=self.words, objection=self.objection)


def adopt_task(ledger: Ledger, proposal_id: str, task_id: str, escalation_id: str) -> None:
    """Take over the task that memory-gardener opened for a saved proposal. Doing so again changes nothing."""
    proposal = ledger.proposal(proposal_id)
    if proposal.state is State.OPEN and proposal.id not in ledger.tickets():
        ledger.save_ticket(proposal.id, Ticket(task_id=task_id, escalation_id=escalation_id or None).model_dump_json())


# WAS: One proposal's business with the board: its ticket, its keys and its run.


@dataclass
class Job:
    home: Home
    ledger: Ledger
    board: TaskboardClient
    exchange: InboxResult
    proposal_id: str
    ticket: Ticket

    @property
    def proposal(self) -> Proposal:
        """As it is now: the terminal can answer at any moment."""
        return self.ledger.proposal(self.proposal_id)

    @property
    def name(self) -> str:
        task = f", task {self.ticket.task_id}" if self.ticket.task_id else ""
        return f"{self.proposal_id} ({self.proposal.memory.place}{task})"

    @property
    def reference(self) -> str:
        return f"memtend-{self.ledger.identity}-{self.proposal_id}-{self.ticket.round}"

    def save(self, **changes: object) -> None:
        self.ticket = self.ticket.model_copy(update=changes)
        self.ledger.save_ticket(self.proposal_id, self.ticket.model_dump_json())

    def begin_round(self) -> None:
        self.ticket = self.ticket.next_round()
        self.save()

    def notice(self, message: str) -> None:
        self.exchange.notices.append(f"{self.name}: {message}")

    def problem(self, message: str) -> None:
        self.exchange.problems.append(f"{self.name}: {message}")

    def notice_once(self, message: str) -> None:
        if self.ticket.told != message:
            self.notice(message)
            self.save(told=message)

    def task(self) -> Task:
        return self.board.task(given(self.ticket.task_id))

    def escalation(self) -> Escalation | None:
        """The current question, even if the reply to asking it was lost."""
        ticket = self.ticket
        ours = (each for each in self.board.escalations(given(ticket.task_id)) if each.id not in ticket.earlier)
        found = next((each for each in ours if ticket.escalation_id in (None, each.id)), None)
        if found and not ticket.escalation_id:
            self.save(escalation_id=found.id)
        return found

    def write(self, tool: str, **arguments: Any) -> TaskReply:
        return self.board.call(tool, **self._request(tool, **arguments))

    def update(self, task: Task, **fields: Any) -> Task:
        return given(self.write("task_update", expected_version=task.version, **fields).task)

    def claim(self, task: Task) -> Task:
        session = self.board.options.session_key
        self.save(claim=self._request("task_claim", expected_version=task.version, agent_session_key=session))
        return self._send_claim()

    def live_run(self, task: Task) -> str | None:
        """The run that we hold on the task, if any."""
        if task.status != "active":
            return None
        if self.ticket.claim:  # its reply was lost, and a replay names the run
            with suppress(DeclinedError):
                self._send_claim()
        return next((run.id for run in task.runs or () if run.id == self.ticket.run_id and not run.ended_at), None)

    def _send_claim(self) -> Task:
        try:
            reply = self.board.call("task_claim", **given(self.ticket.claim))
        except DeclinedError as error:
            if not isinstance(error, RateLimitError):
                self.save(claim=None)
            raise
        self.save(claim=None, run_id=given(reply.run).id)
        return given(reply.task)

    def _request(self, tool: str, **arguments: Any) -> dict[str, Any]:
        # The board holds a key to one exact request, so the key is made from the request.
        key = f"{self.reference}-{digest(tool, sorted(arguments.items()))[:16]}"
        return {"task_id": self.ticket.task_id, **arguments, "idempotency_key": key}
