"""One model's answer to one case, by way of the garden's own review."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from memtend.audit.calibrate.cases import KnownCase
from memtend.clients.llm import Reply
from memtend.errors import BadReplyError, MemtendError, NoAnswerError
from memtend.garden.judge import Judge, Query
from memtend.garden.models import Case, Judgement
from memtend.garden.review import review, stated_verdict
from memtend.settings import Confidence


@dataclass(frozen=True)
class ModelCall:
    """What came of one call to a model, and how long it took."""

    outcome: Reply | str  # or why the model gave none
    seconds: float


@dataclass(frozen=True)
class ModelAnswer:
    """What a model was asked about one case, its reply, and what the garden made of that."""

    question: str
    reply: str
    seconds: float | None  # None if the memory was too long to send
    judgement: Judgement | None  # None if the reply was no verdict
    fault: str | None = None  # and then why
    offered_edit: bool = False


@dataclass(frozen=True)
class CalibrationTrial:
    """One case put to one model, with its answer or the reason why the call failed."""

    subject: str
    number: int
    known: KnownCase
    outcome: ModelAnswer | MemtendError

    @property
    def answer(self) -> ModelAnswer | None:
        return self.outcome if isinstance(self.outcome, ModelAnswer) else None

    @property
    def judgement(self) -> Judgement | None:
        return self.answer.judgement if self.answer else None

    @property
    def replacement(self) -> str | None:
        return self.judgement.replacement if self.judgement else None

    @property
    def edit_is_right(self) -> bool | None:
        return self.known.is_put_right_by(self.replacement) if self.replacement else None

    def asks(self, at: Confidence) -> bool:
        """Return whether the garden would ask a person about the memory, at this `min_confidence`."""
        return self.judgement is not None and self.judgement.holds("needs_update", "obsolete", at=at)

    def confirms(self, at: Confidence) -> bool:
        """Return whether the garden would take the memory as still true, at this `min_confidence`."""
        return self.judgement is not None and self.judgement.holds("still_true", at=at)


def timed_call(judge: Judge, query: Query) -> ModelCall:
    """Ask the model, and time the call alone, so that neither git, a queue nor a failed try is in the seconds."""
    start = time.perf_counter()
    outcome: Reply | str
    try:
        outcome = judge.ask(query)
    except NoAnswerError as fault:
        outcome = str(fault)
    return ModelCall(outcome, time.perf_counter() - start)


def review_known_case(case: Case, judge: Judge, send: Callable[[Judge, Query], ModelCall]) -> ModelAnswer:
    """Review a case as the garden would, and return the model's answer.

    Raises if the call fails. A reply that is no verdict is the model's answer all the same.
    """
    exchanges: list[tuple[str, ModelCall]] = []

    def ask(judge: Judge, query: Query) -> Reply:
        exchange = send(judge, query)
        exchanges.append((query.question, exchange))
        if isinstance(exchange.outcome, str):
            raise BadReplyError(exchange.outcome)
        return exchange.outcome

    judgement, fault = None, None
    try:
        judgement = review(case, judge, ask)
    except BadReplyError as error:
        if not exchanges:
            raise
        fault = str(error)
    if not exchanges:
        return ModelAnswer("", "", None, judgement)
    question, exchange = exchanges[0]
    if isinstance(exchange.outcome, str):
        return ModelAnswer(question, "", exchange.seconds, None, fault)
    offered_edit = judgement is not None and stated_verdict(exchange.outcome) == "needs_update"
    return ModelAnswer(question, exchange.outcome.text, exchange.seconds, judgement, fault, offered_edit)
