"""The folder that holds memtend's state, and the ledger in it."""

import os
import shlex
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memtend.doctor.result import Note
from memtend.errors import MemtendError
from memtend.home import Home
from memtend.ledger import Ledger, State
from memtend.text.wording import count

_MEGABYTE = 10**6
_LEAST_FREE, _AMPLE_FREE = 50 * _MEGABYTE, 500 * _MEGABYTE


def check_home() -> Iterator[Note]:
    path = Home.open().path
    mode, free = stat.S_IMODE(path.stat().st_mode), shutil.disk_usage(path).free
    room = f"{path} has {free // _MEGABYTE:,} MB free"
    notes: list[Note] = []
    try:
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        notes.append(("fault", f"cannot write in {path}: {error.strerror}. Make it writable, or set MEMTEND_HOME."))
    if os.name == "posix" and mode & 0o077:
        fix = f"chmod 700 {shlex.quote(str(path))}"
        notes.append(("warning", f"other users can look into it, and it holds copies of memories; run `{fix}`"))
    if free < _AMPLE_FREE:
        notes.append(("fault" if free < _LEAST_FREE else "warning", f"{room}; make room, or lower `keep_days`"))
    yield from notes or [("ok", room)]


def check_ledger(home: Home) -> Iterator[Note]:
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
    """`fix` is for a damaged SQLite file."""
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
