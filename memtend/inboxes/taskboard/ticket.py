"""What the ledger keeps of a proposal's task. It is stored as JSON, so a new field needs a default."""

from typing import Any

from pydantic import BaseModel

from memtend.ledger import Ledger, State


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
