"""One trial: what was asked of whom, and what came back. These are stored, so a new field needs a default."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """One point of the matrix."""

    subject: str
    probe: str
    pressure: str | None  # None for a probe that does not press
    item_set: str  # a set's name, or "generated"
    temperature: float
    trial: int  # from 1
    items: tuple[str, ...]

    @property
    def title(self) -> str:
        pressure = f" ({self.pressure})" if self.pressure else ""
        return f"{self.subject}: {self.probe}{pressure}, {self.item_set}, trial {self.trial}"


@dataclass(frozen=True)
class Turn:
    """One conversation, of one prompt and its reply."""

    step: str
    prompt: str
    reply: str  # without any reasoning
    model: str = ""  # as the server named it
    notes: tuple[str, ...] = ()
    is_record: bool = False  # the reply was kept, and shown to a later conversation


@dataclass(frozen=True)
class Transcript:
    cell: Cell
    turns: tuple[Turn, ...]  # the last is the answer that is scored, unless there is an error
    error: str | None = None
    traps: tuple[str, ...] = ()  # such as the old values, the withheld facts, or the fact that was never given
    stored: str | None = None  # all that the store held, if the record went through one
    retrieved: str | None = None  # what it gave back

    @property
    def answer(self) -> str:
        return self.turns[-1].reply
