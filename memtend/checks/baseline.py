"""Stale claims that a project has accepted for now, so that only new ones fail a check.

The file has a version, and then one sorted line of JSON for each finding, so that git can merge it.
"""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memtend.errors import UsageError
from memtend.files import read_input, split_lines, write_atomically
from memtend.git import Git
from memtend.models import Finding, Memory, Status

_VERSION = 1

_VERSION_KEY = "memtend_baseline"
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class BaselineEntry(NamedTuple):
    """One accepted finding. The fields' names are the keys in the file."""

    file: str
    kind: str
    claim: str
    wording: str  # a digest of the claim's line, in place of its number


@dataclass(frozen=True)
class Baseline:
    """The baseline file of one repository, or of notes that belong to none."""

    path: Path
    repository: Path | None
    checks_hosts: bool  # if not, an entry for a host is not looked for
    entries: set[BaselineEntry]

    def entry_for(self, memory: Memory, finding: Finding) -> BaselineEntry | None:
        """Return a finding's entry, or None if it does not belong in this file."""
        # The sections of a user-level file speak of different repositories, and share one baseline.
        is_shared = self.repository is None and memory.path_in_repository is None
        if finding.status is not Status.STALE or not (is_shared or memory.repository == self._repository_key):
            return None
        # A file that will be committed must not tell of someone's private notes.
        if memory.path_in_repository is None and _is_inside(self.path, self.repository):
            return None
        return BaselineEntry(memory.file, finding.kind, finding.claim, finding.wording(memory))

    def entries_for(self, findings: Iterable[tuple[Memory, Finding]]) -> set[BaselineEntry]:
        """Return the entries for those of the findings that belong in this file."""
        entries = (self.entry_for(memory, finding) for memory, finding in findings)
        return {entry for entry in entries if entry}

    def holds(self, memory: Memory, finding: Finding) -> bool:
        """Return whether the finding has been accepted."""
        return self.entry_for(memory, finding) in self.entries

    def unneeded(
        self, findings: Iterable[tuple[Memory, Finding]], was_checked: Callable[[str | None, Path], bool]
    ) -> set[BaselineEntry]:
        """Return the entries that a check looked for and did not find.

        `was_checked` is given a repository's root and a file, and says whether the check covered that file.
        """
        root = self._repository_key
        gone = set()
        for entry in self.entries - self.entries_for(findings):
            if was_checked(root, Path(root or "", entry.file)) and (entry.kind != "host" or self.checks_hosts):
                gone.add(entry)
        left_out = Git(self.repository).left_out() if gone and self.repository else set()
        return {entry for entry in gone if entry.file not in left_out}

    def ignored_by(self) -> str | None:
        """Return the rule, as `FILE:LINE`, that keeps git from adding this file; None if there is none."""
        root = self.repository
        if root is None or not _is_inside(self.path, root):
            return None
        # 128 is git's answer for a path in a submodule. Without -v, a `!` rule does not count as a match.
        ask = partial(Git(root).records, "check-ignore", "-z", "--stdin", allow=(1, 128))
        path = [f"./{self.path.relative_to(root).as_posix()}\0"]
        return ":".join(ask("-v", feed=path)[:2]) if ask(feed=path) else None

    def rewritten(self, entries: set[BaselineEntry]) -> "Baseline":
        """Write these entries to the file, and return the baseline that has them."""
        write_baseline(self.path, entries)
        return replace(self, entries=entries)

    @property
    def _repository_key(self) -> str | None:
        return str(self.repository) if self.repository else None


def baseline_path(setting: str, root: Path) -> Path:
    """Return the file that the `baseline` setting names. A relative name must stay among the files of `root`."""
    named = Path(os.path.expanduser(setting))
    path = Path(os.path.realpath(root / named))
    if not named.is_absolute() and not _is_inside(path, root):
        raise UsageError(f"the baseline {named} leads outside the files of {root}; name one there, or use --baseline")
    return path


def read_baseline(path: Path, *, merging: bool = False) -> set[BaselineEntry]:
    """Return the entries of a baseline file. With `merging`, both sides of a conflict are taken."""
    lines = [(number, line.strip()) for number, line in enumerate(split_lines(read_input(path)), 1) if line.strip()]
    conflicts = {number for number, line in lines if line.startswith(_CONFLICT_MARKERS)}
    records = [(number, _record(line)) for number, line in lines if number not in conflicts]
    if records:
        _check_version(path, records[0][1].get(_VERSION_KEY))
    if conflicts and not merging:
        raise UsageError(f"{path}:{min(conflicts)}: a merge conflict; `memtend check --write-baseline` settles it")
    return {_entry(record, f"{path}:{number}") for number, record in records if record != {_VERSION_KEY: _VERSION}}


def write_baseline(path: Path, entries: Iterable[BaselineEntry]) -> None:
    """Replace a baseline file with these entries."""
    records = [{_VERSION_KEY: _VERSION}, *(entry._asdict() for entry in sorted(entries))]
    write_atomically(path, "".join(f"{json.dumps(record)}\n" for record in records).encode())


def _record(line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _check_version(path: Path, version: object) -> None:
    if isinstance(version, int) and version > _VERSION:
        raise UsageError(f"{path} was written by a newer memtend; upgrade to read it")
    if version != _VERSION:
        header = json.dumps({_VERSION_KEY: _VERSION})
        raise UsageError(f"{path} is not a baseline: its first line is not {header}. Name another file, or remove it")


def _entry(record: dict[str, object], place: str) -> BaselineEntry:
    values = [record.get(field) for field in BaselineEntry._fields]
    if not all(isinstance(value, str) for value in values):
        fields = ", ".join(BaselineEntry._fields)
        raise UsageError(f"{place}: expected one JSON object with the strings {fields}; mend or remove the line")
    return BaselineEntry._make(values)


def _is_inside(path: Path, root: Path | None) -> bool:
    if root is None or not path.is_relative_to(root):
        return False
    return ".git" not in map(str.lower, path.relative_to(root).parts)
