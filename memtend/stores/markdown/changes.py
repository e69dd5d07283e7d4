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
    """The lines of a file from `first` to before `end` become `lines`."""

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
        old, new = split_lines(before.text), split_lines(after)
        first = _common_start(old, new)
        last = _common_start(old[first:][::-1], new[first:][::-1])
        return cls(path, before, first, len(old) - last, tuple(new[first : len(new) - last]))

    @property
    def keys(self) -> set[str]:
        return {self.key} if self.key else {change.key for change in self.changes}

    @property
    def shown(self) -> FileChange:
        before, after = ("\n".join(_bare(lines)).strip("\n") for lines in (self.old_lines, self.lines))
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
        sign = self.old_lines if self._growth(self.old_lines, self.after) < 0 else self.lines
        return self._growth(sign, current) * self._growth(sign, self.after) > 0

    def _shows(self, change: BlockChange, file: TextFile) -> bool:
        """Whether the file has lost the change's old words, or gained its new ones, as the patch would have it."""
        for words in filter(None, (change.old, change.new)):
            line = words.partition("\n")[0]
            expected, found = (each.text.count(line) - self.before.text.count(line) for each in (self.after, file))
            if expected * found > 0:
                return True
        return False

    def check_writable(self) -> None:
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
        try:
            self.after.to_bytes()
        except FileError as error:
            raise UnwritableError(f"cannot write {self.path}: {error}") from error

    def make(self) -> None:
        self.swap.make()

    def refitted(self) -> "Patch":
        """The same change, for the file as it is now."""
        if self.is_due():
            return self
        if self.creates or self.deletes:
            raise ConcurrentWriteError(self.path)
        return Patch(self.path, self.after, self.first, self.first + len(self.lines), self.old_lines).reversed()

    def reversed(self) -> "Patch":
        """The patch that undoes this one in the file as it is now, keeping all later changes."""
        current = self._current()
        if self.deletes:
            if current is not None:
                raise ConflictError(f"{self.path} has been written again since")
            return Patch(self.path, replace(self.before, text=""), 0, 0, self.old_lines, creates=True, mode=self.mode)
        if current is None:
            raise ConflictError(f"{self.path} is gone")
        now = split_lines(current.text)
        if current != self.after and self._is_undone_in(now):
            raise ConflictError(f"the earlier text is already back in {self.path}")
        first = self.first if current == self.after else self._find_in(now)
        end = first + len(self.lines)
        if current == self.after:
            return Patch(self.path, current, first, end, self.old_lines)
        return Patch(self.path, current, *_fitted(split_lines(self.before.text), now, first, end, self.old_lines))

    def _is_undone_in(self, now: list[str]) -> bool:
        """The same words under another heading are another memory."""
        if not self.old_lines or ("".join(self.lines).strip() and _places(self.lines, now)):
            return False
        then, sign = split_lines(self.before.text), _without_blank_ends(self.old_lines)
        heading = _heading_above(self.first, then)
        at_first, at_last = (
            sum(_heading_above(place, lines) == heading for place in _places(sign, lines)) for lines in (then, now)
        )
        return at_last >= max(at_first, 1)

    def _growth(self, lines: tuple[str, ...], file: TextFile) -> int:
        """How many more times the lines stand in that file than they did before the patch."""
        sign = _without_blank_ends(lines)
        return len(_places(sign, split_lines(file.text))) - len(_places(sign, split_lines(self.before.text)))

    def _find_in(self, now: list[str]) -> int:
        then = split_lines(self.after.text)
        matches = SequenceMatcher(None, _bare(then), _bare(now), autojunk=False).get_matching_blocks()
        moved = {old + step: new + step for old, new, size in matches for step in range(size)}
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


@lru_cache(maxsize=2)  # each of many changes to one file looks at its own few lines
def _lines_of(text: str) -> tuple[str, ...]:
    return tuple(split_lines(text))


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (number for number, (ours, theirs) in enumerate(zip(old, new, strict=False)) if ours != theirs)
    return next(differing, min(len(old), len(new)))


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


def line_end(lines: list[str], near: int) -> str:
    """The line end in use at that line of a file."""
    return next(filter(None, map(_end_of, [*lines[near : near + 1], *lines[:1]])), "\n")


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _fitted(
    then: list[str], now: list[str], first: int, end: int, lines: tuple[str, ...]
) -> tuple[int, int, tuple[str, ...]]:
    """Lines going back into a file never join a neighbour, and take its line ends if it has been given others."""
    ending = line_end(now, first)
    if first == len(now) > 0 and not _end_of(now[-1]):
        first, lines = first - 1, (now[-1] + ending, *lines)
    if ending not in map(_end_of, then):
        lines = tuple(line.rstrip("\r\n") + ending * bool(_end_of(line)) for line in lines)
    if lines and end < len(now) and not _end_of(lines[-1]):
        lines = (*lines[:-1], lines[-1] + ending)
    return first, end, lines


def _without_blank_ends(lines: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(split_lines("".join(lines).strip("\r\n")))


def _bare(lines: list[str] | tuple[str, ...]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _places(part: tuple[str, ...], whole: list[str]) -> list[int]:
    wanted, lines = _bare(part), _bare(whole)
    return [number for number in range(len(lines)) if lines[number : number + len(wanted)] == wanted]
