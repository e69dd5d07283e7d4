"""What a store of records must do. This is public: third parties implement it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Record:
    """One memory as its store keeps it. The journal holds a copy, from which a write is undone."""

    key: str  # the store's name for it, which need only tell it from others with the same text
    text: str
    scope: str = ""  # such as a user, a project or an entity
    summary: str = ""
    written_at: float | None = None  # seconds since 1970; None if the store keeps no time
    extra: dict[str, Any] = field(default_factory=dict)  # as JSON, all else that it takes to restore it


class RecordStore(Protocol):
    """Raise `MemtendError` when something cannot be done. A write that raises may still have been made."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        """Take the store's table from memtend.toml. Raise `UsageError` if it is wrong. Connect only when needed."""

    def records(self) -> Iterable[Record]:
        """Every live record. If they may not be all, yield those that were found and then raise."""

    def current(self, record: Record) -> Record | None:
        """What stands in the record's place now: itself, a later version of it, or nothing."""

    def objection(self, record: Record) -> str | None:
        """Why the store would refuse to hold this, by rules that are known without asking it."""

    def replace(self, old: Record, new: Record) -> Record:
        """Give `old` the text and summary of `new`, and return the result."""

    def forget(self, record: Record) -> None:
        """Remove it."""

    def restore(self, record: Record) -> Record:
        """Bring back a forgotten record, and change no other. If it is back already, only return it."""

    def close(self) -> None:
        """Let go of connections, processes and locks."""
