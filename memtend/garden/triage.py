"""Sorts what the checks found: already asked, already answered, for the model, or for a person."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from memtend.checks.anchors import REQUESTED
from memtend.checks.runner import Claims
from memtend.garden.due import are_in_place, as_of_today, is_from_search, request_times
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Case, Proposal, State, Wait
from memtend.garden.run import GardenRun
from memtend.models import Anchor, CheckResult, Finding, Memory, Status
from memtend.search import KIND
from memtend.stores.base import LoadResult
from memtend.text import DAY

_KEPT_WHILE_GONE = 90 * DAY  # a memory may come back, as with a branch
RESERVED_SHARE = 4  # a quarter of the reviews is kept for each of the queues that are served later


class Triage:
    """The memories that need attention. It is no dataclass, or Prefect would search it for futures."""

    def __init__(
        self, checkable: int, flagged: int, cases: list[Case], for_model: list[Case], checked: CheckResult
    ) -> None:
        self.checkable = checkable  # memories with a repository or a host, and with no question
        self.flagged = flagged  # memories with a finding of git's that nobody has settled
        self.cases = cases  # flagged or due, and with no question yet; longest waiting first
        self.for_model = for_model  # this run's share of those
        self.problems = checked.problems


def triage(run: GardenRun, loaded: LoadResult, groups: Sequence[Claims], checked: CheckResult) -> Triage:
    """Bring the ledger's questions up to date with the findings, and return the cases that have no question yet."""
    findings = by_memory(checked.findings)
    with run.home.write_lock(), Ledger.open(run.ledger) as ledger, ledger.transaction():
        asked = _reconcile(ledger, run, loaded, findings, set(checked.unchecked))
        _note_sightings(ledger, run, loaded)
        unsettled = _unsettled(ledger, loaded, findings)
        queue, now = ledger.waiting(), time.time()
        cases = [_renewed(case, run, ledger) for case in unsettled if case.memory.id not in asked]
        cases.sort(key=lambda case: (queue.get(case.memory.id, Wait(now)).since, *_urgency(case)))
        unjudged = [case for case in cases if _needs_model(case, run, ledger)]
    for_model = share_out(unjudged, queue, now, run.settings.max_judgements)
    flagged = sum(not is_from_search(case.findings) for case in unsettled)
    checkable = {memory.id for memory in loaded.memories if memory.repository}
    for claims in groups:
        checkable.update(claim.memory.id for claim in claims.for_dns)
    return Triage(len(checkable - asked), flagged, cases, for_model, checked)


