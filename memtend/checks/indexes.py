"""Claims that Claude Code will find a note: that `MEMORY.md` lists it, links to it rightly, and is loaded that far.

    Note:     - [Testing](testing.md) — use a real database
    Change:   `testing.md`, beside that index, becomes `feedback_testing.md`.
    Finding:  stale: there is no such note; it seems to be feedback_testing.md now
    Repair:   - [Testing](feedback_testing.md) — use a real database

A broken link is stale where git does not track the index, since the folder is then all that there is. In a committed
index it is a warning, as its author may have the note; if history deleted the note, that is a stale `path`. A note
that no index lists, and an index that is too long, are warnings.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from textwrap import shorten
from urllib.parse import quote, unquote

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions, mentions_in
from memtend.files import TextFile, split_lines
from memtend.git import Snapshot
from memtend.models import Finding, Form, Memory, Status
from memtend.secrets import masked
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.agents import CLAUDE
from memtend.stores.markdown.document import INDEX_NAME, Document, TooLargeError
from memtend.text import count

MAX_LINES = 200
MAX_BYTES = 25_000

_SUBAGENTS_FOLDER = re.compile(r"/agent-memory(?:-local)?/[^/]+$")
_NOTE_IN_FOLDER = re.compile(r"(?:\./)?(?:\w[^/:]*/)?[^/:*<>{}$~]+\.md")
_FRONTMATTER = r"\A\s*---[ \t]*\n.*?^---[ \t]*\n"
_COMMENT_BLOCK = r"^ {0,3}<!--(?:(?!-->|<!--).)*-->[ \t]*(?:\n|\Z)"
_NOT_LOADED = re.compile(f"{_FRONTMATTER}|{_COMMENT_BLOCK}", re.DOTALL | re.MULTILINE)
_FAMILY = re.compile(r"(?<![\w-])[\w-]{3,}+(?:\*|<[\w -]+>|\{[\w ,-]+\})[\w*-]*\.md")  # such as review_*.md
_LONGEST_ENTRY = 150  # characters, as Claude Code asks of its own


@dataclass(frozen=True)
class _Presence(Claim):
    """That a memory is loaded at all. Any memory that may be in an indexed folder makes this claim."""

    @property
    def is_tentative(self) -> bool:
        return True


@dataclass(frozen=True)
class _Link(Claim):
    label: str

    @property
    def is_tentative(self) -> bool:
        return True  # it is counted as a path

    @property
    def note(self) -> str:
        return unquote(self.text).removeprefix("./")


class IndexChecker:
    kind = "index"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        memory = mentions.memory
        is_in_project = memory.path_in_repository and "memory" not in memory.file.lower()
        if memory.record or is_in_project:
            return
        yield _Presence(self.kind, memory, 0, "")
        if memory.source.endswith(f"/{INDEX_NAME}"):
            for link in mentions.links:
                target = link.target.text.partition("#")[0]
                if _NOTE_IN_FOLDER.fullmatch(target):
                    yield _Link(self.kind, memory, link.target.start, target, link.label.text)

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        by_file: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            by_file[claim.memory.source].append(claim)
        folders = _Folders(context.snapshot)
        for source, own in by_file.items():
            file = Path(source)
            folder = folders.holding(file)
            if folder is None:
                continue
            present = {claim.memory.line: claim for claim in own if isinstance(claim, _Presence)}
            if file != folder.index:
                yield from _unlisted(file, folder, present)
                continue
            yield from _cut_off(folder, present)
            for claim in own:
                if isinstance(claim, _Link):
                    yield from _broken_link(claim, folder, context)


def notes_listed_by(memory: Memory) -> list[str]:
    """Return the notes that a line of an index links to, by their paths from its folder."""
    if memory.record or not memory.source.endswith(f"/{INDEX_NAME}"):
        return []
    return [claim.note for claim in IndexChecker().extract(mentions_in(memory)) if isinstance(claim, _Link)]


class _Folder:
    """A folder of notes with its index. A note is named by its path from the folder."""

    def __init__(self, path: Path, snapshot: Snapshot) -> None:
        self.path, self.index = path, path / INDEX_NAME
        self._snapshot, self._outside = snapshot, snapshot.outside
        self.text = self._outside.read(self.index)

    def memories(self, file: Path) -> list[Memory]:
        """All of a file's memories, of which a check may have been given only some."""
        try:
            return Document(file, TextFile(self._outside.read(file)), None).memories
        except TooLargeError:  # loading it has reported that
            return []

    def in_repository(self, note: str) -> str | None:
        """The note's path from the repository's root; None if the folder is outside."""
        root = self._snapshot.git.root
        return (self.path / note).relative_to(root).as_posix() if self.path.is_relative_to(root) else None

    def has(self, note: str) -> bool:
        path = self.in_repository(note)
        return self._outside.exists(self.path / note) or (path is not None and path in self._snapshot.paths)

    @cached_property
    def unlisted(self) -> list[str]:
        """The notes that cannot be reached from the index, nor from a subagent's own instructions."""
        remaining = self._notes()
        definition = self.path.parent.parent / "agents" / f"{self.path.name}.md"
        to_read = [definition, self.index]
        while remaining and to_read:
            text = unquote(self._outside.read(to_read.pop())).lower()
            named = [note for note in remaining if _names(text, note.lower())]
            remaining = [note for note in remaining if note not in named]
            to_read += [self.path / note for note in named]
        return remaining

    @cached_property
    def successors(self) -> dict[str, str]:
        """For each link to a missing note, the one unlisted note that it has evidently become."""
        found = {}
        for memory in self.memories(self.index) if self.unlisted else ():
            for link in IndexChecker().extract(Mentions(memory)):
                if isinstance(link, _Link) and not self.has(link.note):
                    likely = self._moved_in_history(link) or [n for n in self.unlisted if self._resembles(n, link)]
                    if len(likely) == 1:
                        found[link.note] = likely[0]
        claimed = list(found.values())
        return {old: new for old, new in found.items() if claimed.count(new) == 1}

    def field(self, note: str, name: str) -> str:
        """A value of one line in a note's frontmatter."""
        frontmatter = re.match(r"\s*---.*?\n---", self._outside.read(self.path / note), re.DOTALL)
        value = re.search(rf"^{name}:[ \t]*([^\s>|].*)", frontmatter[0], re.MULTILINE) if frontmatter else None
        return value[1].strip().strip("\"'") if value else ""

    def _notes(self) -> list[str]:
        """Those in the folder, and in the subfolders that the index links into. Another may be an archive."""
        notes = []
        for entry in self._outside.entries(self.path):
            if entry.endswith(".md"):
                notes.append(entry)
            elif f"]({entry}/" in self.text and f"]({entry}/)" not in self.text:
                names = self._outside.entries(self.path / entry)
                notes += [f"{entry}/{name}" for name in names if name.endswith(".md")]
        return [note for note in notes if not re.search(r"(?:^|/)(?:[._].*|MEMORY.*|README\.md|CLAUDE\.md)$", note)]

    def _moved_in_history(self, link: _Link) -> list[str]:
        path = self.in_repository(link.note)
        if path is None or path not in self._snapshot.history.paths:
            return []
        successor = self._snapshot.renames.fate(path).successor
        return [note for note in self.unlisted if self.in_repository(note) == successor]

    def _resembles(self, note: str, link: _Link) -> bool:
        """Whether it has the link's title, or its name but for case, a word in front, or a slip."""
        old, new = _words(Path(link.note).stem), _words(Path(note).stem)
        if (title := _words(self.field(note, "name"))) and title in (old, _words(link.label)):
            return True
        if old in (new, new[1:]) or new == old[1:]:
            return True
        is_same_number = re.findall(r"\d+", link.note) == re.findall(r"\d+", note)
        slips = [(ours, theirs) for ours, theirs in zip(old, new, strict=False) if ours != theirs]
        is_one_slip = len(old) == len(new) and len(slips) == 1 and SequenceMatcher(None, *slips[0]).ratio() > 0.85
        return is_same_number and is_one_slip


