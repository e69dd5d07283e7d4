"""Extracts every kind of claim, and runs each checker over its own."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from memtend.checks import code_version
from memtend.checks.anchors import Anchors, Reviewed
from memtend.checks.base import Checker, Claim, Context
from memtend.checks.branches import BranchChecker
from memtend.checks.checkouts import CheckoutChecker
from memtend.checks.commands import CommandChecker
from memtend.checks.commits import CommitChecker
from memtend.checks.counts import CountChecker
from memtend.checks.deadlines import DeadlineChecker
from memtend.checks.dependencies import DependencyChecker
from memtend.checks.globs import GlobChecker
from memtend.checks.hosts import HostClaim, check_hosts, host_claims
from memtend.checks.indexes import IndexChecker
from memtend.checks.lines import LineChecker
from memtend.checks.lists import ListChecker
from memtend.checks.mentions import Mentions, mentions_in
from memtend.checks.names import NameChecker
from memtend.checks.paths import PathChecker
from memtend.checks.plans import PlanChecker
from memtend.checks.pull_requests import PullRequestChecker
from memtend.checks.retirement import RepositoryChecker
from memtend.checks.values import ValueChecker
from memtend.checks.wording import is_in_journal
from memtend.errors import MemtendError, UsageError
from memtend.git import GitError, Snapshot, WorkingTree
from memtend.git.mirror import Mirror, snapshot_of
from memtend.git.snapshot import EmptySnapshot
from memtend.models import CheckResult, Edit, Finding, Memory, Status, digest, edited
from memtend.settings import Settings

# Of any other kind, a checker is as silent about a claim that a repository never knew as about one that holds.
_KINDS_THAT_REPORT_ABSENCE = (PathChecker.kind, NameChecker.kind)
_KINDS_THAT_NEED_NO_REPOSITORY = (DeadlineChecker.kind, CheckoutChecker.kind, IndexChecker.kind)


@cache
def checkers(not_yet_phrases: tuple[str, ...] | None = None) -> tuple[Checker[Any], ...]:
    """Return a checker for every kind of claim that git can settle. A new kind is added here."""
    return (
        PathChecker(),
        NameChecker(),
        CommandChecker(),
        GlobChecker(),
        LineChecker(),
        ValueChecker(),
        CountChecker(),
        ListChecker(),
        DependencyChecker(),
        CommitChecker(),
        RepositoryChecker(),
        PlanChecker(not_yet_phrases),
        DeadlineChecker(),
        CheckoutChecker(),
        BranchChecker(),
        PullRequestChecker(),
        IndexChecker(),
    )


@dataclass
class Claims:
    """The claims about one repository, or about none."""

    repository: str | None
    settings: Settings
    memories: list[Memory] = field(default_factory=list)
    for_git: list[Claim] = field(default_factory=list)
    for_dns: list[HostClaim] = field(default_factory=list)

    @property
    def name(self) -> str:
        return Path(self.repository).name if self.repository else "no repository"

    @property
    def total(self) -> int:
        """How many claims a report counts. Tentative ones are left out, and those at one place count once."""
        places = {(claim.memory.id, claim.start) for claim in self.for_git if not claim.is_tentative}
        return len(places) + len(self.for_dns)

    def key(self, *circumstances: str) -> str:
        """Return a digest of these claims and of the code that checks them."""
        ageing = self.settings.not_yet_days, self.settings.not_yet_phrases
        return digest(code_version(), self.repository, self.memories, ageing, circumstances)

    def failed(self, error: Exception) -> CheckResult:
        """Return the result that says that none of these memories could be checked."""
        return CheckResult(problems=(str(error),), unchecked=tuple(memory.id for memory in self.memories))


def extract(
    memories: Iterable[Memory], settings: Mapping[str | None, Settings], default: Settings | None = None
) -> list[Claims]:
    """Return the memories' claims, grouped by repository. One that speaks of several is read once for each."""
    groups = {repository: Claims(repository, chosen) for repository, chosen in settings.items()}
    for memory in memories:
        views = [memory] + [replace(memory, repository=known.root) for known in memory.known[1:]]
        for view in views:
            if view.repository not in groups:
                groups[view.repository] = Claims(view.repository, default or Settings())
            group = groups[view.repository]
            group.memories.append(view)
            if memory.ignored:
                continue
            mentions = mentions_in(view)
            if is_in_journal(memory):  # what it says is history, but it must still be found
                group.for_git += IndexChecker().extract(mentions)
                continue
            if view is memory:
                group.for_dns += host_claims(mentions, group.settings)
            for checker in checkers(group.settings.not_yet_phrases):
                if view.repository or checker.kind in _KINDS_THAT_NEED_NO_REPOSITORY:
                    group.for_git += checker.extract(mentions)
    return list(groups.values())