def by_memory(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Return the stale and doubtful findings by memory id. Any other id gives an empty list."""
    grouped = defaultdict(list)
    for finding in findings:
        if finding.status is not Status.UNVERIFIED:
            grouped[finding.memory_id].append(finding)
    return grouped


def stands(proposal: Proposal, findings: Iterable[Finding]) -> bool:
    """Return whether all that the proposal asks about is still among its memory's findings."""
    if is_from_search(proposal.findings):  # the search only chose the memory, and the question rests on the quote
        quotes = proposal.judgement.quotes if proposal.judgement else ()
        return are_in_place(quotes, proposal.memory, proposal.findings)
    # A model's replacement is only as good as the commits that it saw.
    drafted = proposal.judgement and (proposal.decision is None or proposal.decision.action is Action.APPLY)
    key = attrgetter("fingerprint" if drafted else "subject")
    return {key(finding) for finding in proposal.findings if finding.kind != KIND} <= set(map(key, findings))


def _urgency(case: Case) -> tuple[bool, bool, bool, int]:
    return not case.stale, not case.evident, is_from_search(case.findings), -case.weight


def share_out(cases: list[Case], queue: dict[str, Wait], now: float, budget: int) -> list[Case]:
    """Choose this run's reviews: git's doubts, then the search's, then what was only requested."""
    waits = {case.memory.id: queue.get(case.memory.id, Wait(now)) for case in cases}
    flagged = [case for case in cases if not is_from_search(case.findings)]
    # One that was tried and failed goes to the back, so that it cannot hold up the rest for ever.
    flagged.sort(key=lambda case: _queue_position(waits[case.memory.id]))
    due = [case for case in cases if is_from_search(case.findings)]
    due.sort(key=lambda case: (waits[case.memory.id].last_tried, -case.weight))
    doubted = [case for case in due if case.weight >= 0]
    requested = [case for case in due if case.weight < 0]

    reserved = budget // RESERVED_SHARE
    chosen = flagged[: budget - len(doubted[:reserved]) - len(requested[:reserved])]
    chosen += doubted[: budget - len(chosen) - len(requested[:reserved])]
    return chosen + requested[: budget - len(chosen)]


def _queue_position(wait: Wait) -> float:
    return max(wait.since, wait.last_tried + 1)


def _unsettled(ledger: Ledger, loaded: LoadResult, findings: dict[str, list[Finding]]) -> list[Case]:
    settled, requests = ledger.settled(), request_times(loaded.memories, ledger.anchors())
    cases = []
    for memory in loaded.memories:
        if memory.id not in findings:
            continue
        own = findings[memory.id]
        if any(found.is_evident for found in own):  # a person is asked, or has answered, whatever else has changed
            own = [found for found in own if found.kind != KIND]
        unsettled = tuple(found for found in own if (memory.id, found.fingerprint) not in settled)
        if unsettled:
            cases.append(Case(memory, unsettled, requests.get(memory.id, 0)))
    return cases


def _renewed(case: Case, run: GardenRun, ledger: Ledger) -> Case:
    """Request a new review if the last one rests on lines that have since gone."""
    judgement = ledger.judgement(case.memory.id, case.key(run.judge)) if run.judge else None
    if judgement is None or judgement == as_of_today(judgement, case):
        return case
    ledger.anchor(case.memory.id, [REQUESTED], Anchor(run.started_at))
    return replace(case, requested_at=run.started_at)


def _needs_model(case: Case, run: GardenRun, ledger: Ledger) -> bool:
    if run.judge is None or any(finding.edits for finding in case.evident):
        return False
    if case.evident and not case.stale:  # a warning says all that there is to know
        return False
    return ledger.judgement(case.memory.id, case.key(run.judge)) is None


def _reconcile(
    ledger: Ledger, run: GardenRun, loaded: LoadResult, findings: dict[str, list[Finding]], unchecked: set[str]
) -> set[str]:
    """Suspend the questions that no longer stand and revive those that do. Return the memories that have one."""
    present = {memory.id: memory for memory in loaded.memories}
    asked: set[str] = set()
    # A memory has one question at a time: a decided one if there is one, else the newest.
    for proposal in [*ledger.proposals(State.DECIDED), *reversed(ledger.proposals(State.OPEN))]:
        memory_id = proposal.memory.id
        if proposal.counterpart:
            _reconcile_pair(ledger, proposal, loaded, present, asked)
            continue
        if not loaded.covers(proposal.memory):
            continue
        if memory_id in present and (memory_id in unchecked or _has_unwatched_host(proposal, run)):
            standing = not proposal.suspended
        else:
            is_free = memory_id in present and memory_id not in asked
            standing = is_free and stands(proposal, findings.get(memory_id, ()))
        if standing:
            asked.add(memory_id)
        updated = replace(proposal.about(present.get(memory_id, proposal.memory)), suspended=not standing)
        if updated != proposal:
            ledger.save(updated)
    return asked


def _reconcile_pair(
    ledger: Ledger, proposal: Proposal, loaded: LoadResult, present: dict[str, Memory], asked: set[str]
) -> None:
    """A pair's question stands while both memories do. A run that sees only one of them can only suspend it."""
    seen = [memory.id for memory in proposal.memories if loaded.covers(memory)]
    are_free = all(each in present and not present[each].ignored and each not in asked for each in seen)
    standing = are_free and (len(seen) == len(proposal.memories) or not proposal.suspended)
    if standing:
        asked.update(seen)
    updated = replace(proposal.among(present), suspended=not standing)
    if updated != proposal:
        ledger.save(updated)


def _has_unwatched_host(proposal: Proposal, run: GardenRun) -> bool:
    suffixes = tuple(f".{suffix}" for suffix in run.settings.host_suffixes)
    return any(found.kind == "host" and not found.claim.lower().endswith(suffixes) for found in proposal.findings)


def _note_sightings(ledger: Ledger, run: GardenRun, loaded: LoadResult) -> None:
    """Note when each memory was first seen, and let go of what is known about those long gone."""
    sightings = ledger.sightings()
    ledger.note_first_sight(
        (memory, Anchor(memory.written_at) if memory.written_at else run.tip_of(memory))
        for memory in loaded.memories
        if memory.id not in sightings or sightings[memory.id].gone_since
    )
    for memory_id in sightings.keys() - {memory.id for memory in loaded.memories}:
        seen = sightings[memory_id]
        if not loaded.covers_place(seen.store, seen.repository, seen.source):
            continue
        if seen.gone_since is None:
            ledger.note_gone(memory_id, run.started_at)
        elif run.started_at - seen.gone_since > _KEPT_WHILE_GONE:
            ledger.drop_reviews(memory_id)