class _Folders:
    """Tells which files are in a folder whose index Claude Code loads. Other agents' `MEMORY.md` has other rules."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._folders: dict[Path, _Folder | None] = {}

    def holding(self, file: Path) -> _Folder | None:
        return self._open(file.parent) or self._open(file.parent.parent)

    def _open(self, path: Path) -> _Folder | None:
        if path not in self._folders:
            is_claudes = _SUBAGENTS_FOLDER.search(path.as_posix()) or path in self._auto_memory
            is_indexed = is_claudes and self._snapshot.outside.read(path / INDEX_NAME)
            self._folders[path] = _Folder(path, self._snapshot) if is_indexed else None
        return self._folders[path]

    @cached_property
    def _auto_memory(self) -> set[Path]:
        folders = [*CLAUDE.home_folder.glob("projects/*/memory"), AgentHomes().common_notes_folder()]
        return {Path(os.path.realpath(folder)) for folder in folders if folder}


def _broken_link(link: _Link, folder: _Folder, context: Context) -> Iterator[Finding]:
    snapshot, path = context.snapshot, folder.in_repository(link.note)
    is_projects_file = snapshot.exists(link.note) or ("/" in link.note and link.note in snapshot.history.paths)
    if folder.has(link.note) or is_projects_file:
        return
    if not link.memory.text.lstrip("*_").startswith("[") and context.wording(link).is_example:
        return
    is_private = context.is_private(link)
    if path and not is_private and (path in snapshot.history.paths or snapshot.ignored([path])):
        return
    successor = folder.successors.get(link.note)
    detail = f"there is no such note; it seems to be {successor} now" if successor else "there is no such note"
    edits = (link.edit(_as_target(successor)),) if successor else ()
    yield link.finding(Status.STALE, detail, edits=edits) if is_private else link.warning(detail, edits=edits)


def _unlisted(file: Path, folder: _Folder, present: dict[int, _Presence]) -> Iterator[Finding]:
    """One finding for a note, at the start of its body."""
    note = file.relative_to(folder.path).as_posix()
    if note not in folder.unlisted or note in folder.successors.values():
        return
    memories = folder.memories(file)
    body = [memory for memory in memories if memory.form not in (Form.DESCRIPTION, Form.SCOPE)] or memories
    if not body or body[0].line not in present:
        return
    claim, entry = replace(present[body[0].line], text=note), _entry(note, folder, body[0])
    if _first_line_cut(f"{folder.text.rstrip()}\n\n{entry}\n"):
        yield claim.warning(f"{INDEX_NAME} does not list this note, and has no room for another line")
    else:
        yield claim.warning(f"{INDEX_NAME} does not list this note; the repair adds the line: {entry}", listing=entry)


def _cut_off(folder: _Folder, present: dict[int, _Presence]) -> Iterator[Finding]:
    """One finding for an index, at the first line that is not loaded."""
    cut = _first_line_cut(folder.text)
    if cut is None:
        return
    line, limit = cut
    lost = [memory for memory in folder.memories(folder.index) if memory.line_at(len(memory.text)) >= line]
    if lost and lost[0].line in present:
        memories = count(len(lost), "memory", "memories")
        detail = f"Claude Code loads only the first {limit}, which leaves out {memories} from here on"
        finding = replace(present[lost[0].line], text=INDEX_NAME).warning(detail)
        yield replace(finding, line=max(line, lost[0].line))


def _first_line_cut(index: str) -> tuple[int, str] | None:
    """The first line that is not loaded, and the limit that it is past. Frontmatter and comments do not count."""
    text = re.sub(r"\r\n?", "\n", index)
    unloaded: set[int] = set()
    for match in _NOT_LOADED.finditer(text):
        first = text.count("\n", 0, match.start()) + 1
        unloaded.update(range(first, first + match[0].rstrip("\n").count("\n") + 1))
    lines = size = 0
    for number, line in enumerate(split_lines(text.rstrip()), 1):
        if number in unloaded or not (lines or line.strip()):
            continue
        lines, size = lines + 1, size + len(line.encode("utf-8", "replace"))
        if lines > MAX_LINES:
            return number, f"{MAX_LINES} lines"
        if size > MAX_BYTES:
            return number, f"{MAX_BYTES // 1000} KB"
    return None


def _entry(note: str, folder: _Folder, first: Memory) -> str:
    """The line that would list a note, in the form in which Claude Code writes one."""
    title = folder.field(note, "name") or (first.headings[0] if first.headings else Path(note).stem)
    link = f"- [{re.sub(r'[][]', '', title)[:80]}]({_as_target(note)})"
    summary = shorten(folder.field(note, "description"), max(_LONGEST_ENTRY - len(link), 40), placeholder="…")
    entry = f"{link} — {summary}" if summary else link
    return entry if masked(entry) == entry else f"- [{Path(note).stem}]({_as_target(note)})"


def _as_target(note: str) -> str:
    return quote(note) if re.search(r"[ ()%#]", note) else note


def _names(text: str, note: str) -> bool:
    """Whether a text gives a note's file name, or a pattern for it, or a stem that is no ordinary word."""
    name, stem = Path(note).name, Path(note).stem
    if stem in text:
        ending = r"(?![\w-])" if re.search(r"[-_]", stem) else r"(?:\.md|\]\])"
        if re.search(rf"(?<![\w-]){re.escape(stem)}{ending}", text):
            return True
    return any(fnmatchcase(name, re.sub(r"<.*>|\{.*\}", "*", family)) for family in _families(text))


@lru_cache(maxsize=1)
def _families(text: str) -> list[str]:
    return _FAMILY.findall(text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
