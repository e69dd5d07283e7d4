"""Closes the task of a question that is settled or withdrawn. Cancelling needs a right that agents lack."""

from memtend.inboxes.taskboard import wording
from memtend.inboxes.taskboard.asking import start
from memtend.inboxes.taskboard.board import DeclinedError, RateLimitError, TaskOutdatedError
from memtend.inboxes.taskboard.errand import Job
from memtend.inboxes.taskboard.hearing import hear
from memtend.inboxes.taskboard.replies import Task
from memtend.inboxes.taskboard.ticket import Ticket
from memtend.ledger import Proposal, State

FINAL = (State.WRITTEN, State.KEPT, State.UNDONE)


def is_due(proposal: Proposal, ticket: Ticket) -> bool:
    """An answer given on the board keeps its task open until it is carried out, so that the note can say so."""
    if proposal.suspended or proposal.state in FINAL:
        return True
    return proposal.decision is not None and proposal.decision.at != ticket.decided_at


def close(errand: Job) -> None:
    if errand.ticket.start:
        start(errand)
    if errand.ticket.task_id:
        task, _ = hear(errand)
        if not is_due(errand.proposal, errand.ticket):
            return  # an answer came at the last moment
        if not task.finished:
            _complete(errand, task)
    errand.save(closed=True)


def _complete(errand: Job, task: Task) -> None:
    if task.claimable:
        try:
            task = errand.claim(task)
        except DeclinedError as error:
            # A deferred task cannot be claimed, but its owner can still finish it.
            if isinstance(error, TaskOutdatedError | RateLimitError) or not task.owner:
                raise
    proposal, run_id = errand.proposal, errand.live_run(task)
    note = wording.outcome(proposal, errand.ticket)
    items = [item.id for item in task.items or () if item.status not in ("done", "skipped")]
    ticks = {"complete_item_ids": items} if proposal.state in FINAL else {"skip_item_ids": items, "skip_reason": note}
    errand.save(closing=True)
    errand.write("task_complete", run_id=run_id, expected_version=task.version, current_note=note, **ticks)
