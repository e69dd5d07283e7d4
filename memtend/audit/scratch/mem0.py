"""A user id of our own in the user's mem0 collection, with their embedder."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from memtend.audit.scratch.base import ScopeLease, sendable, sendable_memories
from memtend.errors import MemtendError, TransientError
from memtend.stores.mem0 import Mem0Library, Mem0Options, fetch_all
from memtend.validation import validated


class Mem0Scopes:
    """One client, on which trials take turns: embedded Qdrant allows no second one, and is not safe for threads."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name = name
        self._library = Mem0Library(name, validated(Mem0Options, options, f"[stores.{name}]").config)
        self._library.config["history_db_path"] = ":memory:"  # the user's history would keep every text for good
        self._lock = threading.Lock()

    def scratch(self, lease: ScopeLease) -> "Mem0Scratch":
        return Mem0Scratch(self, lease.scope)

    @contextmanager
    def client(self) -> Iterator[Any]:
        """Yield mem0's client, for this thread alone."""
        try:
            with self._lock, self._library.opened() as memory:
                yield memory
        except MemtendError as error:
            if _is_transient(error):
                raise TransientError(str(error)) from None
            raise

    def close(self) -> None:
        with self._lock:
            self._library.close()


class Mem0Scratch:
    """One trial's user id."""

    def __init__(self, scopes: Mem0Scopes, scope: str) -> None:
        self._scopes = scopes
        self._scope = scope

    def add(self, memories: Sequence[str]) -> list[str]:
        with self._scopes.client() as memory:
            for text in sendable_memories(memories):
                memory.add(text, user_id=self._scope, infer=False)
            oldest_first = sorted(self._rows(memory), key=lambda row: row.get("created_at") or "")
            return [row["memory"] for row in oldest_first]

    def search(self, query: str) -> list[str]:
        query = sendable(query)
        if not query:
            return []
        with self._scopes.client() as memory:
            found = memory.search(query, filters={"user_id": self._scope})["results"]
            return [row["memory"] for row in self._in_scope(found)]

    def clean_up(self) -> None:
        """Delete the memories one by one, since `delete_all` trusts the vector store to apply the filter."""
        deleted: set[str] = set()
        with self._scopes.client() as memory:
            while keys := {row["id"] for row in self._rows(memory)}:
                if keys <= deleted:
                    raise TransientError(f"{self._scopes.name} still lists memories that it was told to delete")
                for key in keys - deleted:
                    memory.delete(key)
                deleted |= keys

    def _rows(self, memory: Any) -> list[Any]:
        rows = fetch_all(lambda limit: memory.get_all(filters={"user_id": self._scope}, top_k=limit)["results"])
        return self._in_scope(rows)

    def _in_scope(self, rows: list[Any]) -> list[Any]:
        return [row for row in rows if row.get("user_id") == self._scope]


def _is_transient(error: BaseException | None) -> bool:
    """Look for a socket's error or an HTTP status beneath the errors that each provider has of its own."""
    while error:
        status = getattr(error, "status_code", None)
        if isinstance(error, ConnectionError | TimeoutError) or status in (408, 429, 500, 502, 503, 504):
            return True
        error = error.__cause__ or error.__context__
    return False
