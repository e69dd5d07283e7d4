"""Replaces a file in one step, so that no reader and no crash finds it half written."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from memtend.text.files import writing

_CURRENT_FOLDER = -100  # Linux's AT_FDCWD
_EXCHANGE = 2  # its RENAME_EXCHANGE, and macOS's RENAME_SWAP


def write_atomically(path: Path, content: bytes) -> None:
    """Keeps the file's mode, owner, access list and extended attributes, and any link that leads to it."""
    target = path.resolve()
    with writing(path):
        try:
            write_draft(target, content)
            draft_of(target).replace(target)
            sync_folder(target.parent)
        finally:
            draft_of(target).unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    """Where a file's new contents are put together. It has a fixed name, so one left by a crash can be found."""
    return path.with_name(f".{os.fsencode(path.name)[:200].decode(errors='ignore')}.memtend")


def write_draft(path: Path, content: bytes) -> None:
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if path.exists() else 0o666)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if path.exists():
        _copy_access(path, draft)


def exchange(first: Path, second: Path) -> bool:
    """Gives each file the other's name, if the system and the file system can. Python has no call for it."""
    import ctypes

    system = ctypes.CDLL(None) if os.name == "posix" else None
    if call := getattr(system, "renameat2", None):
        return not call(_CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second), _EXCHANGE)
    if call := getattr(system, "renamex_np", None):
        return not call(bytes(first), bytes(second), _EXCHANGE)
    return False


def sync_folder(folder: Path) -> None:
    """A rename outlasts a power cut only once its folder is on disk. Windows and some file systems cannot do this."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
