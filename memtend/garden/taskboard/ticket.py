"""One proposal's task on the board: its ticket in the ledger, and the calls that are made for it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from memtend.clients.taskboard import (
    DeclinedError,
    Escalation,
    RateLimitError,
    Task,
    TaskboardClient,
    TaskReply,
    required,
)
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Proposal, State, Ticket
from memtend.home import Home
from memtend.models import digest


@dataclass
class Job:
    """What each step of the inbox works with, for one proposal."""

    home: Home
    ledger: Ledger
    board: TaskboardClient
    result: InboxResult
    proposal_id: str
    ticket: Ticket

    @property
    def proposal(self) -> Proposal:
        """The proposal as it is now, since the terminal can answer at any moment."""
        return self.ledger.proposal(self.proposal_id)

    @property
    def name(self) -> str:
        """What to call it in a message."""
        task = f", task {self.ticket.task_id}" if self.ticket.task_id else ""
        return f"{self.proposal_id} ({self.proposal.memory.place}{task})"

    @property
    def reference(self) -> str:
        """A name for this round that no other ledger's task shares."""
        return f"memtend-{self.ledger.identity}-{self.proposal_id}-{self.ticket.round}"

    def save(self, **changes: Any) -> None:
        """Change those fields of the ticket, and store it."""
        self.ticket = replace(self.ticket, **changes)
        self.ledger.save_ticket(self.proposal_id, self.ticket)

    def begin_round(self) -> None:
        """Let go of the task, so that the question is asked in a new one."""
        self.ticket = self.ticket.next_round()
        self.save()

    def notice(self, message: str) -> None:
        self.result.notices.append(f"{self.name}: {message}")

    def problem(self, message: str) -> None:
        self.result.problems.append(f"{self.name}: {message}")

    def notice_once(self, message: str) -> None:
        """Give the notice, unless it is the last that was given for this ticket."""
        if self.ticket.last_reported != message:
            self.notice(message)
            self.save(last_reported=message)

    def task(self) -> Task:
        """Read the task from the board."""
        return self.board.task(required(self.ticket.task_id))

    def escalation(self) -> Escalation | None:
        """Read the current question from the board. It is found even if the reply to asking it was lost."""
        ticket = self.ticket
        for escalation in self.board.escalations(required(ticket.task_id)):
            if escalation.id not in ticket.earlier_escalations and ticket.escalation_id in (None, escalation.id):
                if not ticket.escalation_id:
                    self.save(escalation_id=escalation.id)
                return escalation
        return None

    def write(self, tool: str, **arguments: Any) -> TaskReply:
        """Call a tool that changes the task. The same call made twice changes it once."""
        return self.board.call(tool, **self._request(tool, **arguments))

    def update(self, task: Task, **fields: Any) -> Task:
        """Change those fields of the task, if it is still as it was read."""
        return required(self.write("task_update", expected_version=task.version, **fields).task)

    def claim(self, task: Task) -> Task:
        """Start a run on the task."""
        session = self.board.options.session_key
        self.save(claim_request=self._request("task_claim", expected_version=task.version, agent_session_key=session))
        return self._send_claim()

    def live_run(self, task: Task) -> str | None:
        """Return the id of the run that we hold on the task, if any."""
        if task.status != "active":
            return None
        if self.ticket.claim_request:  # its reply was lost, and a replay names the run
            with suppress(DeclinedError):
                self._send_claim()
        return next((run.id for run in task.runs or () if run.id == self.ticket.run_id and not run.ended_at), None)

    def _send_claim(self) -> Task:
        try:
            reply = self.board.call("task_claim", **required(self.ticket.claim_request))
        except DeclinedError as error:
            if not isinstance(error, RateLimitError):
                self.save(claim_request=None)
            raise
        self.save(claim_request=None, run_id=required(reply.run).id)
        return required(reply.task)

    def _request(self, tool: str, **arguments: Any) -> dict[str, Any]:
        # The board holds a key to one exact request, so the key is made from the request.
        key = f"{self.reference}-{digest(tool, sorted(arguments.items()))[:16]}"
        return {"task_id": self.ticket.task_id, **arguments, "idempotency_key": key}


def adopt_task(ledger: Ledger, proposal_id: str, task_id: str, escalation_id: str) -> None:
    """Take over the task that memory-gardener opened for a saved proposal. Doing so again changes nothing."""
    proposal = ledger.proposal(proposal_id)
    if proposal.state is State.OPEN and proposal.id not in ledger.tickets():
        ledger.save_ticket(proposal.id, Ticket(task_id=task_id, escalation_id=escalation_id or None))
