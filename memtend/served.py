"""How other commands find the Prefect server of a running `memtend serve`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memtend.errors import MemtendError
from memtend.home import Home
from memtend.text.atomic import write_atomically

_ADDRESS = "served-api"


@contextmanager
def announced(home: Home, api: str) -> Iterator[None]:
    (home.path / _ADDRESS).touch(mode=0o600)  # the address may hold a password
    write_atomically(home.path / _ADDRESS, api.encode())
    try:
        yield
    finally:
        withdraw(home)


def withdraw(home: Home) -> None:
    (home.path / _ADDRESS).unlink(missing_ok=True)


def served_api(home: Home) -> str | None:
    """An address that a killed server left behind may be another program's by now, so the lock decides."""
    with suppress(FileNotFoundError):
        api = (home.path / _ADDRESS).read_text()
        try:
            with home.serve_lock():
                return None
        except MemtendError:
            return api or None
    return None
