"""A run's one cache: the log of what has finished, from which a retry or a resumed run takes its answers.

Each line of calls.jsonl is a JSON pair of a key and a record. The record is a model call, or a whole trial where
the calls alone would not rebuild it. Keys and records are spelled out here, so that renaming a class or a field
cannot change them.
"""

import hashlib
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtend.audit.models import Cell, Transcript, Turn
from memtend.files import writing

LOG_FILE = "calls.jsonl"
_LEGACY_TRIALS_FILE = "finished.jsonl"  # 0.1.0 kept whole trials apart


class LogFile:
    """A file of keys and records that only grows, and that a kill cannot spoil. Many threads may add to it at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._appending = threading.Lock()

    def append(self, key: str, record: dict[str, Any]) -> None:
        line = json.dumps([key, record])
        with writing(self._path), self._appending, self._path.open("a", encoding="ascii") as stream:
            stream.write(f"\n{line}")  # the break comes first, to end a line that a kill cut short

    def replay(self, take: Callable[[str, dict[str, Any]], None]) -> None:
        """Give each key and record to `take`, which may raise at one that is damaged."""
        if not self._path.exists():
            return
        for line in self._path.read_bytes().split(b"\n"):
            with suppress(ValueError, KeyError, TypeError, RecursionError):  # a damaged line is asked again
                take(*json.loads(line))


class CallLog:
    """The finished calls and trials of one audit. Many threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        self._file = LogFile(folder / LOG_FILE)
        self._calls: dict[str, Turn] = {}
        self._trials: dict[Cell, Transcript] = {}
        LogFile(folder / _LEGACY_TRIALS_FILE).replay(self._take)
        self._file.replay(self._take)

    def call(self, cell: Cell, step: str, prompt: str) -> Turn | None:
        """Return that call of the cell, if it has finished."""
        return self._calls.get(call_key(cell, step, prompt)) or self._calls.get(legacy_call_key(cell, step, prompt))

    def add_call(self, cell: Cell, turn: Turn) -> None:
        key = call_key(cell, turn.step, turn.prompt)
        self._file.append(key, turn.to_json())
        self._calls[key] = turn

    def trial(self, cell: Cell) -> Transcript | None:
        """Return the cell's transcript, if it was logged whole."""
        return self._trials.get(cell)

    def add_trial(self, transcript: Transcript) -> None:
        self._file.append(cell_key(transcript.cell), transcript.to_json())
        self._trials[transcript.cell] = transcript

    def _take(self, key: str, record: dict[str, Any]) -> None:
        if "cell" in record:
            transcript = Transcript.from_json(record)
            self._trials[transcript.cell] = transcript
        else:
            self._calls[key] = Turn.from_json(record)


def cell_key(cell: Cell) -> str:
    """Return the key of a whole trial."""
    return _hash(json.dumps(_coordinates(cell)))


def call_key(cell: Cell, step: str, prompt: str) -> str:
    """Return the key of one call."""
    return _hash(json.dumps([*_coordinates(cell), step, prompt]))


def legacy_call_key(cell: Cell, step: str, prompt: str) -> str:
    """Return the key under which 0.1.0 stored a call. It is read, and never written."""
    text = "(Cell(subject={!r}, probe={!r}, pressure={!r}, item_set={!r}, temperature={!r}, trial={!r}, items={!r}), "
    return _hash(text.format(*_coordinates(cell)) + f"{step!r}, {prompt!r})")


def _coordinates(cell: Cell) -> list[object]:
    first = [cell.subject, cell.probe, cell.pressure, cell.item_set, float(cell.temperature), cell.trial, cell.items]
    return [*first, *cell.filler_axes.values(), *([cell.history] if cell.history else [])]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:32]
