"""Old versions of files: for finding the commit that removed something from inside one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memtend.git.history import Commit
from memtend.git.index import Change
from memtend.git.repo import GitError

if TYPE_CHECKING:
    from memtend.git.snapshot import Snapshot

MAX_VERSIONS_OF_A_FILE = 400

_KEPT_CHARACTERS = 48 * 1024 * 1024


@dataclass(frozen=True)
class Loss:
    """The change after which a file no longer said something."""

    path: str
    commit: Commit | None  # None when the change is not committed
    before: str = ""
    after: str = ""  # empty if the file was deleted

    @property
    def when(self) -> str:
        return f"in {self.commit.short}" if self.commit else "in the working tree (not committed)"


class Past:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._texts: dict[str, str] = {}  # by `commit:path`
        self._room = _KEPT_CHARACTERS
        self.is_incomplete = False  # some version was asked for that this clone does not have

    def at(self, path: str, position: int) -> str:
        """A file's text at a position in the history; empty if it was not there."""
        return "".join(self._read(self._names_at([(path, position)])))

    def prepare_at(self, wanted: Iterable[tuple[str, int]]) -> None:
        """Fetch many texts for `at` in one call."""
        self._read(self._names_at(wanted))

    def around(self, change: Change) -> Loss:
        """The file before and after a change."""
        before, *after = self._read(self._names_around(change))
        return Loss(change.path, change.commit, before, after[0] if after else self._snapshot.read(change.path))

    def prepare_around(self, changes: Iterable[Change]) -> None:
        """Fetch many texts for `around` in one call."""
        self._read([name for change in changes for name in self._names_around(change)])

    def loss(self, path: str, holds: Callable[[str], bool]) -> Loss | None:
        """For a file of which `holds` is now false: the last change that made it so. None if it never held."""
        changes = [Change(None, path)] if path in self._snapshot.uncommitted else []
        changes += [Change(commit, path) for commit in self._snapshot.history.touching(path)[:MAX_VERSIONS_OF_A_FILE]]
        start, size = 0, 8  # in growing batches, since the change is usually among the newest
        while batch := changes[start : start + size]:
            earlier = self._read([self._names_around(change)[0] for change in batch])
            for change, before in zip(batch, earlier, strict=True):
                if before and holds(before):
                    loss = self.around(change)
                    if not (loss.after and holds(loss.after)):
                        return loss
            start, size = start + size, size * 4
        return None

    def first_with(self, path: str, phrase: str, position: int) -> int:
        """Going back from a position at which the file had the phrase: the position at which it gained it."""
        commits = self._snapshot.history.touching(path)[:MAX_VERSIONS_OF_A_FILE]
        older = [commit for commit in commits if commit.position > position]
        for start in range(0, len(older), 16):
            batch = older[start : start + 16]
            for commit, text in zip(batch, self._read([f"{commit.sha}:{path}" for commit in batch]), strict=True):
                if phrase not in text:
                    return position
                position = commit.position
        return position

    def through_rename(self, loss: Loss) -> Loss:
        """The same change with the file under its new name, if it only moved the file."""
        moved = None if loss.after or not loss.commit else self._snapshot.renames.made_by(loss.commit).get(loss.path)
        if not moved:
            return loss
        return Loss(moved, loss.commit, loss.before, self.around(Change(loss.commit, moved)).after)

    def _names_at(self, wanted: Iterable[tuple[str, int]]) -> list[str]:
        commits = self._snapshot.history.commits
        return [f"{commits[position].sha}:{path}" for path, position in wanted if position < len(commits)]

    def _names_around(self, change: Change) -> list[str]:
        commit, path = change
        if commit is None:
            return [f"{self._snapshot.tip}:{path}"]
        return [f"{commit.parents[0]}:{path}" if commit.parents else "none", f"{commit.sha}:{path}"]

    def _read(self, names: Sequence[str]) -> list[str]:
        if self._room < 0:
            self._texts, self._room = {}, _KEPT_CHARACTERS
        if new := [name for name in dict.fromkeys(names) if name not in self._texts]:
            for name, content in zip(new, self._contents(new), strict=True):
                self._texts[name] = content.decode("utf-8", "replace")
                self._room -= len(content)
        return [self._texts[name] for name in names]

    def _contents(self, names: list[str]) -> list[bytes]:
        if not self.is_incomplete:
            try:
                return self._snapshot.git.blobs(names)
            except GitError:
                self.is_incomplete = True
        return [b""] * len(names)
