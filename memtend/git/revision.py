"""The files of one commit, and the history that led to it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import NamedTuple

from memtend.git.history import History
from memtend.git.outside import Outside
from memtend.git.paths import PathSet, parent
from memtend.git.repo import Git, in_background

_KEPT_BYTES = 96 * 1024 * 1024
_FILES_PER_BATCH = 500
_SUBMODULE_MODE = "160000"
_LINK_MODE = "120000"


class _TreeEntry(NamedTuple):
    mode: str
    blob: str


class Revision:
    """The files of a commit, with its history. Each part is read once, when first needed.

    A working tree is a revision too: there, `paths` and `read` include the work that is not committed.
    """

    def __init__(self, git: Git, tip: str) -> None:
        self.git = git
        self.tip = tip
        self._texts: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._room = _KEPT_BYTES
        self._history_future: Future[History] | None = None
        # What was asked about paths that git does not track, with the answers.
        self.seen_on_disk: dict[str, bool] = {}
        self.seen_ignored: dict[str, bool] = {}
        self.outside = Outside(git)

    @cached_property
    def history(self) -> History:
        return self._history_future.result() if self._history_future else History.read(self.git, self.tip)

    @property
    def has_history(self) -> bool:
        """Whether the history has been read, or is being read in the background."""
        return self._history_future is not None or "history" in vars(self)

    def read_history_ahead(self) -> None:
        """Start reading the history in the background."""
        self._history_future = self._history_future or in_background(History.read, self.git, self.tip)

    @cached_property
    def paths(self) -> PathSet:
        """The files that exist now."""
        return self.committed

    @cached_property
    def committed(self) -> PathSet:
        """The files of the tip."""
        return PathSet(self._tree)

    def exists(self, path: str) -> bool:
        """Return whether a file or folder is there now."""
        return path in self.paths

    def in_submodule(self, path: str) -> bool:
        """Return whether the path leads into a submodule or through a link, where this history knows nothing."""
        while path := parent(path):
            if path in self._tree and self._tree[path].mode in (_SUBMODULE_MODE, _LINK_MODE):
                return True
        return False

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git would ignore, as a file or as a folder."""
        # check-ignore gives up on the whole list at a path that passes through a link.
        direct = [path for path in paths if self._is_direct(path)]
        asked = []
        for path in direct:
            asked += [f"./{path}\0", f"./{path}/\0"]
        if not asked:
            return set()
        found = self.git.records("check-ignore", "--no-index", "-z", "--stdin", feed=asked, allow=(1,))
        ignored = {path.removeprefix("./").rstrip("/") for path in found}
        self.seen_ignored.update({path: path in ignored for path in direct})
        return ignored

    def read(self, file: str) -> str:
        """Return a file's text; empty if it is missing or is not text."""
        if file not in self._texts:
            content = self._contents.get(file)
            if content and content.isascii():
                self._texts[file] = content.decode()
            else:
                self._texts[file] = self._read(file) if file in self.paths.files else ""
        return self._texts[file]

    def contents(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each file with its bytes. They are kept for the next search, as far as there is room."""
        for start in range(0, len(files), _FILES_PER_BATCH):
            batch = files[start : start + _FILES_PER_BATCH]
            fetched = dict(self._fetch([file for file in batch if file not in self._contents]))
            if self._room > 0:
                self._contents |= fetched
                self._room -= sum(map(len, fetched.values()))
            for file in batch:
                yield file, fetched.get(file) or self._contents.get(file, b"")

    def is_as_committed(self, file: str) -> bool:
        """Return whether the tip has the file, and it has not been changed since."""
        return file in self._tree

    def blob(self, file: str) -> str:
        """Return the id of a file's committed contents."""
        return self._tree[file].blob

    @property
    def uncommitted(self) -> frozenset[str]:
        """The paths that differ from the tip."""
        return frozenset()

    def uncommitted_renames(self) -> dict[str, str]:
        """Return the new path of each file that has moved since the tip."""
        return {}

    def _fetch(self, files: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        if files:
            yield from zip(files, self.git.blobs([f"{self.tip}:{file}" for file in files]), strict=True)

    def _read(self, file: str) -> str:
        return self.git.run("cat-file", "blob", f"{self.tip}:{file}")

    def _is_direct(self, path: str) -> bool:
        """Whether the path passes through no link."""
        real = os.path.realpath(self.git.root / path)
        return real == str(self.git.root / path)

    @cached_property
    def _tree(self) -> dict[str, _TreeEntry]:
        entries = {}
        for record in self.git.records("ls-tree", "-r", "-z", self.tip):
            details, _, path = record.partition("\t")
            mode, _, blob = details.split(" ")
            entries[path] = _TreeEntry(mode, blob)
        return entries
