"""Text files as people save them: read in any common encoding, parsed within limits, and replaced in one step."""

import codecs
import json
import math
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from memtend.errors import MemtendError, UsageError
from memtend.text import plain

MAX_FILE_BYTES = 8 * 1024 * 1024

# Where several fit, the earliest is meant. The last takes the five bytes that Windows-1252 leaves undefined.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_GUESSES = {"cp1252": "Windows-1252", "latin-1": "Latin-1"}
_BYTE_ORDER_MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

_CURRENT_FOLDER = -100  # Linux's AT_FDCWD
_EXCHANGE = 2  # its RENAME_EXCHANGE, and macOS's RENAME_SWAP

_MAX_NESTING = 100

_TOO_DEEP = f"it is nested more than {_MAX_NESTING} levels deep"
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{_KEY_PART}\.){{{_MAX_NESTING + 1}}}", re.MULTILINE)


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
        """Read a file, or raise `FileError` if it is missing, too large or not text."""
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
        """Decode a file's content. `name` is for error messages."""
        import charset_normalizer  # slow to import, and the hook seldom reads a file

        matches = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False, enable_fallback=False
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        declared = next((encoding for encoding, mark in _BYTE_ORDER_MARKS.items() if content.startswith(mark)), None)
        if declared and not (match and match.bom):
            raise FileError(
                f"cannot read {name}: it is not the {declared.upper()} that its byte order mark declares; "
                "save it again as UTF-8"
            )
        if match is None or "\0" in str(match):
            raise FileError(f"cannot read {name}: it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
        return cls(str(match), declared or match.encoding.replace("_", "-"), marked=bool(declared))

    def note(self, name: object) -> str | None:
        """Return a warning if the encoding is a guess. One stray byte is enough to make it a wrong one."""
        guess = _GUESSES.get(self.encoding)
        if guess is None:
            return None
        return f"{name} is not UTF-8, so it was read as {guess} and its accents may be wrong; save it as UTF-8"

    def to_bytes(self) -> bytes:
        """Encode the text as the file was encoded."""
        try:
            return (_BYTE_ORDER_MARKS[self.encoding] if self.marked else b"") + self.text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise FileError(f"{character!r} cannot be written in the file's encoding, {self.encoding}") from error


def read_input(path: Path) -> str:
    """Return the text of a file that the user named and the command needs, or raise `UsageError`."""
    try:
        return text_with_warning(TextFile.read(path), path)
    except FileError as error:
        raise UsageError(str(error)) from error


def read_standard_input() -> str:
    """Return the text on standard input, decoded as a file would be, or raise `UsageError`."""
    name = "standard input"
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"cannot read {name}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        return text_with_warning(TextFile.from_bytes(content, name), name)
    except FileError as error:
        raise UsageError(str(error)) from error


def text_with_warning(file: TextFile, name: object) -> str:
    """Return an input's text, and warn on standard error if its encoding is a guess."""
    if note := file.note(name):
        _say_once(note)
    return file.text


def split_lines(text: str) -> list[str]:
    """Split text into lines with their ends. Unlike `str.splitlines`, this breaks only where Markdown and git do."""
    return _LINE.findall(text)


def parse_json(text: str) -> Any:
    """Parse JSON, or raise `ValueError` if it is malformed or nested too deeply."""
    return _parse_within_limit(json.loads, text)


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, or raise `ValueError` if it is malformed or nested too deeply."""
    if _DEEP_KEY.search(text):  # tomllib needs memory for the square of a dotted key's length
        raise ValueError(_TOO_DEEP)
    return dict(_parse_within_limit(tomllib.loads, text))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal of a write into a `FileError` that names the file and the cause."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that no reader and no crash finds it half written.

    It keeps the file's mode, owner, access list and extended attributes, and any link that leads to it.
    """
    target = path.resolve()
    with writing(path):
        try:
            write_draft(target, content)
            draft_of(target).replace(target)
            sync_folder(target.parent)
        finally:
            draft_of(target).unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    """Return where a file's new contents are put together. The name is fixed, so one left by a crash can be found."""
    return path.with_name(f".{os.fsencode(path.name)[:200].decode(errors='ignore')}.memtend")


def write_draft(path: Path, content: bytes) -> None:
    """Write the file's draft to disk, with the file's own permissions."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if path.exists() else 0o666)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if path.exists():
        _copy_access(path, draft)


def exchange(first: Path, second: Path) -> bool:
    """Give each file the other's name in one step, and return whether the system could. Python has no call for it."""
    import ctypes

    system = ctypes.CDLL(None) if os.name == "posix" else None
    if call := getattr(system, "renameat2", None):
        return not call(_CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second), _EXCHANGE)
    if call := getattr(system, "renamex_np", None):
        return not call(bytes(first), bytes(second), _EXCHANGE)
    return False


def sync_folder(folder: Path) -> None:
    """Flush a folder to disk, so that a rename in it outlasts a power cut.

    Windows and some file systems cannot do this.
    """
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@cache
def _say_once(note: str) -> None:
    print(f"note: {plain(note)}", file=sys.stderr)


def _copy_access(original: Path, copy: Path) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only root can give a file away, or to a group that it is not in
            os.chown(copy, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    if hasattr(os, "removexattr"):
        with suppress(OSError):  # a new file takes its folder's default list, which the original may not have
            os.removexattr(copy, "system.posix_acl_access")
    shutil.copystat(original, copy)  # on Linux this takes the extended attributes, among them the access list
    os.utime(copy)


def _parse_within_limit(parse: Callable[[str], Any], text: str) -> Any:
    try:
        document = parse(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    level = [document]
    for _ in range(_MAX_NESTING + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return document
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise ValueError(_TOO_DEEP)
