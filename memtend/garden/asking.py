"""Turns cases and verdicts into questions, within the cap."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from memtend.errors import MemtendError
from memtend.findings import Finding
from memtend.garden.proposing import Proposer
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.judge.case import Case, Judgement
from memtend.ledger import Ledger, Proposal, State, Wait
from memtend.llm import BadReplyError, ModelDownError
from memtend.memory import edited
from memtend.stores.base import LoadResult
from memtend.stores.registry import Stores
from memtend.text.wording import DAY, count, day

IGNORED_AFTER = 14 * DAY  # an unanswered question then stops counting against the cap
MODEL_DOWN_FOR = 3 * DAY  # is a problem

# By memory id: the model's judgement, or why there is none.
Reviews = Mapping[str, Judgement | MemtendError]


@dataclass(frozen=True)
class Outcome:
    """What became of a flagged memory that had no question."""

    case: Case
    judgement: Judgement | None
    proposal: Proposal | None
    error: MemtendError | None
    waits: bool


class AskResult:
    """Like `LoadResult`, it is closed to Prefect's search."""

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.proposed: list[Proposal] = []
        self.judged = 0
        self.unsure = 0
        self.waiting = 0
        self.behind_cap = 0  # of those, the ones that need only room
        self.problems: list[str] = []
        self.notices: list[str] = []


def open_questions(run: GardenRun, loaded: LoadResult, triage: Triage, reviews: Reviews) -> AskResult:
    with Ledger.open(run.ledger) as ledger, Stores(run.home, run.settings) as stores:
        asker = _Asker(run, ledger, stores, loaded)
        for case in triage.cases:
            asker.consider(case, reviews.get(case.memory.id))
        asker.commit()
    return asker.asked


class _Asker:
    """Works out every outcome first, git calls and all, and then records them under one short lock."""

    def __init__(self, run: GardenRun, ledger: Ledger, stores: Stores, loaded: LoadResult) -> None:
        self.asked = AskResult()
        self._run, self._ledger, self._stores, self._loaded = run, ledger, stores, loaded
        self._now = time.time()
        self._queue = ledger.waiting()
        self._proposer = Proposer(run, ledger)
        self._waits: dict[str, Wait] = {}
        self._confirmed: list[Case] = []
        self._room = run.settings.max_open_questions - sum(
            not proposal.suspended
            and loaded.covers(proposal.memory)
            and self._now - proposal.asked.time < IGNORED_AFTER
            for proposal in ledger.proposals(State.OPEN)
        )

    def consider(self, case: Case, review: Judgement | MemtendError | None) -> None:
        judgement, asked_before = None, len(self.asked.proposed)
        if edits := [edit for finding in case.stale for edit in finding.edits]:
            self._ask(case, case.stale, edited(case.memory.text, edits))
        elif case.stale and self._run.endpoint is None:
            self._ask(case, case.stale)
        elif case.stale and isinstance(review, BadReplyError):
            self.asked.notices.append(f"{case.memory.place} is asked about without the model's help: {review}")
            self._ask(case, case.stale)
        elif judgement := self._judgement(case, review):
            self._follow(case, judgement)
        elif case.stale and self._is_leftover(case):
            self._ask(case, case.stale)
        else:
            self._wait(case, review)
        proposal = next(iter(self.asked.proposed[asked_before:]), None)
        error = review if isinstance(review, MemtendError) else None
        self.asked.outcomes.append(Outcome(case, judgement, proposal, error, case.memory.id in self._waits))

    def _follow(self, case: Case, judgement: Judgement) -> None:
        bar = self._run.settings.min_confidence
        if judgement.holds("needs_update", "obsolete", at=bar):
            self._ask(case, case.findings, judgement.replacement, judgement)
        elif case.stale:
            self._ask(case, case.stale, judgement=replace(judgement, replacement=None))
        elif judgement.holds("still_true", at=bar):
            self._confirmed.append(case)
        else:
            self.asked.unsure += 1

    def commit(self) -> None:
        ledger = self._ledger
        with self._run.home.write_lock(), ledger.transaction():
            for proposal in self.asked.proposed:
                ledger.save(proposal)
            for case in self._confirmed:
                ledger.settle(case.memory.id, (finding.fingerprint for finding in case.findings))
                tip = self._run.tip_of(case.memory)
                ledger.anchor(case.memory.id, (finding.claim for finding in case.findings), tip)
            for memory in self._loaded.memories:
                if self._queue.get(memory.id) != self._waits.get(memory.id):
                    ledger.set_waiting(memory.id, self._waits.get(memory.id))
        self.asked.waiting = len(self._waits)
        self._explain_waiting()

    def _judgement(self, case: Case, review: Judgement | MemtendError | None) -> Judgement | None:
        if self._run.endpoint is None:
            return None
        key = case.key(self._run.endpoint)
        if isinstance(review, Judgement):
            self.asked.judged += 1
            self._ledger.remember(case.memory.id, key, review)
        return self._ledger.judgement(case.memory.id, key)

    def _wait(self, case: Case, review: Judgement | MemtendError | None) -> None:
        wait = self._queue.get(case.memory.id, Wait(self._now))
        if isinstance(review, MemtendError):
            down_since = (wait.model_down_since or self._now) if isinstance(review, ModelDownError) else None
            wait = Wait(wait.since, self._now, down_since)
            if down_since is None:
                place = f"{case.memory.place}: " if isinstance(review, BadReplyError) else ""
                self._say(self.asked.problems, f"{place}{review}")
            elif self._now - down_since > MODEL_DOWN_FOR:
                self._say(self.asked.problems, f"the model has been down since {day(down_since)}: {review}")
            else:
                self._say(self.asked.notices, f"the model is down, so what needs it waits for the next run: {review}")
        self._waits[case.memory.id] = wait

    def _ask(
        self,
        case: Case,
        findings: tuple[Finding, ...],
        replacement: str | None = None,
        judgement: Judgement | None = None,
    ) -> None:
        if len(self.asked.proposed) >= self._room and not self._is_leftover(case):
            self.asked.behind_cap += 1
            self._wait(case, None)
            return
        memory = case.memory
        # A file's objection takes a parse to find, and is rare enough to wait for the answer.
        if memory.record and (objection := self._stores.of(memory).objection(memory, replacement)):
            self.asked.notices.append(f"{memory.place} is asked about without its replacement: {objection}")
            replacement = None
        self.asked.proposed.append(self._proposer.propose(memory, findings, replacement, judgement))

    def _is_leftover(self, case: Case) -> bool:
        return case.memory.id in self._queue and self._queue[case.memory.id].is_leftover

    def _explain_waiting(self) -> None:
        if self.asked.behind_cap:
            cap = self._run.settings.max_open_questions
            self.asked.notices.append(
                f"{self.asked.behind_cap} more will be asked as these are answered (max_open_questions is {cap})"
            )
        if self._run.endpoint is None and (doubtful := len(self._waits) - self.asked.behind_cap):
            memories = count(doubtful, "doubtful memory", "doubtful memories")
            self.asked.notices.append(f"{memories} left for a model to review; name one with --base and --model")

    @staticmethod
    def _say(messages: list[str], message: str) -> None:
        if message not in messages:
            messages.append(message)
