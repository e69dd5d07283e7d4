"""Taskboard as an inbox: asks each question, reads its answer and closes its task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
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
    given,
)
from memtend.errors import MemtendError, ReplyLostError
from memtend.garden import answers, journal
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Decision, Proposal, State
from memtend.garden.taskboard import messages as wording
from memtend.garden.taskboard.messages import ACTIONS, outcome
from memtend.garden.taskboard.ticket import Job, Ticket
from memtend.home import Home
from memtend.secrets import MASK

# WAS: Turns an answer into a decision in the ledger, or into the next question.


@dataclass(frozen=True)
class BoardAnswer:
    message_id: str
    option: str | None
    text: str
    by: str
    at: float


def decide(errand: Job, answer: BoardAnswer) -> None:
    action = ACTIONS.get(answer.option or "")
    words = errand.ticket.words if action is Action.TEXT else None
    with errand.home.write_lock():  # so that the terminal cannot answer between this look and the change
        journal.conclude(errand.home, errand.ledger, errand.proposal_id)
        proposal = errand.proposal
        standing = proposal.decision
        if standing and (standing.action, standing.text) == (action, words):
            # The same again: an edited comment, a decision recorded just before a crash, or the terminal's too.
            ours = standing.at if standing.by == answer.by else errand.ticket.decided_at
            errand.save(heard=answer.message_id, decided_at=ours)
        elif standing and _outranks(errand, proposal, standing, answer):
            why = "stands" if proposal.state is State.DECIDED else "was already carried out"
            errand.notice(
                f'{answer.by}\'s answer on the board was not used: "{standing.action}" by {standing.by} {why}'
            )
            errand.save(heard=answer.message_id)
        elif action is None:
            _confirm(errand, answer)
        else:
            _record(errand, answer, action, words)


def _outranks(errand: Job, proposal: Proposal, standing: Decision, answer: BoardAnswer) -> bool:
    """Until a decision is carried out, the later one holds. Typed words are not yet one."""
    if proposal.state is not State.DECIDED:
        return True
    return standing.at != errand.ticket.decided_at and (answer.option is None or standing.at > answer.at)


def _record(errand: Job, answer: BoardAnswer, action: Action, words: str | None) -> None:
    proposal = errand.proposal
    before = proposal.decision
    if objection := _objection(proposal, action, words):
        ask_again(errand, objection=objection)
        return
    shown = errand.ticket.question.shown if errand.ticket.question else []
    given = answers.Answer(action, words, shown=shown, by=answer.by)
    decision = answers.answer(errand.home, proposal.id, given).decision
    assert decision is not None
    if before:
        errand.notice(
            f'{answer.by}\'s later answer on the board, "{action}", replaces "{before.action}" by {before.by}'
        )
    errand.save(heard=answer.message_id, decided_at=decision.at, told=None)


def _confirm(errand: Job, answer: BoardAnswer) -> None:
    proposal = errand.proposal
    if answer.text == proposal.memory.text.strip():
        _record(errand, answer, Action.KEEP, None)
    elif objection := _objection(proposal, Action.TEXT, answer.text):
        ask_again(errand, objection=objection)
    else:
        ask_again(errand, words=answer.text)


def _objection(proposal: Proposal, action: Action, words: str | None) -> str | None:
    """What is wrong with the answer itself. Any other fault leaves it on the board, to be read again."""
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


def ask_again(errand: Job, *, words: str | None = None, objection: str | None = None) -> None:
    proposal, ticket = errand.proposal, errand.ticket
    with errand.ledger.transaction():
        if proposal.decision and proposal.decision.at == ticket.decided_at:  # an edit has taken it back
            errand.ledger.save(replace(proposal, state=State.OPEN, decision=None))
        earlier = [*ticket.earlier, ticket.escalation_id]
        errand.save(
            earlier=earlier,
            escalation_id=None,
            question=None,
            words=words,
            objection=objection,
            decided_at=None,
            told=None,
        )
    if objection:
        errand.notice(f"the answer on the board could not be used: {objection}")
    else:
        errand.notice("words were typed and no option chosen, so nothing is written until they are confirmed")


# WAS: Reads the answer to a task's question. Only the escalation is trusted, never the task's status.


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


# WAS: Opens a task and puts its question. Each step looks first at how far an earlier try got.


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


# WAS: Closes the task of a question that is settled or withdrawn. Cancelling needs a right that agents lack.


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
    note = outcome(proposal, errand.ticket)
    items = [item.id for item in task.items or () if item.status not in ("done", "skipped")]
    ticks = {"complete_item_ids": items} if proposal.state in FINAL else {"skip_item_ids": items, "skip_reason": note}
    errand.save(closing=True)
    errand.write("task_complete", run_id=run_id, expected_version=task.version, current_note=note, **ticks)


# WAS: Takes each proposal's task a step on, and keeps one task's trouble from the rest.


TRIES = 3
_MISSING = (
    "the board says `not found`: the task was deleted, or the token is now another agent's. Any answer there is "
    "unread; restore the earlier token, or answer in `memtend review`"
)

Step = Callable[[Job], None]


class TaskboardInbox:
    def __init__(self, home: Home, options: TaskboardOptions) -> None:
        self._home, self._board = home, TaskboardClient(options)

    def collect(self) -> InboxResult:
        exchange = InboxResult()
        with self._errands(exchange) as errands:
            unsettled = (errand for errand in errands if errand.proposal.state not in FINAL)
            _work([(collect, e) for e in unsettled if e.ticket.task_id and not e.ticket.closed], exchange)
        return exchange

    def deliver(self) -> InboxResult:
        exchange = InboxResult()
        with self._errands(exchange) as errands:
            # Closing comes first, since it may free runs.
            _work([*((close, e) for e in errands if _to_close(e)), *((_ask, e) for e in errands)], exchange)
            for errand in errands:
                if errand.ticket.closed and errand.proposal.state in FINAL:
                    errand.ledger.drop_ticket(errand.proposal_id)
        return exchange

    def probe(self) -> None:
        with suppress(DeclinedError):  # a refusal is an answer
            self._board.call("task_list", limit=1)

    def close(self) -> None:
        self._board.close()

    @contextmanager
    def _errands(self, exchange: InboxResult) -> Iterator[list[Job]]:
        with Ledger.open(self._home.ledger) as ledger:
            tickets = {proposal_id: Ticket.model_validate_json(body) for proposal_id, body in ledger.tickets().items()}
            for proposal in ledger.proposals(State.OPEN):
                if not proposal.suspended:
                    tickets.setdefault(proposal.id, Ticket())
            errands = [Job(self._home, ledger, self._board, exchange, *pair) for pair in tickets.items()]
            yield errands
            exchange.tasks = {errand.proposal_id: errand.ticket.task_id for errand in errands if errand.ticket.task_id}


def _to_close(errand: Job) -> bool:
    return not errand.ticket.closed and is_due(errand.proposal, errand.ticket)


def _ask(errand: Job) -> None:
    proposal = errand.proposal
    if proposal.state is State.OPEN and errand.ticket.decided_at:  # the decision was made, and then given back
        ask_again(errand, objection="it was withdrawn, or the store refused to write it")
    ticket = errand.ticket
    is_asked = ticket.escalation_id and not (ticket.closing or ticket.closed)
    if proposal.state is State.OPEN and not proposal.suspended and not is_asked:
        ask(errand)


def _work(steps: list[tuple[Step, Job]], exchange: InboxResult) -> None:
    limited: list[RateLimitError] = []
    for step, errand in steps:
        try:
            _persevere(step, errand)
        except (BoardDownError, ReplyLostError, UnsupportedError) as error:
            exchange.problems.append(f"Taskboard is left until the next run, and `memtend review` still works: {error}")
            break
        except RateLimitError as error:
            limited.append(error)
            if step is _ask:
                break  # every later question needs a run too
        except TaskMissingError:
            _report_missing(errand)
        except MemtendError as error:
            errand.problem(str(error))
    if limited:
        exchange.notices.append(f"Taskboard takes no more for now, so the rest waits for the next run: {limited[0]}")


def _persevere(step: Step, errand: Job) -> None:
    """A step begins by reading the board, so after a lost reply, a conflict or a lapsed lease it is simply rerun."""
    for _ in range(TRIES - 1):
        try:
            step(errand)
        except (RateLimitError, TaskMissingError, UnsupportedError):
            raise
        except (DeclinedError, ReplyLostError):
            continue
        return
    step(errand)


def _report_missing(errand: Job) -> None:
    """A problem once. The task is looked for until its question is settled, in case the token is put right."""
    if errand.ticket.told != _MISSING:
        errand.problem(_MISSING)
        errand.save(told=_MISSING)
    elif not is_due(errand.proposal, errand.ticket):
        errand.notice(_MISSING)
    if errand.proposal.state in FINAL:
        errand.save(closed=True)
