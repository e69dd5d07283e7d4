"""One model's answer to one case, by way of the garden's own review."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from memtend.calibration.known import KnownCase
from memtend.errors import MemtendError
from memtend.judge.case import Case, Judgement
from memtend.judge.review import ask_model, review
from memtend.judge.verdict import stated_verdict
from memtend.llm import BadReply, Endpoint, NoAnswer, Reply
from memtend.settings import Confidence


@dataclass(frozen=True)
class Exchange:
    outcome: Reply | str  # or why the model gave none
    seconds: float


@dataclass(frozen=True)
class Answer:
    question: str
    reply: str
    seconds: float | None  # None if the memory was too long to send
    judgement: Judgement | None  # None if the reply was no verdict
    fault: str | None = None  # and then why
    offered_edit: bool = False


@dataclass(frozen=True)
class Trial:
    subject: str
    number: int
    known: KnownCase
    outcome: Answer | MemtendError

    @property
    def answer(self) -> Answer | None:
        return self.outcome if isinstance(self.outcome, Answer) else None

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
        return self.judgement is not None and self.judgement.holds("needs_update", "obsolete", at=at)

    def confirms(self, at: Confidence) -> bool:
        return self.judgement is not None and self.judgement.holds("still_true", at=at)


def timed_exchange(endpoint: Endpoint, question: str) -> Exchange:
    """Timed where the call is made, so that neither git, a queue nor a failed try is in the seconds."""
    start = time.perf_counter()
    outcome: Reply | str
    try:
        outcome = ask_model(endpoint, question)
    except NoAnswer as fault:
        outcome = str(fault)
    return Exchange(outcome, time.perf_counter() - start)


def answer_to(case: Case, endpoint: Endpoint, send: Callable[[Endpoint, str], Exchange]) -> Answer:
    """Raises if the call fails. A reply that is no verdict is the model's answer all the same."""
    exchanges: list[tuple[str, Exchange]] = []

    def ask(endpoint: Endpoint, question: str) -> Reply:
        exchange = send(endpoint, question)
        exchanges.append((question, exchange))
        if isinstance(exchange.outcome, str):
            raise BadReply(exchange.outcome)
        return exchange.outcome

    judgement, fault = None, None
    try:
        judgement = review(case, endpoint, ask)
    except BadReply as error:
        if not exchanges:
            raise
        fault = str(error)
    if not exchanges:
        return Answer("", "", None, judgement)
    question, exchange = exchanges[0]
    if isinstance(exchange.outcome, str):
        return Answer(question, "", exchange.seconds, None, fault)
    offered_edit = judgement is not None and stated_verdict(exchange.outcome) == "needs_update"
    return Answer(question, exchange.outcome.text, exchange.seconds, judgement, fault, offered_edit)
