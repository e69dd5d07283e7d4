"""What a check looks at beyond a snapshot's files and commits: the rest of the disk, and the clone's branches.

A snapshot's `state` covers none of this. So each look is recorded, and a cached result is good only while
`still_shows` says that the same looks give the same answers.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from memtend.files import FileError, TextFile
from memtend.git.repo import Git
from memtend.models import digest

Answer = TypeVar("Answer")


class Outside:
    """The one way for a checker to look outside its snapshot."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._answers: dict[str, Any] = {}
        self._looks: dict[str, Callable[[str], object]] = {
            "exists": self.exists,
            "entries": self.entries,
            "read": self.read,
            "branches": lambda _: self.branches(),
            "visited": lambda _: self.visited_branches(),
            "fetches": lambda _: self.fetches_every_branch(),
        }

    @property
    def seen(self) -> dict[str, str]:
        """Each look so far, with a digest of its answer."""
        return {look: digest(answer) for look, answer in self._answers.items()}

    def still_shows(self, seen: Mapping[str, str]) -> bool:
        """Return whether all is as an earlier run has `seen` it."""
        return not self.changes_since(seen)

    def changes_since(self, seen: Mapping[str, str]) -> list[str]:
        """Look again at all that an earlier run has `seen`, and return the looks whose answers differ."""
        changes = []
        for look, was in seen.items():
            name, _, argument = look.partition(" ")
            if name not in self._looks or digest(self._looks[name](argument)) != was:
                changes.append(look)
        return changes

    def exists(self, path: str | Path) -> bool:
        """Return whether anything is at an absolute path."""
        return self._look(f"exists {path}", lambda: os.path.lexists(path))

    def entries(self, folder: str | Path) -> list[str]:
        """Return the names in a folder; none if it cannot be read."""
        return self._look(f"entries {folder}", lambda: _entries(Path(folder)))

    def read(self, file: str | Path) -> str:
        """Return a file's text; empty if it is missing, is a link or is not text."""
        return self._look(f"read {file}", lambda: _text(Path(file)))

    def branches(self) -> list[str]:
        """Return the full name of each branch and tag, and of each branch of a remote."""
        listing = ("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes", "refs/tags")
        return self._look("branches", lambda: self._git.run(*listing).splitlines())

    def visited_branches(self) -> list[str]:
        """Return each name that has been checked out in this working tree, as far back as its reflog goes."""
        return self._look("visited", self._visited_branches)

    def fetches_every_branch(self) -> bool:
        """Return whether the clone is set to fetch every branch of each of its remotes, if it has any."""
        return self._look("fetches", self._fetches_every_branch)

    def _look(self, look: str, ask: Callable[[], Answer]) -> Answer:
        if look not in self._answers:
            self._answers[look] = ask()
        answer: Answer = self._answers[look]
        return answer

    def _visited_branches(self) -> list[str]:
        log = self._git.run("log", "--walk-reflogs", "--format=%gs", "HEAD", "--")
        names: set[str] = set()
        for move in re.findall(r"^checkout: moving from (\S+) to (\S+)$", log, re.MULTILINE):
            names.update(move)
        return sorted(names)

    def _fetches_every_branch(self) -> bool:
        settings = self._git.run("config", "--get-regexp", r"^remote\..*\.(url|fetch)$", allow=(1,))
        remotes = set(re.findall(r"^remote\.(.+)\.url ", settings, re.MULTILINE))
        return remotes <= set(re.findall(r"^remote\.(.+)\.fetch \+?refs/heads/\*:", settings, re.MULTILINE))


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir() if entry.name.isprintable())
    except OSError:
        return []


def _text(file: Path) -> str:
    try:
        return "" if file.is_symlink() else TextFile.read(file).text
    except (FileError, OSError):
        return ""
