"""One judge's answer to one case, by way of the garden's own prompt and checks, and the log of a run's calls."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memtend.audit.calibrate.known import KnownCase
from memtend.audit.log import LOG_FILE, LogFile
from memtend.clients.llm import Reply
from memtend.errors import BadReplyError, MemtendError, NoAnswerError
from memtend.garden.judge import Judge, Query
from memtend.garden.models import Judgement
from memtend.garden.review import Prompt, stated_verdict
from memtend.models import digest
from memtend.settings import Confidence

Grade = Literal["right", "wrong", "wrong edit", "unsure", "no verdict", "failed call"]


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
    seconds: float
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

    @property
    def grade(self) -> Grade:
        """How the answer stands against the truth, whatever its confidence."""
        if self.judgement is None:
            return "no verdict" if self.answer else "failed call"
        if self.judgement.verdict == "unsure":
            return "unsure"
        if self.confirms("low") != self.known.holds:
            return "wrong"
        return "wrong edit" if self.edit_is_right is False else "right"

    def asks(self, at: Confidence) -> bool:
        """Return whether the garden would ask a person about the memory, at this `min_confidence`."""
        return self.judgement is not None and self.judgement.holds("needs_update", "obsolete", at=at)

    def confirms(self, at: Confidence) -> bool:
        """Return whether the garden would take the memory as still true, at this `min_confidence`."""
        return self.judgement is not None and self.judgement.holds("still_true", at=at)


Send = Callable[[Judge, Query], ModelCall]  # here, or on a worker


class JudgeLog:
    """The calls of one calibration that have finished, from which a resumed run takes its replies.

    A call is kept under its whole prompt, so no reply is ever held against a case that the judge did not see.
    """

    def __init__(self, folder: Path) -> None:
        self._file = LogFile(folder / LOG_FILE)
        self._calls: dict[str, ModelCall] = {}
        self._file.replay(self._take)
        self.called: set[str] = set()  # the subjects that have answered since it was opened

    def through(self, subject: str, send: Send) -> Send:
        """Return a way to call a subject that repeats no call."""

        def send_once(judge: Judge, query: Query) -> ModelCall:
            key = digest(subject, judge.key, query.instructions, query.question)
            if key not in self._calls:
                call = send(judge, query)
                record: dict[str, Any] = {"seconds": call.seconds}
                if isinstance(call.outcome, Reply):
                    record |= {"reply": call.outcome.text, "model": call.outcome.model}
                else:
                    record["fault"] = call.outcome
                self._file.append(key, record)
                self._take(key, record)
                self.called.add(subject)
            return self._calls[key]

        return send_once

    def _take(self, key: str, record: dict[str, Any]) -> None:
        outcome = str(record["fault"]) if "fault" in record else Reply(str(record["reply"]), str(record["model"]))
        self._calls[key] = ModelCall(outcome, float(record["seconds"]))


def timed_call(judge: Judge, query: Query) -> ModelCall:
    """Ask the model, and time the call alone, so that neither git, a queue nor a failed try is in the seconds."""
    start = time.perf_counter()
    outcome: Reply | str
    try:
        outcome = judge.ask(query)
    except NoAnswerError as fault:
        outcome = str(fault)
    return ModelCall(outcome, time.perf_counter() - start)


def review_known_case(known: KnownCase, judge: Judge, send: Send) -> ModelAnswer:
    """Review a case as the garden would have at the case's commit, and return the judge's answer.

    Raises if the call fails. A reply that is no verdict is the judge's answer all the same.
    """
    prompt = Prompt(known.case, known.evidence, judge)
    question, call = prompt.query.question, send(judge, prompt.query)
    if isinstance(call.outcome, str):
        return ModelAnswer(question, "", call.seconds, None, call.outcome)
    try:
        judgement = prompt.judgement(call.outcome)
    except BadReplyError as error:
        return ModelAnswer(question, call.outcome.text, call.seconds, None, str(error))
    # It may quote a line against the memory and leave the repair to a person, which is no edit at all.
    is_refused = judgement.verdict == "unsure" and stated_verdict(call.outcome) == "needs_update"
    offered_edit = is_refused or judgement.replacement is not None
    return ModelAnswer(question, call.outcome.text, call.seconds, judgement, None, offered_edit)
