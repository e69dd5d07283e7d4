"""Old versions of files: for finding the commit that removed something from inside one."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memtend.repository.background import in_background
from memtend.repository.git import GitError
from memtend.repository.history import Commit

if TYPE_CHECKING:
    from memtend.repository.snapshot import Snapshot

MAX_VERSIONS_OF_A_FILE = 400
SURVEY_BYTES = 24 * 1024 * 1024
SURVEY_VERSIONS = 5000

_BATCH = 200


class Version(NamedTuple):
    """A file as one commit left it."""

    commit: Commit
    path: str


@dataclass(frozen=True)
class Loss:
    """The change after which a file no longer said something."""

    path: str
    commit: Commit | None  # None when the change is not committed, or was made in a merge
    before: str
    after: str  # empty if the file was deleted

    @property
    def when(self) -> str:
        return f"in {self.commit.short}" if self.commit else "in the working tree or a merge"

    @property
    def evidence(self) -> dict[str, object]:
        """As keyword arguments for a finding."""
        sha = self.commit.sha if self.commit else None
        return {"commit": sha, "commits": (sha,) if sha else (), "paths": (self.path,)}


class Past:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._texts: dict[Version, str] = {}
        self._surveyed: dict[Version, bytes] = {}
        self._budget = SURVEY_BYTES
        self.is_incomplete = False  # some version was asked for that this clone does not have

    def read(self, version: Version) -> str:
        return next(self._cached([version]))

    def at(self, path: str, position: int) -> str:
        """A file's text at a position in the history; empty if it was not there."""
        return "".join(self._cached(self._versions_at([(path, position)])))

    def prepare(self, wanted: Iterable[tuple[str, int]]) -> None:
        """Fetch many texts for `at` in few calls."""
        for _ in self._cached(self._versions_at(wanted)):
            pass

    def _versions_at(self, wanted: Iterable[tuple[str, int]]) -> list[Version]:
        history = self._snapshot.history
        earlier = (
            (path, history.touching(path)[len(history.touching(path, position)) :]) for path, position in set(wanted)
        )
        return [Version(commits[0], path) for path, commits in earlier if commits]

    def loss(self, path: str, holds: Callable[[str], bool], start: Commit | None = None) -> Loss | None:
        """For a file of which `holds` is now false: when it last stopped being true. None if it never was.

        `start` is a commit at which it is known to hold, however long ago.
        """
        commits = self._snapshot.history.touching(path, since=start.position + 1 if start else None)
        if len(commits) > MAX_VERSIONS_OF_A_FILE:
            commits = self._narrowed(path, commits, holds) if start else commits[:MAX_VERSIONS_OF_A_FILE]
        newer, after = None, self._snapshot.read(path)
        for commit, text in zip(commits, self._cached([Version(c, path) for c in commits]), strict=True):
            if text and holds(text):
                return Loss(path, newer, text, after)
            newer, after = commit, text
        return None

    def moved(self, loss: Loss) -> Version | None:
        """The file under its new name, if the change that lost it renamed it."""
        if loss.after or not loss.commit:
            return None
        path = self._snapshot.renames.made_by(loss.commit).get(loss.path)
        return Version(loss.commit, path) if path else None

    def survey(self, files: Sequence[str], likely: Iterable[int] = ()) -> Iterator[tuple[Version, bytes]]:
        """Old versions of the files, up to a budget, so that cost does not grow with the history.

        A small history is read whole. A large one is read at the ends of the latest
        deleted files, then at the `likely` positions, then at ever closer intervals.
        """
        wanted = set(files)
        yield from [(version, content) for version, content in self._surveyed.items() if version.path in wanted]
        # Every search of a run shares the one budget, and a late one still gets to look where it hopes.
        self._budget = max(self._budget, SURVEY_BYTES // 16)
        versions = (version for version in self._survey_order(files, likely) if version not in self._surveyed)
        batches = iter(lambda: list(islice(versions, min(_BATCH, SURVEY_VERSIONS))), [])
        # Git fetches the next batch while the caller searches this one.
        pending = deque((batch, in_background(self._contents, batch)) for batch in islice(batches, 2))
        while pending:
            batch, contents = pending.popleft()
            fetched = dict(zip(batch, contents.result(), strict=True))
            self._surveyed |= fetched
            self._budget -= sum(max(len(content), SURVEY_BYTES // SURVEY_VERSIONS) for content in fetched.values())
            pending += ((batch, in_background(self._contents, batch)) for batch in islice(batches, self._budget > 0))
            yield from fetched.items()

    def _survey_order(self, files: Sequence[str], likely: Iterable[int]) -> Iterator[Version]:
        history = self._snapshot.history
        touches = {file: commits for file in files if (commits := history.touching(file))}
        # A file's newest version is the one that the caller has already searched.
        seen = {Version(commits[0], file) for file, commits in touches.items() if self._snapshot.is_as_committed(file)}
        touches = {
            file: commits
            for file, commits in touches.items()
            if len(commits) > 1 or Version(commits[0], file) not in seen
        }

        def at(position: int) -> Iterator[Version]:
            for file, commits in touches.items():
                if (index := bisect_left(commits, position, key=lambda commit: commit.position)) < len(commits):
                    yield Version(commits[index], file)

        def candidates() -> Iterator[Version]:
            yield from at(0)
            gone = [
                Version(commits[1], file)
                for file, commits in touches.items()
                if commits[1:] and [commits[0]] == history.deletions(file)[:1]
            ]
            yield from sorted(gone)[: SURVEY_VERSIONS // 6]
            for position in islice(likely, 8):
                yield from at(position)
            for parts in (2, 4, 8, 16, 32):
                for part in range(1, parts, 2):
                    yield from at(len(history.commits) * part // parts)
            yield from (Version(commit, file) for file, commits in touches.items() for commit in commits)

        for version in candidates():
            if version not in seen and version.commit not in history.deletions(version.path):
                seen.add(version)
                yield version

    def _narrowed(self, path: str, commits: list[Commit], holds: Callable[[str], bool]) -> list[Commit]:
        """By bisection, the two commits on either side of the change."""
        index = bisect_left(commits, True, key=lambda commit: holds(self.read(Version(commit, path))))
        return commits[max(0, index - 1) : index + 1]

    def _cached(self, versions: list[Version]) -> Iterator[str]:
        """Lazily, since the version wanted is usually among the first."""
        start, size = 0, 8
        while batch := versions[start : start + size]:
            new = [version for version in batch if version not in self._texts]
            self._texts.update(zip(new, (c.decode("utf-8", "replace") for c in self._contents(new)), strict=True))
            yield from (self._texts[version] for version in batch)
            start, size = start + size, min(size * 4, _BATCH)

    def _contents(self, versions: list[Version]) -> list[bytes]:
        if self.is_incomplete or not versions:
            return [b""] * len(versions)
        try:
            return self._snapshot.git.blobs([f"{commit.sha}:{path}" for commit, path in versions])
        except GitError:
            self.is_incomplete = True
            return [b""] * len(versions)
