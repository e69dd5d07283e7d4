"""Opens a task and puts its question. Each step looks first at how far an earlier try got."""

from typing import Any

from memtend.errors import MemtendError
from memtend.inboxes.taskboard import wording
from memtend.inboxes.taskboard.board import DeclinedError, KeyUsedError, RateLimitError, UnsupportedError, given
from memtend.inboxes.taskboard.errand import Job
from memtend.inboxes.taskboard.hearing import report_unanswerable
from memtend.inboxes.taskboard.replies import Task


def ask(errand: Job) -> None:
    if errand.ticket.closed:
        errand.begin_round()
    if errand.ticket.task_id is None:
        _put(errand, start(errand))
        return
    task = errand.task()
    if task.finished and (errand.ticket.closing or (errand.ticket.earlier and not errand.escalation())):
        # We withdrew it, or its last answer needs a question that a finished task cannot hold.
        errand.begin_round()
        _put(errand, start(errand))
        return
    if errand.ticket.closing:
        errand.save(closing=False)
    if not errand.ticket.escalation_id and not errand.escalation():
        _put(errand, task)


def start(errand: Job) -> Task:
    """Open the task, or learn of the one that an earlier try opened."""
    is_first_try = errand.ticket.start is None
    request = errand.ticket.start or _start_request(errand)
    errand.save(start=request)
    try:
        reply = errand.board.call("task_start", **request)
    except KeyUsedError:  # as after an upgrade: the board counts the client's version as part of the request
        task = errand.board.find(request["summary"])
        if task is None:
            raise
        errand.save(start=None, task_id=task.id, run_id=task.runs[0].id if task.runs else None)
        return task
    except DeclinedError as error:
        if isinstance(error, UnsupportedError) and "force_new" in str(error) and request["force_new"]:
            errand.save(start=request | {"force_new": None})  # a server this old looks for no duplicates
            return start(errand)
        if is_first_try or not isinstance(error, RateLimitError):
            errand.save(start=None)
        raise
    errand.save(start=None, task_id=given(reply.task).id, run_id=given(reply.run).id)
    return given(reply.task)


def _start_request(errand: Job) -> dict[str, Any]:
    options = errand.board.options
    return {
        "title": wording.title(errand.proposal),
        "summary": f"A question from memtend, which `memtend review` can also answer. Reference: {errand.reference}",
        "checklist": wording.CHECKLIST,
        "visibility": "team",
        "force_new": True,
        "project": options.project,
        "section": options.section,
        "priority": options.priority,
        "agent_session_key": options.session_key,
        "idempotency_key": f"{errand.reference}-start",
    }


def _put(errand: Job, task: Task) -> None:
    if task.finished:
        report_unanswerable(errand, task)
        return
    is_resumed = errand.ticket.question is not None
    question = errand.ticket.question or wording.question(errand.proposal, errand.ticket)
    errand.save(question=question)
    task = _hold(errand, task)
    run_id = errand.ticket.run_id
    # By header, since a note's key is good only for the run that sent it.
    posted = {_header(message.body) for message in errand.board.messages(task.id)} if is_resumed else set()
    for note in question.notes:
        if _header(note) not in posted:
            errand.write("task_message_add", author_run_id=run_id, kind="note", body=note)
    reply = errand.write(
        "task_escalate",
        run_id=run_id,
        expected_version=task.version,
        question=question.text,
        options=question.options,
        recommendation=question.recommendation,
        answerers=errand.board.options.answerers or None,
        blocking=True,
    )
    errand.save(escalation_id=given(reply.escalation).id, told=None)


def _hold(errand: Job, task: Task) -> Task:
    if errand.live_run(task):
        return task
    if task.status == "active" and any(not run.ended_at for run in task.runs or ()):
        raise MemtendError("another agent is working on the task, so the question waits for the next run")
    return errand.claim(task if task.claimable else errand.update(task, status="queued"))


def _header(body: str) -> str:
    return body.partition("\n")[0]
