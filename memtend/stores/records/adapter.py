"""Makes the garden's `Store` out of any `RecordStore`: identity, conflicts, recovery and undo, written once."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.memory import Form, Memory, digest
from memtend.stores.base import LoadResult
from memtend.stores.catalogue import Repositories
from memtend.stores.records import Record, RecordStore
from memtend.stores.records.summary import rewritten
from memtend.stores.records.writing import RecordWrite
from memtend.text.masking import masked


class RecordStoreAdapter:
    def __init__(self, name: str, store: RecordStore, catalogue: Repositories, repository: str | None) -> None:
        """`repository` names the one that all of the store's records speak of, if there is one."""
        self._name, self._store = name, store
        self._catalogue, self._repository = catalogue, repository

    def load(self, loaded: LoadResult) -> None:
        found: dict[str, Memory] = {}
        try:
            with self._asking():
                for record in self._store.records():
                    memory = self._memory(record)
                    found[memory.id] = memory
            loaded.stores.add(self._name)
        except MemtendError as error:
            loaded.problems.append(f"the store {self._name} was not read whole: {error}")
            loaded.records.update(memory.source for memory in found.values())
        for memory in found.values():
            loaded.add(memory)

    def locate(self, memories: Iterable[Memory]) -> dict[str, Memory]:
        with self._asking():
            records = [self._store.current(_record(memory)) for memory in memories]
        return {memory.id: memory for memory in map(self._memory, filter(None, records))}

    def objection(self, memory: Memory, text: str | None) -> str | None:
        with self._asking():
            return None if text is None else self._store.objection(rewritten(_record(memory), text))

    def plan(self, memory: Memory, text: str | None) -> RecordWrite:
        if objection := self.objection(memory, text):
            raise UnwritableError(objection)
        old = self._standing(_record(memory))
        if old is None:
            raise ConflictError("the memory is no longer the text that was asked about")
        return RecordWrite(old, None) if text is None else self._replacement(old, rewritten(old, text))

    def plan_undo(self, write: RecordWrite, memory: Memory) -> RecordWrite:
        assert write.old is not None
        if write.result is None:
            return RecordWrite(None, write.old)
        now = self._standing(_record(write.result))
        if now is None:
            raise ConflictError(f"the memory in {self._name} has been changed or forgotten since")
        return self._replacement(now, replace(now, text=write.old.text, summary=write.old.summary))

    def prepared(self, write: RecordWrite) -> AbstractContextManager[None]:
        return nullcontext()

    def make(self, write: RecordWrite) -> RecordWrite:
        with self._asking():
            if write.old and write.new:
                return self._made(write, self._store.replace(write.old, write.new))
            if write.new:
                return self._made(write, self._store.restore(write.new))
            assert write.old is not None
            self._store.forget(write.old)
            return write

    def resume(self, write: RecordWrite) -> RecordWrite | None:
        if write.old is None:
            return self.make(write)  # restoring can be repeated
        with self._asking():
            if write.new is None:
                return None if self._store.current(write.old) else write
            result = self._standing(write.new)
            # A store with no way to update adds the new text first, and removes the old one after.
            if result and (leftover := self._standing(write.old)):
                self._store.forget(leftover)
            return self._made(write, result) if result else None

    def close(self) -> None:
        with suppress(MemtendError), self._asking():  # every write has had its answer by now
            self._store.close()

    def _replacement(self, old: Record, new: Record) -> RecordWrite:
        if self._standing(new):  # the two would merge, and an undo would take both away
            raise UnwritableError(f"{self._name} has a memory with those very words beside this one; forget this one")
        return RecordWrite(old, new)

    def _standing(self, record: Record) -> Record | None:
        """The record as it is now, if it has that text."""
        with self._asking():
            now = self._store.current(record)
        return now if now and now.text == record.text else None

    def _made(self, write: RecordWrite, result: Record) -> RecordWrite:
        return replace(write, result=self._memory(result))

    def _memory(self, record: Record) -> Memory:
        known = self._catalogue.spoken_of(record, self._repository)
        return Memory(
            id=digest(self._name, record.key, record.text),
            store=self._name,
            source=f"{self._name}:{record.key}",
            line=1,
            text=record.text,
            form=Form.PARAGRAPH,
            repository=known[0].root if known else None,
            written_at=record.written_at,
            record=record,
            known=known,
        )

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """A third party's store may raise anything, which must not end the run for the other stores."""
        try:
            yield
        except MemtendError:
            raise
        except Exception as error:
            raise MemtendError(masked(f"{self._name} failed with {type(error).__name__}: {error}")) from error


def _record(memory: Memory) -> Record:
    assert memory.record is not None
    return memory.record
