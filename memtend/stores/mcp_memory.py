"""The MCP reference memory server, through its tools. A record is one observation, known by its entity and text."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memtend.clients.mcp import StdioServer
from memtend.errors import ConflictError, MemtendError, UnwritableError, UsageError
from memtend.models import Record
from memtend.validation import validated

_LINE_KEYS = {"entity": {"name", "entityType", "observations"}, "relation": {"from", "to", "relationType"}}


class McpMemoryOptions(BaseModel):
    """The store's table in memtend.toml."""

    model_config = ConfigDict(extra="forbid")

    command: list[str] = Field(min_length=1)
    file: str | None = None
    env: dict[str, str] = {}


class _Entity(BaseModel):
    name: str
    kind: str = Field(alias="entityType")
    observations: list[str]


class _Graph(BaseModel):
    entities: list[_Entity]


class McpMemoryStore:
    """The memory server as a `RecordStore`."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        chosen = validated(McpMemoryOptions, options, f"[stores.{name}]")
        file = chosen.file or chosen.env.get("MEMORY_FILE_PATH")
        self._name, self._file = name, Path(file).expanduser() if file else None
        if self._file and not self._file.is_absolute():
            raise UsageError(f"stores.{name}: `file` must be an absolute path")
        place = {"MEMORY_FILE_PATH": str(self._file)} if self._file else {}
        self.server = StdioServer(f"the memory server `{name}`", chosen.command, chosen.env | place)

    def records(self) -> Iterator[Record]:
        for entity in self.entities("read_graph"):
            for text in entity.observations:
                yield _record(entity, text)

    def current(self, record: Record) -> Record | None:
        for entity in self._named(record.key):
            if record.text in entity.observations:
                return _record(entity, record.text)
        return None

    def objection(self, record: Record) -> str | None:
        return None

    def replace(self, old: Record, new: Record) -> Record:
        """Add the new text and then delete the old, so that a crash between the two loses nothing."""
        self._require_writable(old)
        result = self._add(new)
        self._delete(old)
        return result

    def forget(self, record: Record) -> None:
        self._require_writable(record)
        self._delete(record)

    def restore(self, record: Record) -> Record:
        self._require_plain_file()
        if not self._named(record.key):
            entity = {"name": record.key, "entityType": record.extra["entityType"], "observations": []}
            self.server.call("create_entities", entities=[entity])
        return self._add(record)

    def close(self) -> None:
        self.server.close()

    def entities(self, tool: str, **arguments: Any) -> list[_Entity]:
        """Call a tool that answers with a graph, and return its entities."""
        if self._file and not self._file.is_file():  # to the server, that is an empty graph
            raise MemtendError(f"{self._file} does not exist; check `file` in [stores.{self._name}]")
        try:
            return _Graph.model_validate(self.server.call(tool, **arguments)).entities
        except ValidationError:
            raise MemtendError(f"{self._name} did not answer `{tool}` as the memory server does") from None

    def _add(self, record: Record) -> Record:
        self.server.call("add_observations", observations=[{"entityName": record.key, "contents": [record.text]}])
        if result := self.current(record):
            return result
        raise MemtendError(f"{self._name} did not keep the new observation; another program may have written over it")

    def _delete(self, record: Record) -> None:
        self.server.call("delete_observations", deletions=[{"entityName": record.key, "observations": [record.text]}])
        if self.current(record):  # it reports success whatever happened
            raise MemtendError(f"{self._name} still has the observation that it was told to delete")

    def _require_writable(self, record: Record) -> None:
        self._require_plain_file()
        entities = self._named(record.key)
        if len(entities) > 1:
            raise UnwritableError(
                f"{self._name} has two entities called {record.key}, and its tools reach only the first"
            )
        if not (entities and record.text in entities[0].observations):
            raise ConflictError(f"{self._name} no longer has that observation")

    def _require_plain_file(self) -> None:
        """Refuse a file with keys that the server does not know, and would not write back."""
        for number, line in enumerate(self._content().split(b"\n"), 1):
            if line.strip() and not _is_plain(line):
                raise MemtendError(
                    f"{self._file}:{number} has data that the memory server would drop at any write; move it elsewhere"
                )

    def _content(self) -> bytes:
        try:
            return self._file.read_bytes() if self._file else b""
        except OSError as error:
            raise MemtendError(f"cannot read {self._file}: {error.strerror}") from error

    def _named(self, name: str) -> list[_Entity]:
        return self.entities("open_nodes", names=[name])


def _is_plain(line: bytes) -> bool:
    try:
        item = json.loads(line)
        return bool(item.keys() - {"type"} <= _LINE_KEYS[item["type"]])
    except (ValueError, AttributeError, KeyError, TypeError):
        return False


def _record(entity: _Entity, text: str) -> Record:
    return Record(entity.name, text, scope=entity.name, extra={"entityType": entity.kind})
