"""Taskboard as an inbox: asks each question, reads its answer and closes its task.

Each of those is a step that takes one `Job`. A step begins by reading the board and saves its progress in the ticket,
so it can be run again after a fault or a crash.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from memtend.clients.taskboard import (
    BoardDownError,
    DeclinedError,
    Escalation,
    ForbiddenError,
    KeyUsedError,
    RateLimitError,
    Task,
    TaskboardClient,
    TaskboardOptions,
    TaskMissingError,
    TaskOutdatedError,
    UnsupportedError,
    required,
)
from memtend.errors import MemtendError, ReplyLostError
from memtend.garden import answers, journal
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Decision, Proposal, State, Ticket
from memtend.garden.taskboard import messages
from memtend.garden.taskboard.ticket import Job
from memtend.home import Home
from memtend.secrets import MASK

_FINAL = (State.WRITTEN, State.KEPT, State.UNDONE)
_STILL_OPEN = "the question stays in `memtend review`"
_TRIES = 3
_MISSING = (
    "the board says `not found`: the task was deleted, or the token is now another agent's. Any answer there is "
    "unread; restore the earlier token, or answer in `memtend review`"
)

_Step = Callable[[Job], None]


class TaskboardInbox:
    """The `Inbox` that asks each proposal as one task, with one blocking question."""

    def __init__(self, home: Home, options: TaskboardOptions) -> None:
        self._home, self._board = home, TaskboardClient(options)

    def collect(self) -> InboxResult:
        """Bring the answers on the board into the ledger."""
        result = InboxResult()
        with self._jobs(result) as jobs:
            asked = [job for job in jobs if job.ticket.task_id and not job.ticket.closed]
            _run_steps([(_collect, job) for job in asked if job.proposal.state not in _FINAL], result)
        return result

    def deliver(self) -> InboxResult:
        """Close the tasks of questions that are settled or withdrawn, and ask those that are open."""
        result = InboxResult()
        with self._jobs(result) as jobs:
            # Closing comes first, since it may free runs.
            steps: list[tuple[_Step, Job]] = [
                (_close_task, job) for job in jobs if not job.ticket.closed and _is_due_to_close(job)
            ]
            steps += [(_ask_if_open, job) for job in jobs]
            _run_steps(steps, result)
            for job in jobs:
                if job.ticket.closed and job.proposal.state in _FINAL:
                    job.ledger.drop_ticket(job.proposal_id)
        return result

    def probe(self) -> None:
        with suppress(DeclinedError):  # a refusal is an answer
            self._board.call("task_list", limit=1)

    def close(self) -> None:
        self._board.close()

    @contextmanager
    def _jobs(self, result: InboxResult) -> Iterator[list[Job]]:
        with Ledger.open(self._home.ledger) as ledger:
            tickets = ledger.tickets()
            for proposal in ledger.proposals(State.OPEN):
                if not proposal.suspended:
                    tickets.setdefault(proposal.id, Ticket())
            jobs = [
                Job(self._home, ledger, self._board, result, proposal_id, ticket)
                for proposal_id, ticket in tickets.items()
            ]
            yield jobs
            result.tasks = {job.proposal_id: job.ticket.task_id for job in jobs if job.ticket.task_id}


# Running the steps


def _run_steps(steps: list[tuple[_Step, Job]], result: InboxResult) -> None:
    """Run each step, and keep one task's trouble from the rest."""
    limited: list[RateLimitError] = []
    for step, job in steps:
        try:
            _run_with_retries(step, job)
        except (BoardDownError, ReplyLostError, UnsupportedError) as error:
            result.problems.append(f"Taskboard is left until the next run, and `memtend review` still works: {error}")
            break
        except RateLimitError as error:
            limited.append(error)
            if step is _ask_if_open:
                break  # every later question needs a run too
        except TaskMissingError:
            _report_missing(job)
        except MemtendError as error:
            job.problem(str(error))
    if limited:
        result.notices.append(f"Taskboard takes no more for now, so the rest waits for the next run: {limited[0]}")


def _run_with_retries(step: _Step, job: Job) -> None:
    """Run the step again after a lost reply, a conflict or a lapsed lease."""
    for _ in range(_TRIES - 1):
        try:
            step(job)
        except (RateLimitError, TaskMissingError, UnsupportedError):
            raise
        except (DeclinedError, ReplyLostError):
            continue
        return
    step(job)


