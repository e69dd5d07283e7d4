"""A change to one record, as the journal keeps it."""

from dataclasses import dataclass

from memtend.memory import Memory
from memtend.stores.records import Record


@dataclass(frozen=True)
class RecordWrite:
    old: Record | None  # None to restore a forgotten record
    new: Record | None  # None to forget
    result: Memory | None = None  # known once the write is made, since the store chooses the key

    @property
    def moved(self) -> dict[str, Memory]:
        """A record has no neighbours for a write to disturb."""
        return {}
