"""What a judge is shown: the commits and diffs behind a memory's findings, and the source that bears on it today.

A passage of source opens with `--- PATH:LINE`, and a hunk of a diff with `@@ PATH:LINE`, so that a quote can be placed.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from textwrap import dedent

from memtend.clients.llm import estimate_tokens
from memtend.garden.models import Case
from memtend.git import Git, GitError, Snapshot
from memtend.git.mirror import snapshot_of
from memtend.git.paths import name, parent
from memtend.models import Finding, Memory, Status
from memtend.search import KIND
from memtend.search.facts import absences, listings, task_lists
from memtend.search.index import Piece, SearchIndex, holds_secrets
from memtend.search.passages import find_passages
from memtend.search.query import Query
from memtend.search.terms import terms_in
from memtend.secrets import MASK, masked, masked_values

_DIFF = ("-U2", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--src-prefix=", "--dst-prefix=")
_HUNK_LINES = 12
_LINE_WIDTH = 200
_MAX_DIFF_CHARACTERS = 2_000_000
_LONGEST_SECRET = 60  # lines, as of a private key
_SOURCE_SHARE = 8
_MAX_LOSSES = 3


@dataclass(frozen=True)
class Evidence:
    """One kind of evidence, in parts that can be left out one by one."""

    title: str
    parts: list[str]  # most relevant first
    share: float = 1  # its claim to the room, against that of the other kinds


def gather(case: Case, snapshot: Snapshot | None = None) -> list[Evidence]:
    """Return what git has to show for the case's findings, and what a search finds for its memory.

    The search is of the repository as it is today, unless it is given a `snapshot` of another time.
    """
    memory = case.memory
    terms = terms_in(memory.text)
    exhibits: dict[str, Evidence] = {}  # by title, since two findings may rest on the same
    for finding in case.findings:
        if repository := finding.repository or memory.repository:
            for exhibit in _exhibits(Git(Path(repository)), finding, terms):
                exhibits[exhibit.title] = exhibit
    named = (finding.repository for finding in case.findings)
    if repository := next(filter(None, named), memory.repository):
        since = next(filter(None, (finding.since for finding in case.findings)), None)
        found = _search(replace(memory, repository=repository), snapshot or snapshot_of(Path(repository)), since)
        exhibits |= {exhibit.title: exhibit for exhibit in found}
    return [_without_secrets_of(memory, exhibit) for exhibit in exhibits.values() if exhibit.parts]


def fit(exhibits: Sequence[Evidence], tokens: int) -> str:
    """Return as much as fits in that many tokens. The kind that has had least of its share adds the next part."""
    chosen: list[list[str]] = [[] for _ in exhibits]
    waiting = {number: deque(exhibit.parts) for number, exhibit in enumerate(exhibits) if exhibit.parts}
    spent = dict.fromkeys(waiting, 0.0)
    while waiting:
        number = min(waiting, key=spent.__getitem__)
        exhibit, part = exhibits[number], waiting[number].popleft()
        overhead = "" if chosen[number] else f"{exhibit.title}:\n(9999 more left out)\n\n"
        cost = estimate_tokens(f"{overhead}{part}\n")
        if cost <= tokens:
            chosen[number].append(part)
            spent[number] += cost / exhibit.share
            tokens -= cost
        if not waiting[number]:
            del waiting[number]
    return "\n\n".join(_shown(exhibit, parts) for exhibit, parts in zip(exhibits, chosen, strict=True) if parts)


def describe_commits(git: Git, commits: Iterable[str]) -> list[str]:
    """Return a line for each commit: its id, date and subject, with secrets masked."""
    commits = list(dict.fromkeys(commits))
    if not commits:
        return []
    listing = git.run("show", "--no-patch", "--no-renames", "--abbrev=7", "--format=%h %as %s", *commits, "--")
    return [line[:_LINE_WIDTH] for line in masked(listing).splitlines()]


def _shown(exhibit: Evidence, parts: list[str]) -> str:
    lines = [f"{exhibit.title}:", *parts]
    if left_out := len(exhibit.parts) - len(parts):
        lines.append(f"({left_out} more left out)")
    return "\n".join(lines)


def _search(memory: Memory, snapshot: Snapshot, since: str | None) -> list[Evidence]:
    try:
        with SearchIndex.open(snapshot) as index:
            query = Query(memory, index)
            anchor = snapshot.history.find(since) if since else None
            found = find_passages(query, anchor.position if anchor else None)
            passages = [_quoted(passage, index.lines(passage.path)) for passage in found]
            return [
                Evidence("Not found today", absences(query)),
                Evidence(
                    "Folders and files today",
                    [masked(line) for line in (*task_lists(query), *listings(query))],
                    share=2,
                ),
                Evidence("Source today", list(filter(None, passages)), share=_SOURCE_SHARE),
            ]
    except GitError:
        if not snapshot.git.is_partial:
            raise
        return [Evidence("Source today", ["(this clone lacks some files, so it was not searched)"])]


def _quoted(passage: Piece, lines: list[str]) -> str:
    """The passage under its file and line; empty if a secret runs over several of its lines."""
    path, start, end = passage
    text = masked("\n".join(lines[start:end]), above=lines[max(start - _LONGEST_SECRET, 0) : start])
    shown = dedent(text).split("\n")
    if len(shown) != end - start:
        return ""
    return "\n".join([f"--- {path}:{start + 1}", *(line[:_LINE_WIDTH].rstrip() for line in shown)])


def _without_secrets_of(memory: Memory, exhibit: Evidence) -> Evidence:
    """The code may hold one of the memory's secrets without the words that call it one."""
    parts = exhibit.parts
    for secret in masked_values(memory.text, above=(*memory.headings, *memory.lead)):
        parts = [part.replace(secret, MASK) for part in parts]
    return replace(exhibit, parts=parts)


