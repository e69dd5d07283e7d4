"""An audit's one cache: the log of what has finished, from which a retry or a resumed run takes its answers.

Each line of calls.jsonl is a JSON pair of a key and a record. The record is a model call, or a whole trial where
the calls alone would not rebuild it. Keys and records are spelled out here, so that renaming a class or a field
cannot change them.
"""

import hashlib
import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtend.audit.models import Cell, Transcript, Turn
from memtend.files import writing

LOG_FILE = "calls.jsonl"
_LEGACY_TRIALS_FILE = "finished.jsonl"  # 0.1.0 kept whole trials apart


class CallLog:
    """The finished calls and trials of one run. Many threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / LOG_FILE
        self._appending = threading.Lock()
        self._calls: dict[str, Turn] = {}
        self._trials: dict[Cell, Transcript] = {}
        self._load(folder / _LEGACY_TRIALS_FILE)
        self._load(self._path)

    def call(self, cell: Cell, step: str, prompt: str) -> Turn | None:
        """Return that call of the cell, if it has finished."""
        return self._calls.get(call_key(cell, step, prompt)) or self._calls.get(legacy_call_key(cell, step, prompt))

    def add_call(self, cell: Cell, turn: Turn) -> None:
        key = call_key(cell, turn.step, turn.prompt)
        self._append(key, turn.to_json())
        self._calls[key] = turn

    def trial(self, cell: Cell) -> Transcript | None:
        """Return the cell's transcript, if it was logged whole."""
        return self._trials.get(cell)

    def add_trial(self, transcript: Transcript) -> None:
        self._append(cell_key(transcript.cell), transcript.to_json())
        self._trials[transcript.cell] = transcript

    def _append(self, key: str, record: dict[str, Any]) -> None:
        line = json.dumps([key, record])
        with writing(self._path), self._appending, self._path.open("a", encoding="ascii") as stream:
            stream.write(f"\n{line}")  # the break comes first, to end a line that a kill cut short

    def _load(self, path: Path) -> None:
        if not path.exists():
            return
        for line in path.read_bytes().split(b"\n"):
            with suppress(ValueError, KeyError, TypeError, RecursionError):  # a damaged line is asked again
                key, record = json.loads(line)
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
    return [cell.subject, cell.probe, cell.pressure, cell.item_set, float(cell.temperature), cell.trial, cell.items]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:32]
