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

# WAS: What an audit needs of a store: a scope of its own, apart from the user's memories.


class Scratch(Protocol):
    def add(self, memories: Sequence[str]) -> list[str]:
        """Write them as an agent would. Gives all that the scope holds afterwards, as read back."""

    def search(self, query: str) -> list[str]:
        """What the store's own retrieval gives an agent for the query, from this scope alone."""

    def clean_up(self) -> None:
        """Remove the scope and all in it. It may be called again, and by a later process."""


# WAS: The record of each scope that is still to be cleaned. Whoever holds a record's lock is alive, and using it.


class ScopeLease:
    def __init__(self, root: Path, scope: str) -> None:
        self.scope = scope
        self.record = root / f"{scope}.json"
        self.folder = root / scope  # for a scope that is made of files
        self._lock = FileLock(root / f"{scope}.lock", mode=0o600, thread_local=False)

    def write(self, store: str, kind: str) -> None:
        with writing(self.record):
            write_atomically(self.record, json.dumps({"store": store, "kind": kind, "scope": self.scope}).encode())
            self.record.chmod(0o600)
            self.folder.mkdir(mode=0o700)

    def read(self) -> tuple[str, str]:
        """The store's name and kind."""
        try:
            fields = json.loads(self.record.read_bytes())
            return str(fields["store"]), str(fields["kind"])
        except (OSError, ValueError, KeyError, TypeError):
            raise MemtendError(f"{self.record} does not say which store has the scope {self.scope}") from None

    def settle(self) -> None:
        with writing(self.folder):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)
            self.record.unlink(missing_ok=True)

    def take(self) -> bool:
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
def new_claim(root: Path) -> Iterator[ScopeLease]:
    """Locked before it is written, so that nobody finds it unheld."""
    with writing(root):
        root.mkdir(mode=0o700, exist_ok=True)
    claim = ScopeLease(root, SCRATCH_PREFIX + secrets.token_hex(12))
    claim.take()
    try:
        yield claim
    finally:
        claim.release()


def abandoned_claims(root: Path) -> Iterator[ScopeLease]:
    """Each is held until the next is asked for."""
    for record in sorted(root.glob(f"{SCRATCH_PREFIX}*.json")):
        claim = ScopeLease(root, record.stem)
        if claim.take():
            try:
                if record.exists():
                    yield claim
            finally:
                claim.release()


# WAS: A model's words, made fit to send to a store.


def sendable(text: str) -> str:
    """JSON lets a model give half of a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode().strip()


def filled(memories: Iterable[str]) -> list[str]:
    return [text for text in map(sendable, memories) if text]
