"""Turns findings and verdicts into proposals, each of which a person is asked as one question."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from memtend.checks.anchors import Anchors
from memtend.errors import BadReplyError, MemtendError, ModelDownError
from memtend.garden.due import as_of_today
from memtend.garden.evidence import describe_commits
from memtend.garden.judge import is_calibrated
from memtend.garden.ledger import Ledger
from memtend.garden.models import Case, Confirmation, Judgement, Proposal, State, Wait
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.git import Git
from memtend.git.mirror import snapshot_of
from memtend.models import Edit, Finding, Memory, edited
from memtend.secrets import masked
from memtend.stores.base import LoadResult
from memtend.stores.registry import Stores
from memtend.text import DAY, count, day, plain

_IGNORED_AFTER = 14 * DAY  # an unanswered question then stops counting against the cap
_MODEL_DOWN_FOR = 3 * DAY  # a model that is down is then a problem, and no longer a notice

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


@dataclass
class AskResult:
    """What became of a run's cases."""

    outcomes: list[Outcome] = field(default_factory=list)
    proposed: list[Proposal] = field(default_factory=list)
    confirmations: list[Confirmation] = field(default_factory=list)  # by an uncalibrated judge, in any run
    judged: int = 0
    unsure: int = 0
    waiting: int = 0
    behind_cap: int = 0  # of those, the ones that need only room
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def note_failure(self, error: MemtendError, place: str, down_since: float | None, now: float) -> float | None:
        """Report a review that failed. If the model is down, return since when it has been."""
        if not isinstance(error, ModelDownError):
            _append_once(self.problems, f"{place}: {error}" if isinstance(error, BadReplyError) else str(error))
            return None
        down_since = down_since or now
        if now - down_since > _MODEL_DOWN_FOR:
            _append_once(self.problems, f"the model has been down since {day(down_since)}: {error}")
        else:
            _append_once(self.notices, f"the model is down, so what needs it waits for the next run: {error}")
        return down_since


def open_questions(run: GardenRun, loaded: LoadResult, triage: Triage, reviews: Reviews) -> AskResult:
    """Turn the triaged cases and the model's reviews into proposals, as many as `max_open_questions` allows."""
    with Ledger.open(run.ledger) as ledger, Stores(run.home, run.settings) as stores:
        asker = _Asker(run, ledger, stores, loaded)
        for case in triage.cases:
            asker.consider(case, reviews.get(case.memory.id))
        asker.commit()
    return asker.result


def room_for_questions(run: GardenRun, ledger: Ledger, loaded: LoadResult) -> int:
    """Return how many more questions `max_open_questions` allows."""
    unanswered = [p for p in ledger.proposals(State.OPEN) if not p.suspended and loaded.covers(p.memory)]
    recent = [proposal for proposal in unanswered if time.time() - proposal.asked.time < _IGNORED_AFTER]
    return run.settings.max_open_questions - len(recent)


class Proposer:
    """Puts a proposal together: its id, its evidence, and what a later answer will vouch for."""

    def __init__(self, run: GardenRun, ledger: Ledger) -> None:
        self._run, self._ledger = run, ledger
        self._reviewed = ledger.anchors()
        self._anchors: dict[str, Anchors] = {}
        self._ids: set[str] = set()

    def propose(
        self, memory: Memory, findings: tuple[Finding, ...], replacement: str | None, judgement: Judgement | None
    ) -> Proposal:
        """Return a new proposal, with an id that no other has. It is not saved."""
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
            checks=settings.of_checks(),
        )

    def _anchors_in(self, repository: str | None) -> Anchors | None:
        if repository is None or repository not in self._run.tips:
            return None
        if repository not in self._anchors:
            self._anchors[repository] = Anchors(snapshot_of(Path(repository)), self._reviewed)
        return self._anchors[repository]

    def _new_id(self, memory_id: str) -> str:
        attempt = 0
        while True:
            candidate = Proposal.candidate_id(memory_id, attempt)
            if candidate not in self._ids and not self._ledger.has_proposal(candidate):
                self._ids.add(candidate)
                return candidate
            attempt += 1


