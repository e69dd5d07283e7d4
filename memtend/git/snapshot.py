"""One unchanging view of a repository: its working tree, or one commit."""

import io
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from memtend.files import MAX_FILE_BYTES, FileError, TextFile
from memtend.git.history import History
from memtend.git.index import Index
from memtend.git.past import Past
from memtend.git.paths import PathSet, parent
from memtend.git.renames import Renames, find_renames
from memtend.git.repo import MAX_SEARCHED_BYTES, Git, GitError
from memtend.git.revision import Revision
from memtend.git.search import SourceSearch
from memtend.models import digest


class NoCommitsError(GitError):
    """The repository has no history yet."""


class Snapshot(Revision):
    """A revision, with the means to search its code and its past. Checkers ask git through this."""

    @cached_property
    def sources(self) -> SourceSearch:
        return SourceSearch(self)

    @cached_property
    def index(self) -> Index:
        return Index(self)

    @cached_property
    def renames(self) -> Renames:
        return Renames(self)

    @cached_property
    def past(self) -> Past:
        return Past(self, self.renames)

    def read_history_ahead(self) -> None:
        """Start reading the history, and the diffs of its commits, in the background."""
        super().read_history_ahead()
        self.index.read_ahead()


class EmptySnapshot(Snapshot):
    """No files and no history, for memories that speak of no repository."""

    def __init__(self) -> None:
        super().__init__(Git(Path(os.devnull)), tip="")
        self.history = History("")
        self._tree = {}


class WorkingTree(Snapshot):
    """The files as they are on disk, so that uncommitted work counts."""

    @classmethod
    def of(cls, git: Git) -> "WorkingTree":
        """Open a repository's working tree. It must have a commit."""
        tip = git.resolve("HEAD")
        if tip is None:
            raise NoCommitsError(f"{git.root} has no commits, so there is no history to check against; commit first")
        return cls(git, tip)

    @cached_property
    def paths(self) -> PathSet:
        gone = {path for path in self.uncommitted if not os.path.lexists(self.git.root / path)}
        return PathSet((self._tree.keys() | self.uncommitted) - gone)

    @cached_property
    def uncommitted(self) -> frozenset[str]:
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
        records = self.git.records(*self.git.without_filters, "status", *options)
        return frozenset(record[3:].rstrip("/") for record in records)

    def exists(self, path: str) -> bool:
        if path in self.paths:
            return True
        # Ignored files count too, but not a deleted folder that lingers for the sake of a cache in it.
        if path not in self.seen_on_disk:
            self.seen_on_disk[path] = os.path.lexists(f"{self.git.root}/{path}")
        return self.seen_on_disk[path] and path not in self.history.paths.folders

    def is_as_committed(self, file: str) -> bool:
        return file in self._tree and file not in self.uncommitted

    def state(self) -> str:
        """Return a digest of all that a check can see, taken without walking history."""
        stamps = [(path, self._stamp(path)) for path in sorted(self.uncommitted)]
        refs = self.git.run("for-each-ref", "refs/heads", "refs/remotes/origin/HEAD")
        return digest(self.tip, refs, stamps, self.git.is_shallow())

    def still_shows(self, on_disk: dict[str, bool], ignored: dict[str, bool]) -> bool:
        """Return whether ignored files, and the rules for them, are as an earlier run saw them.

        `state` leaves these out.
        """
        is_same = all(os.path.lexists(f"{self.git.root}/{path}") == was for path, was in on_disk.items())
        return is_same and self.ignored(ignored) == {path for path, was in ignored.items() if was}

    def uncommitted_renames(self) -> dict[str, str]:
        """Return the moves that are staged, and the files that have moved unchanged without being staged."""
        renames = find_renames(self.git, "diff-index", "--cached", self.tip).get("", {})
        vanished = self._tree.keys() - self.paths.files - renames.keys()
        if not vanished:
            return renames
        old_by_blob = {self.blob(old): old for old in vanished}
        added = self.paths.files - self._tree.keys() - set(renames.values())
        candidates = [new for new in sorted(added) if new.isprintable() and self._is_small_file(new)]
        feed = [f"./{new}\n" for new in candidates]
        blobs = self.git.run("hash-object", "--no-filters", "--stdin-paths", feed=feed).split()
        copies = Counter(blobs)
        for blob, new in zip(blobs, candidates, strict=True):
            if blob in old_by_blob and copies[blob] == 1:
                renames[old_by_blob[blob]] = new
        return renames

    def _fetch(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        root = str(self.git.root)
        linked = {folder for folder in set(map(parent, files)) if not self._is_direct(folder)}
        absent = []
        for file in files:
            if parent(file) in linked:
                continue
            try:
                status = os.lstat(f"{root}/{file}")
                if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SEARCHED_BYTES:
                    with io.FileIO(f"{root}/{file}") as stream:
                        yield file, stream.read()
            except OSError:  # left out of a sparse checkout, or unreadable
                absent.append(file)
        yield from super()._fetch(absent)

    def _is_small_file(self, file: str) -> bool:
        path = self.git.root / file
        return not path.is_symlink() and path.is_file() and 0 < path.stat().st_size <= MAX_FILE_BYTES

    def _read(self, file: str) -> str:
        path = self.git.root / file
        if not os.path.lexists(path):  # left out of a sparse checkout
            return super()._read(file)
        try:
            return TextFile.read(path).text if path.resolve().is_relative_to(self.git.root) else ""
        except FileError:
            return ""

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = (self.git.root / path).lstat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns
