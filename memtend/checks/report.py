"""`memtend check`: loads the memory files, checks them and reports. It writes nothing but a baseline, when asked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from memtend.checks import code_version
from memtend.checks.baseline import Baseline, BaselineEntry, open_baselines
from memtend.errors import MemtendError
from memtend.git import Git, WorkingTree
from memtend.git.cache import Cache
from memtend.models import Edit, Finding, Memory, Status, digest
from memtend.stores.base import LoadResult
from memtend.stores.markdown.discovery import load
from memtend.stores.targets import Target, settings_by_repository
from memtend.text import count

# WAS: The result of a repository's last check, which stands for as long as nothing that it read has changed. Hooks
# run `check` again and again on the same tree, and this spares them loading the checkers at all.


_KIND = "last check"


class SavedCheck(NamedTuple):
    claims: int
    findings: tuple[Finding, ...]


class LastCheck:
    def __init__(self, tree: WorkingTree, memories: Sequence[Memory]) -> None:
        self._tree = tree
        self._cache = Cache(tree.git)
        self._key = digest(code_version(), tree.state(), memories)

    def recall(self) -> SavedCheck | None:
        stored = self._cache.read(_KIND, [_KIND]).get(_KIND)
        if stored is None or stored["key"] != self._key or not self._tree.still_shows(*stored["seen"]):
            return None
        return SavedCheck(stored["claims"], tuple(map(_finding, stored["findings"])))

    def remember(self, result: SavedCheck) -> None:
        findings = [asdict(finding) for finding in result.findings]
        seen = (self._tree.seen_on_disk, self._tree.seen_ignored)
        self._cache.write(
            _KIND, {_KIND: {"key": self._key, "seen": seen, "claims": result.claims, "findings": findings}}
        )


def _finding(fields: dict[str, Any]) -> Finding:
    typed: dict[str, Any] = {
        "status": Status(fields["status"]),
        "edits": tuple(Edit(**edit) for edit in fields["edits"]),
        "paths": tuple(fields["paths"]),
        "commits": tuple(fields["commits"]),
        "folders": tuple(fields["folders"]),
    }
    return Finding(**fields | typed)


# WAS: The read-only check: git and DNS, with no state and no model. It writes nothing but a baseline, when asked.


@dataclass(frozen=True)
class CheckReport:
    memories: int
    claims: int
    findings: list[tuple[Memory, Finding]]  # in the order of the files
    problems: list[str]
    notices: list[str]
    ignored: int = 0  # memories under an ignore comment
    hidden: int = 0  # findings that are in a baseline
    unneeded: list[BaselineEntry] = field(default_factory=list)  # a baseline's entries that match nothing any more

    @property
    def exit_code(self) -> int:
        if any(finding.status is Status.STALE for _, finding in self.findings):
            return 1
        return 3 if self.problems else 0

    def to_json(self) -> dict[str, object]:
        return {
            "memories": self.memories,
            "claims": self.claims,
            "ignored": self.ignored,
            "baseline": {"hidden": self.hidden, "unneeded": [entry._asdict() for entry in self.unneeded]},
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
    """`inside_only` leaves out the memories that are kept outside their repository."""
    baselines = open_baselines(targets, to_write=write_baseline) if use_baseline else []
    trees = _trees_of(targets)
    loaded = load(targets)
    if inside_only:
        loaded.drop_outside_memories()
    report = _check(loaded, targets, trees, stale_only)
    for baseline in baselines:
        # An incomplete check cannot tell that a finding is gone.
        unneeded = set() if report.problems else baseline.unneeded(report.findings, loaded)
        report = (_recorded if write_baseline else _compared)(report, baseline, unneeded)
    if write_baseline and report.exit_code == 1:
        hint = "notes kept outside a repository are not recorded in it; give them a --baseline FILE outside it"
        report = replace(report, notices=[*report.notices, hint])
    return report


def _trees_of(targets: Sequence[Target]) -> dict[str | None, WorkingTree]:
    trees: dict[str | None, WorkingTree] = {}
    for root in filter(None, {target.repository for target in targets}):
        with suppress(MemtendError):  # the check itself will meet this again, and report it
            trees[str(root)] = WorkingTree.of(Git(root))
            if Cache(trees[str(root)].git).is_empty:
                trees[str(root)].read_history_ahead()
    return trees


def _check(
    loaded: LoadResult, targets: Sequence[Target], trees: dict[str | None, WorkingTree], stale_only: bool
) -> CheckReport:
    last = _last_check(loaded, targets, trees) if stale_only else None  # a doubt depends on the clock
    if result := last and last.recall():
        problems: tuple[str, ...] = ()
    else:
        result, problems = _check_afresh(loaded, targets, trees, stale_only)
        if last and not problems:
            last.remember(result)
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
) -> LastCheck | None:
    """None unless the result depends on one working tree alone: not on DNS, or on notes that are kept outside it."""
    if len(trees) != 1 or any(target.settings.host_suffixes for target in targets):
        return None
    (tree,) = trees.values()
    if all(memory.path_in_repository for memory in loaded.memories):
        with suppress(MemtendError):  # the check itself will meet this again, and report it
            return LastCheck(tree, loaded.memories)
    return None


def _check_afresh(
    loaded: LoadResult, targets: Sequence[Target], trees: dict[str | None, WorkingTree], stale_only: bool
) -> tuple[SavedCheck, tuple[str, ...]]:
    for tree in trees.values():
        tree.read_history_ahead()
    from memtend.checks.runner import check_all, extract  # slow to import, so git has been set to work first

    groups = extract(loaded.memories, settings_by_repository(targets))
    checked = check_all(groups, {}, trees, stale_only=stale_only)
    return SavedCheck(sum(claims.total for claims in groups), checked.findings), checked.problems


def _recorded(report: CheckReport, baseline: Baseline, unneeded: set[BaselineEntry]) -> CheckReport:
    written = baseline.rewritten(baseline.entries - unneeded | baseline.entries_for(report.findings))
    notices = [f"wrote {count(len(written.entries), 'entry', 'entries')} to {written.path}"]
    if rule := written.ignored_by():
        notices.append(
            f"git ignores {written.path} (see {rule}), so CI and other clones will not have it; "
            "add it with `git add --force`, or change that rule"
        )
    return replace(_without(report, written), notices=[*report.notices, *notices])


def _compared(report: CheckReport, baseline: Baseline, unneeded: set[BaselineEntry]) -> CheckReport:
    report = _without(report, baseline)
    if not unneeded:
        return report
    entries = count(len(unneeded), "entry", "entries")
    notice = f"{baseline.path} has {entries} no longer needed; `memtend check --write-baseline` brings it up to date"
    return replace(report, unneeded=[*report.unneeded, *sorted(unneeded)], notices=[*report.notices, notice])


def _without(report: CheckReport, baseline: Baseline) -> CheckReport:
    new = [pair for pair in report.findings if not baseline.holds(*pair)]
    return replace(report, findings=new, hidden=report.hidden + len(report.findings) - len(new))
