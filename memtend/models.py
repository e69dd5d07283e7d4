"""The domain's data: memories, edits to their text, and what checking them found."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

CAUSE_LENGTH = 12  # hexadecimal digits
TEXT_FILE = "<text>"  # what a text that is kept in no file has as its file


class Form(StrEnum):
    """How a memory is written, which decides how it is read and how it is removed."""

    PARAGRAPH = "paragraph"
    ITEM = "item"
    ROW = "row"
    HEADING = "heading"
    DESCRIPTION = "description"  # the frontmatter field
    SCOPE = "scope"  # the frontmatter's globs, which say for which files a rule is loaded
    LINE = "line"  # one line of a command list or another plain block
    ENTRY = "entry"  # one entry of a tree diagram
    CODE = "code"  # a whole block of source code


@dataclass(frozen=True)
class KnownRepository:
    """A repository from the user's settings, as memories speak of it."""

    root: str
    names: tuple[str, ...]  # its name, then its aliases
    prefixes: tuple[str, ...] = ()  # how paths inside it start, such as ~/code/shop/


@dataclass(frozen=True)
class Record:
    """One memory as its store keeps it. The journal holds a copy, from which a write is undone."""

    key: str  # the store's name for it, which need only tell it from others with the same text
    text: str
    scope: str = ""  # such as a user, a project or an entity
    summary: str = ""
    written_at: float | None = None  # seconds since 1970; None if the store keeps no time
    extra: dict[str, Any] = field(default_factory=dict)  # as JSON, all else that it takes to restore it


@dataclass(frozen=True)
class Verification:
    """The `last_verified` key in a file's frontmatter."""

    time: float
    line: int


@dataclass(frozen=True)
class Memory:
    """One unit that a person would keep or drop."""

    id: str
    store: str
    source: str  # the file's absolute path, or the store's name and the record's key
    line: int
    text: str
    form: Form
    repository: str | None = None  # the root of the worktree or mirror that it speaks of
    headings: tuple[str, ...] = ()
    lead: tuple[str, ...] = ()  # what introduces it, outermost first: a paragraph, parent items
    folders: tuple[str, ...] = ()  # its parents in a diagram, or where a `cd` left a command list
    written_at: float | None = None  # the store's timestamp, else the file's mtime
    column: int = 0  # where its text starts on its first line, from 0
    ignored: bool = False  # a comment asks that it not be checked
    record: Record | None = field(default=None, hash=False)  # None in a Markdown file
    known: tuple[KnownRepository, ...] = ()  # every repository that a record speaks of; `repository` is one of them
    verification: Verification | None = None  # of its whole file

    @property
    def path_in_repository(self) -> PurePosixPath | None:
        """The file's path from the repository's root; None if it is kept outside."""
        return _path_in(self.repository, self.source) if self.repository and not self.record else None

    @property
    def file(self) -> str:
        """Its file, from the repository's root where possible. For a record, its `source`."""
        return str(self.path_in_repository or self.source)

    @property
    def repo(self) -> str | None:
        """The name of its repository."""
        return self.repo_of(None)

    def repo_of(self, root: str | None) -> str | None:
        """Return the name of one of its repositories; by default, of its own."""
        root = root or self.repository
        for known in self.known:
            if known.root == root:
                return known.names[0]
        return root and os.path.basename(root)

    @property
    def repo_names(self) -> tuple[str, ...]:
        """All that its repository is called."""
        for known in self.known:
            if known.root == self.repository:
                return known.names
        return (self.repo,) if self.repo else ()

    @property
    def place(self) -> str:
        """Where it is, as `file:line` or `store:key`."""
        return self.source if self.record else f"{self.file}:{self.line}"

    @property
    def full_place(self) -> str:
        """Its place and its repository, for a message that covers several repositories."""
        return f"{self.place} in {self.repo}" if self.repo else self.place

    def to_json(self) -> dict[str, object]:
        """Return the keys that say where it is."""
        where: dict[str, object] = {"store": self.store, "repo": self.repo, "file": self.file, "line": self.line}
        if self.record:
            where |= {"key": self.record.key, "scope": self.record.scope}
        return where

    def line_at(self, offset: int) -> int:
        """Return the file's line that holds an offset in the text."""
        return self.line + self.text.count("\n", 0, offset)

    def span_of_line(self, line: int) -> tuple[int, int]:
        """Return the offsets in the text at which one of the file's lines starts and ends."""
        lines = self.text.split("\n")[: max(line - self.line, 0) + 1]
        start = sum(len(above) + 1 for above in lines[:-1])
        return start, start + len(lines[-1])


@dataclass(frozen=True)
class Edit:
    """`find`, which stands at `start` in a memory's text, becomes `replace`."""

    start: int
    find: str
    replace: str

    @property
    def end(self) -> int:
        return self.start + len(self.find)


class Status(StrEnum):
    """How sure a finding is."""

    STALE = "stale"  # proven false
    DOUBTFUL = "doubtful"  # what it rests on has changed
    UNVERIFIED = "unverified"  # neither found nor disproved


@dataclass(frozen=True)
class Anchor:
    """When a claim was last known true. The time stands in where the commit is not in the history."""

    time: float
    commit: str | None = None


