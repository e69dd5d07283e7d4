"""Takes each proposal's task a step on, and keeps one task's trouble from the rest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memtend.errors import MemtendError
from memtend.home import Home
from memtend.inboxes.base import InboxResult
from memtend.inboxes.taskboard import asking, closing, deciding, hearing
from memtend.inboxes.taskboard.board import (
    BoardDownError,
    DeclinedError,
    RateLimitError,
    TaskboardClient,
    TaskMissingError,
    UnsupportedError,
)
from memtend.inboxes.taskboard.errand import Job
from memtend.inboxes.taskboard.options import TaskboardOptions
from memtend.inboxes.taskboard.ticket import Ticket
from memtend.ledger import Ledger, State
from memtend.mcp import ReplyLostError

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
            unsettled = (errand for errand in errands if errand.proposal.state not in closing.FINAL)
            _work([(hearing.collect, e) for e in unsettled if e.ticket.task_id and not e.ticket.closed], exchange)
        return exchange

    def deliver(self) -> InboxResult:
        exchange = InboxResult()
        with self._errands(exchange) as errands:
            # Closing comes first, since it may free runs.
            _work([*((closing.close, e) for e in errands if _to_close(e)), *((_ask, e) for e in errands)], exchange)
            for errand in errands:
                if errand.ticket.closed and errand.proposal.state in closing.FINAL:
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
    return not errand.ticket.closed and closing.is_due(errand.proposal, errand.ticket)


def _ask(errand: Job) -> None:
    proposal = errand.proposal
    if proposal.state is State.OPEN and errand.ticket.decided_at:  # the decision was made, and then given back
        deciding.ask_again(errand, objection="it was withdrawn, or the store refused to write it")
    ticket = errand.ticket
    is_asked = ticket.escalation_id and not (ticket.closing or ticket.closed)
    if proposal.state is State.OPEN and not proposal.suspended and not is_asked:
        asking.ask(errand)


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
    elif not closing.is_due(errand.proposal, errand.ticket):
        errand.notice(_MISSING)
    if errand.proposal.state in closing.FINAL:
        errand.save(closed=True)
