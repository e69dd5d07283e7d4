"""Groups findings and questions by what caused them: one vanished file, however many lines cite it."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from memtend.findings import Finding
from memtend.memory import Memory

if TYPE_CHECKING:
    from memtend.ledger import Proposal

Item = TypeVar("Item")


def group_findings(findings: Iterable[tuple[Memory, Finding]]) -> list[list[tuple[Memory, Finding]]]:
    return _grouped(findings, lambda pair: pair[1].cause(pair[0]))


def group_questions(proposals: Iterable["Proposal"]) -> list[list["Proposal"]]:
    return _grouped(proposals, lambda proposal: proposal.cause)


def shared_findings(group: Iterable["Proposal"]) -> list[Finding]:
    """One for each of the group's causes."""
    causes = group_findings((proposal.memory, finding) for proposal in group for finding in proposal.findings)
    return [plainest_of(finding for _, finding in cause) for cause in causes]


def plainest_of(findings: Iterable[Finding]) -> Finding:
    """The one to speak for its cause. A path that is spelt in full needs the least explaining."""
    return min(findings, key=lambda finding: (len(finding.detail), len(finding.claim)))


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> list[list[Item]]:
    """In order of first appearance."""
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
