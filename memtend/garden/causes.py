"""Groups findings and questions by what caused them: one vanished file or folder, however many lines cite it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from memtend.models import Finding, Memory

if TYPE_CHECKING:  # `check` groups its findings here, and must not load the garden's models
    from memtend.garden.models import Proposal


Item = TypeVar("Item")


def group_findings(findings: Iterable[tuple[Memory, Finding]]) -> list[list[tuple[Memory, Finding]]]:
    """Return the findings in groups that share a cause, in order of first appearance."""
    return _grouped(findings, lambda pair: pair[1].cause(pair[0]))


def group_questions(proposals: Iterable["Proposal"]) -> list[list["Proposal"]]:
    """Return the proposals in groups that share a cause, in order of first appearance."""
    return _grouped(proposals, lambda proposal: proposal.cause)


def shared_findings(group: Iterable["Proposal"]) -> list[Finding]:
    """Return one finding for each of the group's causes."""
    findings: list[tuple[Memory, Finding]] = []
    for proposal in group:
        findings += [(proposal.memory, finding) for finding in proposal.findings]
    return [plainest_of(finding for _, finding in cause) for cause in group_findings(findings)]


def plainest_of(findings: Iterable[Finding]) -> Finding:
    """Return the finding that best speaks for their cause. A path that is spelt in full needs the least explaining."""
    findings = list(findings)
    plainest = min(findings, key=lambda finding: (len(finding.detail), len(finding.claim)))
    if not plainest.folders or len({finding.paths[0] for finding in findings}) == 1:
        return plainest
    old, *new = plainest.folders
    fate = f"its files moved to {new[0] or '.'}/" if new else "its files were deleted"
    when = f"in {plainest.commit[:7]}" if plainest.commit else "in the working tree (not committed)"
    return replace(plainest, kind="path", claim=f"{old}/", detail=f"{fate} {when}", paths=plainest.folders)


def adds_to(finding: Finding, shared: Iterable[Finding]) -> bool:
    """Return whether the finding says anything that its cause's heading has not."""
    return not any(
        finding.detail.endswith(other.detail) or (finding.folders and finding.folders == other.paths)
        for other in shared
    )


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> list[list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
