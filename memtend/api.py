"""memtend as a library. This is the whole public interface, with the flows themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError, UsageError
from memtend.models import Record, Status, edited
from memtend.scoring import Score, score, score_answer
from memtend.stores.base import RecordStore

if TYPE_CHECKING:
    from memtend.audit.results import Results

__all__ = [
    "CheckResult",
    "Finding",
    "MemtendError",
    "Record",
    "RecordStore",
    "Score",
    "UsageError",
    "audit",
    "check",
    "load_results",
    "score",
    "score_answer",
]


@dataclass(frozen=True)
class Finding:
    """A claim that is stale, or that a check warns of."""

    repo: str | None
    file: str
    line: int
    kind: str
    status: str
    claim: str
    detail: str
    commit: str | None
    repair: str | None  # the whole memory with this claim mended, if git proves how


@dataclass(frozen=True)
class CheckResult:
    """What a check found, and what it could not check."""

    findings: list[Finding]
    problems: list[str]
    notices: list[str]

    @property
    def ok(self) -> bool:
        """Whether everything was checked and nothing is stale."""
        return not self.problems and all(finding.status != Status.STALE for finding in self.findings)


def check(
    paths: str | Path | Sequence[str | Path] = (),
    *,
    text: str | None = None,
    repo: str | Path | None = None,
    since: str | None = None,
) -> CheckResult:
    """Check the memories in some paths, or a text, as `memtend check` does. With neither, the current repository's."""
    from memtend.checks.report import check as check_files
    from memtend.checks.since import new_since
    from memtend.checks.text import check_text
    from memtend.stores.targets import resolve_targets

    if text is not None and (paths or since is not None):
        raise UsageError("a text is checked alone, so give no `paths` or `since` with it; `repo` names its repository")
    targets = resolve_targets([paths] if isinstance(paths, str | Path) else paths, repo, {})
    report = check_files(targets) if text is None else check_text(text, targets[0])
    if since is not None:
        report = new_since(since, report, targets)
    findings = [
        Finding(
            repo=memory.repo_of(found.repository),
            file=memory.file,
            line=found.line,
            kind=found.kind,
            status=found.status.value,
            claim=found.claim,
            detail=found.detail,
            commit=found.commit,
            repair=edited(memory.text, found.edits) if found.edits else None,
        )
        for memory, found in report.findings
    ]
    return CheckResult(findings, report.problems, report.notices)


def audit(
    matrix: str | Path | Mapping[str, Any], out: str | Path | None = None, *, resume: str | Path | None = None
) -> "Results":
    """Run an audit from a matrix file, or from the same keys in a mapping, whose `functions` can be subjects too.

    `resume` is the id or the folder of a run of this matrix, to be finished.
    The result has the DataFrames `summary`, `trials` and `items`, and a list of `problems`.
    """
    from memtend.audit.plan import make_plan
    from memtend.audit.runs import continued, start_run
    from memtend.flows.launch import run_audit

    file, keys = (None, matrix) if isinstance(matrix, Mapping) else (Path(matrix), {})
    plan = make_plan(file, keys, Path(out) if out else None)
    if resume is not None:
        plan = continued(str(resume), plan)
    start_run(plan)
    return run_audit(plan.id)


def load_results(run: str | Path) -> "Results":
    """The results of an earlier audit, given its folder or its id."""
    from memtend.audit.results import Results
    from memtend.audit.runs import find_run

    return Results.load(find_run(str(run)))
