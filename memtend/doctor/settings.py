"""The settings, read key by key so that one bad key leaves the others to be checked, and memtend's home."""

import os
import shlex
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic_settings import EnvSettingsSource, SettingsError

from memtend.doctor.result import Observation
from memtend.errors import MemtendError
from memtend.garden.ledger import Ledger
from memtend.garden.models import State
from memtend.home import Home
from memtend.settings import Settings, load_settings, user_file
from memtend.settings.keys import VARIABLE_PREFIX
from memtend.settings.sources import Schema, checked_layer
from memtend.text import count
from memtend.validation import read_toml

_NAMED_TABLES = ("stores", "repositories")
_MEGABYTE = 10**6
_LEAST_FREE, _AMPLE_FREE = 50 * _MEGABYTE, 500 * _MEGABYTE


def usable_settings(flags: Mapping[str, object]) -> tuple[Settings, list[str]]:
    """Return what is valid in the settings, and the faults of the rest."""
    try:
        return load_settings(flags), []
    except (MemtendError, SettingsError, OSError) as error:
        refusal = str(error)
    values: dict[str, Any] = {}
    faults: list[str] = []
    for origin, layer in _layers(flags, faults):
        for key, value in layer.items():
            values |= _valid_part(key, value, origin, faults)
    return Settings(**values), faults or [refusal]


def check_settings(faults: list[str]) -> Iterator[Observation]:
    """Report the faults that `usable_settings` found, or else which file was read."""
    for fault in faults:
        yield "fault", f"{fault} (The checks below go without it.)"
    if not faults:
        yield "ok", str(user_file()) if user_file().exists() else f"there is no {user_file()}, so defaults apply"


def check_home() -> Iterator[Observation]:
    """Check that memtend's home is writable, private and has room."""
    path = Home.open().path
    mode, free = stat.S_IMODE(path.stat().st_mode), shutil.disk_usage(path).free
    room = f"{path} has {free // _MEGABYTE:,} MB free"
    observations: list[Observation] = []
    try:
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        observations.append(
            ("fault", f"cannot write in {path}: {error.strerror}. Make it writable, or set MEMTEND_HOME.")
        )
    if os.name == "posix" and mode & 0o077:
        fix = f"chmod 700 {shlex.quote(str(path))}"
        observations.append(("warning", f"other users can look into it, and it holds copies of memories; run `{fix}`"))
    if free < _AMPLE_FREE:
        observations.append(("fault" if free < _LEAST_FREE else "warning", f"{room}; make room, or lower `keep_days`"))
    yield from observations or [("ok", room)]


def check_ledger(home: Home) -> Iterator[Observation]:
    """Check that the ledger is intact and has no interrupted write. It is left as it is."""
    if not home.ledger.exists():
        yield "ok", "none yet; the first garden makes it"
        return
    require_sound(home.ledger, "Restore it from a backup, or move it aside to start afresh; your memories are safe.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, home.ledger.name)  # opening the ledger itself would migrate an older one
        with closing(sqlite3.connect(home.ledger, timeout=30)) as connection:
            Ledger(connection).copy_to(copy)
        try:
            with Ledger.open(copy) as ledger:
                waiting, interrupted = ledger.proposals(State.OPEN), ledger.interrupted()
        except MemtendError as error:
            raise MemtendError(str(error).replace(str(copy), str(home.ledger))) from error
    if interrupted:
        yield "warning", f"{count(len(interrupted), 'write')} begun and not finished; run `memtend apply`"
    else:
        yield "ok", f"intact, with {count(len(waiting), 'open question')}"


def require_sound(database: Path, fix: str) -> None:
    """Raise unless the SQLite file can be used. `fix` says what to do if it is damaged."""
    if not os.access(database, os.R_OK | os.W_OK):
        raise MemtendError(f"cannot read and write {database}; correct its owner or permissions")
    try:
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise MemtendError(f"cannot open {database}: {error}. Check its folder, and what else is using it.") from error
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise MemtendError(f"{database} is damaged ({verdict}). {fix}")


def _layers(flags: Mapping[str, object], faults: list[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    try:
        if user_file().exists():
            yield str(user_file()), read_toml(user_file())
    except (MemtendError, OSError) as error:
        faults.append(str(error))
    try:
        yield f"a {VARIABLE_PREFIX} variable", EnvSettingsSource(Schema)()
    except SettingsError as error:
        faults.append(f"a {VARIABLE_PREFIX} variable: {error}; correct or unset it")
    yield "a flag", {name: value for name, value in flags.items() if value not in (None, (), [])}


def _valid_part(key: str, value: Any, origin: str, faults: list[str]) -> dict[str, Any]:
    is_table = key in _NAMED_TABLES and isinstance(value, dict)
    valid: dict[str, Any] = {}
    parts = [{name: entry} for name, entry in value.items()] if is_table else [value]
    for part in parts:
        try:
            checked = checked_layer({key: part}, origin)[key]
        except MemtendError as error:
            faults.append(str(error))
        else:
            valid[key] = valid.get(key, {}) | checked if is_table else checked
    return valid
