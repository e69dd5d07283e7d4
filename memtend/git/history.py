"""A repository's whole history: its commits, and the paths that each touched. No blob is opened."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from memtend.git.cache import Cache
from memtend.git.paths import PathSet
from memtend.git.repo import Git


class Commit(NamedTuple):
    """One commit. Commits compare by position, so the newer of two is the lesser."""

    position: int  # 0 is the tip; see History
    sha: str
    parents: tuple[str, ...]
    time: int
    subject: str

    @property
    def short(self) -> str:
        return self.sha[:7]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class History:
    """Commits, newest first, in the order in which they landed.

    Topological order puts a merged branch just below its merge, so "since this commit" is a
    comparison of positions, and includes work that was written earlier but merged later.
    """

    def __init__(self, log: str) -> None:
        self.commits: list[Commit] = []
        self._touches: dict[str, list[Commit]] = defaultdict(list)
        self._deletions: dict[str, list[Commit]] = defaultdict(list)
        fields = iter(log.split("\0"))
        for field in fields:
            status = field.lstrip("\n")
            if len(status) == 1:
                path = next(fields)
                self._touches[path].append(self.commits[-1])
                if status == "D":
                    self._deletions[path].append(self.commits[-1])
            elif status:
                sha, parents, time, subject = status.split("\n", 3)
                self.commits.append(Commit(len(self.commits), sha, tuple(parents.split()), int(time or 0), subject))

    @classmethod
    def read(cls, git: Git, tip: str) -> "History":
        """Read the history that leads to `tip`."""
        headers = git.records("log", "--topo-order", "-z", "--format=%H%n%P%n%ct%n%s", tip, "--")
        # With its parents in the key, the edge of a shallow clone is read again once the clone is deepened.
        keys = [" ".join(header.split("\n", 2)[:2]) for header in headers]
        changes = Cache(git).fetch("paths", keys, lambda missing: _changed_paths(git, missing))
        return cls("".join(f"{header}\0{changes[key]}" for header, key in zip(headers, keys, strict=True)))

    @cached_property
    def paths(self) -> PathSet:
        """Every path that has ever existed."""
        return PathSet(self._touches)

    def touching(self, path: str, since: int | None = None) -> list[Commit]:
        """Return the commits that changed a file, newest first; with `since`, only those above that position."""
        commits = self._touches.get(path, [])
        return commits if since is None else commits[: bisect_left(commits, since, key=lambda c: c.position)]

    def last_change(self, files: Iterable[str], since: int | None = None) -> Commit | None:
        """Return the newest commit that changed any of the files; with `since`, only one above that position."""
        changes = (self.touching(file, since) for file in files)
        return min((commits[0] for commits in changes if commits), default=None)

    def deletions(self, file: str) -> list[Commit]:
        """Return the commits that deleted a file, newest first."""
        return self._deletions.get(file, [])

    def existed(self, file: str, position: int) -> bool:
        """Return whether the file was there at that position."""
        commits = self.touching(file)
        index = bisect_left(commits, position, key=lambda commit: commit.position)
        return index < len(commits) and commits[index] not in self.deletions(file)

    def files_at(self, folder: str, position: int) -> list[str]:
        """Return every file that was below the folder at that position."""
        return [file for file in self.paths.under(folder) if self.existed(file, position)]

    def deletes_any(self, commit: Commit) -> bool:
        """Return whether the commit deleted any file."""
        return commit in self._deleting

    def removal(self, path: str) -> Commit | None:
        """Return the commit that last deleted a file, or a file in a folder. A merge's own changes are not seen."""
        files = [path] if path in self.paths.files else self.paths.under(path)
        return min((self._deletions[file][0] for file in files if file in self._deletions), default=None)

    def find(self, prefix: str) -> Commit | None:
        """Return the commit with this hash, given to seven digits or more."""
        return next((c for c in self._by_short.get(prefix[:7], []) if c.sha.startswith(prefix)), None)

    def position_at(self, time: float) -> int:
        """Return the position of the tip as it was at that time."""
        index = bisect_left(self._mainline, -time, key=lambda commit: -commit.time)
        return self._mainline[index].position if index < len(self._mainline) else len(self.commits)

    @cached_property
    def _deleting(self) -> set[Commit]:
        return set().union(*self._deletions.values())

    @cached_property
    def _by_short(self) -> dict[str, list[Commit]]:
        index = defaultdict(list)
        for commit in self.commits:
            index[commit.short].append(commit)
        return index

    @cached_property
    def _mainline(self) -> list[Commit]:
        """The tip and its first parents."""
        line = self.commits[:1]
        for commit in self.commits[1:]:
            if line[-1].parents[:1] == (commit.sha,):
                line.append(commit)
        return line


def position_of(commit: Commit | None) -> int:
    """Return a change's position in the history. None stands for work that is not committed, which is newest."""
    return commit.position if commit else -1


def describe_when(commit: Commit | None) -> str:
    """Return the words that say when a change was made. None stands for work that is not committed."""
    return f"in {commit.short}" if commit else "in the working tree (not committed)"


def _changed_paths(git: Git, keys: list[str]) -> dict[str, str]:
    """For each commit, given with its parents: the status and path of every file that it changed."""
    shape = ("--stdin", "--root", "-r", "--no-renames", "--name-status", "-z")
    output = git.run("diff-tree", *shape, feed=(f"{key.split()[0]}\n" for key in keys))
    changes = dict(re.findall(r"([0-9a-f]{40,64})\0((?:[A-Z]\0[^\0]*\0)*)", output))
    return {key: changes.get(key.split()[0], "") for key in keys}
