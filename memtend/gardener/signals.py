"""Our findings, in memory-gardener's terms."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from memtend.findings import Finding, Status
from memtend.memory import Memory

_KINDS = {
    "repository_stale": "repo_retired",
    "path_stale": "path_missing",
    "host_stale": "host_unresolvable",
    "plan_changed": "transient_claim",
}
SHORT_HASH = 7


@dataclass(frozen=True)
class Signal:
    kind: str
    target: str
    detail: str = field(compare=False)
    strength: int
    commit: str  # in full; empty for what is proven false, which has no version

    @classmethod
    def of(cls, memory: Memory, finding: Finding) -> "Signal":
        is_stale = finding.status is Status.STALE
        kind = f"{finding.kind}_{'stale' if is_stale else 'changed'}"
        commit = "" if is_stale else finding.commit or ""
        return cls(_KINDS.get(kind, kind), _target(memory, finding), finding.detail, 3 if is_stale else 2, commit)

    @property
    def is_original(self) -> bool:
        """Whether memory-gardener itself raised signals of this kind."""
        return self.kind in (*_KINDS.values(), "path_changed")

    @property
    def repo(self) -> str:
        return self.target.partition("/")[0]

    def line(self, hash_length: int) -> str:
        """Its part in a fingerprint."""
        return f"{self.kind}|{self.target}|{self.commit[:hash_length]}"


def fingerprint(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()[:16]


def _target(memory: Memory, finding: Finding) -> str:
    if finding.kind == "host":
        return finding.claim.lower()
    repo = memory.repo_of(finding.repository) or "memory"
    if finding.kind in ("repository", "plan"):
        return repo
    if finding.kind == "path":  # with no commit, `paths` holds what was probably meant
        return f"{repo}/{finding.paths[0] if finding.paths and finding.commit else finding.claim}"
    return f"{repo}:{finding.claim}"
