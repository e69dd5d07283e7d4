"""Wayminder as a store of records. A memory's text never changes under one id, so the id is the version check."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import takewhile
from typing import Any

from memtend.stores.base import SCRATCH_PREFIX
from memtend.stores.records.record import Record
from memtend.stores.wayminder import rules
from memtend.stores.wayminder.client import Row, WayminderClient
from memtend.stores.wayminder.listing import Listing
from memtend.stores.wayminder.options import WayminderOptions
from memtend.text.toml import validated

SCRATCH = "memtend-restoring/"
_RESTORED = " restored "


class WayminderStore:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._options = validated(WayminderOptions, options, f"[stores.{name}]")
        self._client = WayminderClient(f"Wayminder `{name}`", self._options, self._options.source)

    def records(self) -> Iterator[Record]:
        rows = Listing(self._client).rows()
        return (_record(row) for row in rows if not row.scope.startswith((SCRATCH, SCRATCH_PREFIX)))

    def current(self, record: Record) -> Record | None:
        """Goes by key and scope alone. Wayminder shows one step of history, so a second successor is not found."""
        row = self._live(record) or next((row for row in self._since(record) if _stands_for(row, record)), None)
        return _record(row) if row else None

    def objection(self, record: Record) -> str | None:
        return rules.objection(record, self._options.max_bytes)

    def replace(self, old: Record, new: Record) -> Record:
        """Wayminder cannot clear a summary: given none, it keeps the old one."""
        return _record(self._client.write("supersede", id=old.key, content=new.text, summary=new.summary or None))

    def forget(self, record: Record) -> None:
        self._client.write("forget", id=record.key)

    def restore(self, record: Record) -> Record:
        back = (row for row in self._since(record) if _stands_for(row, record) or self._is_unmarked_copy(row, record))
        return _record(next(back, None) or self._write_again(record))

    def close(self) -> None:
        self._client.close()

    def _live(self, record: Record) -> Row | None:
        """A short cut past all newer memories: ids are compared as strings, and none lies between these two."""
        return next((row for row in self._client.page(record.scope, f"{record.key}0", 1) if row.id == record.key), None)

    def _since(self, record: Record) -> Iterator[Row]:
        return takewhile(lambda row: row.id >= record.key, self._client.rows(record.scope))

    def _is_unmarked_copy(self, row: Row, record: Record) -> bool:
        """How a restored memory is known behind a gateway that does not pass on our source."""
        return (
            not row.source.startswith(self._options.source)
            and row.supersedes_id > record.key
            and _arguments(_record(row)) == _arguments(record)
        )

    def _write_again(self, record: Record) -> Row:
        """`remember` replaces any near-duplicate in its scope, so it gets an empty one. `supersede` looks for none.

        After an interruption, `remember` finds the same text in the scratch scope and returns that.
        """
        arguments = _arguments(record)
        # The source says which memory this was, which tells it from others with the same text.
        source = f"{self._options.source}{_RESTORED}{record.key}"
        with closing(WayminderClient(self._client.name, self._options, source)) as client:
            scratch = client.write("remember", **arguments | {"scope": SCRATCH + record.key})
            return client.write("supersede", id=scratch.id, **arguments)


def _stands_for(row: Row, record: Record) -> bool:
    return record.key in (row.id, row.supersedes_id) or row.source.endswith(_RESTORED + record.key)


def _arguments(record: Record) -> dict[str, Any]:
    return {
        "content": record.text,
        "summary": record.summary or None,
        "scope": record.scope or "global",
        "kind": record.extra.get("kind"),
        "tags": record.extra.get("tags", []),
    }


def _record(row: Row) -> Record:
    extra = row.model_dump(include={"kind", "author_agent", "source", "supersedes_id"}, exclude_defaults=True)
    return Record(
        row.id, row.content, row.scope, row.summary, row.created_at.timestamp(), extra | {"tags": row.tags or []}
    )
