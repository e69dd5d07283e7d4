"""How the last gardens went, for the places where a person looks without opening Prefect."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, TypeAdapter, ValidationError

from memtend.errors import MemtendError
from memtend.files import write_atomically
from memtend.home import Home
from memtend.text import DAY

_FILE = "last-gardens.json"
_KEPT = 7 * DAY  # for a garden of other stores than the latest, whose trouble should not be hidden by it
_MAX_MESSAGES = 20


class LastGarden(BaseModel):
    """It is stored as JSON, so a new field needs a default."""

    subject: str  # what was gardened
    started_at: float
    is_finished: bool = False
    problems: list[str] = []
    warnings: list[str] = []  # no failure yet, such as a model that is down
    behind_cap: int = 0  # questions that wait for others to be answered


_STATUSES = TypeAdapter(list[LastGarden])


@contextmanager
def recorded(home: Home, subject: str, *, is_dry: bool) -> Iterator[LastGarden]:
    """For the garden to fill in. It is saved first as unfinished, which is how a killed run is known."""
    status = LastGarden(subject=subject, started_at=time.time())
    if is_dry:
        yield status
        return
    _save(home, status)
    try:
        yield status
    except Exception as error:
        status.problems = [f"the run failed: {error}"]
        status.is_finished = True
        raise
    else:
        status.is_finished = True
    finally:
        _save(home, status)


def last_gardens(home: Home) -> list[LastGarden]:
    """The latest, and then any recent one of other stores that has something to say."""
    statuses = _read(home)
    if not statuses:
        return []
    latest = statuses[0]
    statuses = [status for status in statuses if status is latest or time.time() - status.started_at < _KEPT]
    for status in statuses:
        if not status.is_finished and not (status is latest and _is_running(home)):
            status.is_finished, status.problems = True, ["the run was cut off before it had finished"]
    return [each for each in statuses if each is latest or each.problems or each.warnings or each.behind_cap]


def _is_running(home: Home) -> bool:
    with suppress(MemtendError), home.garden_lock():
        return False
    return True


def _read(home: Home) -> list[LastGarden]:
    """Newest first. The next garden replaces a file that is damaged."""
    with suppress(OSError, ValidationError):
        return _STATUSES.validate_json((home.path / _FILE).read_bytes())
    return []


def _save(home: Home, status: LastGarden) -> None:
    def short(messages: list[str]) -> list[str]:
        more = [f"and {len(messages) - _MAX_MESSAGES:,} more"] if len(messages) > _MAX_MESSAGES else []
        return [message.encode(errors="backslashreplace").decode() for message in messages[:_MAX_MESSAGES]] + more

    kept = status.model_copy(update={"problems": short(status.problems), "warnings": short(status.warnings)})
    others = [other for other in _read(home) if other.subject != status.subject][:_MAX_MESSAGES]
    with suppress(OSError, MemtendError):  # a full disk is reported by the ledger, with more at stake
        (home.path / _FILE).touch(mode=0o600)
        write_atomically(home.path / _FILE, _STATUSES.dump_json([kept, *others]))
