"""The commits and diffs behind a memory's findings, most relevant first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from memtend.clients.llm import estimate_tokens
from memtend.garden.models import Case
from memtend.git import Git, GitError
from memtend.git.paths import name, parent
from memtend.models import Finding, Status
from memtend.secrets import masked

_DIFF = ("-U2", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--src-prefix=", "--dst-prefix=")
_TERM = re.compile(r"[^\W_]{3,}|\d\d+")
_HUNK_LINES = 24
_LINE_WIDTH = 200
_MAX_DIFF_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Evidence:
    """One kind of evidence, in parts that can be left out one by one."""

    title: str
    parts: list[str]  # most relevant first


def gather(case: Case) -> list[Evidence]:
    """Return all that git has to show for the case's findings."""
    terms = _terms(case.memory.text)
    exhibits: dict[str, Evidence] = {}  # by title, since two findings may rest on the same
    for finding in case.findings:
        if repository := finding.repository or case.memory.repository:
            for exhibit in _exhibits(Git(Path(repository)), finding, terms):
                exhibits[exhibit.title] = exhibit
    return [exhibit for exhibit in exhibits.values() if exhibit.parts]


def fit(exhibits: Sequence[Evidence], tokens: int) -> str:
    """Return as much as fits in that many tokens, taken in turns so that one long diff cannot crowd out the rest."""
    chosen: list[list[str]] = [[] for _ in exhibits]
    for turn in range(max((len(exhibit.parts) for exhibit in exhibits), default=0)):
        for exhibit, parts in zip(exhibits, chosen, strict=True):
            if turn < len(exhibit.parts) and tokens > 0:
                overhead = "" if parts else f"{exhibit.title}:\n(9999 more left out)\n\n"
                cost = estimate_tokens(f"{overhead}{exhibit.parts[turn]}\n")
                if cost <= tokens:
                    parts.append(exhibit.parts[turn])
                    tokens -= cost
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


def _exhibits(git: Git, finding: Finding, terms: set[str]) -> Iterator[Evidence]:
    commits = _ranked(describe_commits(git, finding.commits), terms)
    # Ten to a part: a subject is short, and would lose out to the hunks when they take turns.
    yield Evidence(f"Commits for {finding.claim}", _batches(commits, 10))
    if finding.status is Status.STALE:
        yield from _breakage(git, finding, terms)
    elif finding.commit:
        start = finding.since or git.run("hash-object", "-t", "tree", "--stdin", feed=[]).strip()
        for path in finding.paths:
            hunks = _hunks(git, start, finding.commit, path)
            yield Evidence(f"Changes to {path} since the memory was last known true", _ranked(hunks, terms))
        if not finding.paths:
            yield Evidence("Files changed since", _batches(_ranked(_changed(git, start, finding.commit), terms), 10))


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
        header, *bodies = re.split(r"^@@.*?@@", section, flags=re.MULTILINE)
        names = re.findall(r"^(?:---|\+\+\+) (?!/dev/null)(.*)", header, re.MULTILINE)
        for body in bodies:
            context, *lines = (line[:_LINE_WIDTH] for line in body.splitlines())
            hunks += (f"@@ {names[-1].strip()}{context}\n{batch}" for batch in _batches(lines, _HUNK_LINES))
    return hunks


def _batches(lines: list[str], size: int) -> list[str]:
    return ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(text.lower()))


def _ranked(parts: list[str], terms: set[str]) -> list[str]:
    """Those that share the memory's rarest words first."""
    shared = [terms & _terms(_searchable(part)) for part in parts]
    uses = Counter(chain.from_iterable(shared))
    order = sorted(range(len(parts)), key=lambda index: -sum(1 / uses[term] for term in sorted(shared[index])))
    return [parts[index] for index in order]


def _searchable(part: str) -> str:
    """In a hunk, only changed lines count."""
    if not part.startswith("@@"):
        return part
    return "\n".join(line for line in part.split("\n") if line[:1] in ("+", "-"))