def _report_missing(job: Job) -> None:
    """Report a missing task, as a problem only once. It is still looked for, in case the token is put right."""
    if job.ticket.last_reported != _MISSING:
        job.problem(_MISSING)
        job.save(last_reported=_MISSING)
    elif not _is_due_to_close(job):
        job.notice(_MISSING)
    if job.proposal.state in _FINAL:
        job.save(closed=True)


# Reading an answer. Only the escalation is trusted, never the task's status.


@dataclass(frozen=True)
class _BoardAnswer:
    message_id: str
    option: str | None
    text: str
    by: str
    at: float

    @property
    def is_of_other(self) -> bool:
        return self.option == messages.FORGET_OTHER


def _collect(job: Job) -> None:
    """Act on the task's answer, or report that it can have none."""
    task, escalation = _read_task(job)
    if job.ticket.closed or not job.ticket.escalation_id:
        return
    if run_id := job.live_run(task):
        # It was claimed only to be read, and an agent may hold few runs. Waiting also keeps it from other agents.
        task = job.update(task, run_id=run_id, status="waiting", waiting_for="memtend to act on the answer")
    if escalation and escalation.status == "answered":
        return
    if escalation is None or escalation.status != "open" or task.status != "waiting":
        _report_unanswerable(job, task)
    elif job.ticket.last_reported:
        job.save(last_reported=None)


def _read_task(job: Job) -> tuple[Task, Escalation | None]:
    """Return the task and its question, having acted on any new answer.

    The task is read first, so an answer given after this look makes its version conflict.
    """
    task = job.task()
    try:
        escalation = job.escalation()
    except ForbiddenError:
        # An older server shows it to the owner alone, and in the pickup lane an answer clears the owner.
        if task.finished:
            job.problem(
                f"the task is {task.status} and the board no longer lets us read it, so any answer there is unread; "
                "the question is asked again if it still stands"
            )
            job.save(closed=True)
            return task, None
        if not task.claimable:
            raise
        task = job.claim(task)
        escalation = job.escalation()
    if escalation and escalation.status == "answered":
        answer = _read_answer(job, task, escalation)
        if answer.message_id != job.ticket.answer_id:
            _decide(job, answer)
    return task, escalation


def _report_unanswerable(job: Job, task: Task) -> None:
    proposal = job.proposal
    if proposal.state is State.OPEN and not proposal.suspended and not job.ticket.closing:
        what = "its question has lapsed" if task.status == "waiting" else f"the task is {task.status}"
        job.notice_once(f"{what} with no answer, which decides nothing; {_STILL_OPEN}")


def _read_answer(job: Job, task: Task, escalation: Escalation) -> _BoardAnswer:
    """Return the answer as its author last edited it."""
    thread = job.board.messages(task.id)
    original = next((message for message in thread if message.id == escalation.answer_message_id), None)
    if original is None:
        raise MemtendError(f"the question is answered, but the board does not list the answer; {_STILL_OPEN}")
    versions, latest = {original.id}, original
    for message in thread:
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
    return _BoardAnswer(latest.id, option, text, by, latest.created_at.timestamp())


# Turning an answer into a decision in the ledger, or into the next question


def _decide(job: Job, answer: _BoardAnswer) -> None:
    action = messages.ACTIONS.get(answer.option or "")
    words = job.ticket.typed_text if action is Action.TEXT else None
    with job.home.write_lock():  # so that the terminal cannot answer between this look and the change
        journal.conclude(job.home, job.ledger, job.proposal_id)
        proposal = job.proposal
        standing = proposal.decision
        if standing and (standing.action, standing.text, proposal.is_turned) == (action, words, answer.is_of_other):
            # The same again: an edited comment, a decision recorded just before a crash, or the terminal's too.
            ours = standing.at if standing.by == answer.by else job.ticket.decided_at
            job.save(answer_id=answer.message_id, decided_at=ours)
        elif standing and _outranks(job, proposal, standing, answer):
            why = "stands" if proposal.state is State.DECIDED else "was already carried out"
            job.notice(f'{answer.by}\'s answer on the board was not used: "{standing.action}" by {standing.by} {why}')
            job.save(answer_id=answer.message_id)
        elif action is None:
            _ask_to_confirm(job, answer)
        else:
            _record(job, answer, action, words)