def claims_in(memory: Memory) -> set[str]:
    """Return the text of each claim in a memory that git could settle."""
    return {claim.text for claim in _git_claims(memory)}


def check_memories(memories: Iterable[Memory], settings: Settings, reviewed: Reviewed) -> CheckResult:
    """Extract the memories' claims and check them, in one step."""
    return check_all(extract(memories, {}, settings), reviewed)


def check_all(
    groups: Sequence[Claims],
    reviewed: Reviewed,
    trees: Mapping[str | None, WorkingTree | Mirror] | None = None,
    *,
    stale_only: bool = False,
) -> CheckResult:
    """Check every group against git and then DNS. A repository that cannot be read is reported as a problem.

    `trees` are snapshots that the caller has already opened.
    """
    checked = CheckResult()
    for claims in groups:
        tree = None
        try:
            if claims.repository:
                tree = (trees or {}).get(claims.repository) or snapshot_of(Path(claims.repository))
                checked += check_git(claims, tree, reviewed, stale_only=stale_only)
            else:
                checked += check_without_repository(claims, reviewed)
        except UsageError:
            raise
        except MemtendError as error:
            checked, tree = checked + claims.failed(error), None
        of_hosts = check_hosts(claims.for_dns, claims.settings.nameserver)
        if tree:
            dated = _with_ages(of_hosts.findings, claims, Anchors(tree, reviewed))
            of_hosts = replace(of_hosts, findings=tuple(dated))
        checked += of_hosts
    return in_force(checked, groups)


def check_git(
    claims: Claims, tree: WorkingTree | Mirror, reviewed: Reviewed, *, stale_only: bool = False
) -> CheckResult:
    """Check one repository's claims against its history."""
    context = Context(tree, Anchors(tree, reviewed), claims.settings, stale_only)
    findings, unchecked = _run_checkers(claims.for_git, context)
    findings = _without_bad_repairs(findings, claims, context)
    if stale_only:
        findings = [finding for finding in findings if finding.is_evident]
    root = tree.git.root
    problems = []
    if claims.for_git and tree.git.is_shallow():
        problems.append(f"{root} is a shallow clone, so older changes cannot be seen; run `git fetch --unshallow`")
    if unchecked or tree.past.is_incomplete or tree.index.is_incomplete:
        problems.append(f"{root} lacks files that some claims must be checked against; clone it without --filter")
    if isinstance(tree, WorkingTree):
        findings = _confirmed_on_default_branch(findings, claims, tree)
    # Where a memory speaks of several repositories, a finding says which has the evidence.
    shared = {memory.id for memory in claims.memories if len(memory.known) > 1}
    findings = [
        replace(finding, repository=claims.repository) if finding.memory_id in shared else finding
        for finding in findings
    ]
    findings = _with_ages(findings, claims, context.anchors)
    return CheckResult(tuple(findings), tuple(problems), tuple(unchecked), seen=tree.outside.seen)


