"""A change to files, worked out in full before it is made, so that it can be journalled first."""

import os
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import StrEnum
from functools import cached_property, lru_cache
from pathlib import Path

from memtend.errors import ConflictError, UnwritableError
from memtend.files import FileError, TextFile, split_lines
from memtend.stores.markdown.swap import ConcurrentWriteError, Swap


class Extent(StrEnum):
    """How much goes when a memory is forgotten."""

    MEMORY = "memory"
    SECTION = "section"  # with the line or heading that introduces it, and all else under that
    NOTE = "note"  # the whole file, and its line in an index


@dataclass(frozen=True)
class BlockChange:
    """What one answer does to one block of a file."""

    key: str  # names the answer
    line: int  # where the block starts, from 0
    old: str
    new: str | None  # None to forget it
    extent: Extent = Extent.MEMORY


@dataclass(frozen=True)
class FileChange:
    """Some lines of a file before and after, for a person to read."""

    path: str
    before: str
    after: str = ""
    deletes: bool = False


@dataclass(frozen=True)
class Patch:
    """A change to one file: its lines from `first` to before `end` become `lines`."""

    path: str
    before: TextFile
    first: int
    end: int
    lines: tuple[str, ...]
    creates: bool = False
    deletes: bool = False
    changes: tuple[BlockChange, ...] = ()  # what it carries out, from which any one of them can be undone
    key: str | None = None  # of the answer that it carries out, where no change of a block describes it
    undoes: tuple[str, ...] = ()  # the keys of the answers that it takes back
    mode: int | None = None  # of a file that it deletes or creates

    @classmethod
    def between(cls, path: str, before: TextFile, after: str) -> "Patch":
        """Return the patch that turns one text into another, without the lines common to their ends."""
        old, new = split_lines(before.text), split_lines(after)
        first = _common_start(old, new)
        last = _common_start(old[first:][::-1], new[first:][::-1])
        return cls(path, before, first, len(old) - last, tuple(new[first : len(new) - last]))

    @property
    def keys(self) -> set[str]:
        """The keys of the answers that it carries out."""
        return {self.key} if self.key else {change.key for change in self.changes}

    @property
    def shown(self) -> FileChange:
        """The change as a person is shown it."""
        before = "\n".join(_bare(self.old_lines)).strip("\n")
        after = "\n".join(_bare(self.lines)).strip("\n")
        return FileChange(self.path, before, after, self.deletes)

    @property
    def old_lines(self) -> tuple[str, ...]:
        return _lines_of(self.before.text)[self.first : self.end]

    @cached_property
    def after(self) -> TextFile:
        lines = split_lines(self.before.text)
        lines[self.first : self.end] = self.lines
        return replace(self.before, text="".join(lines))

    def is_due(self) -> bool:
        """Whether the file is exactly as the patch expects."""
        return self._current() == (None if self.creates else self.before)

    @property
    def swap(self) -> Swap:
        before, after = self.before.to_bytes(), self.after.to_bytes()
        return Swap(Path(self.path), None if self.creates else before, None if self.deletes else after, self.mode)

    def was_made(self) -> bool:
        """After an interruption: whether the patch went into the file, which may have changed again since."""
        may_stand = self.swap.settle()
        current = self._current()
        if current is None or self.deletes:
            return (current is None) == self.deletes
        if not may_stand or current in (self.before, self.after):
            return current == self.after
        # The draft is gone, as after a write. Someone may have tidied it away, so the text must agree.
        if len(self.changes) > 1:
            return any(self._shows(change, current) for change in self.changes)
        marker = self.old_lines if self._growth(self.old_lines, self.after) < 0 else self.lines
        return _same_sign(self._growth(marker, current), self._growth(marker, self.after))

    def _shows(self, change: BlockChange, file: TextFile) -> bool:
        """Whether the file has lost the change's old words, or gained its new ones, as the patch would have it."""
        for words in filter(None, (change.old, change.new)):
            line = words.partition("\n")[0]
            before = self.before.text.count(line)
            if _same_sign(self.after.text.count(line) - before, file.text.count(line) - before):
                return True
        return False

    def check_writable(self) -> None:
        """Raise if the file is read-only, has become a link, or cannot hold the new text."""
        path = Path(self.path)
        if path.resolve() != path:
            raise ConflictError(f"{path} has become a link to another file")
        # Replacing a file needs no permission on the file itself, so ask.
        if path.exists() and not _is_writable(path):
            raise FileError(f"cannot write {path}: it is read-only")
        if path.parent.exists() and not _is_writable(path.parent):
            raise FileError(f"cannot write {path}: its folder is read-only")
        self.check_encodable()

    def check_encodable(self) -> None:
        """Raise `UnwritableError` if the file's encoding cannot hold the new text."""
        try:
            self.after.to_bytes()
        except FileError as error:
            raise UnwritableError(f"cannot write {self.path}: {error}") from error

    def make(self) -> None:
        """Write the change to disk."""
        self.swap.make()

    def refitted(self) -> "Patch":
        """Return the same change, for the file as it is now."""
        if self.is_due():
            return self
        if self.creates or self.deletes:
            raise ConcurrentWriteError(self.path)
        inverse = Patch(self.path, self.after, self.first, self.first + len(self.lines), self.old_lines)
        return inverse.reversed()

    def reversed(self) -> "Patch":
        """Return the patch that undoes this one in the file as it is now, keeping all later changes."""
        current = self._current()
        if self.deletes:
            if current is not None:
                raise ConflictError(f"{self.path} has been written again since")
            return Patch(self.path, replace(self.before, text=""), 0, 0, self.old_lines, creates=True, mode=self.mode)
        if current is None:
            raise ConflictError(f"{self.path} is gone")
        if current == self.after:
            return Patch(self.path, current, self.first, self.first + len(self.lines), self.old_lines)
        now = split_lines(current.text)
        if self._is_undone_in(now):
            raise ConflictError(f"the earlier text is already back in {self.path}")
        first = self._find_in(now)
        end = first + len(self.lines)
        first, lines = _fitted(split_lines(self.before.text), now, first, end, self.old_lines)
        return Patch(self.path, current, first, end, lines)

    def _is_undone_in(self, now: list[str]) -> bool:
        """Whether the old lines are back already. The same words under another heading are another memory."""
        if not self.old_lines or ("".join(self.lines).strip() and _places(self.lines, now)):
            return False
        then, removed = split_lines(self.before.text), _without_blank_ends(self.old_lines)
        heading = _heading_above(self.first, then)

        def copies_in(lines: list[str]) -> int:
            return sum(_heading_above(place, lines) == heading for place in _places(removed, lines))

        return copies_in(now) >= max(copies_in(then), 1)

    def _growth(self, lines: tuple[str, ...], file: TextFile) -> int:
        """How many more times the lines stand in that file than they did before the patch."""
        wanted = _without_blank_ends(lines)
        return len(_places(wanted, split_lines(file.text))) - len(_places(wanted, split_lines(self.before.text)))

    def _find_in(self, now: list[str]) -> int:
        """Return where the patch's new lines start in a file that has changed since."""
        then = split_lines(self.after.text)
        matches = SequenceMatcher(None, _bare(then), _bare(now), autojunk=False).get_matching_blocks()
        moved: dict[int, int] = {}  # where each unchanged line is now
        for old, new, size in matches:
            moved.update({old + step: new + step for step in range(size)})
        if not self.lines:
            return _gap_at(self.first, moved, len(then), len(now))
        places = _places(self.lines, now)
        if moved.get(self.first) in places:
            return moved[self.first]
        if len(places) == 1 == len(_places(self.lines, then)):
            return places[0]
        raise ConflictError(f"the memory in {self.path} has been changed since")

    def _current(self) -> TextFile | None:
        if not os.path.lexists(self.path):
            return None
        file = TextFile.read(Path(self.path))
        if self.before.encoding != "cp1252" or file.marked:
            return file
        # A change may take away the last byte by which Windows-1252 is told from UTF-8.
        if file.text.isascii():
            return replace(file, encoding="cp1252")
        return next((known for known in (self.before, self.after) if known.to_bytes() == file.to_bytes()), file)


