"""Extracts every kind of claim, and runs each checker over its own."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from memtend.checks import code_version
from memtend.checks.anchors import Anchors, Reviewed
from memtend.checks.base import Checker, Claim, Context
from memtend.checks.commands import CommandChecker
from memtend.checks.commits import CommitChecker
from memtend.checks.counts import CountChecker
from memtend.checks.dependencies import DependencyChecker
from memtend.checks.globs import GlobChecker
from memtend.checks.hosts import HostClaim, check_hosts, host_claims
from memtend.checks.lines import LineChecker
from memtend.checks.lists import ListChecker
from memtend.checks.mentions import Mentions, mentions_in
from memtend.checks.names import NameChecker
from memtend.checks.paths import PathChecker
from memtend.checks.plans import PlanChecker
from memtend.checks.retirement import RepositoryChecker
from memtend.checks.values import ValueChecker
from memtend.checks.wording import is_record
from memtend.errors import MemtendError, UsageError
from memtend.git import GitError, Snapshot, WorkingTree
from memtend.git.mirror import Mirror, snapshot_of
from memtend.models import CheckResult, Finding, Memory, Status, digest, edited
from memtend.settings import Settings


@cache
def checkers(not_yet_phrases: tuple[str, ...] | None = None) -> tuple[Checker[Any], ...]:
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
    )


# Of any other kind, a checker is as silent about a claim that a repository never knew as about one that holds.
_KINDS_THAT_REPORT_ABSENCE = (PathChecker.kind, NameChecker.kind)


class Claims:
    """The claims about one repository, or about none. Like `Loaded`, it is closed to Prefect's search."""

    def __init__(self, repository: str | None, settings: Settings) -> None:
        self.repository = repository
        self.settings = settings
        self.memories: list[Memory] = []
        self.for_git: list[Claim] = []
        self.for_dns: list[HostClaim] = []

    @property
    def name(self) -> str:
        return Path(self.repository).name if self.repository else "no repository"

    @property
    def total(self) -> int:
        places = {(claim.memory.id, claim.start) for claim in self.for_git if not claim.is_tentative}
        return len(places) + len(self.for_dns)

    def key(self, *circumstances: str) -> str:
        """A digest of these claims and of the code that checks them."""
        ageing = self.settings.not_yet_days, self.settings.not_yet_phrases
        return digest(code_version(), self.repository, self.memories, ageing, circumstances)

    def failed(self, error: Exception) -> CheckResult:
        return CheckResult(problems=(str(error),), unchecked=tuple(memory.id for memory in self.memories))


def extract(
    memories: Iterable[Memory], settings: Mapping[str | None, Settings], default: Settings | None = None
) -> list[Claims]:
    """A memory that speaks of several repositories is read once for each."""
    groups = {repository: Claims(repository, chosen) for repository, chosen in settings.items()}
    for memory in memories:
        for view in (memory, *(replace(memory, repository=known.root) for known in memory.known[1:])):
            if view.repository not in groups:
                groups[view.repository] = Claims(view.repository, default or Settings())
            group, mentions = groups[view.repository], mentions_in(view)
            group.memories.append(view)
            if memory.ignored or is_record(memory):
                continue
            if view is memory:
                group.for_dns += host_claims(mentions, group.settings)
            if view.repository:
                kinds = checkers(group.settings.not_yet_phrases)
                group.for_git += (claim for checker in kinds for claim in checker.extract(mentions))
    return list(groups.values())


def claims_in(memory: Memory) -> set[str]:
    mentions = Mentions(memory)
    return {claim.text for checker in checkers() for claim in checker.extract(mentions)} - {""}


def check_memories(memories: Iterable[Memory], settings: Settings, reviewed: Reviewed) -> CheckResult:
    return check_all(extract(memories, {}, settings), reviewed)


def check_all(
    groups: Sequence[Claims],
    reviewed: Reviewed,
    trees: Mapping[str | None, WorkingTree] | None = None,
    *,
    stale_only: bool = False,
) -> CheckResult:
    """Git and DNS, one after the other, with any failure as a problem."""
    checked = CheckResult()
    for claims in groups:
        try:
            if claims.repository:
                tree = (trees or {}).get(claims.repository) or snapshot_of(Path(claims.repository))
                checked += check_git(claims, tree, reviewed, stale_only=stale_only)
        except UsageError:
            raise
        except MemtendError as error:
            checked += claims.failed(error)
        checked += check_hosts(claims.for_dns, claims.settings.nameserver)
    return in_force(checked, groups)


def check_git(
    claims: Claims, tree: WorkingTree | Mirror, reviewed: Reviewed, *, stale_only: bool = False
) -> CheckResult:
    context = Context(tree, Anchors(tree, reviewed), claims.settings, stale_only)
    findings, unchecked = _as_far_as_the_clone_allows(claims.for_git, context)
    findings = _with_checked_repairs(findings, claims, context)
    findings = [finding for finding in findings if finding.status is Status.STALE or not stale_only]
    problems: tuple[str, ...] = ()
    if claims.for_git and tree.git.is_shallow():
        problems = (
            f"{tree.git.root} is a shallow clone, so older changes cannot be seen; run `git fetch --unshallow`",
        )
    if unchecked or tree.past.is_incomplete or tree.index.is_incomplete:
        problems += (
            f"{tree.git.root} lacks files that some claims must be checked against; clone it without --filter",
        )
    if isinstance(tree, WorkingTree):
        findings = _false_on_default_branch_too(findings, claims, tree)
    shared = {memory.id for memory in claims.memories if len(memory.known) > 1}
    placed = (replace(f, repository=claims.repository) if f.memory_id in shared else f for f in findings)
    return CheckResult(tuple(placed), problems, tuple(unchecked))


