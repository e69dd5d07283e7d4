"""What came of a form, kept for the page that the browser is sent to next."""

import secrets
from collections import deque
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    message: str
    problems: tuple[str, ...] = ()
    typed: str | None = None  # words that were refused, and must not be lost
    about: str | None = None  # the question that they were for
    id: str = field(default_factory=lambda: secrets.token_hex(6))


class Notes:
    """Only the id goes in the address, so no link can put words on the page."""

    def __init__(self) -> None:
        self._latest: deque[Note] = deque(maxlen=200)

    def add(self, note: Note) -> None:
        self._latest.append(note)

    def get(self, note_id: str | None) -> Note | None:
        return next((note for note in self._latest.copy() if note.id == note_id), None)
