"""The folder that holds memtend's state, and the locks on it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from memtend.errors import MemtendError, UsageError


@dataclass(frozen=True)
class Home:
    """The state folder, with the place of each thing in it."""

    path: Path

    @classmethod
    def open(cls) -> "Home":
        """Return the folder that MEMTEND_HOME names, else the user's data folder, and make it if need be."""
        path = Path(os.environ.get("MEMTEND_HOME") or platformdirs.user_data_dir("memtend"))
        path = path.expanduser().resolve()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot keep state in {path}: {error.strerror}. Set MEMTEND_HOME.") from error
        home = cls(path)
        if path.stat().st_mode & 0o077:
            home._make_folders_private()
        return home

    def _make_folders_private(self) -> None:
        """The mode of a folder that the user made is theirs to choose, so each of ours in it is private instead."""
        for folder in (self.prefect, self.cache, self.mirrors, self.audits):
            with suppress(OSError):  # whatever goes on to write there says why it cannot
                folder.mkdir(mode=0o700, exist_ok=True)
                if folder.stat().st_mode & 0o077 and not folder.is_symlink():
                    folder.chmod(0o700)

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.sqlite"

    @property
    def prefect(self) -> Path:
        return self.path / "prefect"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def mirrors(self) -> Path:
        return self.path / "mirrors"

    @property
    def audits(self) -> Path:
        return self.path / "audits"

    @property
    def calibrations(self) -> Path:
        return self.path / "calibrated.json"

    def audit_lock(self, run_id: str) -> AbstractContextManager[None]:
        """Lock one audit against a second process that would resume it."""
        return self._lock(f"audits/{run_id}/audit", 0, f"audit {run_id} is already running")

    def garden_lock(self) -> AbstractContextManager[None]:
        """Lock out other gardens. It is held for a whole run, and never waited for."""
        return self._lock("garden", 0, f"another garden is running in {self.path}")

    def serve_lock(self, seconds: float = 0) -> AbstractContextManager[None]:
        """Lock out another `memtend serve`, waiting that many seconds for it to end."""
        return self._lock("serve", seconds, f"`memtend serve` is already running for {self.path}")

    def write_lock(self) -> AbstractContextManager[None]:
        """Lock out other writers.

        It is held briefly, to answer, ask, apply or undo, so those work during a long run.
        """
        return self._lock("write", 120, f"another memtend is still writing in {self.path}")

    @contextmanager
    def _lock(self, name: str, seconds: float, refusal: str) -> Iterator[None]:
        # One object a path, so that a thread which holds the lock can take it again.
        lock = FileLock(self.path / f"{name}.lock", mode=0o600, is_singleton=True)
        try:
            lock.acquire(timeout=seconds)
        except Timeout as error:
            raise MemtendError(f"{refusal}; try again when it has finished") from error
        except OSError as error:
            raise MemtendError(f"cannot take the lock {lock.lock_file}: {error.strerror}") from error
        try:
            yield
        finally:
            lock.release()
