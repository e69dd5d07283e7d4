"""The read-only check: git and DNS, with no state, no model and no write."""

from collections.abc import Sequence
from dataclasses import dataclass

from memtend.checks.runner import check_all, extract
from memtend.findings import Checked, Finding, Status
from memtend.memory import Memory
from memtend.stores.markdown.loading import load
from memtend.targets import Target, settings_by_repository


@dataclass(frozen=True)
class CheckReport:
    memories: int
    claims: int
    findings: list[tuple[Memory, Finding]]  # in the order of the files
    problems: list[str]
    notices: list[str]

    @property
    def exit_code(self) -> int:
        if any(finding.status is Status.STALE for _, finding in self.findings):
            return 1
        return 3 if self.problems else 0

    def to_json(self) -> dict[str, object]:
        return {
            "memories": self.memories,
            "claims": self.claims,
            "problems": self.problems,
            "notices": self.notices,
            "findings": [finding.to_json(memory) for memory, finding in self.findings],
        }


def check(targets: Sequence[Target], *, stale_only: bool = True) -> CheckReport:
    loaded = load(targets)
    groups = extract(loaded.memories, settings_by_repository(targets))
    checked = sum((check_all(claims, {}, stale_only=stale_only) for claims in groups), Checked())
    memories = {memory.id: memory for memory in loaded.memories}
    findings = [(memories[finding.memory_id], finding) for finding in checked.findings]
    findings.sort(key=lambda pair: (pair[0].repository or "", pair[0].file, pair[1].line))
    problems = [*loaded.problems, *checked.problems]
    return CheckReport(
        len(memories), sum(claims.total for claims in groups), findings, problems, [*loaded.notices, *checked.notices]
    )
