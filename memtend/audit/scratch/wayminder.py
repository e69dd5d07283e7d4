"""A scope of our own in the user's Wayminder. Every reply also holds their shared memories, which are dropped."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from memtend.audit.scratch.base import ScopeLease, sendable, sendable_memories
from memtend.clients.http import retried
from memtend.errors import ConflictError, ReplyLostError, TransientError, UnwritableError
from memtend.models import Record
from memtend.stores import wayminder
from memtend.stores.wayminder import Row, WayminderClient, WayminderOptions
from memtend.validation import validated

_USUAL_RECALL = 5
_LARGEST_RECALL = 50


class WayminderScopes:
    """One client, which all trials share."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._options = validated(WayminderOptions, options, f"[stores.{name}]")
        self._client = WayminderClient(f"Wayminder `{name}`", self._options, self._options.source)

    def scratch(self, lease: ScopeLease) -> "WayminderScratch":
        return WayminderScratch(self._client, lease.scope, self._options.max_bytes)

    def close(self) -> None:
        self._client.close()


class WayminderScratch:
    """One trial's scope."""

    def __init__(self, client: WayminderClient, scope: str, max_bytes: int) -> None:
        self._client = client
        self._scope = scope
        self._max_bytes = max_bytes
        self._may_land_late = False

    def add(self, memories: Sequence[str]) -> list[str]:
        for text in sendable_memories(memories):
            if not wayminder.objection(Record("", text), self._max_bytes):
                with suppress(UnwritableError):
                    self._write("remember", content=text, scope=self._scope)
        return [row.content for row in reversed(self._rows())]

    def search(self, query: str) -> list[str]:
        query = sendable(query)
        if not query:
            return []
        # Ask for more than is kept, or the user's shared memories would take the places of ours.
        rows = self._client.recall(query, self._scope, _LARGEST_RECALL)
        return [row.content for row in rows if row.scope == self._scope][:_USUAL_RECALL]

    def clean_up(self) -> None:
        for row in self._rows():
            with suppress(ConflictError):  # gone already
                self._write("forget", id=row.id)
        unsure = self._may_land_late
        self._may_land_late = False
        if unsure or self._count():
            raise TransientError(f"{self._client.name} may not have finished writing to {self._scope}. Try again.")

    def _write(self, tool: str, **arguments: Any) -> Row:
        """Call a tool, again if its reply is lost: `remember` then finds the same text, and `forget` nothing."""

        def write() -> Row:
            try:
                return self._client.write(tool, **arguments)
            except ReplyLostError:
                self._may_land_late |= tool == "remember"
                raise

        return retried(write, on=ReplyLostError)

    def _rows(self) -> list[Row]:
        """Return the scope's rows, newest first. It stops at their count, or it would page through all shared ones."""
        rows = (row for row in self._client.rows(self._scope) if row.scope == self._scope)
        return list(islice(rows, self._count()))

    def _count(self) -> int:
        return (self._client.counts().by_scope or {}).get(self._scope, 0)
