"""Replaces or removes a file that an agent, which takes no lock of ours, may be writing at that very moment.

The old file keeps a second name until the change is made. If it turns out to have been written to, it goes back.
"""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from memtend.errors import Conflict
from memtend.text.files import FileError, draft_of, sync_folder, write_atomically


class Overtaken(Conflict):
    """Another program wrote first, and the file is as it left it."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(f"{path} changed just as it was to be written")


def swap(path: Path, expected: bytes | None, content: bytes) -> None:
    """`expected` is None for a file that should not exist yet."""
    write_atomically(path, content, partial(_put, expected))


def remove(path: Path, expected: bytes) -> None:
    old = _second_name(path)
    try:
        path.replace(old)
        if not _holds(old, expected):
            old.replace(path)
            raise Overtaken(path)
        old.unlink()
    except OSError as error:
        raise FileError(f"cannot remove {path}: {error.strerror}") from error
    sync_folder(path.parent)


def clear_leftovers(path: Path) -> bool:
    """After a crash. Says whether there was a draft, which shows that the file was not replaced."""
    found = [leftover for leftover in (_second_name(path), draft_of(path)) if os.path.lexists(leftover)]
    try:
        for leftover in found:
            leftover.unlink()
    except OSError as error:
        raise FileError(f"cannot remove {error.filename}: {error.strerror}") from error
    return draft_of(path) in found


def has_other_names(path: Path) -> bool:
    return path.stat().st_nlink > 1 + _second_name(path).exists()


def _put(expected: bytes | None, draft: Path, target: Path) -> None:
    old = _second_name(target)
    old.unlink(missing_ok=True)
    try:
        with suppress(OSError):  # not every file system has hard links
            os.link(target, old)
        if not _holds(target, expected):
            raise Overtaken(target)
        draft.replace(target)
        if old.exists() and not _holds(old, expected):
            old.replace(target)
            raise Overtaken(target)
    finally:
        old.unlink(missing_ok=True)


def _holds(path: Path, content: bytes | None) -> bool:
    return content == (path.read_bytes() if os.path.lexists(path) else None)


def _second_name(path: Path) -> Path:
    return draft_of(path).with_suffix(".memtend-old")