def in_force(checked: CheckResult, groups: Sequence[Claims]) -> CheckResult:
    """The findings that count today, one for each claim on a line."""
    merged: dict[tuple[str, str, int], Finding] = {}
    now = time.time()
    for finding in _false_in_every_repository(checked.findings, groups):
        if finding.due <= now:
            key = (finding.memory_id, finding.subject, finding.line)
            merged[key] = replace(merged[key], edits=merged[key].edits + finding.edits) if key in merged else finding
    by_line = defaultdict(list)
    for finding in merged.values():
        by_line[finding.memory_id, finding.line, finding.status].append(finding)
    kept = (f for f in merged.values() if not _is_repeated(f, by_line[f.memory_id, f.line, f.status]))
    return replace(checked, findings=tuple(kept))


def _is_repeated(finding: Finding, others: list[Finding]) -> bool:
    """Two checkers may find one fault, as with a flag that is also a name. The longer claim or the repair is kept."""
    twins = [other for other in others if other.claim == finding.claim]
    if max(reversed(twins), key=lambda twin: bool(twin.edits)) is not finding:
        return True
    longer = [other for other in others if finding.claim in other.claim and finding.claim != other.claim]
    return finding.kind != "path" and any(
        other.commit == finding.commit and set(finding.edits) <= set(other.edits) for other in longer
    )


def _as_far_as_the_clone_allows(claims: Sequence[Claim], context: Context) -> tuple[list[Finding], list[str]]:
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


def _findings(claims: Iterable[Claim], context: Context) -> list[Finding]:
    by_kind: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        by_kind[claim.kind].append(claim)
    return [
        finding
        for checker in checkers()
        if by_kind[checker.kind]
        for finding in checker.check(by_kind[checker.kind], context)
    ]


def _with_checked_repairs(findings: list[Finding], claims: Claims, context: Context) -> list[Finding]:
    """Each repair is made on a copy, which is checked in turn. One that leaves a finding at its place is withdrawn."""
    memories = {memory.id: memory for memory in claims.memories}
    by_memory = defaultdict(list)
    for finding in findings:
        if finding.edits:
            by_memory[finding.memory_id].append(finding)
    repaired: list[Claim] = []
    for memory_id, found in by_memory.items():
        edits = [edit for finding in found for edit in finding.edits]
        mentions = Mentions(replace(memories[memory_id], text=edited(memories[memory_id].text, edits)))
        for checker in checkers():
            new = (claim for claim in checker.extract(mentions) if claim.text)
            repaired += [claim for claim in new if any(edit.replace.strip('"') in claim.text for edit in edits)]
    faults = defaultdict(list)
    for fault in _as_far_as_the_clone_allows(repaired, replace(context, stale_only=True))[0]:
        faults[fault.memory_id, fault.kind].append(fault.claim)

    def is_sound(finding: Finding) -> bool:
        return not any(
            edit.replace.strip('"') in fault
            for edit in finding.edits
            for fault in faults[finding.memory_id, finding.kind]
        )

    return [finding if is_sound(finding) else replace(finding, edits=()) for finding in findings]


def _false_in_every_repository(findings: Sequence[Finding], groups: Sequence[Claims]) -> Iterator[Finding]:
    """A claim that may be about any of several repositories is stale only if it holds in none."""
    unrefuted: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for claim in (claim for claims in groups for claim in claims.for_git if len(claim.memory.known) > 1):
        unrefuted[claim.memory.id, claim.text].add(claim.memory.repository)
    for finding in findings:
        if (finding.memory_id, finding.claim) not in unrefuted:  # a word that only history made a claim of
            unrefuted[finding.memory_id, finding.claim] |= unrefuted[finding.memory_id, ""]
    for finding in findings:
        if finding.repository and finding.status is not Status.DOUBTFUL:
            unrefuted[finding.memory_id, finding.claim].discard(finding.repository)
    for finding in findings:
        if finding.status is not Status.STALE or not unrefuted.get((finding.memory_id, finding.claim)):
            yield finding
        elif finding.kind not in _KINDS_THAT_REPORT_ABSENCE:
            detail = f"{finding.detail}; it may hold in another repository that the memory names"
            commits = finding.commits or ((finding.commit,) if finding.commit else ())
            yield replace(finding, status=Status.DOUBTFUL, detail=detail, edits=(), commits=commits, weight=2)


def _false_on_default_branch_too(findings: Sequence[Finding], claims: Claims, tree: WorkingTree) -> list[Finding]:
    """A memory kept outside the repository serves every branch, so one branch's work cannot make it stale."""
    outside = {memory.id for memory in claims.memories if memory.path_in_repository is None}
    suspects = {finding.memory_id for finding in findings if finding.status is Status.STALE} & outside
    if not suspects:
        return list(findings)
    tip = tree.git.resolve(tree.git.default_branch() or "HEAD") or tree.tip
    branch = Snapshot(tree.git, tip)
    if tip == tree.tip:
        branch.history = tree.history
    context = Context(branch, Anchors(branch, {}), claims.settings)
    there = _findings((claim for claim in claims.for_git if claim.memory.id in suspects), context)
    false_there = {(finding.memory_id, finding.claim) for finding in there if finding.status is not Status.DOUBTFUL}
    return [
        finding
        for finding in findings
        if finding.memory_id not in suspects
        or finding.status is not Status.STALE
        or (finding.memory_id, finding.claim) in false_there
    ]