@dataclass(frozen=True)
class Finding:
    """What a check found out about one claim in a memory, with the evidence and any repair."""

    memory_id: str
    kind: str
    status: Status
    claim: str
    line: int
    detail: str
    commit: str | None = None  # the one that broke the claim, or the newest to cast doubt on it
    edits: tuple[Edit, ...] = ()
    paths: tuple[str, ...] = ()  # the files whose changes are evidence
    commits: tuple[str, ...] = ()  # the commits that are evidence, newest first
    since: str | None = None  # the commit at its anchor, from which those changes are shown
    weight: int = 1  # of a doubt: 2 if the changes touch what the memory names, 0 if they are known not to
    due: float = 0  # it counts from this time on, which keeps the clock out of cached results
    repository: str | None = None  # where the evidence is, if the memory speaks of several
    folders: tuple[str, ...] = ()  # the folder that its file left with others, and where they went, if anywhere
    is_warning: bool = False  # a doubt that needs no reading of changes to judge, such as a deadline that has passed
    listing: str | None = None  # the repair for a note that no index lists: the line to add to the index
    written_at: float | None = None  # when its memory was last changed, if history can tell
    against: str | None = None  # of a conflict or a duplicate: a name for the other memory's text

    @property
    def is_evident(self) -> bool:
        """Whether it is stale or a warning. Those are shown by default, and are asked about with no model."""
        return self.status is Status.STALE or self.is_warning

    @property
    def subject(self) -> str:
        """What is wrong. A question stands while this does."""
        if self.against:
            return self.against
        repair = self.edits[-1].replace if self.edits else ""
        return f"{self.kind} {self.status} {self.claim} {repair}"

    @property
    def fingerprint(self) -> str:
        """What is wrong, on what evidence. An answer holds while this does."""
        is_of_commit = self.status is Status.DOUBTFUL and not self.against
        return f"{self.subject} {self.commit}" if is_of_commit else self.subject

    def cause(self, memory: Memory) -> str:
        """Return a name shared by the findings that one change in a repository explains, however each is spelt."""
        if self.against:  # each pair is a question of its own
            return digest(memory.id, self.against)[:CAUSE_LENGTH]
        if self.folders:
            change = self.folders, self.commit
            return digest(self.repository or memory.repository, self.status.value, change)[:CAUSE_LENGTH]
        origin = self.paths[:1] if self.kind == "path" and self.paths else (self.claim, self.commit)
        if self.kind == "index":  # another folder may have a note of the same name
            origin = (memory.source, self.claim)
        elif self.kind == "evidence":  # it names no claim, so one answer can only fit copies of the same memory
            origin = (memory.text,)
        return digest(self.repository or memory.repository, self.kind, self.status.value, origin)[:CAUSE_LENGTH]

    def wording(self, memory: Memory) -> str:
        """Return a digest of the words on its line, which tells it from the same claim elsewhere as lines move."""
        start, end = memory.span_of_line(self.line)
        return digest(memory.text[start:end].split())[:12]

    def to_json(self, memory: Memory) -> dict[str, object]:
        """Return the finding as reports show it."""
        edits = dict.fromkeys((edit.find, edit.replace) for edit in self.edits)
        return {
            "repo": memory.repo_of(self.repository),
            "file": memory.file,
            "line": self.line,
            "kind": self.kind,
            "status": self.status.value,
            "claim": self.claim,
            "detail": self.detail,
            "commit": self.commit,
            "cause": self.cause(memory),
            "edits": [{"find": find, "replace": replace} for find, replace in edits],
            "warning": self.is_warning,
            "listing": self.listing,
            **age_to_json(self.written_at or memory.written_at),
        }


@dataclass(frozen=True)
class CheckResult:
    """What some checks found, and what they could not check."""

    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # ids of the memories that the problems leave in doubt
    is_transient: bool = False  # whether another try may clear up some of the problems
    # How long a cached copy is good, besides what its key covers.
    seen: dict[str, str] = field(default_factory=dict)  # of one repository's check: its `Outside.seen`
    next_due: float | None = None  # when the first finding that was left out for now will count

    def __add__(self, other: "CheckResult") -> "CheckResult":
        problems = tuple(dict.fromkeys(self.problems + other.problems))
        unchecked = self.unchecked + other.unchecked
        return CheckResult(self.findings + other.findings, problems, unchecked, self.is_transient or other.is_transient)


def age_to_json(written_at: float | None) -> dict[str, object]:
    """Return the keys that say how old a memory is."""
    if written_at is None:
        return {"written_at": None, "age_days": None}
    written = datetime.fromtimestamp(written_at, UTC)
    return {"written_at": written.isoformat(timespec="seconds"), "age_days": max(0, (datetime.now(UTC) - written).days)}


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Return the text after the edits. Of two that overlap, the earlier is made."""
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        if edit.start >= position:
            pieces += [text[position : edit.start], edit.replace]
            position = edit.end
    return "".join([*pieces, text[position:]])


def digest(*parts: object) -> str:
    """Return a stable name for the given values.

    It hashes their `repr`. So for a name that is stored, pass only strings, numbers, None, and tuples or lists of them:
    the `repr` of a dataclass or an enum changes when it or one of its fields is renamed.
    """
    return hashlib.sha256(repr(parts).encode("utf-8", "backslashreplace")).hexdigest()[:32]


@lru_cache(maxsize=1024)
def _path_in(root: str, file: str) -> PurePosixPath | None:
    return PurePosixPath(Path(file).relative_to(root).as_posix()) if Path(file).is_relative_to(root) else None
