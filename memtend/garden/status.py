"""How the last gardens went, for the places where a person looks without opening Prefect."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from pydantic import ValidationError

from memtend.errors import MemtendError
from memtend.files import write_atomically
from memtend.garden import storage
from memtend.garden.models import Confirmation, LastGarden
from memtend.home import Home
from memtend.text import DAY

_FILE = "last-gardens.json"
_KEPT = 7 * DAY  # for a garden of other stores than the latest, whose trouble should not be hidden by it
_MAX_OTHERS = 20
_MAX_MESSAGES = 20


@contextmanager
def record_status(home: Home, subject: str, *, is_dry: bool) -> Iterator[LastGarden]:
    """Yield the status for a garden to fill in, and save it when the block ends.

    It is saved first as unfinished, which is how a killed run is known. A dry run's is never saved.
    """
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
    """Return the latest garden's status, and then any recent one of other stores that has something to say."""
    statuses = _read(home)
    if not statuses:
        return []
    latest = statuses[0]
    statuses = [status for status in statuses if status is latest or time.time() - status.started_at < _KEPT]
    for status in statuses:
        if not status.is_finished and not (status is latest and _is_running(home)):
            status.is_finished = True
            status.problems = ["the run was cut off before it had finished"]
    return [each for each in statuses if each is latest or each.problems or each.warnings or each.behind_cap]


def confirmations(home: Home) -> list[Confirmation]:
    """Return what a judge that has not passed calibration had confirmed, as of the last gardens."""
    latest: dict[str, Confirmation] = {}
    for status in last_gardens(home):
        for confirmation in status.confirmations:
            latest.setdefault(confirmation.memory_id, confirmation)
    return list(latest.values())


def _is_running(home: Home) -> bool:
    with suppress(MemtendError), home.garden_lock():
        return False
    return True


def _read(home: Home) -> list[LastGarden]:
    """Newest first. The next garden replaces a file that is damaged."""
    with suppress(OSError, ValidationError):
        return storage.LAST_GARDENS.load((home.path / _FILE).read_bytes())
    return []


def _save(home: Home, status: LastGarden) -> None:
    latest = replace(status, problems=_shortened(status.problems), warnings=_shortened(status.warnings))
    others = [other for other in _read(home) if other.subject != status.subject][:_MAX_OTHERS]
    with suppress(OSError, MemtendError):  # a full disk is reported by the ledger, with more at stake
        (home.path / _FILE).touch(mode=0o600)
        write_atomically(home.path / _FILE, storage.LAST_GARDENS.dump([latest, *others]).encode())


def _shortened(messages: list[str]) -> list[str]:
    """Return the first few, with anything that UTF-8 cannot hold spelt out."""
    kept = [message.encode(errors="backslashreplace").decode() for message in messages[:_MAX_MESSAGES]]
    if len(messages) > _MAX_MESSAGES:
        kept.append(f"and {len(messages) - _MAX_MESSAGES:,} more")
    return kept
