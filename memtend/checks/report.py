"""`memtend check`: loads the memory files, checks them against git and DNS, and reports.

It uses no ledger and no model, and writes nothing but a baseline, when asked.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from memtend.checks import code_version
from memtend.checks.baseline import Baseline, BaselineEntry, baseline_path, read_baseline
from memtend.errors import MemtendError, UsageError
from memtend.git import Git, WorkingTree
from memtend.git.cache import Cache
from memtend.models import Edit, Finding, Memory, Status, digest
from memtend.settings import DEFAULT_BASELINE, Settings
from memtend.stores.base import LoadResult
from memtend.stores.markdown.discovery import load
from memtend.stores.targets import Target, settings_by_repository
from memtend.text import count

_CACHE_KIND = "last check"


@dataclass(frozen=True)
class CheckReport:
    """What a check found, and what it could not check."""

    memories: int
    claims: int
    findings: list[tuple[Memory, Finding]]  # in the order of the files
    problems: list[str]
    notices: list[str]
    ignored: int = 0  # memories under an ignore comment
    accepted: list[tuple[Memory, Finding]] = field(default_factory=list)  # the findings that a baseline hides
    unneeded: list[BaselineEntry] = field(default_factory=list)  # a baseline's entries that match nothing any more
    since: str | None = None  # the ref, if only what is new since the merge base with it is shown
    older: int = 0  # the findings that this hides

    def __add__(self, other: "CheckReport") -> "CheckReport":
        return CheckReport(
            memories=self.memories + other.memories,
            claims=self.claims + other.claims,
            findings=self.findings + other.findings,
            problems=list(dict.fromkeys(self.problems + other.problems)),
            notices=self.notices + other.notices,
            ignored=self.ignored + other.ignored,
            accepted=self.accepted + other.accepted,
            unneeded=self.unneeded + other.unneeded,
        )

    @property
    def stale(self) -> list[Finding]:
        return [finding for _, finding in self.findings if finding.status is Status.STALE]

    @property
    def repairable(self) -> int:
        """How many of the stale findings have a repair."""
        return sum(bool(finding.edits) for finding in self.stale)

    @property
    def exit_code(self) -> int:
        """1 if anything is stale, else 3 if anything could not be checked, else 0."""
        if self.stale:
            return 1
        return 3 if self.problems else 0

    def summary(self, quote: Callable[[str], str] = str) -> str:
        """Return the report in one sentence. `quote` is given the only words in it that are the user's."""
        totals = Counter(finding.status for _, finding in self.findings)
        found = ", ".join(f"{totals[status]} {status}" for status in Status if totals[status])
        nothing = "nothing new" if self.accepted or self.since else "nothing stale"
        since = f" since {quote(self.since)}" if self.since else ""
        limit = " in what could be checked" if self.problems else ""
        outcome = [f"{found}{since}" if found else f"{nothing}{since}{limit}"]
        if self.older:
            outcome.append(f"{self.older:,} older not shown")
        if self.accepted:
            outcome.append(f"{len(self.accepted):,} hidden by the baseline")
        if self.ignored:
            outcome.append(f"{count(self.ignored, 'memory', 'memories')} ignored")
        checked = f"{count(self.claims, 'claim')} in {count(self.memories, 'memory', 'memories')}"
        return f"Checked {checked}: {'; '.join(outcome)}."

    def to_json(self) -> dict[str, object]:
        """Return the report as `check --format json` prints it."""
        return {
            "memories": self.memories,
            "claims": self.claims,
            "ignored": self.ignored,
            "baseline": {"hidden": len(self.accepted), "unneeded": [entry._asdict() for entry in self.unneeded]},
            "since": {"ref": self.since, "hidden": self.older} if self.since else None,
            "problems": self.problems,
            "notices": self.notices,
            "findings": [finding.to_json(memory) for memory, finding in self.findings],
        }


