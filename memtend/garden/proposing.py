"""Puts a question together: its id, its evidence, and what a later answer will vouch for."""

import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from memtend.checks.anchors import Anchors
from memtend.findings import Finding
from memtend.garden.run import GardenRun
from memtend.git import Git
from memtend.git.mirror import snapshot_of
from memtend.judge.case import Judgement
from memtend.judge.evidence import describe_commits
from memtend.ledger import Ledger, Proposal
from memtend.memory import Memory, digest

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
        candidates = (digest(memory_id, attempt)[:6] for attempt in itertools.count())
        name = next(name for name in candidates if name not in self._ids and not self._ledger.has_proposal(name))
        self._ids.add(name)
        return name


def _commits_behind(memory: Memory, findings: tuple[Finding, ...]) -> str:
    commits: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        if repository := finding.repository or memory.repository:
            commits[repository] += finding.commits
    return "\n".join(line for root in commits for line in describe_commits(Git(Path(root)), commits[root]))