def line_end(lines: list[str], near: int) -> str:
    """Return the line end in use at that line of a file."""
    for line in lines[near : near + 1] + lines[:1]:
        if ending := _end_of(line):
            return ending
    return "\n"


@lru_cache(maxsize=2)  # each of many changes to one file looks at its own few lines
def _lines_of(text: str) -> tuple[str, ...]:
    return tuple(split_lines(text))


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (number for number, (ours, theirs) in enumerate(zip(old, new, strict=False)) if ours != theirs)
    return next(differing, min(len(old), len(new)))


def _same_sign(first: int, second: int) -> bool:
    return first * second > 0


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)


def _heading_above(number: int, lines: list[str]) -> str:
    return next((line.strip() for line in reversed(lines[:number]) if line.startswith("#")), "")


def _gap_at(first: int, moved: dict[int, int], old_length: int, new_length: int) -> int:
    """Where a removed line's place is now, given where the unchanged lines have gone."""
    above = max((number for number in moved if number < first), default=-1)
    below = min((number for number in moved if number >= first), default=old_length)
    start, end = moved.get(above, -1) + 1, moved.get(below, new_length)
    if below == first and above < first - 1:
        return end
    return min(start + first - above - 1, end)  # among rewritten lines, it keeps its rank


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _fitted(
    then: list[str], now: list[str], first: int, end: int, lines: tuple[str, ...]
) -> tuple[int, tuple[str, ...]]:
    """Return where lines go back into a file, and in what form.

    They never join a neighbour, and they take the file's line ends if it has been given others.
    """
    ending = line_end(now, first)
    if first == len(now) > 0 and not _end_of(now[-1]):
        first, lines = first - 1, (now[-1] + ending, *lines)
    if ending not in map(_end_of, then):
        lines = tuple(line.rstrip("\r\n") + ending if _end_of(line) else line for line in lines)
    if lines and end < len(now) and not _end_of(lines[-1]):
        lines = (*lines[:-1], lines[-1] + ending)
    return first, lines


def _without_blank_ends(lines: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(split_lines("".join(lines).strip("\r\n")))


def _bare(lines: list[str] | tuple[str, ...]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _places(part: tuple[str, ...], whole: list[str]) -> list[int]:
    wanted, lines = _bare(part), _bare(whole)
    return [number for number in range(len(lines)) if lines[number : number + len(wanted)] == wanted]
