"""What each commit did to the inside of files: the words that it dropped, and the values that it changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from memtend.code.languages import is_code, is_doc, is_source, is_test
from memtend.code.literals import changed_lines
from memtend.git.cache import Cache
from memtend.git.history import Commit
from memtend.git.repo import Git, GitError, in_background
from memtend.git.search import words_in
from memtend.models import digest

if TYPE_CHECKING:
    from memtend.git.snapshot import Snapshot

# Reading every diff of a long history would take minutes. Between these, it ends just past the first notes.
MIN_COMMITS, MAX_COMMITS = 4000, 10_000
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
_MARK = "="
_KEYWORDS = rb"(?!await |return )(?:func \([^()\n]*\) |[\w<>?*\[\]]++ (?=\*?\w)){0,4}+\*?"
_LEADING = re.compile(rb"""\n[ \t]*+%b["']?([\w-]++)["']? ?(?=[=:(<{\n])""" % _KEYWORDS)
_MAY_GIVE_VALUE = re.compile(rb"""[0-9]|true|false|True|False|["'][,;)} \r]*+(?:\n|$)""")
_OWN_TO_MERGE = re.compile(rb"\n(?:@@.*|--.*|\+\+.*)")


class Change(NamedTuple):
    """One file in one commit."""

    commit: Commit | None  # None for the working tree
    path: str

    @property
    def position(self) -> int:
        return self.commit.position if self.commit else -1


class LineEdit(NamedTuple):
    """A line that kept its key and was given another value."""

    change: Change
    old: str
    new: str


class _Entry(TypedDict):
    """One commit, as it is cached."""

    dropped: dict[str, str]  # for each path, the words that left it, with spaces between
    edits: list[tuple[str, str, str, list[str]]]  # a path, the old line, the new line and the values that were lost
    lacking: list[str]  # the paths whose contents this clone does not have


class Index:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self.is_incomplete = False  # some code was changed of which this clone does not have both versions
        self._reading: Future[list[Future[dict[str, _Entry]]]] | None = None

    def read_ahead(self) -> None:
        self._reading = self._reading or in_background(self._start)

    def removals(
        self, words: Collection[str], among: Callable[[str], bool] = bool, *, leading: bool = False
    ) -> dict[str, list[Change]]:
        """For each word, the changes that took it out of some lines of a file, newest first. Ask for all at once.

        With `leading`, only those in which it had opened a line, and so may have been defined.
        """
        by_part = defaultdict(list)
        for word in words:
            for part in _parts(word):
                by_part[_MARK * leading + part].append(word)
        found: dict[str, dict[Change, None]] = defaultdict(dict)
        wanted, is_among = set(by_part), cache(among)
        few = [part for part in wanted if part[0] != "-"] if len(wanted) < _FEW_WORDS else None
        for change, dropped in self.dropped if words else ():
            if is_among(change.path) and (few is None or any(part in dropped for part in few)):
                for part in wanted.intersection(dropped.split()):
                    for word in by_part[part]:
                        found[word][change] = None
        return {word: list(changes) for word, changes in found.items()}

    @cached_property
    def dropped(self) -> list[tuple[Change, str]]:
        """Every change that dropped words, newest first, with those words."""
        return [
            (Change(commit, path), words) for commit, entry in self._entries for path, words in entry["dropped"].items()
        ]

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
    def _entries(self) -> list[tuple[Commit | None, _Entry]]:
        self.read_ahead()
        assert self._reading is not None
        by_sha = {sha: entry for batch in self._reading.result() for sha, entry in batch.result().items()}
        lacking = (path for entry in by_sha.values() for path in entry["lacking"])
        self.is_incomplete = any(is_code(path) and is_source(path) for path in lacking)
        committed = [(c, by_sha[c.sha]) for c in self._snapshot.history.commits if c.sha in by_sha]
        return [(None, self._uncommitted()), *committed]

    def _uncommitted(self) -> _Entry:
        snapshot, git = self._snapshot, self._snapshot.git
        blobs = {file: snapshot.blob(file) for file in snapshot.uncommitted if file in snapshot.committed.files}
        if not blobs:
            return _read_patch(b"")
        missing = set() if git.is_partial else git.missing(list(blobs.values()))
        skipped = [*_SKIPPED, *(f":(exclude,literal){file}" for file, blob in blobs.items() if blob in missing)]
        options = (*git.without_filters, *_BIG_FILES, "diff-index", *_DIFF, snapshot.tip, "--", *skipped)
        return _read_patch(b"\n" + git.output(options, None))

    def _start(self) -> list[Future[dict[str, _Entry]]]:
        """Batches are read side by side, and each is stored as soon as it is done."""
        git, history = self._snapshot.git, self._snapshot.history
        notes = (history.touching(path)[-1].position for path in history.paths.files if _NOTES.search(path))
        depth = min(max(max(notes, default=0) + _MARGIN, MIN_COMMITS), MAX_COMMITS)
        shas = [commit.sha for commit in history.commits[:depth] if commit.parents]
        # Attributes decide which files git shows a diff of.
        rules = [self._snapshot.read(file) for file in self._snapshot.paths.named(".gitattributes")]
        fetch = partial(Cache(git).fetch, f"diffs {digest(rules)}", work=partial(_read_commits, git), keep=_is_whole)
        return [in_background(fetch, shas[start : start + _BATCH]) for start in range(0, len(shas), _BATCH)]


def _parts(word: str) -> set[str]:
    """The indexed words that may stand for it: `gpt-4.1-mini` is cut at its dot, and a flag may lack its dashes."""
    parts = {part.decode() for part in words_in(word.encode(), hyphens=True) if not part.isdigit()}
    return {spelling for part in parts for spelling in (part, part.lstrip("-"), f"--{part.lstrip('-')}")}


def _is_whole(entry: _Entry) -> bool:
    return not entry["lacking"]


def _read_commits(git: Git, shas: list[str]) -> dict[str, _Entry]:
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
            patch = git.output((*options, *(f":(exclude,literal){path}" for path in paths)), [f"{sha}\n"])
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


def _read_patch(patch: bytes) -> _Entry:
    entry = _Entry(dropped={}, edits=[], lacking=[])
    for path, diff in _files(patch):
        hunks = _HUNK.findall(diff)
        if hunks and not is_doc(path):
            removed = b"".join(old for old, _ in hunks).replace(b"\n-", b"\n")
            if words := _dropped(removed, b"".join(_ADDED.findall(diff)).replace(b"\n+", b"\n")):
                entry["dropped"][path] = words
        for old, new in () if is_test(path) else hunks:
            if new and _MAY_GIVE_VALUE.search(old) and max(old.count(b"\n"), new.count(b"\n")) <= _MAX_HUNK_LINES:
                for edit in changed_lines(path, _lines(old), _lines(new)):
                    entry["edits"].append((path, *edit))
    return entry


def _dropped(removed: bytes, added: bytes) -> str:
    """The words that only the removed lines have. Those that only they open with, as a definition does, get a mark."""
    words = set(words_in(removed, hyphens=True)).difference(words_in(added, hyphens=True))
    if leading := set(_LEADING.findall(removed)):
        leading.difference_update(_LEADING.findall(added))
        words |= leading | {_MARK.encode() + word for word in leading}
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
    return [line.strip() for line in side.decode("utf-8", "replace").split(side[:2].decode())[1:]]
