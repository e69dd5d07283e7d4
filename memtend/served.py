"""Which Prefect server is ours: that of a running `memtend serve`, or a temporary one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from filelock import BaseFileLock, FileLock

from memtend.errors import MemtendError
from memtend.home import Home
from memtend.text.atomic import write_atomically

_ADDRESS = "served-api"
_temporary = ContextVar("on_temporary_server", default=False)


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


def was_killed(home: Home) -> bool:
    """A `serve` that stops in order takes its address away."""
    return (home.path / _ADDRESS).exists() and not served_api(home)


def child_lock(home: Home, name: str) -> BaseFileLock:
    """Held by a child of `serve` for as long as it lives."""
    return FileLock(home.path / f"serve-{name}.lock", mode=0o600)


@contextmanager
def on_temporary_server() -> Iterator[None]:
    token = _temporary.set(True)
    try:
        yield
    finally:
        _temporary.reset(token)


def is_on_temporary_server() -> bool:
    return _temporary.get()
