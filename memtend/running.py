"""What is running from this home: its Prefect server, and its flow runs.

The server is that of a running `memtend serve`, or a temporary one. Each flow run has a record and holds that record's
lock. The system frees a lock however its process ends, so a live run can be told from a killed one, which Prefect
cannot do.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from memtend.errors import MemtendError
from memtend.files import write_atomically
from memtend.home import Home

LONG_RUN_HOURS = 12

_ADDRESS_FILE = "served-api"
_temporary = ContextVar("on_temporary_server", default=False)


@contextmanager
def announced(home: Home, api: str) -> Iterator[None]:
    """Publish the address of the server that `memtend serve` runs, for the length of the block."""
    (home.path / _ADDRESS_FILE).touch(mode=0o600)  # the address may hold a password
    write_atomically(home.path / _ADDRESS_FILE, api.encode())
    try:
        yield
    finally:
        withdraw(home)


def withdraw(home: Home) -> None:
    """Remove the published address."""
    (home.path / _ADDRESS_FILE).unlink(missing_ok=True)


def served_api(home: Home) -> str | None:
    """Return the address of the running `memtend serve`, or None.

    An address that a killed server left behind may be another program's by now, so the lock decides.
    """
    with suppress(FileNotFoundError):
        api = (home.path / _ADDRESS_FILE).read_text()
        try:
            with home.serve_lock():
                return None
        except MemtendError:
            return api or None
    return None


def was_killed(home: Home) -> bool:
    """Whether the last `memtend serve` was killed. One that stops in order takes its address away."""
    return (home.path / _ADDRESS_FILE).exists() and not served_api(home)


def child_lock(home: Home, name: str) -> BaseFileLock:
    """Return the lock that a child of `serve` holds for as long as it lives."""
    return FileLock(home.path / f"serve-{name}.lock", mode=0o600)


@contextmanager
def on_temporary_server() -> Iterator[None]:
    """Mark the block as running on a Prefect server that ends with it."""
    token = _temporary.set(True)
    try:
        yield
    finally:
        _temporary.reset(token)


def is_on_temporary_server() -> bool:
    return _temporary.get()


class RunRecord(BaseModel):
    """One flow run that this home has started."""

    id: str
    flow: str
    started: float
    is_quiet: bool = False  # the webhook need not be told of it
    is_elsewhere: bool = False  # it was reported as crashed, but ran on a server that has not been seen since
    ended: float | None = None  # a killed run never says
    was_stopped: bool = False  # by a signal that it could catch

    @property
    def title(self) -> str:
        return f"the {self.flow} run of {time.strftime('%Y-%m-%d %H:%M', time.localtime(self.started))}"

    @property
    def is_long(self) -> bool:
        return time.time() - self.started > LONG_RUN_HOURS * 3600


@dataclass(frozen=True)
class RunRecords:
    """The folder of run records, with their locks."""

    folder: Path

    @classmethod
    def of(cls, home: Home) -> "RunRecords":
        return cls(home.path / "running")

    def all(self) -> list[RunRecord]:
        """Return the records that can be read, oldest first."""
        found = (self._read(file.stem) for file in self.folder.glob("*.json"))
        return sorted(filter(None, found), key=lambda record: record.started)

    def save(self, record: RunRecord) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self.folder / f"{record.id}.json", record.model_dump_json().encode())

    def remove(self, run_id: str) -> None:
        for suffix in ("json", "lock"):
            with suppress(OSError):  # Windows keeps a lock's file while it is held
                (self.folder / f"{run_id}.{suffix}").unlink()

    @contextmanager
    def held(self, record: RunRecord) -> Iterator[None]:
        """Save and lock the record while its run lasts, and note how the run ended.

        A full disk is for the flow to report, so it is passed over here.
        """
        with ExitStack() as stack:
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, exist_ok=True)
                stack.enter_context(self._lock(record.id))
                self.save(record)
            try:
                yield
            except BaseException as error:
                is_ctrl_c = isinstance(error, KeyboardInterrupt)  # whoever pressed it knows
                record.is_quiet |= is_ctrl_c
                record.was_stopped = not (is_ctrl_c or isinstance(error, Exception))
                raise
            else:
                if not record.is_quiet:
                    with suppress(OSError):
                        self._failure(record.flow).unlink()
            finally:
                record.ended = time.time()
                with suppress(OSError):
                    self.save(record)

    @contextmanager
    def claimed(self, run_id: str) -> Iterator[RunRecord | None]:
        """Lock a record and give it as it now is; None if its run is alive or another process has it."""
        lock = self._lock(run_id)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            yield None
            return
        try:
            yield self._read(run_id)
        finally:
            lock.release()

    def note_failure(self, flow: str, news: str) -> None:
        """Keep the news of a failure for `doctor`, until a run of the flow gets to its end."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self._failure(flow), news.encode())

    def failures(self) -> list[str]:
        return [file.read_text(encoding="utf-8") for file in sorted(self.folder.glob("*.failure"))]

    def _failure(self, flow: str) -> Path:
        return self.folder / f"{flow}.failure"

    def _lock(self, run_id: str) -> BaseFileLock:
        return FileLock(self.folder / f"{run_id}.lock", mode=0o600)

    def _read(self, run_id: str) -> RunRecord | None:
        try:
            return RunRecord.model_validate_json((self.folder / f"{run_id}.json").read_bytes())
        except (OSError, ValidationError):
            return None
