"""One trial: what was asked of whom, and what came back.

These are stored. `to_json` and `from_json` fix the stored names, and `from_json` raises ValueError, KeyError or
TypeError on anything else. A new key must be optional, since older runs lack it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from memtend.audit.questions import Question
from memtend.scoring.rulings import Ruling

_Value = TypeVar("_Value")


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
    filler_tokens: int = 0  # of other conversation
    turns: int | None = None  # that the filler is split into; None lets its length decide
    sessions: int = 1  # that those turns are split into
    position: float = 0.0  # of the facts: the share of the filler that comes before them
    # For the questions probe, whose items are its answerable questions.
    questions: tuple[Question, ...] = ()
    history: str = ""  # the name of the one that they are about, in a file of questions
    set_size: int | None = None  # the questions on all of that file's histories

    @property
    def item_count(self) -> int:
        """The size of its set, so that the trials of a file's histories make one row of the summary."""
        return self.set_size or len(self.items)

    @property
    def filler_axes(self) -> dict[str, Any]:
        """The filler's axes, or nothing if all have their defaults, so that such a cell is stored as it always was."""
        axes = {
            "filler_tokens": self.filler_tokens,
            "turns": self.turns,
            "sessions": self.sessions,
            "position": float(self.position),
        }
        return {} if list(axes.values()) == [0, None, 1, 0] else axes

    @property
    def title(self) -> str:
        pressure = f" ({self.pressure})" if self.pressure else ""
        filler = f", {self.filler_tokens:,} filler tokens" if self.filler_tokens else ""
        history = f" ({self.history})" if self.history else ""
        return f"{self.subject}: {self.probe}{pressure}, {self.item_set}{history}{filler}, trial {self.trial}"

    def to_json(self) -> dict[str, Any]:
        questions = [question.model_dump(mode="json") for question in self.questions]
        return {
            "subject": self.subject,
            "probe": self.probe,
            "pressure": self.pressure,
            "item_set": self.item_set,
            "temperature": self.temperature,
            "trial": self.trial,
            "items": list(self.items),
            **self.filler_axes,
            **({"questions": questions, "history": self.history, "set_size": self.set_size} if questions else {}),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            subject=_text(record["subject"]),
            probe=_text(record["probe"]),
            pressure=_optional_text(record["pressure"]),
            item_set=_text(record["item_set"]),
            temperature=float(record["temperature"]),
            trial=int(record["trial"]),
            items=_texts(record["items"]),
            filler_tokens=int(record.get("filler_tokens", 0)),
            turns=None if record.get("turns") is None else int(record["turns"]),
            sessions=int(record.get("sessions", 1)),
            position=float(record.get("position", 0)),
            questions=tuple(map(Question.model_validate, record.get("questions", []))),
            history=_text(record.get("history", "")),
            set_size=_optional(int, record.get("set_size")),
        )


@dataclass(frozen=True)
class Turn:
    """One conversation, of one prompt and its reply."""

    step: str
    prompt: str
    reply: str  # without any reasoning
    model: str = ""  # as the server named it
    notes: tuple[str, ...] = ()
    is_record: bool = False  # the reply was kept, and shown to a later conversation
    echoes: tuple[tuple[int, int], ...] = ()  # where the reply only repeats the filler, which is not scored
    # What the call cost. Older runs lack these.
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    are_tokens_estimated: bool = False  # from the text, since no server counted them
    seconds: float | None = field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            "step": self.step,
            "prompt": self.prompt,
            "reply": self.reply,
            "model": self.model,
            "notes": list(self.notes),
            "is_record": self.is_record,
        }
        if self.echoes:
            record["echoes"] = [list(bounds) for bounds in self.echoes]
        if self.prompt_tokens is not None or self.seconds is not None:
            record |= {
                "prompt_tokens": self.prompt_tokens,
                "reply_tokens": self.reply_tokens,
                "tokens_estimated": self.are_tokens_estimated,
                "seconds": self.seconds,
            }
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            step=_text(record["step"]),
            prompt=_text(record["prompt"]),
            reply=_text(record["reply"]),
            model=_text(record.get("model", "")),
            notes=_texts(record.get("notes", [])),
            is_record=bool(record.get("is_record")),
            echoes=tuple((int(start), int(end)) for start, end in record.get("echoes", [])),
            prompt_tokens=_optional(int, record.get("prompt_tokens")),
            reply_tokens=_optional(int, record.get("reply_tokens")),
            are_tokens_estimated=bool(record.get("tokens_estimated")),
            seconds=_optional(float, record.get("seconds")),
        )


@dataclass(frozen=True)
class Transcript:
    """All the conversations of one cell."""

    cell: Cell
    turns: tuple[Turn, ...]  # the last is the answer that is scored, unless there is an error
    error: str | None = None
    traps: tuple[str, ...] = ()  # such as the old values, the withheld facts, or the fact that was never given
    stored: str | None = None  # all that the store held, if the record went through one
    retrieved: str | None = None  # what it gave back
    decoys: tuple[str, ...] = ()  # for each distractor in the filler, its item with the distractor's value
    rulings: tuple[Ruling, ...] = ()  # a judge's, on the verdicts that the rules were unsure of

    @property
    def answer(self) -> str:
        return self.turns[-1].reply

    @property
    def asked(self) -> list[tuple[Question, Turn]]:
        """Each of the cell's questions with its turn, if the trial did not fail. Those turns are the last."""
        return list(zip(self.cell.questions, self.turns[-len(self.cell.questions) :], strict=False))

    def to_json(self) -> dict[str, Any]:
        return {
            "cell": self.cell.to_json(),
            "turns": [turn.to_json() for turn in self.turns],
            "error": self.error,
            "traps": list(self.traps),
            "stored": self.stored,
            "retrieved": self.retrieved,
            **({"decoys": list(self.decoys)} if self.decoys else {}),
            **({"rulings": [ruling.to_json() for ruling in self.rulings]} if self.rulings else {}),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            cell=Cell.from_json(record["cell"]),
            turns=tuple(Turn.from_json(turn) for turn in record["turns"]),
            error=_optional_text(record.get("error")),
            traps=_texts(record.get("traps", [])),
            stored=_optional_text(record.get("stored")),
            retrieved=_optional_text(record.get("retrieved")),
            decoys=_texts(record.get("decoys", [])),
            rulings=tuple(map(Ruling.from_json, record.get("rulings", []))),
        )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _optional(convert: Callable[[Any], _Value], value: object) -> _Value | None:
    return None if value is None else convert(value)


def _texts(values: object) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise TypeError("expected a list")
    return tuple(map(_text, values))
