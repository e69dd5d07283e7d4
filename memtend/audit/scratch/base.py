"""What an audit needs of a store: a scope of its own, and the record of each that is still to be cleaned."""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from memtend.errors import MemtendError
from memtend.files import write_atomically, writing
from memtend.stores.base import SCRATCH_PREFIX


class Scratch(Protocol):
    """One trial's scope in a store, apart from the user's memories."""

    def add(self, memories: Sequence[str]) -> list[str]:
        """Write memories as an agent would. Return all that the scope holds afterwards, as read back."""

    def search(self, query: str) -> list[str]:
        """Return what the store's own retrieval gives an agent for the query, from this scope alone."""

    def clean_up(self) -> None:
        """Remove the scope and all in it. It may be called again, and by a later process."""


class ScopeLease:
    """The record of a scope that is still to be cleaned. Whoever holds its lock is alive, and using the scope."""

    def __init__(self, root: Path, scope: str) -> None:
        self.scope = scope
        self.record = root / f"{scope}.json"
        self.folder = root / scope  # for a scope that is made of files
        self._lock = FileLock(root / f"{scope}.lock", mode=0o600, thread_local=False)

    def write(self, store: str, kind: str) -> None:
        """Record which store has the scope, and make the scope's folder."""
        with writing(self.record):
            write_atomically(self.record, json.dumps({"store": store, "kind": kind, "scope": self.scope}).encode())
            self.record.chmod(0o600)
            self.folder.mkdir(mode=0o700)

    def read(self) -> tuple[str, str]:
        """Return the store's name and kind."""
        try:
            fields = json.loads(self.record.read_bytes())
            return str(fields["store"]), str(fields["kind"])
        except (OSError, ValueError, KeyError, TypeError):
            raise MemtendError(f"{self.record} does not say which store has the scope {self.scope}") from None

    def delete(self) -> None:
        """Delete the folder and the record, once the scope is clean."""
        with writing(self.folder):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)
            self.record.unlink(missing_ok=True)

    def acquire(self) -> bool:
        """Take the lock if it is free, and return whether it was."""
        with writing(self.record):
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                return False
        return True

    def release(self) -> None:
        self._lock.release()
        if not self.record.exists():  # a scope is never used again, so its lock guards nothing now
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()


@contextmanager
def new_lease(root: Path) -> Iterator[ScopeLease]:
    """Yield the lease of a new scope. It is locked before it is written, so that nobody finds it unheld."""
    with writing(root):
        root.mkdir(mode=0o700, exist_ok=True)
    lease = ScopeLease(root, SCRATCH_PREFIX + secrets.token_hex(12))
    lease.acquire()
    try:
        yield lease
    finally:
        lease.release()


def abandoned_leases(root: Path) -> Iterator[ScopeLease]:
    """Yield the leases that no live process holds. Each is held until the next is asked for."""
    for record in sorted(root.glob(f"{SCRATCH_PREFIX}*.json")):
        lease = ScopeLease(root, record.stem)
        if lease.acquire():
            try:
                if record.exists():
                    yield lease
            finally:
                lease.release()


def sendable(text: str) -> str:
    """Return a model's text in a form that can be encoded. JSON lets it give half of a surrogate pair."""
    return text.encode(errors="replace").decode().strip()


def sendable_memories(memories: Iterable[str]) -> list[str]:
    """Return the memories that are not blank, each made sendable."""
    return [text for text in map(sendable, memories) if text]
