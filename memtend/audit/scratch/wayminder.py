"""A scope of our own in the user's Wayminder. Every reply also holds their shared memories, which are dropped."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from memtend.audit.scratch.base import ScopeLease, filled, sendable
from memtend.clients.http import retried
from memtend.errors import ConflictError, ReplyLostError, TransientError, UnwritableError
from memtend.models import Record
from memtend.stores import wayminder
from memtend.stores.wayminder import Row, WayminderClient, WayminderOptions
from memtend.validation import validated

USUAL_RECALL = 5
LARGEST_RECALL = 50


class WayminderScopes:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._options = validated(WayminderOptions, options, f"[stores.{name}]")
        self._client = WayminderClient(f"Wayminder `{name}`", self._options, self._options.source)

    def scratch(self, claim: ScopeLease) -> "WayminderScratch":
        return WayminderScratch(self._client, claim.scope, self._options.max_bytes)

    def close(self) -> None:
        self._client.close()


class WayminderScratch:
    def __init__(self, client: WayminderClient, scope: str, max_bytes: int) -> None:
        self._client, self._scope, self._max_bytes = client, scope, max_bytes
        self._may_land_late = False

    def add(self, memories: Sequence[str]) -> list[str]:
        for text in filled(memories):
            if not wayminder.objection(Record("", text), self._max_bytes):
                with suppress(UnwritableError):
                    self._write("remember", content=text, scope=self._scope)
        return [row.content for row in reversed(self._held())]

    def search(self, query: str) -> list[str]:
        """It asks for more than it keeps, or the user's shared memories would take the places of ours."""
        rows = self._client.recall(query, self._scope, LARGEST_RECALL) if (query := sendable(query)) else []
        return [row.content for row in rows if row.scope == self._scope][:USUAL_RECALL]

    def clean_up(self) -> None:
        for row in self._held():
            with suppress(ConflictError):  # gone already
                self._write("forget", id=row.id)
        unsure, self._may_land_late = self._may_land_late, False
        if unsure or self._count():
            raise TransientError(f"{self._client.name} may not have finished writing to {self._scope}. Try again.")

    def _write(self, tool: str, **arguments: Any) -> Row:
        """Both tools can be repeated: `remember` finds the same text, and `forget` finds nothing."""

        def write() -> Row:
            try:
                return self._client.write(tool, **arguments)
            except ReplyLostError:
                self._may_land_late |= tool == "remember"
                raise

        return retried(write, on=ReplyLostError)

    def _held(self) -> list[Row]:
        """Newest first. It stops at the count, or it would page through all the shared memories."""
        return list(islice((row for row in self._client.rows(self._scope) if row.scope == self._scope), self._count()))

    def _count(self) -> int:
        return (self._client.counts().by_scope or {}).get(self._scope, 0)
