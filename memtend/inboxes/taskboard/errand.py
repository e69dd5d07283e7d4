"""One proposal's business with the board: its ticket, its keys and its run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memtend.home import Home
from memtend.inboxes.base import InboxResult
from memtend.inboxes.taskboard.board import DeclinedError, RateLimitError, TaskboardClient, given
from memtend.inboxes.taskboard.replies import Escalation, Task, TaskReply
from memtend.inboxes.taskboard.ticket import Ticket
from memtend.ledger import Ledger, Proposal
from memtend.memory import digest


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