def check(
    targets: Sequence[Target],
    *,
    stale_only: bool = True,
    inside_only: bool = False,
    use_baseline: bool = True,
    write_baseline: bool = False,
) -> CheckReport:
    """Check the memory files of the targets. `inside_only` leaves out those that are kept outside their repository."""
    loaded = LoadResult()
    baselines = _open_baselines(targets, loaded.problems, to_write=write_baseline) if use_baseline else []
    trees = _open_trees([target for target in targets if not target.was_found])  # those are many, and take turns
    load(targets, into=loaded)
    if inside_only:
        loaded.drop_outside_memories()
    report = _check(loaded, targets, trees, stale_only)
    for baseline in baselines:
        # An incomplete check cannot tell that a finding is gone.
        unneeded = set() if report.problems else baseline.unneeded(report.findings, loaded.covers_file)
        if write_baseline:
            report = _write_to_baseline(report, baseline, unneeded)
        else:
            report = _compare_with_baseline(report, baseline, unneeded)
    if write_baseline and report.exit_code == 1:
        hint = "notes kept outside a repository are not recorded in it; give them a --baseline FILE outside it"
        report = replace(report, notices=[*report.notices, hint])
    return report


def check_loaded(loaded: LoadResult, settings: Settings, *, stale_only: bool = True) -> CheckReport:
    """Check memories that are not in files: a store's records, or a text. No baseline applies to them."""
    from memtend.checks.runner import check_all, extract

    groups = extract(loaded.memories, {}, settings)
    checked = check_all(groups, {}, stale_only=stale_only)
    memories = {memory.id: memory for memory in loaded.memories}
    findings = [(memories[finding.memory_id], finding) for finding in checked.findings]
    findings.sort(key=lambda pair: (pair[0].file, pair[1].line))
    return CheckReport(
        memories=len(memories),
        claims=sum(claims.total for claims in groups),
        findings=findings,
        problems=[*loaded.problems, *checked.problems],
        notices=loaded.notices,
        ignored=sum(memory.ignored for memory in loaded.memories),
    )


class _Result(NamedTuple):
    claims: int
    findings: tuple[Finding, ...]
    next_due: float | None = None


class _LastCheck:
    """The result of a repository's last check, which stands for as long as nothing that it read has changed.

    Hooks run `check` again and again on the same tree, and this spares them loading the checkers at all.
    """

    def __init__(self, tree: WorkingTree, memories: Sequence[Memory]) -> None:
        self._tree = tree
        self._cache = Cache(tree.git)
        self._key = digest(code_version(), tree.state(), memories)

    def load_result(self) -> _Result | None:
        stored = self._cache.read(_CACHE_KIND, [_CACHE_KIND]).get(_CACHE_KIND)
        if stored is None or stored["key"] != self._key or not self._tree.still_shows(*stored["seen"]):
            return None
        if time.time() >= (stored["next_due"] or float("inf")) or not self._tree.outside.still_shows(stored["outside"]):
            return None
        return _Result(stored["claims"], tuple(map(_finding_from_json, stored["findings"])))

    def save_result(self, result: _Result) -> None:
        findings = [asdict(finding) for finding in result.findings]
        seen = (self._tree.seen_on_disk, self._tree.seen_ignored)
        stored = {"key": self._key, "seen": seen, "claims": result.claims, "findings": findings}
        stored |= {"outside": self._tree.outside.seen, "next_due": result.next_due}
        self._cache.write(_CACHE_KIND, {_CACHE_KIND: stored})


def _finding_from_json(fields: dict[str, Any]) -> Finding:
    typed: dict[str, Any] = {
        "status": Status(fields["status"]),
        "edits": tuple(Edit(**edit) for edit in fields["edits"]),
        "paths": tuple(fields["paths"]),
        "commits": tuple(fields["commits"]),
        "folders": tuple(fields["folders"]),
    }
    return Finding(**fields | typed)


def _open_trees(targets: Sequence[Target]) -> dict[str | None, WorkingTree]:
    trees: dict[str | None, WorkingTree] = {}
    for root in filter(None, {target.repository for target in targets}):
        if Git(root).is_bare:  # a mirror, which a store in the settings may speak of
            continue
        with suppress(MemtendError):  # the check itself will meet this again, and report it
            trees[str(root)] = WorkingTree.of(Git(root))
            if Cache(trees[str(root)].git).is_empty:
                trees[str(root)].read_history_ahead()
    return trees


