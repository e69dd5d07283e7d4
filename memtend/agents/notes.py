"""Which of a repository's notes are false now.

A hook asks after every tool call, so this module imports little, and keeps the last answer for as long as nothing that
it rests on has changed. The checking is done by another process, which goes on if the asker runs out of time.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from memtend.checks import code_version
from memtend.errors import MemtendError
from memtend.git import Git, WorkingTree
from memtend.git.cache import Cache
from memtend.git.repo import LightGit
from memtend.models import digest
from memtend.settings import FILE_NAME, user_file
from memtend.stores.agents import HOME_VARIABLES, is_memory_file, is_note
from memtend.text import DAY

_CACHE_KIND = "agents' last check"
_SECONDS_BETWEEN_FULL_CHECKS = 600

Stamps = dict[str, str]  # by path; empty where there is no file


class StillCheckingError(MemtendError):
    """The check did not end in time. It goes on, so a later call will have its result."""


@dataclass(frozen=True)
class StaleNote:
    """One finding, as an agent may be shown it. Secrets are masked."""

    memory_id: str
    source: str  # the file's absolute path
    file: str  # the same, from the repository's root where possible
    line: int
    excerpt: str  # the claim, with the words around it
    kind: str
    claim: str
    detail: str
    repair: str | None  # what should stand in place of the claim
    is_false: bool  # if not, it has only expired, or is never loaded
    paths: list[str]  # the files that are its evidence
    identity: str  # stays the same while the claim stands on its line, whatever else changes
    keep_keys: list[str]  # a keep under any of these covers it


@dataclass
class NotesCheck:
    """What a check found, and the state of everything that it read."""

    setup: str
    tip: str
    default_tip: str | None  # of the default branch, if any note is kept outside the repository
    state: str
    uncommitted: Stamps
    watched: Stamps  # the memory files, their folders and the ledger, which git may know nothing of
    memories: list[str]  # a digest of each
    kept: list[str]
    checked_at: float
    fully_checked_at: float
    seen: tuple[dict[str, bool], dict[str, bool]] = ({}, {})  # see `WorkingTree.still_shows`
    seen_outside: dict[str, str] = field(default_factory=dict)  # see `Outside.still_shows`
    is_partial: bool = False  # only the memories that a change affected have been checked since then
    found: list[StaleNote] = field(default_factory=list)
    load_problems: list[str] = field(default_factory=list)
    check_problems: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[StaleNote]:
        """The findings that no person has chosen to keep."""
        kept = set(self.kept)
        return [note for note in self.found if kept.isdisjoint(note.keep_keys)]

    @property
    def problems(self) -> list[str]:
        """What could not be checked."""
        return self.load_problems + self.check_problems

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "NotesCheck":
        check = cls(**fields)
        check.found = [StaleNote(**note) for note in fields["found"]]
        return check

    @classmethod
    def load(cls, git: Git) -> "NotesCheck | None":
        """Return the repository's last check, unless it was made by other code or with other settings."""
        stored = Cache(git).read(_CACHE_KIND, [_cache_key()]).get(_cache_key())
        return cls.from_json(stored) if stored and stored["setup"] == current_setup(git.root) else None

    def save(self, git: Git) -> None:
        Cache(git).write(_CACHE_KIND, {_cache_key(): asdict(self)})

    def is_current(self, tree: WorkingTree, files: Iterable[Path]) -> bool:
        """Return whether all that it read is still as it was, and none of the files may be a newer note."""
        for path, stamp in stamps(files).items():
            if self.checked_at < time_of(stamp) <= time.time() and (is_note(path) or is_memory_file(path)):
                return False
        if self.watched != stamps(self.watched) or self.state != tree.state():
            return False
        return tree.still_shows(*self.seen) and tree.outside.still_shows(self.seen_outside)


def check_notes(root: Path, seconds: float, *, files: Iterable[Path] = (), is_thorough: bool = False) -> NotesCheck:
    """Return what is false in the notes on a repository, or raise `StillCheckingError` after that many seconds.

    `files` are any that may just have been written, which matters for a new note that git does not see.

    After a change, only the notes that it seems to affect are checked at once. All are checked in the background now
    and again, and sooner with `is_thorough`.
    """
    git = LightGit(root)
    tree, check = WorkingTree.of(git), NotesCheck.load(git)
    if check is None or not check.is_current(tree, files):
        check = _await_worker(root, seconds)
    if check.is_partial:
        interval = 0 if is_thorough else _SECONDS_BETWEEN_FULL_CHECKS
    else:  # only the date, DNS or a new ignored file can have made a difference
        interval = _SECONDS_BETWEEN_FULL_CHECKS if is_thorough else DAY
    if time.time() > check.fully_checked_at + interval:
        _start_worker(root, "--everything", output=subprocess.DEVNULL)
    return check


def current_setup(root: Path) -> str:
    """Return a digest of the code and the settings that decide what is found."""
    own_code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return digest(code_version(), own_code, stamps([user_file(), root / FILE_NAME]))


def stamps(paths: Iterable[str | Path]) -> Stamps:
    """Return, for each path, a string that changes when its file does."""
    found = {}
    for path in map(str, paths):
        found[path] = ""
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            found[path] = f"{status.st_mtime_ns} {status.st_size}"
    return found


def time_of(stamp: str) -> float:
    """Return when a stamp's file was last written; 0 if there was none."""
    return int(stamp.partition(" ")[0] or 0) / 1e9


def _cache_key() -> str:
    """Agents pass on different variables, so each set of those that matter has a last check of its own."""
    names = [name for name in os.environ if name.startswith("MEMTEND_") or name in ("HOME", *HOME_VARIABLES)]
    return digest(sorted((name, os.environ[name]) for name in names))


def _await_worker(root: Path, seconds: float) -> NotesCheck:
    worker = _start_worker(root, "--patience", str(seconds), output=subprocess.PIPE)
    try:
        output, _ = worker.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        raise StillCheckingError("the check is still running") from None
    if not output:
        raise MemtendError(f"the check ended with status {worker.returncode}; `memtend check` may show why")
    reply = json.loads(output)
    if "error" in reply:
        raise (StillCheckingError if reply["is_running"] else MemtendError)(reply["error"])
    return NotesCheck.from_json(reply)


def _start_worker(root: Path, *options: str, output: int) -> "subprocess.Popen[bytes]":
    # Without -P, Python would import the repository's files. An agent waits for all that holds its hook's pipes.
    command = [sys.executable, "-P", "-m", "memtend.agents.worker", str(root), *options]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=quiet, stdout=output, stderr=quiet, start_new_session=True)
