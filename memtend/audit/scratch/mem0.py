"""A user id of our own in the user's mem0 collection, with their embedder."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from memtend.audit.scratch.base import ScopeLease, filled, sendable
from memtend.errors import MemtendError, TransientError
from memtend.stores.mem0 import Mem0Library, Mem0Options, all_of
from memtend.validation import validated


class Mem0Scopes:
    """Trials take turns on one client: embedded Qdrant allows no second one, and is not safe for threads."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name = name
        self._library = Mem0Library(name, validated(Mem0Options, options, f"[stores.{name}]").config)
        self._library.config["history_db_path"] = ":memory:"  # the user's history would keep every text for good
        self._turn = threading.Lock()

    def scratch(self, claim: ScopeLease) -> "Mem0Scratch":
        return Mem0Scratch(self, claim.scope)

    @contextmanager
    def turn(self) -> Iterator[Any]:
        try:
            with self._turn, self._library.opened() as memory:
                yield memory
        except MemtendError as error:
            if _may_pass(error):
                raise TransientError(str(error)) from None
            raise

    def close(self) -> None:
        with self._turn:
            self._library.close()


class Mem0Scratch:
    def __init__(self, scopes: Mem0Scopes, scope: str) -> None:
        self._scopes, self._scope = scopes, scope

    def add(self, memories: Sequence[str]) -> list[str]:
        with self._scopes.turn() as memory:
            for text in filled(memories):
                memory.add(text, user_id=self._scope, infer=False)
            return [row["memory"] for row in sorted(self._held(memory), key=lambda row: row.get("created_at") or "")]

    def search(self, query: str) -> list[str]:
        if not (query := sendable(query)):
            return []
        with self._scopes.turn() as memory:
            found = memory.search(query, filters={"user_id": self._scope})["results"]
            return [row["memory"] for row in self._ours(found)]

    def clean_up(self) -> None:
        """Not `delete_all`, which trusts the vector store to apply the filter."""
        deleted: set[str] = set()
        with self._scopes.turn() as memory:
            while keys := {row["id"] for row in self._held(memory)}:
                if keys <= deleted:
                    raise TransientError(f"{self._scopes.name} still lists memories that it was told to delete")
                for key in keys - deleted:
                    memory.delete(key)
                deleted |= keys

    def _held(self, memory: Any) -> list[Any]:
        return self._ours(
            all_of(lambda limit: memory.get_all(filters={"user_id": self._scope}, top_k=limit)["results"])
        )

    def _ours(self, rows: list[Any]) -> list[Any]:
        return [row for row in rows if row.get("user_id") == self._scope]


def _may_pass(error: BaseException | None) -> bool:
    """Each provider has errors of its own, but beneath them lies a socket's, or an HTTP status."""
    while error:
        status = getattr(error, "status_code", None)
        if isinstance(error, ConnectionError | TimeoutError) or status in (408, 429, 500, 502, 503, 504):
            return True
        error = error.__cause__ or error.__context__
    return False
