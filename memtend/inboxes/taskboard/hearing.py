"""Reads the answer to a task's question. Only the escalation is trusted, never the task's status."""

from memtend.errors import MemtendError
from memtend.inboxes.taskboard.board import ForbiddenError
from memtend.inboxes.taskboard.deciding import BoardAnswer, decide
from memtend.inboxes.taskboard.errand import Job
from memtend.inboxes.taskboard.replies import Escalation, Task
from memtend.ledger import State

STILL_OPEN = "the question stays in `memtend review`"


def collect(errand: Job) -> None:
    task, escalation = hear(errand)
    if errand.ticket.closed or not errand.ticket.escalation_id:
        return
    if run_id := errand.live_run(task):
        # It was claimed only to be read, and an agent may hold few runs. Waiting also keeps it from other agents.
        task = errand.update(task, run_id=run_id, status="waiting", waiting_for="memtend to act on the answer")
    if escalation and escalation.status == "answered":
        return
    if escalation is None or escalation.status != "open" or task.status != "waiting":
        report_unanswerable(errand, task)
    elif errand.ticket.told:
        errand.save(told=None)


def hear(errand: Job) -> tuple[Task, Escalation | None]:
    """The task is read first, so an answer given after this look makes its version conflict."""
    task = errand.task()
    try:
        escalation = errand.escalation()
    except (
        ForbiddenError
    ):  # an older server shows it to the owner alone, and in the pickup lane an answer clears the owner
        if task.finished:
            errand.problem(
                f"the task is {task.status} and the board no longer lets us read it, so any answer there is unread; "
                "the question is asked again if it still stands"
            )
            errand.save(closed=True)
            return task, None
        if not task.claimable:
            raise
        task = errand.claim(task)
        escalation = errand.escalation()
    if escalation and escalation.status == "answered":
        answer = _read(errand, task, escalation)
        if answer.message_id != errand.ticket.heard:
            decide(errand, answer)
    return task, escalation


def report_unanswerable(errand: Job, task: Task) -> None:
    proposal = errand.proposal
    if proposal.state is State.OPEN and not proposal.suspended and not errand.ticket.closing:
        what = "its question has lapsed" if task.status == "waiting" else f"the task is {task.status}"
        errand.notice_once(f"{what} with no answer, which decides nothing; {STILL_OPEN}")


def _read(errand: Job, task: Task, escalation: Escalation) -> BoardAnswer:
    messages = errand.board.messages(task.id)
    original = next((message for message in messages if message.id == escalation.answer_message_id), None)
    if original is None:
        raise MemtendError(f"the question is answered, but the board does not list the answer; {STILL_OPEN}")
    versions, latest = {original.id}, original
    for message in messages:
        if message.supersedes_id in versions and message.author == original.author:
            versions.add(message.id)
            latest = message
    text, option = latest.body.strip(), escalation.selected_option or None
    named = next((each for each in escalation.options or () if each.casefold() == text.casefold()), None)
    is_edited = text != original.body.strip()
    # An option outranks any comment. It gives way only to an edit that names another, or rewrites the bare choice.
    if option is None or (is_edited and (named or original.body.strip() == option)):
        option = named
    by = escalation.resolved_by or original.author
    return BoardAnswer(latest.id, option, text, by, latest.created_at.timestamp())