def _outranks(job: Job, proposal: Proposal, standing: Decision, answer: _BoardAnswer) -> bool:
    """Return whether the standing decision holds. Until one is carried out the later does; typed words are not one."""
    if proposal.state is not State.DECIDED:
        return True
    return standing.at != job.ticket.decided_at and (answer.option is None or standing.at > answer.at)


def _record(job: Job, answer: _BoardAnswer, action: Action, words: str | None) -> None:
    proposal = job.proposal.facing(other=answer.is_of_other)
    before = proposal.decision
    if objection := _objection(proposal, action, words):
        _ask_again(job, objection=objection)
        return
    shown = job.ticket.question.shown if job.ticket.question else []
    given = answers.Answer(action, words, shown=shown, by=answer.by, is_of_other=answer.is_of_other)
    decision = answers.answer(job.home, proposal.id, given).decision
    assert decision is not None
    if before:
        job.notice(f'{answer.by}\'s later answer on the board, "{action}", replaces "{before.action}" by {before.by}')
    job.save(answer_id=answer.message_id, decided_at=decision.at, last_reported=None)


def _ask_to_confirm(job: Job, answer: _BoardAnswer) -> None:
    proposal = job.proposal.facing(other=False)
    if answer.text == proposal.memory.text.strip():
        _record(job, answer, Action.KEEP, None)
    elif objection := _objection(proposal, Action.TEXT, answer.text):
        _ask_again(job, objection=objection)
    else:
        _ask_again(job, words=answer.text)


def _objection(proposal: Proposal, action: Action, words: str | None) -> str | None:
    """Return what is wrong with the answer itself. Any other fault leaves it on the board, to be read again."""
    if action is Action.KEEP:
        return None
    if action is Action.FORGET:
        return answers.objection(proposal.memory, None)
    if words and MASK in words:
        return f"it holds {MASK}, which would overwrite the text that it hides"
    text = proposal.replacement if action is Action.APPLY else words
    if not text or "\0" in text:
        return "there is no text to write"
    return answers.objection(proposal.memory, text)


def _ask_again(job: Job, *, words: str | None = None, objection: str | None = None) -> None:
    """Set the ticket up for another question: to confirm typed words, or to say why the answer was of no use."""
    proposal, ticket = job.proposal, job.ticket
    with job.ledger.transaction():
        if proposal.decision and proposal.decision.at == ticket.decided_at:  # an edit has taken it back
            job.ledger.save(proposal.undecided())
        job.save(
            earlier_escalations=[*ticket.earlier_escalations, ticket.escalation_id],
            escalation_id=None,
            question=None,
            typed_text=words,
            objection=objection,
            decided_at=None,
            last_reported=None,
        )
    if objection:
        job.notice(f"the answer on the board could not be used: {objection}")
    else:
        job.notice("words were typed and no option chosen, so nothing is written until they are confirmed")


# Asking. Each step looks first at how far an earlier try got.


def _ask_if_open(job: Job) -> None:
    proposal = job.proposal
    if proposal.state is State.OPEN and job.ticket.decided_at:  # the decision was made, and then given back
        _ask_again(job, objection="it was withdrawn, or the store refused to write it")
    ticket = job.ticket
    is_asked = ticket.escalation_id and not (ticket.closing or ticket.closed)
    if proposal.state is State.OPEN and not proposal.suspended and not is_asked:
        _ask(job)


def _ask(job: Job) -> None:
    if job.ticket.closed:
        job.begin_round()
    if job.ticket.task_id is None:
        _post_question(job, _start_task(job))
        return
    task = job.task()
    if task.finished and (job.ticket.closing or (job.ticket.earlier_escalations and not job.escalation())):
        # We withdrew it, or its last answer needs a question that a finished task cannot hold.
        job.begin_round()
        _post_question(job, _start_task(job))
        return
    if job.ticket.closing:
        job.save(closing=False)
    if not job.ticket.escalation_id and not job.escalation():
        _post_question(job, task)