def check_without_repository(claims: Claims, reviewed: Reviewed) -> CheckResult:
    """Check what the clock and the disk can settle, in memories that speak of no repository."""
    nothing = EmptySnapshot()
    context = Context(nothing, Anchors(nothing, reviewed), claims.settings)
    return CheckResult(tuple(_with_ages(_findings(claims.for_git, context), claims, context.anchors)))


def in_force(checked: CheckResult, groups: Sequence[Claims]) -> CheckResult:
    """Return the result with only the findings that count today, one for each claim on a line."""
    merged: dict[tuple[str, str, int], Finding] = {}
    now = time.time()
    for finding in _across_repositories(checked.findings, groups):
        if finding.due > now:
            continue
        key = (finding.memory_id, finding.subject, finding.line)
        if key in merged:
            merged[key] = replace(merged[key], edits=merged[key].edits + finding.edits)
        else:
            merged[key] = finding
    by_line = defaultdict(list)
    for finding in merged.values():
        by_line[finding.memory_id, finding.line, finding.status].append(finding)
    kept = []
    evident = {(finding.memory_id, finding.line, finding.claim) for finding in merged.values() if finding.is_evident}
    for finding in merged.values():
        if not finding.is_evident and (finding.memory_id, finding.line, finding.claim) in evident:
            continue  # such as an unverified path that is a broken link of an index
        if not _is_repeated(finding, by_line[finding.memory_id, finding.line, finding.status]):
            kept.append(finding)
    next_due = min((finding.due for finding in checked.findings if finding.due > now), default=None)
    return replace(checked, findings=tuple(kept), next_due=next_due)


def _run_checkers(claims: Sequence[Claim], context: Context) -> tuple[list[Finding], list[str]]:
    """The findings, and the ids of memories left unchecked. A partial clone may have what only some kinds need."""
    findings, unchecked = [], []
    for checker in checkers():
        own = [claim for claim in claims if claim.kind == checker.kind]
        try:
            findings += _findings(own, context)
        except GitError:
            if not context.snapshot.git.is_partial:
                raise
            unchecked += [claim.memory.id for claim in own if claim.text]
    return findings, unchecked


def _findings(claims: Sequence[Claim], context: Context) -> list[Finding]:
    findings: list[Finding] = []
    for checker in checkers():
        if own := [claim for claim in claims if claim.kind == checker.kind]:
            findings += checker.check(own, context)
    return findings


def _with_ages(findings: Sequence[Finding], claims: Claims, anchors: Anchors) -> list[Finding]:
    """Date each finding's memory by history. In a fresh clone, a file's own time says nothing."""
    found = {finding.memory_id for finding in findings}
    memories = [memory for memory in claims.memories if memory.id in found and not memory.record]
    anchors.prefetch(memories)
    times = {memory.id: anchors.written(memory).time for memory in memories}
    return [replace(finding, written_at=times.get(finding.memory_id)) for finding in findings]


def _git_claims(memory: Memory) -> list[Claim]:
    mentions = Mentions(memory)
    claims = []
    for checker in checkers():
        claims += [claim for claim in checker.extract(mentions) if claim.text]
    return claims


def _without_bad_repairs(findings: list[Finding], claims: Claims, context: Context) -> list[Finding]:
    """Make each repair on a copy, and check that in turn. One that leaves a finding at its place is withdrawn."""
    memories = {memory.id: memory for memory in claims.memories}
    edits_by_memory: dict[str, list[Edit]] = defaultdict(list)
    for finding in findings:
        if finding.edits:
            edits_by_memory[finding.memory_id] += finding.edits
    new_claims = []
    for memory_id, edits in edits_by_memory.items():
        memory = memories[memory_id]
        repaired = replace(memory, text=edited(memory.text, edits))
        new_claims += [claim for claim in _git_claims(repaired) if _comes_from(claim.text, edits)]
    new_findings, _ = _run_checkers(new_claims, replace(context, stale_only=True))
    faults = defaultdict(list)
    for fault in new_findings:
        faults[fault.memory_id, fault.kind].append(fault.claim)
    kept = []
    for finding in findings:
        is_bad = any(_comes_from(fault, finding.edits) for fault in faults[finding.memory_id, finding.kind])
        kept.append(replace(finding, edits=()) if is_bad else finding)
    return kept


