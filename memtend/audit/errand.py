"""A cell with all that another machine needs to probe it."""

from collections.abc import Callable
from threading import Event

from memtend.audit.probes import PROBES
from memtend.audit.prompts import Templates
from memtend.audit.subject import Subject
from memtend.audit.talk import Conversation
from memtend.audit.transcript import Cell, Transcript, Turn
from memtend.errors import MemtendError
from memtend.memory import digest

Calls = dict[str, Turn]  # finished ones, by their keys in the call log

INTERRUPTED = "the sweep was interrupted"


def call_key(cell: Cell, step: str, prompt: str) -> str:
    return digest(cell, step, prompt)


class RemoteCell:
    def __init__(self, cell: Cell, subject: Subject, templates: Templates, gaps: int, calls: Calls) -> None:
        self.cell = cell
        self.calls = calls
        self._subject, self._templates, self._gaps = subject, templates, gaps

    def probe(self, is_stopping: Callable[[], bool]) -> Transcript:
        """Adds to `calls` as it goes, so that neither a retry nor a resumed run repeats one."""

        def ask(step: str, prompt: str) -> Turn:
            key = call_key(self.cell, step, prompt)
            if key not in self.calls:
                if is_stopping():
                    raise MemtendError(INTERRUPTED)
                self.calls[key] = converse(step, prompt)
            return self.calls[key]

        with self._subject.trial(self.cell, Event()) as converse:
            talk = Conversation(self.cell, self._templates, ask, gaps=self._gaps)
            PROBES[self.cell.probe].run(talk)
        return talk.transcript()
