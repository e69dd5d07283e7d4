"""A run's folder: its plan, and every call that has finished."""

import json
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from memtend.audit.plan import Plan
from memtend.audit.transcript import Turn
from memtend.errors import UsageError
from memtend.files import FileError, write_atomically
from memtend.home import Home

PLAN_FILE = "run.json"

_CALL = TypeAdapter(tuple[str, Turn])


def start_run(plan: Plan) -> None:
    """Make the run's folders, so that one that cannot be written is refused before any call."""
    for folder in folders_of(plan):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / PLAN_FILE, plan.model_dump_json(indent=2).encode())
        except OSError as error:
            raise UsageError(f"cannot write results in {folder}: {error.strerror}") from error
        except FileError as error:
            raise UsageError(str(error)) from error


def folders_of(plan: Plan) -> list[Path]:
    """Its own folder in our home, which is always kept, then the one that the user asked for."""
    return [Home.open().audits / plan.id, *([Path(plan.out)] if plan.out else [])]


def find_run(name: str) -> Path:
    """The folder of a run, given as a folder or as an id."""
    for folder in (Path(name).expanduser(), Home.open().audits / name):
        if name and folder.is_dir():
            return folder
    raise UsageError(f"{name} is neither a folder nor a run in {Home.open().audits}")


def load_plan(name: str) -> Plan:
    file = find_run(name) / PLAN_FILE
    try:
        plan = Plan.model_validate_json(file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot resume from {file}: {error.strerror}") from error
    except ValidationError as error:
        raise UsageError(f"cannot resume from {file}: it is damaged, or from a newer memtend") from error
    plan.check(str(file))
    return plan


class CallLog:
    """Finished calls, a line each. A retry or a resumed run takes its answers from here."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "calls.jsonl"
        self._lock = threading.Lock()
        self._turns: dict[str, Turn] = {}
        for line in self._path.read_bytes().split(b"\n") if self._path.exists() else ():
            with suppress(ValidationError):  # a kill may have cut the line short
                key, turn = _CALL.validate_json(line)
                self._turns[key] = turn

    def get(self, key: str) -> Turn | None:
        return self._turns.get(key)

    def add(self, key: str, turn: Turn) -> None:
        try:
            with self._lock, self._path.open("a", encoding="ascii") as stream:
                stream.write(f"\n{json.dumps([key, asdict(turn)])}")  # the break first, to end a torn line
        except OSError as error:
            raise FileError(f"cannot write {self._path}: {error.strerror}") from error
        self._turns[key] = turn
