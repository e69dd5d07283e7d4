"""mem0 as a store of records. It has no cursor and no version check, so we ask for more, and read before writing."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from memtend.errors import ConflictError, MemtendError
from memtend.stores.base import SCRATCH_PREFIX
from memtend.stores.mem0.library import Mem0Library
from memtend.stores.records import Record
from memtend.text.toml import validated

FIRST_ASK = 1000
_SCOPE_KEYS = ("user_id", "agent_id", "run_id")
_KEPT_KEYS = (*_SCOPE_KEYS, "actor_id", "role", "attributed_to", "expiration_date", "created_at", "metadata")
_USUAL_CAPS = (50, 100, 1000, 10_000, 16_384)
_UNCAPPED = ("qdrant", "faiss")
_NARROW = "name smaller scopes with `user_ids`, `agent_ids` or `run_ids`"


class Mem0Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    config: dict[str, Any] | str
    user_ids: list[str] = []
    agent_ids: list[str] = []
    run_ids: list[str] = []


class Mem0Store:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        chosen = validated(Mem0Options, options, f"[stores.{name}]")
        self._library = Mem0Library(name, chosen.config)
        self._scopes = [(key, value) for key in _SCOPE_KEYS for value in getattr(chosen, f"{key}s")]

    def records(self) -> Iterator[Record]:
        today = datetime.now(UTC).date().isoformat()
        for scope in self._scopes or self._every_scope():
            for row in self._rows(dict([scope])):
                if (row.get("expiration_date") or today) >= today:
                    yield _record(row)

    def current(self, record: Record) -> Record | None:
        with self._library.opened() as memory:
            row = memory.get(record.key)
        return _record(row) if row else None

    def objection(self, record: Record) -> str | None:
        return None

    def replace(self, old: Record, new: Record) -> Record:
        self._require(old)
        with self._library.opened() as memory:
            memory.update(old.key, text=new.text)
            return _record(memory.get(old.key))

    def forget(self, record: Record) -> None:
        self._require(record)
        with self._library.opened() as memory:
            memory.delete(record.key)

    def restore(self, record: Record) -> Record:
        kept = dict(record.extra)
        scope = {key: kept.pop(key) for key in _SCOPE_KEYS if key in kept}
        message = {"role": kept.pop("role", "user"), "name": kept.pop("actor_id", None), "content": record.text}
        for row in self._rows(scope):
            # It gets its first time back, which tells it from a twin.
            if (row["memory"], row.get("created_at")) == (record.text, kept.get("created_at")):
                return _record(row)
        with self._library.opened() as memory:
            metadata = kept.pop("metadata", {}) | kept
            (added,) = memory.add([message], **scope, metadata=metadata, infer=False)["results"]
            return _record(memory.get(added["id"]))

    def close(self) -> None:
        self._library.close()

    def _require(self, record: Record) -> None:
        if (now := self.current(record)) is None or now.text != record.text:
            raise ConflictError(f"{self._library.name} no longer has that text under {record.key}")

    def _every_scope(self) -> list[tuple[str, str]]:
        """`get_all` takes one scope at a time, and only the vector store can say which there are."""
        payloads = [point.payload for point in self._all(_points)]
        firsts = (next(((key, each[key]) for key in _SCOPE_KEYS if each.get(key)), None) for each in payloads)
        return sorted({scope for scope in firsts if scope and not str(scope[1]).startswith(SCRATCH_PREFIX)})

    def _rows(self, scope: dict[str, str]) -> Iterator[Any]:
        # For Cassandra mem0 filters after the limit, so a short page proves nothing unless it spans the table.
        others = len(list(self._all(_points))) if self._library.provider == "cassandra" else 0
        return self._all(lambda memory, limit: _rows(memory, scope, limit + others))

    def _all(self, fetch: Callable[[Any, int], list[Any]]) -> Iterator[Any]:
        found: list[Any] = []

        def page(limit: int) -> list[Any]:
            nonlocal found
            with self._library.opened() as memory:
                listed = fetch(memory, limit)
            found = listed  # only now is it known that the listing did not fail
            return found

        try:
            all_of(page)
        except MemtendError as error:
            if not found:
                raise
            yield from found
            raise MemtendError(f"{error} (It gave {len(found):,} memories and no more; {_NARROW}.)") from error
        yield from found
        if self._library.provider not in _UNCAPPED and len(found) in _USUAL_CAPS:
            raise MemtendError(
                f"{self._library.provider} gave exactly {len(found):,} memories, which may be its limit and not all; "
                + _NARROW
            )


def all_of(fetch: Callable[[int], list[Any]]) -> list[Any]:
    """Asks for more until fewer come back. It steps on each usual cap, since a server may refuse to go past one."""
    limit = FIRST_ASK
    while len(found := fetch(limit)) >= limit:
        limit = min([limit * 4, *(cap for cap in _USUAL_CAPS if cap > limit)])
    return found


def _rows(memory: Any, scope: dict[str, str], limit: int) -> list[Any]:
    # With the expired ones, or a full page could look short.
    return list(memory.get_all(filters=scope, top_k=limit, show_expired=True)["results"])


def _points(memory: Any, limit: int) -> list[Any]:
    found = memory.vector_store.list(filters=None, top_k=limit)
    return list(found[0] if found and isinstance(found[0], list | tuple) else found)


def _record(row: Mapping[str, Any]) -> Record:
    time = row.get("updated_at") or row.get("created_at")
    return Record(
        key=str(row["id"]),
        text=row["memory"],
        scope=next((str(row[key]) for key in _SCOPE_KEYS if row.get(key)), ""),
        written_at=datetime.fromisoformat(time).timestamp() if time else None,
        extra={key: row[key] for key in _KEPT_KEYS if row.get(key)},
    )
