"""What a store must do: `Store` for the garden, and the smaller `RecordStore` that third parties implement."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from memtend.errors import TransientError
from memtend.models import Memory, Record

MARKDOWN = "markdown"  # the name of the one store that holds all files
SCRATCH_PREFIX = "memtend-scratch-"  # of the scopes that an audit writes in, which are not the user's
EVERY_REPOSITORY = "*"  # in place of a root, for a file whose sections speak of different repositories
_MAX_MEMORY_CHARACTERS = 32_000

Write = TypeVar("Write")


@dataclass
class LoadResult:
    """The memories that a run loaded, where it looked, and what it could not read."""

    memories: list[Memory] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Those that were read or looked for, with their repository. An agent's settings file has None.
    files: set[tuple[str | None, Path]] = field(default_factory=set)
    folders: set[tuple[str | None, Path]] = field(default_factory=set)  # searched or looked for, likewise
    stores: set[str] = field(default_factory=set)  # of records, listed whole
    records: set[str] = field(default_factory=set)  # the sources seen, whether or not their store was listed whole
    transient: TransientError | None = None  # the last problem that another try might not have

    @classmethod
    def joined(cls, parts: Iterable["LoadResult"]) -> "LoadResult":
        """Return one result that holds all of the parts."""
        whole = cls()
        for part in parts:
            whole.memories += part.memories
            whole.problems += part.problems
            whole.notices += part.notices
            whole.files |= part.files
            whole.folders |= part.folders
            whole.stores |= part.stores
            whole.records |= part.records
            whole.transient = part.transient or whole.transient
        return whole

    def add(self, memory: Memory) -> None:
        """Add a memory, or a problem if it is too long to check."""
        if len(memory.text) <= _MAX_MEMORY_CHARACTERS or memory.ignored:
            self.memories.append(memory)
        else:
            self.problems.append(
                f"{memory.place} was not checked: it is one block of over {_MAX_MEMORY_CHARACTERS:,} characters"
            )

    def covers(self, memory: Memory) -> bool:
        """Whether this run would have found the memory, if it were still there."""
        return self.covers_place(memory.store, memory.repository, memory.source)

    def covers_place(self, store: str, repository: str | None, source: str) -> bool:
        """Whether this run would have found a memory in that file or record."""
        if store == MARKDOWN:
            return self.covers_file(repository, Path(source))
        return store in self.stores or source in self.records

    def covers_file(self, repository: str | None, file: Path) -> bool:
        """Whether this run read the file or, if it is gone, searched a folder that it was in."""
        for key in (repository, EVERY_REPOSITORY):
            if (key, file) in self.files:
                return True
            if not os.path.lexists(file) and any((key, folder) in self.folders for folder in file.parents):
                return True
        return False

    def drop_outside_memories(self) -> None:
        """Leave only what is kept inside its repository."""
        self.memories = [memory for memory in self.memories if memory.path_in_repository]
        self.files = {(root, file) for root, file in self.files if root and file.is_relative_to(root)}


class Store(Protocol[Write]):
    """What the garden needs of any place where memories live.

    A write is planned in full, then journalled, then made. Each store has its own type of write, with the `result` (the
    memory afterwards) and the other memories that it `moved`.
    """

    def load(self, loaded: LoadResult) -> None:
        """Add every memory, and a problem for whatever could not be read."""

    def locate(self, memories: Iterable[Memory]) -> dict[str, Memory]:
        """Return, by id, those that are still there, with any neighbours that their findings may rest on."""

    def objection(self, memory: Memory, text: str | None) -> str | None:
        """Return why the memory could never be given this text, or be forgotten. It reaches no server."""

    def plan(self, memory: Memory, text: str | None) -> Write:
        """Return the write that gives a memory this text, or forgets it if the text is None.

        Raises `ConflictError` if the memory has changed.
        """

    def plan_undo(self, write: Write, memory: Memory) -> Write:
        """Return the write that puts back `memory`, which `write` changed."""

    def prepared(self, write: Write) -> AbstractContextManager[None]:
        """Return a context that is held from before the write is journalled until its outcome is."""

    def make(self, write: Write) -> Write:
        """Make the write, and return it as it was made."""

    def resume(self, write: Write) -> Write | None:
        """Finish an interrupted write and return it; None if it was never begun."""

    def close(self) -> None:
        """Let go of connections, processes and locks."""


class RecordStore(Protocol):
    """A store whose memories are separate records. This is public: third parties implement it.

    Raise `MemtendError` when something cannot be done. A write that raises may still have been made.
    """

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        """Take the store's table from memtend.toml. Raise `UsageError` if it is wrong. Connect only when needed."""

    def records(self) -> Iterable[Record]:
        """Yield every live record. If they may not be all, yield those that were found and then raise."""

    def current(self, record: Record) -> Record | None:
        """Return what stands in the record's place now: itself, a later version of it, or None."""

    def objection(self, record: Record) -> str | None:
        """Return why the store would refuse to hold this, by rules that are known without asking it."""

    def replace(self, old: Record, new: Record) -> Record:
        """Give `old` the text and summary of `new`, and return the result."""

    def forget(self, record: Record) -> None:
        """Remove it."""

    def restore(self, record: Record) -> Record:
        """Bring back a forgotten record, and change no other. If it is back already, only return it."""

    def close(self) -> None:
        """Let go of connections, processes and locks."""
