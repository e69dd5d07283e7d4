"""One unchanging view of a repository: its working tree, or one commit."""

import io
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import NamedTuple

from memtend.files import MAX_FILE_BYTES, FileError, TextFile
from memtend.git.history import History
from memtend.git.index import Index
from memtend.git.past import Past
from memtend.git.paths import PathSet, parent
from memtend.git.renames import Renames
from memtend.git.repo import MAX_SEARCHED_BYTES, Git, GitError, in_background
from memtend.git.search import SourceSearch
from memtend.models import digest

_KEPT_BYTES = 96 * 1024 * 1024


class _Entry(NamedTuple):
    mode: str
    blob: str


class Snapshot:
    """The files of a commit, with the history that led to it. Each part is read once, when first needed."""

    def __init__(self, git: Git, tip: str) -> None:
        self.git = git
        self.tip = tip
        self._texts: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._room = _KEPT_BYTES
        self._reading: Future[History] | None = None
        # What was asked about paths that git does not track, with the answers.
        self.seen_on_disk: dict[str, bool] = {}
        self.seen_ignored: dict[str, bool] = {}

    @cached_property
    def history(self) -> History:
        return self._reading.result() if self._reading else History.read(self.git, self.tip)

    @property
    def has_history(self) -> bool:
        """Whether asking for it now would cost no walk."""
        return self._reading is not None or "history" in vars(self)

    def read_history_ahead(self) -> None:
        """Let git walk while we do something else."""
        self._reading = self._reading or in_background(History.read, self.git, self.tip)
        self.index.read_ahead()

    @cached_property
    def index(self) -> Index:
        return Index(self)

    @cached_property
    def renames(self) -> Renames:
        return Renames(self)

    @cached_property
    def sources(self) -> SourceSearch:
        return SourceSearch(self)

    @cached_property
    def past(self) -> Past:
        return Past(self)

    @cached_property
    def paths(self) -> PathSet:
        return self.committed

    @cached_property
    def committed(self) -> PathSet:
        return PathSet(self._tree)

    def exists(self, path: str) -> bool:
        return path in self.paths

    def in_submodule(self, path: str) -> bool:
        """Whether the path leads into a submodule or through a link, where this history knows nothing."""
        while path := parent(path):
            if path in self._tree and self._tree[path].mode in ("160000", "120000"):
                return True
        return False

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that git would ignore, as a file or as a folder."""
        # check-ignore gives up on the whole list at a path that passes through a link.
        direct = [path for path in paths if self._is_direct(path)]
        asked = [f"./{path}{end}\0" for path in direct for end in ("", "/")]
        if not asked:
            return set()
        found = self.git.records("check-ignore", "--no-index", "-z", "--stdin", feed=asked, allow=(1,))
        ignored = {path.removeprefix("./").rstrip("/") for path in found}
        self.seen_ignored.update({path: path in ignored for path in direct})
        return ignored

    def read(self, file: str) -> str:
        """A file's text; empty if it is missing or is not text."""
        if file not in self._texts and (content := self._contents.get(file)) and content.isascii():
            self._texts[file] = content.decode()
        if file not in self._texts:
            self._texts[file] = self._read(file) if file in self.paths.files else ""
        return self._texts[file]

    def contents(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Many files' bytes, for searching. They are kept for the next search, as far as there is room."""
        for start in range(0, len(files), 500):
            batch = files[start : start + 500]
            fetched = dict(self._fetch([file for file in batch if file not in self._contents]))
            if self._room > 0:
                self._contents |= fetched
                self._room -= sum(map(len, fetched.values()))
            yield from ((file, fetched.get(file) or self._contents.get(file, b"")) for file in batch)

    def _fetch(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        if files:
            yield from zip(files, self.git.blobs([f"{self.tip}:{file}" for file in files]), strict=True)

    def is_as_committed(self, file: str) -> bool:
        return file in self._tree

    def blob(self, file: str) -> str:
        """The id of a file's committed contents."""
        return self._tree[file].blob

    @property
    def uncommitted(self) -> frozenset[str]:
        """The paths that differ from the tip."""
        return frozenset()

    def uncommitted_renames(self) -> dict[str, str]:
        return {}

    def _read(self, file: str) -> str:
        return self.git.run("cat-file", "blob", f"{self.tip}:{file}")

    def _is_direct(self, path: str) -> bool:
        """Whether the path passes through no link."""
        real = os.path.realpath(self.git.root / path)
        return real == str(self.git.root / path)

    @cached_property
    def _tree(self) -> dict[str, _Entry]:
        entries = (record.partition("\t") for record in self.git.records("ls-tree", "-r", "-z", self.tip))
        return {path: _Entry(details[:6], details.rpartition(" ")[2]) for details, _, path in entries}


class WorkingTree(Snapshot):
    """The files as they are on disk, so that uncommitted work counts."""

    @classmethod
    def of(cls, git: Git) -> "WorkingTree":
        tip = git.resolve("HEAD")
        if tip is None:
            raise GitError(f"{git.root} has no commits, so there is no history to check against; commit first")
        return cls(git, tip)

    def still_shows(self, on_disk: dict[str, bool], ignored: dict[str, bool]) -> bool:
        """Whether what `state` leaves out, which is ignored files and the rules for them, is as it was seen."""
        is_same = all(os.path.lexists(f"{self.git.root}/{path}") == was for path, was in on_disk.items())
        return is_same and self.ignored(ignored) == {path for path, was in ignored.items() if was}

    @cached_property
    def paths(self) -> PathSet:
        gone = {path for path in self.uncommitted if not os.path.lexists(self.git.root / path)}
        return PathSet((self._tree.keys() | self.uncommitted) - gone)

    def exists(self, path: str) -> bool:
        if path in self.paths:
            return True
        # Ignored files count too, but not a deleted folder that lingers for the sake of a cache in it.
        if path not in self.seen_on_disk:
            self.seen_on_disk[path] = os.path.lexists(f"{self.git.root}/{path}")
        return self.seen_on_disk[path] and path not in self.history.paths.folders

    def _fetch(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        root, absent = str(self.git.root), []
        linked = {folder for folder in set(map(parent, files)) if not self._is_direct(folder)}
        for file in (file for file in files if parent(file) not in linked):
            try:
                status = os.lstat(f"{root}/{file}")
                if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SEARCHED_BYTES:
                    with io.FileIO(f"{root}/{file}") as stream:
                        yield file, stream.read()
            except OSError:  # left out of a sparse checkout, or unreadable
                absent.append(file)
        yield from super()._fetch(absent)

    def is_as_committed(self, file: str) -> bool:
        return file in self._tree and file not in self.uncommitted

    def state(self) -> str:
        """A digest of all that a check can see, taken without walking history."""
        stamps = [(path, self._stamp(path)) for path in sorted(self.uncommitted)]
        refs = self.git.run("for-each-ref", "refs/heads", "refs/remotes/origin/HEAD")
        return digest(self.tip, refs, stamps, self.git.is_shallow())

    def uncommitted_renames(self) -> dict[str, str]:
        """Moves that git has been told of, and files moved unchanged that it has not."""
        renames = self.renames.parse("diff-index", "--cached", self.tip).get("", {})
        vanished = {self._tree[old].blob: old for old in self._tree.keys() - self.paths.files - renames.keys()}
        added = self.paths.files - self._tree.keys() - set(renames.values()) if vanished else ()
        plain = [new for new in sorted(added) if new.isprintable() and self._is_small_file(new)]
        blobs = self.git.run(
            "hash-object", "--no-filters", "--stdin-paths", feed=(f"./{new}\n" for new in plain)
        ).split()
        copies = Counter(blobs)
        alike = ((blob, new) for blob, new in zip(blobs, plain, strict=True) if blob in vanished and copies[blob] == 1)
        return renames | {vanished[blob]: new for blob, new in alike}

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

    @cached_property
    def uncommitted(self) -> frozenset[str]:
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
        records = self.git.records(*self.git.without_filters, "status", *options)
        return frozenset(record[3:].rstrip("/") for record in records)
