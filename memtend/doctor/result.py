"""What one check found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from memtend.errors import MemtendError
from memtend.secrets import masked

Severity = Literal["ok", "warning", "fault", "skipped"]
Observation = tuple[Severity, str]  # a warning or a fault says how to fix it


@dataclass(frozen=True)
class Diagnosis:
    """One line of the doctor's report."""

    check: str
    status: Severity
    message: str

    def to_json(self) -> dict[str, str]:
        return {"check": self.check, "status": self.status, "message": self.message}


def diagnose(check: str, observations: Iterable[Observation]) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each of a check's observations, with secrets masked.

    Give it a generator: whatever that raises is one more fault, and the other checks go on.
    """
    try:
        for status, message in observations:
            yield Diagnosis(check, status, _line(message))
    except MemtendError as error:
        yield Diagnosis(check, "fault", _line(str(error)))
    except Exception as error:  # such as from another package's store
        yield Diagnosis(check, "fault", _line(f"the check itself failed, with {type(error).__name__}: {error}"))


def _line(message: str) -> str:
    return " ".join(masked(message).split())
