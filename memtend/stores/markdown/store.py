"""Markdown files, as the garden's `Store`."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from memtend.errors import MemtendError, UnwritableError
from memtend.models import Memory
from memtend.stores.base import LoadResult
from memtend.stores.markdown import discovery, writer
from memtend.stores.markdown.writer import MarkdownWrite
from memtend.stores.targets import Target


class MarkdownStore:
    """All Markdown files as one `Store`, whose docstrings describe these methods."""

    def __init__(self, targets: Sequence[Target] = ()) -> None:
        """The targets are only for loading: a memory knows its own file."""
        self._targets = targets

    def load(self, loaded: LoadResult) -> None:
        discovery.load(self._targets, into=loaded)

    def locate(self, memories: Iterable[Memory]) -> dict[str, Memory]:
        return writer.locate(memories)

    def objection(self, memory: Memory, text: str | None) -> str | None:
        try:
            self.plan(memory, text)
        except UnwritableError as error:
            return str(error)
        except MemtendError:
            pass  # the file may be as it was again by the time of the write
        return None

    def plan(self, memory: Memory, text: str | None) -> MarkdownWrite:
        return writer.plan_write(memory, text)

    def plan_undo(self, write: MarkdownWrite, memory: Memory) -> MarkdownWrite:
        return writer.plan_undo(memory.id, memory, [write])

    def prepared(self, write: MarkdownWrite) -> AbstractContextManager[None]:
        return write.prepared()

    def make(self, write: MarkdownWrite) -> MarkdownWrite:
        write.make()
        return write

    def resume(self, write: MarkdownWrite) -> MarkdownWrite | None:
        return write if write.resume() else None

    def close(self) -> None:
        pass