class _Asker:
    """Works out every outcome first, git calls and all, and then records them under one short lock."""

    def __init__(self, run: GardenRun, ledger: Ledger, stores: Stores, loaded: LoadResult) -> None:
        self.result = AskResult()
        self._run, self._ledger, self._stores, self._loaded = run, ledger, stores, loaded
        self._now = time.time()
        self._queue = ledger.waiting()
        self._proposer = Proposer(run, ledger)
        self._waits: dict[str, Wait] = {}
        self._confirmed: list[Case] = []
        self._unsettled: list[tuple[Case, Judgement]] = []  # by this run's reviews
        self._is_trusted = run.judge is not None and is_calibrated(run.home, run.judge, run.settings.min_confidence)
        self._free_slots = room_for_questions(run, ledger, loaded)

    def consider(self, case: Case, review: Judgement | MemtendError | None) -> None:
        """Ask about the case, confirm it or have it wait. What git can repair needs no model."""
        judgement = None
        asked_before = len(self.result.proposed)
        edits: list[Edit] = []
        for finding in case.evident:
            edits += finding.edits
        if edits or any(finding.listing for finding in case.evident):
            self._ask(case, case.evident, edited(case.memory.text, edits))
        elif case.evident and (self._run.judge is None or not case.stale):
            self._ask(case, case.evident)
        elif case.stale and isinstance(review, BadReplyError):
            self.result.notices.append(f"{case.memory.place} is asked about without the model's help: {review}")
            self._ask(case, case.evident)
        elif judgement := self._judgement(case, review):
            self._act_on(case, judgement, is_new=isinstance(review, Judgement))
        elif case.stale and self._is_leftover(case):
            self._ask(case, case.evident)
        else:
            self._wait(case, review)
        proposal = self.result.proposed[-1] if len(self.result.proposed) > asked_before else None
        error = review if isinstance(review, MemtendError) else None
        self.result.outcomes.append(Outcome(case, judgement, proposal, error, case.memory.id in self._waits))

    def commit(self) -> None:
        """Record the proposals, the confirmed memories and the queue."""
        ledger = self._ledger
        with self._run.home.write_lock(), ledger.transaction():
            for proposal in self.result.proposed:
                ledger.save(proposal)
            for case in self._confirmed:
                ledger.settle(case.memory.id, (finding.fingerprint for finding in case.findings))
                tip = self._run.tip_of(case.memory)
                ledger.anchor(case.memory.id, (finding.claim for finding in case.findings), tip)
            for memory in self._loaded.memories:
                if self._queue.get(memory.id) != self._waits.get(memory.id):
                    ledger.set_waiting(memory.id, self._waits.get(memory.id))
        self.result.waiting = len(self._waits)
        self._explain_waiting()
        self._explain_unsettled()

    def _act_on(self, case: Case, judgement: Judgement, *, is_new: bool) -> None:
        bar = self._run.settings.min_confidence
        if judgement.holds("needs_update", "obsolete", at=bar):
            findings = tuple(finding for finding in case.findings if not finding.listing)
            self._ask(case, findings, judgement.replacement, judgement)
        elif case.stale:
            self._ask(case, case.evident, judgement=replace(judgement, replacement=None))
        elif judgement.holds("still_true", at=bar):
            self._confirm(case, judgement)
        else:
            self.result.unsure += 1
            if is_new:
                self._unsettled.append((case, judgement))

    def _confirm(self, case: Case, judgement: Judgement) -> None:
        """Only a calibrated judge settles a doubt. Another's word is kept, so that it is not asked again, and no more.

        So the doubt goes to the next judge, or is settled with no new call once this one has passed.
        """
        if self._is_trusted:
            self._confirmed.append(case)
            return
        memory = case.memory
        text = plain(masked(memory.text, above=(*memory.headings, *memory.lead)))
        confirmation = Confirmation(memory.id, plain(memory.full_place), text, judgement.model, judgement.reason)
        self.result.confirmations.append(confirmation)

    def _judgement(self, case: Case, review: Judgement | MemtendError | None) -> Judgement | None:
        if self._run.judge is None:
            return None
        key = case.key(self._run.judge)
        if isinstance(review, Judgement):
            self.result.judged += 1
            self._ledger.remember(case.memory.id, key, as_of_today(review, case))
        return self._ledger.judgement(case.memory.id, key)

    def _wait(self, case: Case, review: Judgement | MemtendError | None) -> None:
        wait = self._queue.get(case.memory.id, Wait(self._now))
        if isinstance(review, MemtendError):
            down_since = self.result.note_failure(review, case.memory.place, wait.model_down_since, self._now)
            wait = Wait(wait.since, self._now, down_since)
        self._waits[case.memory.id] = wait

    def _ask(
        self,
        case: Case,
        findings: tuple[Finding, ...],
        replacement: str | None = None,
        judgement: Judgement | None = None,
    ) -> None:
        if len(self.result.proposed) >= self._free_slots and not self._is_leftover(case):
            self.result.behind_cap += 1
            self._wait(case, None)
            return
        memory = case.memory
        # A file's objection takes a parse to find, and is rare enough to wait for the answer.
        if memory.record and (objection := self._stores.of(memory).objection(memory, replacement)):
            self.result.notices.append(f"{memory.place} is asked about without its replacement: {objection}")
            replacement = None
        self.result.proposed.append(self._proposer.propose(memory, findings, replacement, judgement))

    def _is_leftover(self, case: Case) -> bool:
        return case.memory.id in self._queue and self._queue[case.memory.id].is_leftover

    def _explain_waiting(self) -> None:
        if self.result.behind_cap:
            cap = self._run.settings.max_open_questions
            self.result.notices.append(
                f"{self.result.behind_cap} more will be asked as these are answered (max_open_questions is {cap})"
            )
        if self._run.judge is None and (doubtful := len(self._waits) - self.result.behind_cap):
            memories = count(doubtful, "doubtful memory", "doubtful memories")
            self.result.notices.append(
                f"{memories} left for a model to review; name one with --base and --model, or --judge-command"
            )

    def _explain_unsettled(self) -> None:
        """Or a judge whose every quote is refused would look like one that finds nothing wrong."""
        if self._unsettled:
            case, judgement = self._unsettled[0]
            said = f"{judgement.verdict.replace('_', ' ')} ({judgement.confidence} confidence)"
            reviews = count(len(self._unsettled), "review")
            notice = f"{reviews} settled nothing, such as that of {case.memory.place}: {judgement.model} says {said}"
            self.result.notices.append(plain(f"{notice}. {judgement.reason}" if judgement.reason else notice))


def _commits_behind(memory: Memory, findings: tuple[Finding, ...]) -> str:
    commits: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        if repository := finding.repository or memory.repository:
            commits[repository] += finding.commits
    lines = []
    for root, commit_ids in commits.items():
        lines += describe_commits(Git(Path(root)), commit_ids)
    return "\n".join(lines)


def _append_once(messages: list[str], message: str) -> None:
    if message not in messages:
        messages.append(message)
