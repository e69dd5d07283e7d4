"""The user's MCP memory server, started for each trial on a file of our own."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from memtend.audit.scratch.base import ScopeLease, sendable, sendable_memories
from memtend.errors import UsageError
from memtend.files import write_atomically
from memtend.stores.mcp_memory import McpMemoryOptions, McpMemoryStore
from memtend.validation import validated

# A search also looks in names and types, so these are made of private-use characters, which no query holds.
_TYPE = "\ue00a"
_DIGITS = {ord(str(digit)): 0xE000 + digit for digit in range(10)}


class McpMemoryScopes:
    """Gives each trial a server and a file of its own."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._name = name
        self._options = validated(McpMemoryOptions, options, f"[stores.{name}]")

    def scratch(self, lease: ScopeLease) -> "McpMemoryScratch":
        return McpMemoryScratch(self._name, self._options, lease.folder / "memory.jsonl")

    def close(self) -> None:
        pass


class McpMemoryScratch:
    """One trial's graph, with an entity for each memory."""

    def __init__(self, name: str, options: McpMemoryOptions, file: Path) -> None:
        self._name = name
        self._file = file
        self._store = McpMemoryStore(name, options.model_dump() | {"file": str(file)})
        self._is_ours = False
        self._written = 0

    def add(self, memories: Sequence[str]) -> list[str]:
        self._require_our_file()
        entities = [
            {"name": str(number).translate(_DIGITS), "entityType": _TYPE, "observations": [text]}
            for number, text in enumerate(sendable_memories(memories), self._written)
        ]
        self._written += len(entities)
        self._store.server.call("create_entities", entities=entities)
        return self._observations("read_graph")

    def search(self, query: str) -> list[str]:
        self._require_our_file()
        return self._observations("search_nodes", query=sendable(query))

    def clean_up(self) -> None:
        """Stop the server and empty the file, which holds the whole scope."""
        self._store.close()
        if self._file.exists():
            write_atomically(self._file, b"")

    def _require_our_file(self) -> None:
        """Check that the server uses our file. The user's graph may be empty too, so it must show an entity of ours."""
        if self._is_ours:
            return
        mark = {"type": "entity", "name": self._file.parent.name, "entityType": _TYPE, "observations": []}
        for content, names in ((json.dumps(mark), [mark["name"]]), ("", [])):
            write_atomically(self._file, content.encode())
            if [entity.name for entity in self._store.entities("read_graph")] != names:
                raise UsageError(
                    f"stores.{self._name}: its `command` does not use the file that MEMORY_FILE_PATH names, so an "
                    "audit would write among your memories. Take the path out of `command`, and give it as `file`."
                )
        self._is_ours = True

    def _observations(self, tool: str, **arguments: Any) -> list[str]:
        observations: list[str] = []
        for entity in self._store.entities(tool, **arguments):
            observations += entity.observations
        return observations