def _check(
    loaded: LoadResult, targets: Sequence[Target], trees: dict[str | None, WorkingTree], stale_only: bool
) -> CheckReport:
    last = _last_check(loaded, targets, trees) if stale_only else None  # a doubt depends on the clock
    result = last.load_result() if last else None
    problems: tuple[str, ...] = ()
    if result is None:
        result, problems = _run_check(loaded, targets, trees, stale_only)
        if last and not problems:
            last.save_result(result)
    memories = {memory.id: memory for memory in loaded.memories}
    findings = [(memories[finding.memory_id], finding) for finding in result.findings]
    findings.sort(key=lambda pair: (pair[0].repository or "", pair[0].file, pair[1].line))
    return CheckReport(
        memories=len(memories),
        claims=result.claims,
        findings=findings,
        problems=[*loaded.problems, *problems],
        notices=loaded.notices,
        ignored=sum(memory.ignored for memory in loaded.memories),
    )


def _last_check(
    loaded: LoadResult, targets: Sequence[Target], trees: dict[str | None, WorkingTree]
) -> _LastCheck | None:
    """None unless the result depends on one working tree alone: not on DNS, or on notes that are kept outside it."""
    if len(trees) != 1 or any(target.settings.host_suffixes or target.was_found for target in targets):
        return None
    (tree,) = trees.values()
    if all(memory.path_in_repository for memory in loaded.memories):
        with suppress(MemtendError):  # the check itself will meet this again, and report it
            return _LastCheck(tree, loaded.memories)
    return None


def _run_check(
    loaded: LoadResult, targets: Sequence[Target], trees: dict[str | None, WorkingTree], stale_only: bool
) -> tuple[_Result, tuple[str, ...]]:
    for tree in trees.values():
        tree.read_history_ahead()
    from memtend.checks.runner import check_all, extract  # slow to import, so git has been set to work first

    settings = settings_by_repository(targets)
    groups = extract(loaded.memories, settings, settings.get(None))  # a section may name a repository that is no target
    checked = check_all(groups, {}, trees, stale_only=stale_only)
    return _Result(sum(claims.total for claims in groups), checked.findings, checked.next_due), checked.problems


def _open_baselines(targets: Sequence[Target], problems: list[str], *, to_write: bool) -> list[Baseline]:
    """A baseline for each repository that has one, or is to get one. A fault in one that was found stops no other."""
    baselines: dict[Path, Baseline] = {}
    for target in {target.repository: target for target in targets}.values():
        try:
            baseline = _open_baseline(target, to_write=to_write)
        except UsageError as error:
            if not target.was_found:
                raise
            problems.append(str(error))
            continue
        if baseline and baselines.setdefault(baseline.path, baseline) is not baseline:
            raise UsageError(
                f"{baseline.path} cannot be the baseline of several repositories; check them one at a time"
            )
    return list(baselines.values())


def _open_baseline(target: Target, *, to_write: bool) -> Baseline | None:
    root = target.repository or (target.path if target.path.is_dir() else target.path.parent)
    path = baseline_path(target.settings.baseline, root)
    exists = os.path.lexists(path)
    if exists or to_write:
        entries = read_baseline(path, merging=to_write) if exists else set()
        return Baseline(path, target.repository, bool(target.settings.host_suffixes), entries)
    if target.settings.baseline != DEFAULT_BASELINE:
        raise UsageError(f"the baseline {path} does not exist; add --write-baseline to make it")
    return None


def _write_to_baseline(report: CheckReport, baseline: Baseline, unneeded: set[BaselineEntry]) -> CheckReport:
    written = baseline.rewritten((baseline.entries - unneeded) | baseline.entries_for(report.findings))
    notices = [f"wrote {count(len(written.entries), 'entry', 'entries')} to {written.path}"]
    if rule := written.ignored_by():
        notices.append(
            f"git ignores {written.path} (see {rule}), so CI and other clones will not have it; "
            "add it with `git add --force`, or change that rule"
        )
    return replace(_without_accepted(report, written), notices=[*report.notices, *notices])


def _compare_with_baseline(report: CheckReport, baseline: Baseline, unneeded: set[BaselineEntry]) -> CheckReport:
    report = _without_accepted(report, baseline)
    if not unneeded:
        return report
    entries = count(len(unneeded), "entry", "entries")
    notice = f"{baseline.path} has {entries} no longer needed; `memtend check --write-baseline` brings it up to date"
    return replace(report, unneeded=[*report.unneeded, *sorted(unneeded)], notices=[*report.notices, notice])


def _without_accepted(report: CheckReport, baseline: Baseline) -> CheckReport:
    new = [pair for pair in report.findings if not baseline.holds(*pair)]
    accepted = [pair for pair in report.findings if baseline.holds(*pair)]
    return replace(report, findings=new, accepted=report.accepted + accepted)
