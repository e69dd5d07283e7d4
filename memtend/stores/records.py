"""Makes the garden's `Store` out of any `RecordStore`: identity, conflicts, recovery and undo, written once."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from memtend.errors import ConflictError, MemtendError, TransientError, UnwritableError
from memtend.models import Form, Memory, Record, digest
from memtend.secrets import masked
from memtend.stores.base import LoadResult, RecordStore
from memtend.stores.repositories import Repositories

# For keeping a record's summary from contradicting its corrected text.
_WORD = re.compile(r"\w(?:[\w./:@-]*\w)?")
_NAME_PART = re.compile(r"[^\W_]+")
_SMALL_CHANGE = 0.6  # the least share of words that stay
_SUMMARY_LENGTH = 120
_FILLER = frozenset("a an and are as at by for from in is it of on or the to with".split())


@dataclass(frozen=True)
class RecordWrite:
    """A change to one record, as the journal keeps it."""

    old: Record | None  # None to restore a forgotten record
    new: Record | None  # None to forget
    result: Memory | None = None  # known once the write is made, since the store chooses the key

    @property
    def moved(self) -> dict[str, Memory]:
        """A record has no neighbours for a write to disturb."""
        return {}


class RecordStoreAdapter:
    """A `RecordStore` as a `Store`, whose docstrings describe these methods."""

    def __init__(self, name: str, store: RecordStore, repositories: Repositories, repository: str | None) -> None:
        """`repository` names the one that all of the store's records speak of, if there is one."""
        self._name, self._store = name, store
        self._repositories, self._repository = repositories, repository

    def load(self, loaded: LoadResult) -> None:
        found: dict[str, Memory] = {}
        try:
            with self._translating_errors():
                for record in self._store.records():
                    memory = self._memory(record)
                    found[memory.id] = memory
            loaded.stores.add(self._name)
        except MemtendError as error:
            loaded.problems.append(f"the store {self._name} was not read whole: {error}")
            loaded.records.update(memory.source for memory in found.values())
            if isinstance(error, TransientError):
                loaded.transient = error
        for memory in found.values():
            loaded.add(memory)

    def locate(self, memories: Iterable[Memory]) -> dict[str, Memory]:
        with self._translating_errors():
            records = [self._store.current(_record(memory)) for memory in memories]
        found = [self._memory(record) for record in records if record]
        return {memory.id: memory for memory in found}

    def objection(self, memory: Memory, text: str | None) -> str | None:
        with self._translating_errors():
            return None if text is None else self._store.objection(rewritten(_record(memory), text))

    def plan(self, memory: Memory, text: str | None) -> RecordWrite:
        if objection := self.objection(memory, text):
            raise UnwritableError(objection)
        old = self._current_if_same(_record(memory))
        if old is None:
            raise ConflictError("the memory is no longer the text that was asked about")
        return RecordWrite(old, None) if text is None else self._replacement(old, rewritten(old, text))

    def plan_undo(self, write: RecordWrite, memory: Memory) -> RecordWrite:
        assert write.old is not None
        if write.result is None:
            return RecordWrite(None, write.old)
        now = self._current_if_same(_record(write.result))
        if now is None:
            raise ConflictError(f"the memory in {self._name} has been changed or forgotten since")
        return self._replacement(now, replace(now, text=write.old.text, summary=write.old.summary))

    def prepared(self, write: RecordWrite) -> AbstractContextManager[None]:
        return nullcontext()

    def make(self, write: RecordWrite) -> RecordWrite:
        with self._translating_errors():
            if write.old and write.new:
                return self._with_result(write, self._store.replace(write.old, write.new))
            if write.new:
                return self._with_result(write, self._store.restore(write.new))
            assert write.old is not None
            self._store.forget(write.old)
            return write

    def resume(self, write: RecordWrite) -> RecordWrite | None:
        if write.old is None:
            return self.make(write)  # restoring can be repeated
        with self._translating_errors():
            if write.new is None:
                return None if self._store.current(write.old) else write
            result = self._current_if_same(write.new)
            # A store with no way to update adds the new text first, and removes the old one after.
            if result and (leftover := self._current_if_same(write.old)):
                self._store.forget(leftover)
            return self._with_result(write, result) if result else None

    def close(self) -> None:
        with suppress(MemtendError), self._translating_errors():  # every write has had its answer by now
            self._store.close()

    def _replacement(self, old: Record, new: Record) -> RecordWrite:
        if self._current_if_same(new):  # the two would merge, and an undo would take both away
            raise UnwritableError(f"{self._name} has a memory with those very words beside this one; forget this one")
        return RecordWrite(old, new)

    def _current_if_same(self, record: Record) -> Record | None:
        """The record as it is now, if it has that text."""
        with self._translating_errors():
            now = self._store.current(record)
        return now if now and now.text == record.text else None

    def _with_result(self, write: RecordWrite, result: Record) -> RecordWrite:
        return replace(write, result=self._memory(result))

    def _memory(self, record: Record) -> Memory:
        known = self._repositories.mentioned_in(record, self._repository)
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
    def _translating_errors(self) -> Iterator[None]:
        """A third party's store may raise anything, which must not end the run for the other stores."""
        try:
            yield
        except MemtendError:
            raise
        except Exception as error:
            raise MemtendError(masked(f"{self._name} failed with {type(error).__name__}: {error}")) from error


def rewritten(record: Record, text: str) -> Record:
    """Return the record with that text. Its summary takes the same corrections, or becomes the text's first line."""
    if not record.summary:
        return replace(record, text=text)
    summary = _corrected(record.summary, record.text, text) or _first_line(text)
    return replace(record, text=text, summary=summary)


def _corrected(summary: str, old: str, new: str) -> str | None:
    """Return the summary with the words swapped that the text had swapped; None if that would not make it true."""
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    if matcher.ratio() < _SMALL_CHANGE:
        return None
    swaps: dict[str, str] = {}
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            swaps |= zip(old_words[start:end], new_words[new_start:new_end], strict=True)
        elif tag != "equal" and "not" in _parts(" ".join(old_words[start:end] + new_words[new_start:new_end])):
            return None
    if any(word in swaps and old_words.count(word) > 1 for word in _WORD.findall(summary)):
        return None  # there is no telling which of them the summary means
    corrected = _WORD.sub(lambda match: swaps.get(match[0], match[0]), summary)
    dropped = _parts(old) - _parts(new) - _FILLER
    return None if _parts(corrected) & dropped else corrected


def _parts(text: str) -> set[str]:
    return set(_NAME_PART.findall(text.lower()))


def _first_line(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return textwrap.shorten(line, _SUMMARY_LENGTH, placeholder="...").removeprefix("...") or line[:_SUMMARY_LENGTH]


def _record(memory: Memory) -> Record:
    assert memory.record is not None
    return memory.record
