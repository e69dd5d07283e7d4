"""Stale claims that a project has accepted for now, so that only new ones fail a check."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memtend.errors import UsageError
from memtend.files import read_input, split_lines, write_atomically
from memtend.git import Git
from memtend.models import Finding, Memory, Status
from memtend.settings import DEFAULT_BASELINE
from memtend.stores.base import LoadResult
from memtend.stores.targets import Target

# WAS: The baseline's format: a version, then one sorted JSON line a finding, so that git can merge it.


VERSION = 1

_VERSION_KEY = "memtend_baseline"
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class BaselineEntry(NamedTuple):
    file: str
    kind: str
    claim: str
    wording: str  # a digest of the claim's line, in place of its number


def read_baseline(path: Path, *, merging: bool = False) -> set[BaselineEntry]:
    """With `merging`, both sides of a conflict are taken."""
    lines = [(number, line.strip()) for number, line in enumerate(split_lines(read_input(path)), 1) if line.strip()]
    conflicts = {number for number, line in lines if line.startswith(_CONFLICT_MARKERS)}
    records = [(number, _record(line)) for number, line in lines if number not in conflicts]
    if records:
        _check_version(path, records[0][1].get(_VERSION_KEY))
    if conflicts and not merging:
        raise UsageError(f"{path}:{min(conflicts)}: a merge conflict; `memtend check --write-baseline` settles it")
    return {_entry(record, f"{path}:{number}") for number, record in records if record != {_VERSION_KEY: VERSION}}


def write_baseline(path: Path, entries: Iterable[BaselineEntry]) -> None:
    records = [{_VERSION_KEY: VERSION}, *(entry._asdict() for entry in sorted(entries))]
    write_atomically(path, "".join(f"{json.dumps(record)}\n" for record in records).encode())


def _record(line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _check_version(path: Path, version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{path} was written by a newer memtend; upgrade to read it")
    if version != VERSION:
        header = json.dumps({_VERSION_KEY: VERSION})
        raise UsageError(f"{path} is not a baseline: its first line is not {header}. Name another file, or remove it")


def _entry(record: dict[str, object], place: str) -> BaselineEntry:
    values = [value for field in BaselineEntry._fields if isinstance(value := record.get(field), str)]
    if len(values) != len(BaselineEntry._fields):
        fields = ", ".join(BaselineEntry._fields)
        raise UsageError(f"{place}: expected one JSON object with the strings {fields}; mend or remove the line")
    return BaselineEntry(*values)


# WAS: Stale claims that a project has accepted for now, so that only new ones fail a check.


@dataclass(frozen=True)
class Baseline:
    path: Path
    target: Target
    entries: set[BaselineEntry]

    def entry_for(self, memory: Memory, finding: Finding) -> BaselineEntry | None:
        """None for a finding that does not belong in this file."""
        if finding.status is not Status.STALE or memory.repository != self.target.repository_key:
            return None
        # A file that will be committed must not tell of someone's private notes.
        if memory.path_in_repository is None and _is_inside(self.path, self.target.repository):
            return None
        return BaselineEntry(memory.file, finding.kind, finding.claim, finding.wording(memory))

    def entries_for(self, findings: Iterable[tuple[Memory, Finding]]) -> set[BaselineEntry]:
        return {entry for pair in findings if (entry := self.entry_for(*pair))}

    def holds(self, memory: Memory, finding: Finding) -> bool:
        return self.entry_for(memory, finding) in self.entries

    def unneeded(self, findings: Iterable[tuple[Memory, Finding]], loaded: LoadResult) -> set[BaselineEntry]:
        """The entries that a complete check looked for and did not find."""
        gone = {
            entry
            for entry in self.entries - self.entries_for(findings)
            if loaded.covers_file(self.target.repository_key, Path(self.target.repository_key or "", entry.file))
            and (entry.kind != "host" or self.target.settings.host_suffixes)
        }
        left_out = Git(self.target.repository).left_out() if gone and self.target.repository else set()
        return {entry for entry in gone if entry.file not in left_out}

    def ignored_by(self) -> str | None:
        """The rule, as `FILE:LINE`, that keeps git from adding this file. None if it is tracked or kept elsewhere."""
        root = self.target.repository
        if root is None or not _is_inside(self.path, root):
            return None
        # 128 is git's answer for a path in a submodule. Without -v, a `!` rule does not count as a match.
        ask = partial(Git(root).records, "check-ignore", "-z", "--stdin", allow=(1, 128))
        path = [f"./{self.path.relative_to(root).as_posix()}\0"]
        return ":".join(ask("-v", feed=path)[:2]) if ask(feed=path) else None

    def rewritten(self, entries: set[BaselineEntry]) -> "Baseline":
        write_baseline(self.path, entries)
        return Baseline(self.path, self.target, entries)


def open_baselines(targets: Sequence[Target], *, to_write: bool) -> list[Baseline]:
    """One for each repository that has one, or is to get one."""
    baselines: dict[Path, Baseline] = {}
    for target in {target.repository: target for target in targets}.values():
        path = _location(target)
        if path in baselines:
            raise UsageError(f"{path} cannot be the baseline of several repositories; check them one at a time")
        if os.path.lexists(path):
            baselines[path] = Baseline(path, target, read_baseline(path, merging=to_write))
        elif to_write:
            baselines[path] = Baseline(path, target, set())
        elif target.settings.baseline != DEFAULT_BASELINE:
            raise UsageError(f"the baseline {path} does not exist; add --write-baseline to make it")
    return list(baselines.values())


def _location(target: Target) -> Path:
    named = Path(os.path.expanduser(target.settings.baseline))
    root = target.repository or (target.path if target.path.is_dir() else target.path.parent)
    path = Path(os.path.realpath(root / named))
    if not named.is_absolute() and not _is_inside(path, root):
        raise UsageError(f"the baseline {named} leads outside the files of {root}; name one there, or use --baseline")
    return path


def _is_inside(path: Path, root: Path | None) -> bool:
    if root is None or not path.is_relative_to(root):
        return False
    return ".git" not in map(str.lower, path.relative_to(root).parts)
