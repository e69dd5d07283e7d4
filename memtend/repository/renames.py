"""Where a vanished path went. Only the commits that deleted it are searched."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from memtend.repository.git import GitError
from memtend.repository.history import Commit
from memtend.repository.paths import name

if TYPE_CHECKING:
    from memtend.repository.snapshot import Snapshot

# A file of these names stands for its folder: `cli.rs` lives on as `cli/mod.rs`.
_FOLDER_MODULES = ("mod", "__init__", "index")


@dataclass(frozen=True)
class Fate:
    """What became of a path."""

    commit: Commit | None  # None when the change is not committed, or was made in a merge
    successor: str | None  # the path that it has now
    uncommitted: bool = False

    @property
    def description(self) -> str:
        when = "in the working tree (not committed)" if self.uncommitted else "in a merge"
        when = f"in {self.commit.short}" if self.commit else when
        return f"renamed to {self.successor} {when}" if self.successor else f"deleted {when}"

    @property
    def evidence(self) -> dict[str, object]:
        """As keyword arguments for a finding."""
        return {"commit": self.commit.sha, "commits": (self.commit.sha,)} if self.commit else {}


class Renames:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._by_commit: dict[str, dict[str, str]] = {}
        self._fates: dict[str, Fate] = {}

    def fate(self, path: str) -> Fate:
        """For a file or folder that once existed and no longer does."""
        if path not in self._fates:
            uncommitted = path in self._snapshot.committed
            commit = None if uncommitted else self._snapshot.history.removal(path)
            self._fates[path] = Fate(commit, self._follow(path), uncommitted)
        return self._fates[path]

    def prepare(self, paths: list[str]) -> None:
        """Search the commits that removed these paths with one call, not one each."""
        removals = (self._snapshot.history.removal(path) for path in paths)
        self._search([commit for commit in removals if commit])

    def parse(self, command: str, *arguments: str, feed: list[str] | None = None) -> dict[str, dict[str, str]]:
        """The renames that a git diff command reports, by commit."""
        options = ("-r", "-z", "--name-status", "--diff-filter=R", "-l2000", "--no-ext-diff", "--no-textconv")
        try:
            records = self._snapshot.git.records(command, "-M", *options, *arguments, feed=feed)
        except GitError:
            # A partial clone lacks old blobs. Identical files can be matched without them.
            records = self._snapshot.git.records(command, "-M100%", *options, *arguments, feed=feed)
        found: dict[str, dict[str, str]] = {}
        fields, commit = iter(records), ""
        for field in fields:
            if field.startswith("R"):
                old = next(fields)
                found.setdefault(commit, {})[old] = next(fields)
            else:
                commit = field.strip()
        return found

    def _follow(self, path: str) -> str | None:
        """Follow the chain forward in time, so that a name which was later reused does not end it."""
        current, commit = path, self._snapshot.history.removal(path)
        if path in self._snapshot.committed:
            commit = None
        while commit and (successor := self._successor(current, self.made_by(commit))):
            current, commit = successor, self._next_removal(successor, after=commit)
        if current not in self._snapshot.paths and current in self._snapshot.committed:
            current = self._successor(current, self._uncommitted) or current
        return current if current in self._snapshot.paths else None

    def _next_removal(self, path: str, after: Commit) -> Commit | None:
        history = self._snapshot.history
        if path in history.paths.files:
            return max((commit for commit in history.deletions(path) if commit < after), default=None)
        removal = None if path in self._snapshot.committed else history.removal(path)
        return removal if removal and removal < after else None

    def made_by(self, commit: Commit) -> dict[str, str]:
        self._search([commit])
        return self._by_commit[commit.sha]

    def _successor(self, path: str, renames: dict[str, str]) -> str | None:
        if path not in self._snapshot.history.paths.files:
            return self._next_folder(path, renames)
        return self._as_folder_module(path) or _trusted(path, renames.get(path))

    def _next_folder(self, folder: str, renames: dict[str, str]) -> str | None:
        """The folder that most of its last files went to, keeping their places inside it."""
        history = self._snapshot.history
        if folder in self._snapshot.committed:
            last_files = self._snapshot.committed.under(folder)
        else:
            removal = history.removal(folder)
            last_files = [file for file in history.paths.under(folder) if removal in history.deletions(file)]
        # Package markers are alike everywhere, so git pairs them at random.
        telling = [file for file in last_files if not _is_marker(file)] or last_files
        homes: Counter[str] = Counter()
        for file in telling:
            depth = file[len(folder) :].count("/")
            if renames.get(file, "").count("/") >= depth:
                homes[renames[file].rsplit("/", depth)[0]] += 1
        home, votes = homes.most_common(1)[0] if homes else (None, 0)
        return home if votes * 2 > len(telling) else None

    def _as_folder_module(self, file: str) -> str | None:
        stem, _, extension = file.rpartition(".")
        modules = (f"{stem}/{module}.{extension}" for module in _FOLDER_MODULES)
        return next((module for module in modules if module in self._snapshot.paths), None)

    def _search(self, commits: list[Commit]) -> None:
        if new := sorted({commit.sha for commit in commits} - self._by_commit.keys()):
            found = self.parse("diff-tree", "--stdin", feed=[f"{sha}\n" for sha in new])
            self._by_commit |= {sha: found.get(sha, {}) for sha in new}

    @cached_property
    def _uncommitted(self) -> dict[str, str]:
        return self._snapshot.uncommitted_renames()


def _is_marker(file: str) -> bool:
    return name(file) in ("__init__.py", ".gitkeep", ".keep", "py.typed")


def _trusted(old: str, new: str | None) -> str | None:
    return None if new and _is_marker(new) and not _is_marker(old) else new
