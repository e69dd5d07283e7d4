"""When each claim was last known true."""

import re
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from memtend.dates import verified_dates
from memtend.git import Commit, Git, Snapshot, WorkingTree
from memtend.git.blame import Authorship, blame
from memtend.git.repo import in_background
from memtend.models import Anchor, Memory
from memtend.text import DAY

EVERY_CLAIM = ""
# A file's mtime moves with every write to it, so the earliest at which a memory was seen is kept.
FIRST_SEEN = " "
# When a review was asked for, whatever the evidence.
REQUESTED = "  "

# By memory id, then by claim or EVERY_CLAIM: what reviews and writes have established.
Reviewed = Mapping[str, Mapping[str, Anchor]]

HASH = re.compile(r"(?<![\w#/=.:-])[0-9a-f]{7,40}(?![\w/-]|\.\w)")


class Anchors:
    """Dates memories and their claims, as places in a repository's history."""

    def __init__(self, snapshot: Snapshot, reviewed: Reviewed) -> None:
        self._snapshot = snapshot
        self._reviewed = reviewed
        self._blames: dict[str, Future[dict[int, Authorship] | None]] = {}

    def of(self, memory: Memory, claim: str = EVERY_CLAIM) -> Anchor:
        """Return when a claim was last known true: at its last review, as its memory or file says, or when written."""
        reviews = self._reviewed.get(memory.id, {})
        own = reviews.get(claim) or reviews.get(EVERY_CLAIM) or self._stated(memory)
        return self._latest(filter(None, (own, self._verified(memory)))) or self.written(memory)

    def last_review(self, memory: Memory) -> Anchor | None:
        """Return when a person or a judge last answered for any of the memory's claims, if one ever has."""
        reviews = self._reviewed.get(memory.id, {})
        return self._latest(anchor for claim, anchor in reviews.items() if claim not in (FIRST_SEEN, REQUESTED))

    def of_whole(self, memory: Memory) -> Anchor:
        """Return when the memory was last read as a whole and left standing, which a review of one claim implies."""
        own = self.of(memory)
        return self._latest(filter(None, (own, self.last_review(memory)))) or own

    def written(self, memory: Memory) -> Anchor:
        """Return when the memory's text was last changed."""
        if commit := self._only_commit(memory):
            return Anchor(commit.time, commit.sha)
        lines = None if memory.record else self._blame(memory.source).result()
        numbers = range(memory.line, memory.line_at(len(memory.text)) + 1)
        authorships = [lines[number] for number in numbers if number in lines] if lines else []
        if not authorships:
            return self._reviewed.get(memory.id, {}).get(FIRST_SEEN) or Anchor(memory.written_at or time.time())
        newest = max(authorships, key=lambda authorship: (authorship.commit is None, authorship.time))
        return Anchor(newest.time, newest.commit or self._snapshot.tip)

    def prefetch(self, memories: Iterable[Memory]) -> None:
        """Start the blames that these memories will need, side by side."""
        for memory in memories:
            if not memory.record and memory.source not in self._blames and not self._only_commit(memory):
                self._blame(memory.source)

    def predates(self, memory: Memory, commit: Commit | None) -> bool:
        """Return whether the memory was written before the commit. None stands for the work that is not committed."""
        if commit is None:
            lines = self._blame(memory.source).result() if memory.path_in_repository else None
            return bool(lines and memory.line in lines and lines[memory.line].commit)
        # Its file's history often tells, without a blame.
        commits = self._commits_of(memory.file)
        if commits and commit < commits[0]:
            return True
        return commit.position < self.position(self.written(memory))

    def position(self, anchor: Anchor) -> int:
        """Return the anchor's place in the history: the commits above it are the ones that came later."""
        history = self._snapshot.history
        commit = history.find(anchor.commit) if anchor.commit else None
        return commit.position if commit else history.position_at(anchor.time)

    def commit(self, anchor: Anchor) -> str | None:
        """Return the commit at the anchor; None if the anchor is older than the repository."""
        commits, position = self._snapshot.history.commits, self.position(anchor)
        return commits[position].sha if position < len(commits) else None

    def _stated(self, memory: Memory) -> Anchor | None:
        """The latest commit or "verified" date in the text. A future or ambiguous date is no evidence."""
        commits = filter(None, (self._snapshot.history.find(cited) for cited in HASH.findall(memory.text)))
        stated = [Anchor(commit.time, commit.sha) for commit in commits]
        for written in verified_dates(memory.text):
            if len(written.days) != 1:
                continue
            (day,) = written.days
            moment = datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
            if moment < time.time() + DAY / 2:  # it may be tomorrow already where the author lives
                stated.append(Anchor(moment))
        return self._latest(stated)

    def _verified(self, memory: Memory) -> Anchor | None:
        """When its file says that it was last verified. That cannot speak for a memory that was written afterwards."""
        if memory.verification is None:
            return None
        key = self.written(replace(memory, id="", line=memory.verification.line, text=""))
        written = self.written(memory)
        if key.commit and written.time > key.time:
            return None
        # A date has no hour. If the key was written on that day, that tells which of the day's commits came before.
        is_same_day = abs(key.time - (memory.verification.time + DAY / 2)) < DAY
        return key if is_same_day else Anchor(memory.verification.time)

    def _latest(self, anchors: Iterable[Anchor]) -> Anchor | None:
        return min(anchors, key=lambda anchor: (self.position(anchor), -anchor.time), default=None)

    def _commits_of(self, file: str) -> list[Commit]:
        is_known = self._snapshot.has_history and self._snapshot.is_as_committed(file)
        return self._snapshot.history.touching(file) if is_known else []

    def _only_commit(self, memory: Memory) -> Commit | None:
        """The commit that wrote the whole file, unless it may have moved the file from elsewhere."""
        commits = self._commits_of(memory.file)
        return commits[0] if len(commits) == 1 and not self._snapshot.history.deletes_any(commits[0]) else None

    def _blame(self, source: str) -> Future[dict[int, Authorship] | None]:
        if source not in self._blames:
            git = Git.containing(Path(source))  # notes may have a repository of their own
            version = at = None
            if git and git.root == self._snapshot.git.root:
                git = self._snapshot.git
                at = None if isinstance(self._snapshot, WorkingTree) else self._snapshot.tip
                file = Path(source).relative_to(git.root).as_posix()
                if commits := self._commits_of(file):
                    version = f"{commits[0].sha} {self._snapshot.blob(file)}"
            self._blames[source] = in_background(lambda: blame(git, Path(source), version, at) if git else None)
        return self._blames[source]
