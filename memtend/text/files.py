"""Text files as people save them: read in any common encoding, written back the same way."""

import codecs
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import charset_normalizer

from memtend.errors import MemtendError, UsageError
from memtend.text.wording import plain

MAX_FILE_BYTES = 8 * 1024 * 1024

# Where several fit, the earliest is meant. The last takes the five bytes that Windows-1252 leaves undefined.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_GUESSES = {"cp1252": "Windows-1252", "latin-1": "Latin-1"}
_MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class FileError(MemtendError):
    """A file could not be read or written."""


@dataclass(frozen=True)
class TextFile:
    """A file's text, line ends untouched, and what it takes to turn that back into its bytes."""

    text: str
    encoding: str = "utf-8"
    marked: bool = False  # starts with a byte order mark

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        try:
            if path.exists() and not path.is_file():
                raise FileError(f"cannot read {path}: it is not a regular file")
            with path.open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise FileError(f"cannot read {path}: {error.strerror}") from error
        if len(content) > MAX_FILE_BYTES:
            raise FileError(f"cannot read {path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
        return cls.from_bytes(content, str(path))

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> "TextFile":
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False, enable_fallback=False
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        declared = next((encoding for encoding, mark in _MARKS.items() if content.startswith(mark)), None)
        if declared and not (match and match.bom):
            raise FileError(
                f"cannot read {name}: it is not the {declared.upper()} that its byte order mark declares; "
                "save it again as UTF-8"
            )
        if match is None or "\0" in str(match):
            raise FileError(f"cannot read {name}: it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
        return cls(str(match), declared or match.encoding.replace("_", "-"), marked=bool(declared))

    def note(self, name: object) -> str | None:
        """What to tell the user if the encoding is a guess. One stray byte is enough to make it a wrong one."""
        guess = _GUESSES.get(self.encoding)
        return (
            guess and f"{name} is not UTF-8, so it was read as {guess} and its accents may be wrong; save it as UTF-8"
        )

    def to_bytes(self) -> bytes:
        try:
            return (_MARKS[self.encoding] if self.marked else b"") + self.text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise FileError(f"{character!r} cannot be written in the file's encoding, {self.encoding}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file and the cause if the system refuses."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error


def read_input(path: Path) -> str:
    """The text of a file that the user named, without which the command cannot start."""
    try:
        return noted(TextFile.read(path), path)
    except FileError as error:
        raise UsageError(str(error)) from error


def noted(file: TextFile, name: object) -> str:
    """The text of an input, for which there is no report to hold a note."""
    if note := file.note(name):
        _say_once(note)
    return file.text


@cache
def _say_once(note: str) -> None:
    print(f"note: {plain(note)}", file=sys.stderr)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, this breaks only where Markdown and git do."""
    return _LINE.findall(text)
