"""What an audit questions."""

from contextlib import AbstractContextManager
from threading import Event
from typing import Protocol

from memtend.audit.talk import Ask
from memtend.audit.transcript import Cell


class Subject(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def server(self) -> str:
        """Subjects with the same one share its `concurrency`."""

    @property
    def concurrency(self) -> int: ...

    @property
    def store(self) -> str | None:
        """The store that its records pass through."""

    @property
    def has_own_memory(self) -> bool:
        """If so, a conversation changes it, and can be neither repeated nor replayed."""

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        """Gives the way to hold that trial's conversations."""


def is_bare(subject: Subject) -> bool:
    """Whether its trials are nothing but their calls, which can be made anywhere and replayed."""
    return not (subject.store or subject.has_own_memory)
