"""Text files as people save them: read in any common encoding, written back the same way."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from memtend.errors import MemtendError, UsageError

MAX_FILE_BYTES = 8 * 1024 * 1024

_MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}
# Windows reads five bytes that Python's cp1252 rejects as the control characters of the same number.
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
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
        try:
            file = cls.decode(content)
        except UnicodeDecodeError as error:
            raise FileError(
                f"cannot read {name}: it is not the {error.encoding.upper()} that its byte order mark declares; "
                "save it again as UTF-8"
            ) from error
        if "\0" in file.text:
            raise FileError(f"cannot read {name}: it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
        return file

    @classmethod
    def decode(cls, content: bytes) -> "TextFile":
        for encoding, mark in _MARKS.items():
            if content.startswith(mark):
                return cls(content[len(mark) :].decode(encoding), encoding, marked=True)
        try:
            return cls(content.decode("utf-8"))
        except UnicodeDecodeError:
            return cls(codecs.charmap_decode(content, "strict", _CP1252)[0], "cp1252")

    def to_bytes(self) -> bytes:
        try:
            if self.encoding == "cp1252":
                return codecs.charmap_encode(self.text, "strict", codecs.charmap_build(_CP1252))[0]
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
        return TextFile.read(path).text
    except FileError as error:
        raise UsageError(str(error)) from error


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, this breaks only where Markdown and git do."""
    return _LINE.findall(text)
