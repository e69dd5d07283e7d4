"""Finds the lines of agents' memory files that a commit rewrote or dropped. Most of them were never false."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from memtend.code.languages import is_doc
from memtend.git import Commit, Git, History
from memtend.stores.agents import is_memory_file

_MIN_LIKENESS = 0.5
_MAX_HUNK_LINES = 40  # a longer hunk is a rewrite, in which old and new lines cannot be paired
_MAX_LINE_LENGTH = 2000  # comparing two lines takes the square of this

_PATCH = ("-p", "-U0", "--diff-filter=M", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    number: int
    text: str


class RevisedLine(NamedTuple):
    """A line as it was in a commit's parent, and as the commit left it."""

    commit: Commit
    file: str
    old: Line
    new: Line | None  # None if nothing like it took its place
    docs_only: bool  # a commit that touches no code cannot have made the line false itself


class _Hunk(NamedTuple):
    file: str
    removed: list[Line]
    added: list[Line]


def memory_commits(history: History) -> dict[Commit, list[str]]:
    """Return the commits that changed memory files, newest first, each with those files."""
    files = defaultdict(list)
    for file in sorted(filter(is_memory_file, history.paths.files)):
        for commit in history.touching(file):
            if len(commit.parents) == 1:
                files[commit].append(file)
    return dict(sorted(files.items()))


def is_docs_only(git: Git, commit: Commit) -> bool:
    """Return whether a commit changed nothing but documentation and memory files."""
    changed = git.records("diff-tree", "-r", "-z", "--name-only", commit.parents[0], commit.sha, "--")
    return all(is_doc(path) or is_memory_file(path) for path in changed)


def revised_lines(git: Git, commit: Commit, files: list[str]) -> Iterator[RevisedLine]:
    """Yield the lines of these files that lost a word in the commit, or whose list grew."""
    docs_only = is_docs_only(git, commit)
    patch = git.run("--literal-pathspecs", "diff-tree", "-r", *_PATCH, commit.parents[0], commit.sha, "--", *files)
    for file, removed, added in _hunks(patch):
        for old in removed:
            new = _closest(old, added[:_MAX_HUNK_LINES])
            lost_words = set(re.findall(r"\w+", old.text)) - set(re.findall(r"\w+", new.text if new else ""))
            is_longer_list = new is not None and new.text.count(",") > old.text.count(",") > 0
            if (lost_words or is_longer_list) and (new or docs_only):
                yield RevisedLine(commit, file, old, new, docs_only)


def _hunks(patch: str) -> Iterator[_Hunk]:
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, *bodies = re.split(r"\n(?=@@ -)", section)
        if not (name := re.search(r"^--- a/(.*?)\t?$", header, re.MULTILINE)):
            continue
        for body in bodies:
            position, *lines = body.split("\n")
            if first := _HUNK.match(position):
                removed, added = _signed(lines, "-", int(first[1])), _signed(lines, "+", int(first[2]))
                if len(removed) <= _MAX_HUNK_LINES:
                    yield _Hunk(name[1], removed, added)


def _signed(lines: list[str], sign: str, first: int) -> list[Line]:
    texts = [line[1:].rstrip("\r") for line in lines if line.startswith(sign)]
    return [Line(number, text) for number, text in enumerate(texts, first) if len(text) <= _MAX_LINE_LENGTH]


def _closest(old: Line, added: list[Line]) -> Line | None:
    """The added line that took the old one's place, if any is like it."""
    closest, best = None, _MIN_LIKENESS
    for new in added:
        matcher = SequenceMatcher(None, old.text, new.text)
        if matcher.quick_ratio() >= best and (likeness := matcher.ratio()) >= best:
            closest, best = new, likeness
    return closest
