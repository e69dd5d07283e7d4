"""Markdown files, as the garden's `Store`."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from memtend.errors import MemtendError, Unwritable
from memtend.memory import Memory
from memtend.stores.base import Loaded
from memtend.stores.markdown import loading, undoing, writing
from memtend.stores.markdown.writing import Write
from memtend.targets import Target


class MarkdownStore:
    def __init__(self, targets: Sequence[Target] = ()) -> None:
        """The targets are only for loading: a memory knows its own file."""
        self._targets = targets

    def load(self, loaded: Loaded) -> None:
        loading.load(self._targets, into=loaded)

    def locate(self, memories: Iterable[Memory]) -> dict[str, Memory]:
        return writing.locate(memories)

    def objection(self, memory: Memory, text: str | None) -> str | None:
        try:
            self.plan(memory, text)
        except Unwritable as error:
            return str(error)
        except MemtendError:
            pass  # the file may be as it was again by the time of the write
        return None

    def plan(self, memory: Memory, text: str | None) -> Write:
        return writing.plan_write(memory, text)

    def plan_undo(self, write: Write, memory: Memory) -> Write:
        return undoing.plan_undo(memory.id, memory, [write])

    def prepared(self, write: Write) -> AbstractContextManager[None]:
        return write.prepared()

    def make(self, write: Write) -> Write:
        write.make()
        return write

    def resume(self, write: Write) -> Write | None:
        return write if write.resume() else None

    def close(self) -> None:
        pass
