"""Turns findings and verdicts into proposals, each of which a person is asked as one question."""

import itertools
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from memtend.checks.anchors import Anchors
from memtend.errors import BadReplyError, MemtendError, ModelDownError
from memtend.garden.evidence import describe_commits
from memtend.garden.ledger import Ledger
from memtend.garden.models import Case, Judgement, Proposal, State, Wait
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.git import Git
from memtend.git.mirror import snapshot_of
from memtend.models import Finding, Memory, edited
from memtend.stores.base import LoadResult
from memtend.stores.registry import Stores
from memtend.text import DAY, count, day

# WAS: Puts a question together: its id, its evidence, and what a later answer will vouch for.


# The settings under which a proposal's findings are checked again.
CHECK_SETTINGS = ("host_suffixes", "nameserver", "placeholder_hosts", "not_yet_days", "not_yet_phrases")


class Proposer:
    def __init__(self, run: GardenRun, ledger: Ledger) -> None:
        self._run, self._ledger = run, ledger
        self._reviewed = ledger.anchors()
        self._anchors: dict[str, Anchors] = {}
        self._ids: set[str] = set()

    def propose(
        self, memory: Memory, findings: tuple[Finding, ...], replacement: str | None, judgement: Judgement | None
    ) -> Proposal:
        anchors, settings = self._anchors_in(memory.repository), self._run.settings_for(memory.repository)
        return Proposal(
            id=self._new_id(memory.id),
            memory=memory,
            findings=findings,
            replacement=replacement,
            judgement=judgement and replace(judgement, evidence=""),
            evidence=(judgement.evidence if judgement else "") or _commits_behind(memory, findings),
            written_at=anchors.written(memory).time if anchors else memory.written_at,
            anchor=anchors.of(memory) if anchors else None,
            asked=self._run.tip_of(memory),
            checks={key: getattr(settings, key) for key in CHECK_SETTINGS},
        )

    def _anchors_in(self, repository: str | None) -> Anchors | None:
        if repository is None or repository not in self._run.tips:
            return None
        if repository not in self._anchors:
            self._anchors[repository] = Anchors(snapshot_of(Path(repository)), self._reviewed)
        return self._anchors[repository]

    def _new_id(self, memory_id: str) -> str:
        candidates = (Proposal.candidate_id(memory_id, attempt) for attempt in itertools.count())
        name = next(name for name in candidates if name not in self._ids and not self._ledger.has_proposal(name))
        self._ids.add(name)
        return name


def _commits_behind(memory: Memory, findings: tuple[Finding, ...]) -> str:
    commits: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        if repository := finding.repository or memory.repository:
            commits[repository] += finding.commits
    return "\n".join(line for root in commits for line in describe_commits(Git(Path(root)), commits[root]))


# WAS: Turns cases and verdicts into questions, within the cap.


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
