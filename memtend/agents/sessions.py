"""What each conversation has been told, so that the hook does not repeat itself."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

import platformdirs

from memtend.models import digest
from memtend.text import DAY

_KEPT_DAYS = 30
_SCHEMA = "CREATE TABLE IF NOT EXISTS sessions (name TEXT PRIMARY KEY, used_at REAL, body TEXT)"
_TWIN_SECONDS = 2  # a hook that is installed twice gets each event twice


@dataclass
class Session:
    """One conversation in one repository. Notes are named by their `identity`."""

    is_new: bool = True  # it has had no result yet
    told: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)  # only counted so far, for lack of room
    problems: list[str] = field(default_factory=list)
    emptied_at: float = 0

    def empty(self) -> None:
        """Start again, because the model has lost its context."""
        if time.time() > self.emptied_at + _TWIN_SECONDS:
            self.is_new, self.told, self.held_back, self.problems = True, [], [], []
            self.emptied_at = time.time()


@contextmanager
def open_session(*name: str) -> Iterator[Session]:
    """Give the session, and store it afterwards. Hooks run side by side, and only one at a time is in this block.

    Where nothing can be stored, every session is new: to repeat a warning is better than to drop it.
    """
    key = digest(name)
    try:
        database = _connect()
    except (OSError, sqlite3.Error):
        yield Session()
        return
    with closing(database):
        row = database.execute("SELECT body FROM sessions WHERE name = ?", (key,)).fetchone()
        session = Session(**json.loads(row[0])) if row else Session()
        yield session
        with suppress(sqlite3.Error), database:
            body = json.dumps(vars(session))
            database.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (key, time.time(), body))
            if row is None:
                database.execute("DELETE FROM sessions WHERE used_at < ?", (time.time() - _KEPT_DAYS * DAY,))


def _connect() -> sqlite3.Connection:
    path = platformdirs.user_cache_path("memtend") / "sessions-1.sqlite"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=2, isolation_level=None)
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("BEGIN IMMEDIATE")
        database.execute(_SCHEMA)
    except sqlite3.Error as error:
        database.close()
        if not isinstance(error, sqlite3.OperationalError):  # damaged
            path.unlink()
        raise
    return database
