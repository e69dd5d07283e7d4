"""What one check found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from memtend.errors import MemtendError
from memtend.secrets import masked

Status = Literal["ok", "warning", "fault", "skipped"]
Note = tuple[Status, str]  # a warning or a fault says how to fix it


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Status
    message: str


def results(check: str, notes: Iterable[Note]) -> Iterator[Diagnosis]:
    """Give it a generator: whatever that raises is one more fault, and the other checks go on."""
    try:
        for status, message in notes:
            yield Diagnosis(check, status, _line(message))
    except MemtendError as error:
        yield Diagnosis(check, "fault", _line(str(error)))
    except Exception as error:  # such as from another package's store
        yield Diagnosis(check, "fault", _line(f"the check itself failed, with {type(error).__name__}: {error}"))


def _line(message: str) -> str:
    return " ".join(masked(message).split())
