"""Memories, and edits to their text."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from pathlib import Path, PurePosixPath

from memtend.stores.records import Record


def digest(*parts: object) -> str:
    """A stable name for the given values."""
    return hashlib.sha256(repr(parts).encode("utf-8", "backslashreplace")).hexdigest()[:32]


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

    @property
    def path_in_repository(self) -> PurePosixPath | None:
        """The file's path from the repository's root; None if it is kept outside."""
        return _path_in(self.repository, self.source) if self.repository and not self.record else None

    @property
    def file(self) -> str:
        return str(self.path_in_repository or self.source)

    @property
    def repo(self) -> str | None:
        return self.repo_of(None)

    def repo_of(self, root: str | None) -> str | None:
        """The name of one of its repositories; by default, of its own."""
        root = root or self.repository
        return next((known.names[0] for known in self.known if known.root == root), root and os.path.basename(root))

    @property
    def repo_names(self) -> tuple[str, ...]:
        """All that its repository is called."""
        names = (known.names for known in self.known if known.root == self.repository)
        return next(names, (self.repo,) if self.repo else ())

    @property
    def place(self) -> str:
        return self.source if self.record else f"{self.file}:{self.line}"

    @property
    def full_place(self) -> str:
        """For a message that is read where several repositories are."""
        return f"{self.place} in {self.repo}" if self.repo else self.place

    def to_json(self) -> dict[str, object]:
        """Where it is."""
        where: dict[str, object] = {"store": self.store, "repo": self.repo, "file": self.file, "line": self.line}
        return where | ({"key": self.record.key, "scope": self.record.scope} if self.record else {})

    def line_at(self, offset: int) -> int:
        return self.line + self.text.count("\n", 0, offset)

    def span_of_line(self, line: int) -> tuple[int, int]:
        """Where one of the file's lines starts and ends in the text."""
        *above, own = self.text.split("\n")[: max(line - self.line, 0) + 1]
        start = sum(len(text) + 1 for text in above)
        return start, start + len(own)


@lru_cache(maxsize=1024)
def _path_in(root: str, file: str) -> PurePosixPath | None:
    return PurePosixPath(Path(file).relative_to(root).as_posix()) if Path(file).is_relative_to(root) else None


@dataclass(frozen=True)
class Edit:
    """`find`, which stands at `start` in a memory's text, becomes `replace`."""

    start: int
    find: str
    replace: str

    @property
    def end(self) -> int:
        return self.start + len(self.find)


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text after the edits. Of two that overlap, the earlier is made."""
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        if edit.start >= position:
            pieces += [text[position : edit.start], edit.replace]
            position = edit.end
    return "".join([*pieces, text[position:]])