def _comes_from(text: str, edits: Iterable[Edit]) -> bool:
    """Whether a claim's text holds what one of the edits wrote."""
    return any(edit.replace.strip('"') in text for edit in edits)


def _across_repositories(findings: Sequence[Finding], groups: Sequence[Claims]) -> Iterator[Finding]:
    """Keep a claim that may be about any of several repositories stale only if it holds in none."""
    unrefuted = _unrefuted(findings, groups)
    for finding in findings:
        if finding.status is not Status.STALE or not unrefuted[finding.memory_id, finding.claim]:
            yield finding
        elif finding.kind not in _KINDS_THAT_REPORT_ABSENCE:
            detail = f"{finding.detail}; it may hold in another repository that the memory names"
            commits = finding.commits
            if finding.commit and not commits:
                commits = (finding.commit,)
            yield replace(finding, status=Status.DOUBTFUL, detail=detail, edits=(), commits=commits, weight=2)


def _unrefuted(findings: Sequence[Finding], groups: Sequence[Claims]) -> dict[tuple[str, str], set[str | None]]:
    """By a memory's id and a claim's text: those of the memory's several repositories in which the claim may hold."""
    unrefuted: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for claims in groups:
        for claim in claims.for_git:
            if len(claim.memory.known) > 1:
                unrefuted[claim.memory.id, claim.text].add(claim.memory.repository)
    for finding in findings:
        if (finding.memory_id, finding.claim) not in unrefuted:  # a word that only history made a claim of
            unrefuted[finding.memory_id, finding.claim] |= unrefuted[finding.memory_id, ""]
    for finding in findings:
        if finding.repository and finding.status is not Status.DOUBTFUL:
            unrefuted[finding.memory_id, finding.claim].discard(finding.repository)
    return unrefuted


def _confirmed_on_default_branch(findings: Sequence[Finding], claims: Claims, tree: WorkingTree) -> list[Finding]:
    """Drop the stale findings of outside memories that the default branch does not bear out.

    A memory kept outside the repository serves every branch, so one branch's work cannot make it stale.
    """
    outside = {memory.id for memory in claims.memories if memory.path_in_repository is None}
    suspects = {finding.memory_id for finding in findings if finding.status is Status.STALE} & outside
    if not suspects:
        return list(findings)
    tip = tree.git.resolve(tree.git.default_branch() or "HEAD") or tree.tip
    branch = Snapshot(tree.git, tip)
    branch.outside = tree.outside
    if tip == tree.tip:
        branch.history = tree.history
    context = Context(branch, Anchors(branch, {}), claims.settings)
    there = _findings([claim for claim in claims.for_git if claim.memory.id in suspects], context)
    false_there = {(finding.memory_id, finding.claim) for finding in there if finding.status is not Status.DOUBTFUL}
    return [
        finding
        for finding in findings
        if finding.memory_id not in suspects
        or finding.status is not Status.STALE
        or (finding.memory_id, finding.claim) in false_there
    ]


def _is_repeated(finding: Finding, others: list[Finding]) -> bool:
    """Whether another finding on its line says the same.

    Two checkers may find one fault, as with a flag that is also a name. The longer claim or the repair is kept.
    """
    twins = [other for other in others if other.claim == finding.claim]
    repaired = [twin for twin in twins if twin.edits]
    if finding is not (repaired or twins)[-1]:
        return True
    if finding.kind == "path":
        return False
    longer = [other for other in others if finding.claim in other.claim and finding.claim != other.claim]
    return any(other.commit == finding.commit and set(finding.edits) <= set(other.edits) for other in longer)