def _exhibits(git: Git, finding: Finding, terms: set[str]) -> Iterator[Evidence]:
    commits = _ranked(describe_commits(git, finding.commits), terms)
    # Ten to a part: a subject is short, and would lose out to the hunks when they take turns.
    yield Evidence(f"Commits for {finding.claim}", _batches(commits, 10))
    if finding.status is Status.STALE:
        yield from _breakage(git, finding, terms)
    elif finding.kind == KIND:
        yield Evidence("Changes that bear on the memory", _ranked(_losses(git, finding, terms), terms)[:_MAX_LOSSES])
    elif finding.commit:
        start = finding.since or git.run("hash-object", "-t", "tree", "--stdin", feed=[]).strip()
        for path in finding.paths:
            hunks = _hunks(git, start, finding.commit, path)
            yield Evidence(f"Changes to {path} since the memory was last known true", _ranked(hunks, terms))
        if not finding.paths:
            yield Evidence("Files changed since", _batches(_ranked(_changed(git, start, finding.commit), terms), 10))


def _losses(git: Git, finding: Finding, terms: set[str]) -> list[str]:
    """The hunks that took out lines with the memory's words. What was put in is for the search to find."""
    hunks = []
    for commit in finding.commits[:_MAX_LOSSES] if finding.paths else ():
        hunks += _hunks(git, "--root", commit, *finding.paths)
    return [hunk for hunk in hunks if terms & terms_in(" ".join(re.findall(r"^-.*", hunk, re.MULTILINE)))]


def _breakage(git: Git, finding: Finding, terms: set[str]) -> Iterator[Evidence]:
    if finding.commit:
        changed = _ranked(_changed(git, "--root", finding.commit), terms)
        yield Evidence(f"Files changed in {finding.commit[:7]}", _batches(changed, 10))
        word = name(finding.claim.rstrip("/")).partition(".")[0] or finding.claim
        mentions = [hunk for hunk in _hunks(git, "--root", finding.commit) if word in hunk.partition("\n")[2]]
        yield Evidence(f"Where {finding.commit[:7]} mentions {word}", _ranked(mentions, terms))
    for folder in dict.fromkeys(parent(path) for path in finding.paths):
        listing = git.records("--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--", f"./{folder}/")
        yield Evidence(f"Now in {folder or 'the root'}", _batches(_ranked(listing, terms), 10))


def _changed(git: Git, start: str, end: str) -> list[str]:
    listing = git.run("diff-tree", "-r", "--no-commit-id", "--no-renames", "--name-status", start, end, "--")
    return listing.replace("\t", " ").splitlines()


def _hunks(git: Git, start: str, end: str, *paths: str) -> list[str]:
    try:
        diff = git.run("--literal-pathspecs", "diff-tree", "-r", "-p", *_DIFF, start, end, "--", *paths)
    except GitError:
        return ["(this clone lacks the old contents, so there is no diff)"]
    hunks: list[str] = []
    for section in re.split(r"^diff --git .*\n", masked(diff[:_MAX_DIFF_CHARACTERS]), flags=re.MULTILINE)[1:]:
        header, *bodies = re.split(r"^@@ -[\d,]+ \+", section, flags=re.MULTILINE)
        names = re.findall(r"^(?:---|\+\+\+) (?!/dev/null)(.*)", header, re.MULTILINE)
        if names and not holds_secrets(path := names[-1].strip()):
            for body in bodies:
                hunks += _in_parts(path, body)
    return hunks


def _in_parts(path: str, hunk: str) -> Iterator[str]:
    """Cut a hunk that opens with its first line's number in the new file."""
    position, *lines = hunk.removesuffix("\n").split("\n")
    number = int(re.split("[ ,]", position)[0])
    for start in range(0, len(lines), _HUNK_LINES):
        part = lines[start : start + _HUNK_LINES]
        yield "\n".join([f"@@ {path}:{number}", *(line[:_LINE_WIDTH].removesuffix("\r") for line in part)])
        number += sum(not line.startswith(("-", "\\")) for line in part)


def _batches(lines: list[str], size: int) -> list[str]:
    return ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


def _ranked(parts: list[str], terms: set[str]) -> list[str]:
    """Those that share the memory's rarest words first."""
    shared = [terms & terms_in(_searchable(part)) for part in parts]
    uses = Counter(chain.from_iterable(shared))
    order = sorted(range(len(parts)), key=lambda index: -sum(1 / uses[term] for term in sorted(shared[index])))
    return [parts[index] for index in order]


def _searchable(part: str) -> str:
    """In a hunk, only changed lines count."""
    if not part.startswith("@@"):
        return part
    return "\n".join(line for line in part.split("\n") if line[:1] in ("+", "-"))