def _start_task(job: Job) -> Task:
    """Open the task, or learn of the one that an earlier try opened."""
    is_first_try = job.ticket.start_request is None
    request = job.ticket.start_request or _start_request(job)
    job.save(start_request=request)
    try:
        reply = job.board.call("task_start", **request)
    except KeyUsedError:  # as after an upgrade: the board counts the client's version as part of the request
        task = job.board.find(request["summary"])
        if task is None:
            raise
        job.save(start_request=None, task_id=task.id, run_id=task.runs[0].id if task.runs else None)
        return task
    except DeclinedError as error:
        if isinstance(error, UnsupportedError) and "force_new" in str(error) and request["force_new"]:
            job.save(start_request=request | {"force_new": None})  # a server this old looks for no duplicates
            return _start_task(job)
        if is_first_try or not isinstance(error, RateLimitError):
            job.save(start_request=None)
        raise
    job.save(start_request=None, task_id=required(reply.task).id, run_id=required(reply.run).id)
    return required(reply.task)


def _start_request(job: Job) -> dict[str, Any]:
    options = job.board.options
    return {
        "title": messages.title(job.proposal),
        "summary": f"A question from memtend, which `memtend review` can also answer. Reference: {job.reference}",
        "checklist": messages.CHECKLIST,
        "visibility": "team",
        "force_new": True,
        "project": options.project,
        "section": options.section,
        "priority": options.priority,
        "agent_session_key": options.session_key,
        "idempotency_key": f"{job.reference}-start",
    }


def _post_question(job: Job, task: Task) -> None:
    if task.finished:
        _report_unanswerable(job, task)
        return
    is_resumed = job.ticket.question is not None
    question = job.ticket.question or messages.question(job.proposal, job.ticket)
    job.save(question=question)
    task = _ensure_run(job, task)
    run_id = job.ticket.run_id
    # By header, since a note's key is good only for the run that sent it.
    posted = {_header(message.body) for message in job.board.messages(task.id)} if is_resumed else set()
    for note in question.notes:
        if _header(note) not in posted:
            job.write("task_message_add", author_run_id=run_id, kind="note", body=note)
    reply = job.write(
        "task_escalate",
        run_id=run_id,
        expected_version=task.version,
        question=question.text,
        options=question.options,
        recommendation=question.recommendation,
        answerers=job.board.options.answerers or None,
        blocking=True,
    )
    job.save(escalation_id=required(reply.escalation).id, last_reported=None)


def _ensure_run(job: Job, task: Task) -> Task:
    """Return the task once we hold a run on it, which asking needs."""
    if job.live_run(task):
        return task
    if task.status == "active" and any(not run.ended_at for run in task.runs or ()):
        raise MemtendError("another agent is working on the task, so the question waits for the next run")
    if not task.claimable:
        task = job.update(task, status="queued")
    return job.claim(task)


def _header(body: str) -> str:
    return body.partition("\n")[0]


# Closing the task of a question that is settled or withdrawn. Cancelling needs a right that agents lack.


def _is_due_to_close(job: Job) -> bool:
    """An answer given on the board keeps its task open until it is carried out, so that the note can say so."""
    proposal = job.proposal
    if proposal.suspended or proposal.state in _FINAL:
        return True
    return proposal.decision is not None and proposal.decision.at != job.ticket.decided_at


def _close_task(job: Job) -> None:
    if job.ticket.start_request:
        _start_task(job)
    if job.ticket.task_id:
        task, _ = _read_task(job)
        if not _is_due_to_close(job):
            return  # an answer came at the last moment
        if not task.finished:
            _complete(job, task)
    job.save(closed=True)


def _complete(job: Job, task: Task) -> None:
    if task.claimable:
        try:
            task = job.claim(task)
        except DeclinedError as error:
            # A deferred task cannot be claimed, but its owner can still finish it.
            if isinstance(error, TaskOutdatedError | RateLimitError) or not task.owner:
                raise
    proposal, run_id = job.proposal, job.live_run(task)
    note = messages.outcome(proposal, job.ticket)
    items = [item.id for item in task.items or () if item.status not in ("done", "skipped")]
    if proposal.state in _FINAL:
        checklist: dict[str, Any] = {"complete_item_ids": items}
    else:
        checklist = {"skip_item_ids": items, "skip_reason": note}
    job.save(closing=True)
    job.write("task_complete", run_id=run_id, expected_version=task.version, current_note=note, **checklist)
