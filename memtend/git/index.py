"""What each commit did to the inside of files: the words that it dropped, and the values that it changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from functools import cache, cached_property, partial
from typing import NamedTuple, TypedDict

from memtend.code.languages import is_code, is_doc, is_source, is_test
from memtend.code.literals import changed_lines
from memtend.git.cache import Cache
from memtend.git.history import Commit, position_of
from memtend.git.repo import Git, GitError, in_background
from memtend.git.revision import Revision
from memtend.git.search import words_in
from memtend.models import digest

# Reading every diff of a long history would take minutes. Between these, it ends just past the first notes.
_MIN_COMMITS, _MAX_COMMITS = 4000, 10_000
_MARGIN = 500
_NOTES = re.compile(r"(CLAUDE|AGENTS|GEMINI|copilot-instructions)\.md$|^\.(claude|cursor|kiro|serena)|memory-bank/")

_BATCH = 150
_FEW_WORDS = 24  # up to here, searching for each is faster than splitting the text into words
_MAX_HUNK_LINES = 60  # a longer hunk is a rewrite, in which old and new lines cannot be paired
_BIG_FILES = ("-c", "core.bigFileThreshold=1m")
_DIFF = ("-r", "-p", "-U0", "--no-renames", "--diff-filter=MD", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
# These would be dropped after reading anyway. Leaving them out spares git the longest diffs.
_SKIPPED = [
    f":!*{pattern}"
    for pattern in """.lock -lock.json -lock.yaml .sum .snap .svg .csv .tsv .jsonl .po .map .ipynb .min.js .log .golden
    .png .jpg .jpeg .gif .webp .ico .pdf .mp4 .mov .mp3 .wav .zip .gz .jar .wasm .ttf .woff2 .db .bin .dll .so
    node_modules/* vendor/* testdata/* fixtures/* cassettes/* locales/* CHANGELOG.md""".split()
]
_COMMIT = re.compile(rb"\n(?=[0-9a-f]{40,64}\n)")
_PATH = re.compile(rb"\n--- a/([^\t\n]*)")
_HUNK = re.compile(rb"\n@@.*((?:\n-.*)+)(?:\n\\.*)?((?:\n\+.*)*)")
_ADDED = re.compile(rb"\n\+.*")
_LEADING_MARK = "="  # stands before a dropped word that had opened a line
_KEYWORDS = rb"(?!await |return )(?:func \([^()\n]*\) |[\w<>?*\[\]]++ (?=\*?\w)){0,4}+\*?"
# The name that opens a line, after up to four keywords or types, as a definition's does.
_LEADING = re.compile(rb"""\n[ \t]*+%b["']?([\w-]++)["']? ?(?=[=:(<{\n])""" % _KEYWORDS)
_MAY_GIVE_VALUE = re.compile(rb"""[0-9]|true|false|True|False|["'][,;)} \r]*+(?:\n|$)""")
_OWN_TO_MERGE = re.compile(rb"\n(?:@@.*|--.*|\+\+.*)")


class Change(NamedTuple):
    """One file in one commit."""

    commit: Commit | None  # None for the working tree
    path: str

    @property
    def position(self) -> int:
        return position_of(self.commit)


class LineEdit(NamedTuple):
    """A line that kept its key and was given another value."""

    change: Change
    old: str
    new: str


class _CommitFacts(TypedDict):
    """One commit, as it is cached."""

    dropped: dict[str, str]  # for each path, the words that left it, with spaces between
    edits: list[tuple[str, str, str, list[str]]]  # a path, the old line, the new line and the values that were lost
    lacking: list[str]  # the paths whose contents this clone does not have


class Index:
    """Finds the changes that removed a word or replaced a value, from the diffs of the recent commits."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self.is_incomplete = False  # some code was changed of which this clone does not have both versions
        self._reading: Future[list[Future[dict[str, _CommitFacts]]]] | None = None

    def read_ahead(self) -> None:
        """Start reading the diffs in the background."""
        self._reading = self._reading or in_background(self._start)

    def removals(
        self, words: Collection[str], among: Callable[[str], bool] = bool, *, leading: bool = False
    ) -> dict[str, list[Change]]:
        """Return, for each word, the changes that took it out of some lines of a file, newest first.

        Each call goes through every change, so ask for all at once. `among` chooses the files. With `leading`, a change
        counts only if the word had opened a line, and so may have been defined there.
        """
        if not words:
            return {}
        mark = _LEADING_MARK if leading else ""
        by_part = defaultdict(list)
        for word in words:
            for part in _parts(word):
                by_part[mark + part].append(word)
        wanted = set(by_part)
        is_among = cache(among)
        few = [part for part in wanted if part[0] != "-"] if len(wanted) < _FEW_WORDS else None
        found: dict[str, dict[Change, None]] = defaultdict(dict)  # the inner dict is a set that keeps its order
        for change, dropped in self.dropped:
            if is_among(change.path) and (few is None or any(part in dropped for part in few)):
                for part in wanted.intersection(dropped.split()):
                    for word in by_part[part]:
                        found[word][change] = None
        return {word: list(changes) for word, changes in found.items()}

    @cached_property
    def dropped(self) -> list[tuple[Change, str]]:
        """Every change that dropped words, newest first, with those words."""
        found = []
        for commit, entry in self._entries:
            for path, words in entry["dropped"].items():
                found.append((Change(commit, path), words))
        return found

    @cached_property
    def edits_by_value(self) -> dict[str, list[LineEdit]]:
        """For each value, the edits that replaced it, newest first."""
        found = defaultdict(list)
        for commit, entry in self._entries:
            for path, old, new, lost in entry["edits"]:
                edit = LineEdit(Change(commit, path), old, new)
                for value in lost:
                    found[value].append(edit)
        return dict(found)

    @cached_property
    def _entries(self) -> list[tuple[Commit | None, _CommitFacts]]:
        self.read_ahead()
        assert self._reading is not None
        by_sha: dict[str, _CommitFacts] = {}
        for batch in self._reading.result():
            by_sha |= batch.result()
        for entry in by_sha.values():
            if any(is_code(path) and is_source(path) for path in entry["lacking"]):
                self.is_incomplete = True
        committed = [(commit, by_sha[commit.sha]) for commit in self._revision.history.commits if commit.sha in by_sha]
        return [(None, self._uncommitted()), *committed]

    def _uncommitted(self) -> _CommitFacts:
        revision, git = self._revision, self._revision.git
        blobs = {file: revision.blob(file) for file in revision.uncommitted if file in revision.committed.files}
        if not blobs:
            return _read_patch(b"")
        missing = set() if git.is_partial else git.missing(list(blobs.values()))
        skipped = _SKIPPED + _excluding([file for file, blob in blobs.items() if blob in missing])
        options = (*git.without_filters, *_BIG_FILES, "diff-index", *_DIFF, revision.tip, "--", *skipped)
        return _read_patch(b"\n" + git.output(options, None))

    def _start(self) -> list[Future[dict[str, _CommitFacts]]]:
        """Start reading the commits in batches, side by side. Each batch is cached as soon as it is done."""
        git, history = self._revision.git, self._revision.history
        notes = (history.touching(path)[-1].position for path in history.paths.files if _NOTES.search(path))
        depth = min(max(max(notes, default=0) + _MARGIN, _MIN_COMMITS), _MAX_COMMITS)
        shas = [commit.sha for commit in history.commits[:depth] if commit.parents]
        # Attributes decide which files git shows a diff of.
        rules = [self._revision.read(file) for file in self._revision.paths.named(".gitattributes")]
        fetch = partial(
            Cache(git).fetch, f"diffs {digest(rules)}", compute=partial(_read_commits, git), keep=_is_complete
        )
        return [in_background(fetch, shas[start : start + _BATCH]) for start in range(0, len(shas), _BATCH)]


def _parts(word: str) -> set[str]:
    """The indexed words that may stand for it: `gpt-4.1-mini` is cut at its dot, and a flag may lack its dashes."""
    parts = set()
    for part in map(bytes.decode, words_in(word.encode(), hyphens=True)):
        if not part.isdigit():
            bare = part.lstrip("-")
            parts |= {part, bare, f"--{bare}"}
    return parts


def _excluding(paths: list[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def _is_complete(entry: _CommitFacts) -> bool:
    return not entry["lacking"]


def _read_commits(git: Git, shas: list[str]) -> dict[str, _CommitFacts]:
    options = (*_BIG_FILES, "diff-tree", "--stdin", "-c", *_DIFF, "--", *_SKIPPED)
    feed = [f"{sha}\n" for sha in shas]
    try:
        output = git.output(options, feed)
    except GitError:
        # Copies of a repository often leave out its largest files, and git gives up at the first that it misses.
        lacking = {} if git.is_partial else _lacking(git, feed)
        if not lacking:
            raise
        entries = _read_commits(git, [sha for sha in shas if sha not in lacking])
        for sha, paths in lacking.items():
            patch = git.output((*options, *_excluding(paths)), [f"{sha}\n"])
            entries[sha] = _read_patch(patch) | {"lacking": paths}
        return entries
    patches = {patch[: patch.find(b"\n")].decode(): patch for patch in _COMMIT.split(output)}
    return {sha: _read_patch(patches.get(sha, b"")) for sha in shas}


def _lacking(git: Git, feed: list[str]) -> dict[str, list[str]]:
    """For each commit, the changed files of which a version is missing from the clone."""
    listing = git.run("diff-tree", "--stdin", "-r", "-m", "--no-renames", "-z", "--", *_SKIPPED, feed=feed)
    changes, sha = [], ""
    for commit, old, new, path in re.findall(r"([0-9a-f]{40,64})\0|:\d+ \d+ (\w+) (\w+) \w\0([^\0]*)\0", listing):
        sha = commit or sha
        changes += [(sha, blob, path) for blob in (old, new) if blob.strip("0")]
    missing = git.missing([blob for _, blob, _ in changes])
    lacking = defaultdict(list)
    for sha, blob, path in changes:
        if blob in missing:
            lacking[sha].append(path)
    return dict(lacking)


def _read_patch(patch: bytes) -> _CommitFacts:
    entry = _CommitFacts(dropped={}, edits=[], lacking=[])
    for path, diff in _files(patch):
        hunks = _HUNK.findall(diff)
        if hunks and not is_doc(path):
            removed = b"".join(old for old, _ in hunks).replace(b"\n-", b"\n")
            added = b"".join(_ADDED.findall(diff)).replace(b"\n+", b"\n")
            if words := _dropped(removed, added):
                entry["dropped"][path] = words
        if is_test(path):
            continue
        for old, new in hunks:
            if new and _MAY_GIVE_VALUE.search(old) and max(old.count(b"\n"), new.count(b"\n")) <= _MAX_HUNK_LINES:
                for old_line, new_line, lost in changed_lines(path, _lines(old), _lines(new)):
                    entry["edits"].append((path, old_line, new_line, lost))
    return entry


def _dropped(removed: bytes, added: bytes) -> str:
    """The words that only the removed lines have. Those that only they open with, as a definition does, get a mark."""
    words = set(words_in(removed, hyphens=True)).difference(words_in(added, hyphens=True))
    if leading := set(_LEADING.findall(removed)):
        leading.difference_update(_LEADING.findall(added))
        words |= leading | {_LEADING_MARK.encode() + word for word in leading}
    return b" ".join(sorted(words)).decode()


def _files(patch: bytes) -> Iterator[tuple[str, bytes]]:
    """The path and hunks of each source file or document."""
    for section in patch.split(b"\ndiff --")[1:]:
        start = section.find(b"\n@@")
        header = _PATH.search(section, 0, max(start, 0))
        path = header[1].decode("utf-8", "replace") if header else ""
        if not (is_source(path) or is_doc(path)):
            continue
        if section.startswith(b"git"):
            yield path, section[start:]
        else:  # of a merge, only the lines that differ from both parents
            own = b"".join(_OWN_TO_MERGE.findall(section, start))
            yield path, own.replace(b"\n--", b"\n-").replace(b"\n++", b"\n+")


def _lines(side: bytes) -> list[str]:
    """The removed or the added lines of a hunk, without their signs."""
    separator = side[:2].decode()  # a line break, then - or +
    return [line.strip() for line in side.decode("utf-8", "replace").split(separator)[1:]]
