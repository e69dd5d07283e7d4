"""Old versions of files: for finding the commit that removed something from inside one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from memtend.git.history import Commit, describe_when
from memtend.git.index import Change
from memtend.git.renames import Renames
from memtend.git.repo import GitError
from memtend.git.revision import Revision

_MAX_VERSIONS = 400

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
        return describe_when(self.commit)


class Past:
    """Reads old versions of files, and keeps the latest in memory."""

    def __init__(self, revision: Revision, renames: Renames) -> None:
        self._renames = renames
        self._revision = revision
        self._texts: dict[str, str] = {}  # by `commit:path`
        self._room = _KEPT_CHARACTERS
        self.is_incomplete = False  # some version was asked for that this clone does not have

    def at(self, path: str, position: int) -> str:
        """Return a file's text at a position in the history; empty if it was not there."""
        return "".join(self._read(self._names_at([(path, position)])))

    def prefetch_at(self, wanted: Iterable[tuple[str, int]]) -> None:
        """Fetch many texts for `at` in one call."""
        self._read(self._names_at(wanted))

    def around(self, change: Change) -> Loss:
        """Return the file before and after a change."""
        texts = self._read(self._names_around(change))
        after = texts[1] if change.commit else self._revision.read(change.path)
        return Loss(change.path, change.commit, texts[0], after)

    def prefetch_around(self, changes: Iterable[Change]) -> None:
        """Fetch many texts for `around` in one call."""
        names = []
        for change in changes:
            names += self._names_around(change)
        self._read(names)

    def loss(self, path: str, holds: Callable[[str], bool]) -> Loss | None:
        """Return the last change that turned `holds(text)` from true to false for a file; None if it never held."""
        changes = [Change(None, path)] if path in self._revision.uncommitted else []
        changes += [Change(commit, path) for commit in self._revision.history.touching(path)[:_MAX_VERSIONS]]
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
        """Return the position at which a file gained a phrase, going back from a position at which it had it."""
        commits = self._revision.history.touching(path)[:_MAX_VERSIONS]
        older = [commit for commit in commits if commit.position > position]
        for start in range(0, len(older), 16):
            batch = older[start : start + 16]
            for commit, text in zip(batch, self._read([f"{commit.sha}:{path}" for commit in batch]), strict=True):
                if phrase not in text:
                    return position
                position = commit.position
        return position

    def through_rename(self, loss: Loss) -> Loss:
        """Return the same change with the file under its new name, if it only moved the file."""
        if loss.after or not loss.commit:
            return loss
        moved = self._renames.made_by(loss.commit).get(loss.path)
        if not moved:
            return loss
        return Loss(moved, loss.commit, loss.before, self.around(Change(loss.commit, moved)).after)

    def _names_at(self, wanted: Iterable[tuple[str, int]]) -> list[str]:
        commits = self._revision.history.commits
        return [f"{commits[position].sha}:{path}" for path, position in wanted if position < len(commits)]

    def _names_around(self, change: Change) -> list[str]:
        commit, path = change
        if commit is None:
            return [f"{self._revision.tip}:{path}"]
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
                return self._revision.git.blobs(names)
            except GitError:
                self.is_incomplete = True
        return [b""] * len(names)
