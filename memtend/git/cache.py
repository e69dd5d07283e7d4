"""Facts about commits, kept between runs. A commit never changes, so the cache is safe to delete at any time."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

import memtend
from memtend.git.repo import Git
from memtend.models import digest
from memtend.text import DAY

# What is stored depends on the code that worked it out, so other code starts a cache of its own.
_PRODUCERS = "git/blame git/history git/index git/renames git/search code/languages code/literals"
_KEPT_DAYS = 60
_SCHEMA = "CREATE TABLE IF NOT EXISTS facts (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key))"

Fact = TypeVar("Fact")


class Cache:
    """One SQLite file for each repository. Where it cannot be read or written, the facts are worked out again."""

    def __init__(self, git: Git) -> None:
        self._path = cache_file(git, _PRODUCERS)

    @property
    def is_empty(self) -> bool:
        return not os.path.exists(self._path)  # noqa: PTH110

    def fetch(
        self,
        kind: str,
        keys: Sequence[str],
        compute: Callable[[list[str]], Mapping[str, Fact]],
        keep: Callable[[Fact], bool] = lambda _: True,
    ) -> dict[str, Fact]:
        """Return the fact for each key.

        `compute` is asked only for those that are not stored; `keep` says which to store.
        """
        facts: dict[str, Fact] = self.read(kind, keys)
        if missing := [key for key in keys if key not in facts]:
            new = compute(missing)
            self.write(kind, {key: fact for key, fact in new.items() if keep(fact)})
            facts.update(new)
        return facts

    def read(self, kind: str, keys: Sequence[str]) -> dict[str, Any]:
        """Return the stored facts of one kind, for those of the keys that have one."""
        query = "SELECT key, value FROM facts WHERE kind = ? AND key IN (SELECT value FROM json_each(?))"
        try:
            with closing(self._connect()) as database:
                return {key: json.loads(value) for key, value in database.execute(query, (kind, json.dumps(keys)))}
        except (OSError, sqlite3.OperationalError):  # unwritable, or busy
            return {}
        except (sqlite3.DatabaseError, ValueError):  # damaged
            with suppress(OSError):
                self._path.unlink()
            return {}

    def write(self, kind: str, facts: Mapping[str, object]) -> None:
        """Store facts as JSON. A failure is ignored."""
        rows = [(kind, key, json.dumps(fact)) for key, fact in facts.items()]
        with suppress(OSError, sqlite3.Error), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        make_room_for(self._path)
        database = sqlite3.connect(self._path, timeout=2)
        try:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(_SCHEMA)
        except sqlite3.Error:
            database.close()
            raise
        return database


def cache_file(git: Git, producers: str) -> Path:
    """Return the file for what some of memtend's modules, named with spaces between, work out about a repository."""
    return platformdirs.user_cache_path("memtend") / "history" / f"{digest(_version(producers), str(git.root))}.sqlite"


def make_room_for(file: Path) -> None:
    """Before a new cache file is written, make its folder and remove the files that are no longer used."""
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds words of the user's code
        _remove_unused(file.parent)


@cache
def _version(producers: str) -> str:
    package = Path(memtend.__file__).parent
    return digest([(package / f"{module}.py").read_bytes() for module in producers.split()])


def _remove_unused(folder: Path) -> None:
    for file in folder.glob("*.sqlite"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_DAYS * DAY:
                file.unlink()
