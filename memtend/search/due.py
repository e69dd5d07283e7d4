"""Which memories are due for a review: those whose evidence has changed since they were last known true."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memtend.checks.anchors import Anchors, Reviewed
from memtend.checks.base import MAX_EVIDENCE_COMMITS
from memtend.checks.skills import Origin, Skills
from memtend.checks.wording import is_in_journal
from memtend.code.languages import is_doc, is_test
from memtend.git import Commit, Snapshot
from memtend.git.index import Change
from memtend.models import Finding, Memory, Status
from memtend.search.facts import absent_names, folders_to_list, is_absent
from memtend.search.index import SearchIndex, is_searched
from memtend.search.passages import Hit, hits_in
from memtend.search.query import Query
from memtend.search.terms import words_in
from memtend.text import day

KIND = "evidence"
CLAIM = "related source"

_TERMS, _PIECES, _LINES = 10, 12, 3
_TELLING = 30  # the score from which a line is taken to bear on a memory
_MAX_PATHS = 4


class _Sign(NamedTuple):
    """A change that bears on a memory."""

    weight: int
    commit: Commit
    path: str
    detail: str


def find_due(
    memories: Sequence[Memory], snapshot: Snapshot, reviewed: Reviewed, requested: Collection[str] = ()
) -> list[Finding]:
    """Return a doubt for each memory whose evidence has changed since its anchor, or whose id is `requested`.

    The greater its weight, the likelier the memory is to be false.
    """
    memories = [memory for memory in memories if not memory.ignored and not is_in_journal(memory)]
    if not memories:
        return []
    snapshot.read_history_ahead()
    anchors, skills = Anchors(snapshot, reviewed), Skills(snapshot)
    findings = []
    with SearchIndex.open(snapshot) as index:
        anchors.prefetch(memories)
        queries = [Query(memory, index) for memory in memories]
        vanished = {word for query in queries for word in _absent_words(query)}
        removals = snapshot.index.removals(vanished, is_searched)
        for query in queries:
            memory = query.memory
            anchor = anchors.of(memory, CLAIM)
            position = anchors.position(anchor)
            signs = []
            if position > 0 and skills.origin(memory) is not Origin.INSTALLED:
                signs += _vanished_words(query, position, removals)
                signs += _changed_listings(query, position)
                signs += _changed_lines(query, position)
            if signs:
                findings.append(_changed(memory, signs, anchors.commit(anchor), anchor.time))
            elif memory.id in requested:
                findings.append(_requested(query, anchors.commit(anchor)))
    return findings


def _changed(memory: Memory, signs: list[_Sign], since: str | None, time: float) -> Finding:
    signs.sort(key=lambda sign: (-sign.weight, sign.commit.position))
    commits = [commit.sha for commit in sorted({sign.commit for sign in signs})]
    return Finding(
        memory.id,
        KIND,
        Status.DOUBTFUL,
        CLAIM,
        memory.line,
        f"{signs[0].detail} in {signs[0].commit.short}, after the memory was last known true on {day(time)}",
        commit=commits[0],
        commits=tuple(commits[:MAX_EVIDENCE_COMMITS]),
        paths=tuple(dict.fromkeys(sign.path for sign in signs if sign.path))[:_MAX_PATHS],
        since=since,
        weight=signs[0].weight,
        repository=memory.repository if len(memory.known) > 1 else None,
    )


def _requested(query: Query, since: str | None) -> Finding:
    """A rule or a preference names nothing and matches no line well, and so comes last."""
    memory = query.memory
    is_concrete = bool(query.names or query.paths or _telling_lines(query))
    return Finding(
        memory.id,
        KIND,
        Status.DOUBTFUL,
        CLAIM,
        memory.line,
        "a review of every memory was asked for",
        since=since,
        weight=0 if absent_names(query) else -1 if is_concrete else -2,
        repository=memory.repository if len(memory.known) > 1 else None,
    )


def _absent_words(query: Query) -> list[str]:
    words = dict.fromkeys(words_in(query.mentions.memory.text))
    return [word for word in words if len(word) > 3 and word.isascii() and is_absent(word, query)]


def _vanished_words(query: Query, position: int, removals: dict[str, list[Change]]) -> Iterator[_Sign]:
    """The code had one of the memory's words, and no longer has it anywhere."""
    for word in _absent_words(query):
        for commit, path in removals.get(word, [])[:2]:
            if commit and commit.position < position:
                yield _Sign(2, commit, path, f"`{word}` left {path}")


def _changed_listings(query: Query, position: int) -> Iterator[_Sign]:
    """A folder that the memory cites has gained or lost an entry."""
    snapshot = query.index.snapshot
    history = snapshot.history
    for folder in folders_to_list(query):
        for entry in history.paths.children(folder):
            files = history.paths.under(entry) or [entry]
            was_there = any(history.existed(file, position) for file in files)
            if was_there and entry not in snapshot.committed and (commit := history.removal(entry)):
                yield _Sign(1, commit, "", f"{entry} was removed")
            elif not was_there and entry in snapshot.committed:
                first = max(history.touching(file)[-1] for file in files)
                yield _Sign(1, first, "", f"{entry} was added")


def _changed_lines(query: Query, position: int) -> Iterator[_Sign]:
    """One of the lines that match the memory best was written since."""
    snapshot = query.index.snapshot
    for hit in _telling_lines(query):
        commits = snapshot.history.touching(hit.path, since=position)
        line = query.index.lines(hit.path)[hit.line].strip()
        if commits and line not in snapshot.past.at(hit.path, position) and line in snapshot.past.at(hit.path, 0):
            yield _Sign(1, _writer(line, hit.path, commits, snapshot), hit.path, f"{hit.path}:{hit.line + 1} changed")


def _writer(line: str, path: str, commits: list[Commit], snapshot: Snapshot) -> Commit:
    """The oldest of the commits after which the file had the line. Later ones to the file do not change the answer."""
    return next((commit for commit in reversed(commits) if line in snapshot.past.at(path, commit.position)), commits[0])


def _telling_lines(query: Query) -> list[Hit]:
    pieces = query.index.best(list(query.weights)[:_TERMS], _PIECES)
    pieces = [piece for piece in pieces if not is_doc(piece.path) and not is_test(piece.path)]
    hits = [hit for hit in hits_in(pieces, query) if hit.score >= _TELLING and hit.terms & query.own_terms]
    return sorted(hits, key=lambda hit: -hit.score)[:_LINES]
