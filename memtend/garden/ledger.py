"""The SQLite file with proposals, decisions, reviews and the journal. A change is on disk when its call returns."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memtend.checks.anchors import FIRST_SEEN
from memtend.errors import MemtendError, TransientError, UsageError
from memtend.garden.models import JournalEntry, Judgement, Proposal, Sighting, State, Wait
from memtend.models import Anchor, Finding, Memory

# WAS: The ledger's tables. `PRAGMA user_version` counts the migrations that a file has had.


# Append only: a released migration is never edited.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE identity (id TEXT NOT NULL)",
        "INSERT INTO identity VALUES (hex(randomblob(16)))",
        """CREATE TABLE proposals (
            id TEXT PRIMARY KEY, memory_id TEXT NOT NULL, state TEXT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX proposals_by_memory ON proposals (memory_id)",
        "CREATE TABLE settled (memory_id TEXT, fingerprint TEXT, PRIMARY KEY (memory_id, fingerprint))",
        """CREATE TABLE anchors (
            memory_id TEXT, claim TEXT, time REAL NOT NULL, sha TEXT, PRIMARY KEY (memory_id, claim))""",
        "CREATE TABLE judgements (memory_id TEXT PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL)",
        """CREATE TABLE waiting (
            memory_id TEXT PRIMARY KEY, since REAL NOT NULL, last_tried REAL NOT NULL, model_down_since REAL)""",
        """CREATE TABLE journal (
            number INTEGER PRIMARY KEY AUTOINCREMENT, proposal_id TEXT NOT NULL, body TEXT NOT NULL,
            done INTEGER NOT NULL DEFAULT 0, reported INTEGER NOT NULL DEFAULT 0)""",
    ),
    (
        "CREATE TABLE tickets (proposal_id TEXT PRIMARY KEY, body TEXT NOT NULL)",
        "CREATE TABLE taken_over (name TEXT PRIMARY KEY)",
        """CREATE TABLE sightings (
            memory_id TEXT PRIMARY KEY, store TEXT NOT NULL, repository TEXT, source TEXT NOT NULL, gone_since REAL)""",
    ),
)


def is_current(connection: sqlite3.Connection) -> bool:
    return _version(connection) == len(MIGRATIONS)


def migrate(connection: sqlite3.Connection, name: str) -> None:
    """Call inside a transaction."""
    version = _version(connection)
    if version > len(MIGRATIONS):
        raise UsageError(f"{name} was written by a newer memtend (format {version}); upgrade memtend")
    for statements in MIGRATIONS[version:]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


# WAS: Reads and writes the ledger. Each change is on disk when its call or transaction returns.


_PROPOSAL, _ENTRY, _JUDGEMENT = TypeAdapter(Proposal), TypeAdapter(JournalEntry), TypeAdapter(Judgement)


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["Ledger"]:
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise MemtendError(f"cannot open the ledger {path}: {error.strerror}") from error
        try:
            with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
                ledger = cls(connection)
                connection.execute("PRAGMA synchronous = EXTRA")  # or a power cut could take back the last commit
                if not is_current(connection):
                    with ledger.transaction():
                        migrate(connection, str(path))
                yield ledger
        except sqlite3.OperationalError as error:
            raise _translated(error, path) from None  # SQLite's message may quote a memory
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise _damaged(path, str(error).partition("\n")[0]) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def verify(self) -> None:
        """Before a write to a store, which a damaged ledger could not record."""
        (verdict,), *_ = self._rows("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        self.proposals(State.OPEN, State.DECIDED)

    def copy_to(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    @property
    def identity(self) -> str:
        for (identity,) in self._rows("SELECT id FROM identity"):
            return str(identity)
        raise sqlite3.DatabaseError("its identity is missing")

    # Proposals

    def proposals(self, *states: State) -> list[Proposal]:
        """Oldest first."""
        query = f"SELECT body FROM proposals WHERE state IN ({', '.join('?' * len(states))}) ORDER BY rowid"
        return [_PROPOSAL.validate_json(body) for (body,) in self._rows(query, *states)]

    def proposal(self, proposal_id: str) -> Proposal:
        rows = self._rows("SELECT body FROM proposals WHERE id = ?", proposal_id.strip().lower())
        if not rows:
            raise UsageError(
                f"there is no proposal {proposal_id}; `memtend review list` and `memtend history` give ids"
            )
        return _PROPOSAL.validate_json(rows[0][0])

    def has_proposal(self, proposal_id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM proposals WHERE id = ?", proposal_id))

    def save(self, proposal: Proposal) -> None:
        self._rows(
            "INSERT INTO proposals VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET memory_id = excluded.memory_id, state = excluded.state, body = excluded.body",
            *(proposal.id, proposal.memory.id, proposal.state, _PROPOSAL.dump_json(proposal).decode()),
        )

    # Reviews

    def settled(self) -> set[tuple[str, str]]:
        """Memory ids, each with the fingerprint of a finding that has had its answer."""
        return set(self._rows("SELECT memory_id, fingerprint FROM settled"))

    def settle(self, memory_id: str, fingerprints: Iterable[str]) -> None:
        for fingerprint in fingerprints:
            self._rows("INSERT OR IGNORE INTO settled VALUES (?, ?)", memory_id, fingerprint)

    def unsettle(self, memory_id: str, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._rows("DELETE FROM settled WHERE memory_id = ? AND fingerprint = ?", memory_id, finding.fingerprint)
            self._rows("DELETE FROM anchors WHERE memory_id = ? AND claim = ?", memory_id, finding.claim)

    def anchors(self) -> dict[str, dict[str, Anchor]]:
        anchors: dict[str, dict[str, Anchor]] = defaultdict(dict)
        for memory_id, claim, time, sha in self._rows("SELECT * FROM anchors"):
            anchors[memory_id][claim] = Anchor(time, sha)
        return dict(anchors)

    def anchor(self, memory_id: str, claims: Iterable[str], anchor: Anchor) -> None:
        for claim in claims:
            self._rows("INSERT OR REPLACE INTO anchors VALUES (?, ?, ?, ?)", memory_id, claim, *astuple(anchor))

    def note_first_sight(self, sighted: Iterable[tuple[Memory, Anchor]]) -> None:
        for memory, anchor in sighted:
            self._rows("INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?)", memory.id, FIRST_SEEN, *astuple(anchor))
            place = (memory.store, memory.repository, memory.source)
            self._rows("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, NULL)", memory.id, *place)

    def sightings(self) -> dict[str, Sighting]:
        return {memory_id: Sighting(*fields) for memory_id, *fields in self._rows("SELECT * FROM sightings")}

    def repositories(self) -> set[str]:
        """Every root in which a memory has been seen."""
        return {root for (root,) in self._rows("SELECT DISTINCT repository FROM sightings") if root}

    def note_gone(self, memory_id: str, since: float) -> None:
        self._rows("UPDATE sightings SET gone_since = ? WHERE memory_id = ?", since, memory_id)

    def drop_reviews(self, memory_id: str) -> None:
        """All but what a person decided, and the journal."""
        for table in ("settled", "anchors", "judgements", "waiting", "sightings"):
            self._rows(f"DELETE FROM {table} WHERE memory_id = ?", memory_id)
        self._rows(
            "DELETE FROM proposals WHERE memory_id = ? AND state = ? AND id NOT IN (SELECT proposal_id FROM tickets)",
            *(memory_id, State.OPEN),
        )

    def judgement(self, memory_id: str, key: str) -> Judgement | None:
        rows = self._rows("SELECT body FROM judgements WHERE memory_id = ? AND key = ?", memory_id, key)
        return _JUDGEMENT.validate_json(rows[0][0]) if rows else None

    def remember(self, memory_id: str, key: str, judgement: Judgement) -> None:
        body = _JUDGEMENT.dump_json(judgement).decode()
        self._rows("INSERT OR REPLACE INTO judgements VALUES (?, ?, ?)", memory_id, key, body)

    def inherit(self, old_id: str, new_id: str) -> None:
        """Give a memory the reviews that it had under another id."""
        self._rows(
            "INSERT OR IGNORE INTO settled SELECT ?, fingerprint FROM settled WHERE memory_id = ?", new_id, old_id
        )
        self._rows(
            "INSERT OR REPLACE INTO anchors SELECT ?, claim, time, sha FROM anchors WHERE memory_id = ?", new_id, old_id
        )

    def follow(self, moved: Mapping[str, Memory]) -> None:
        """Carry questions and reviews over to the ids that one of our own writes gave their memories."""
        for proposal in self.proposals(State.OPEN, State.DECIDED) if moved else ():
            if memory := moved.get(proposal.memory.id):
                self.save(proposal.about(memory))
        for old_id, memory in moved.items():
            self.inherit(old_id, memory.id)

    def rename(self, ids: Mapping[str, str]) -> None:
        """Move all that is known of each memory to another id."""
        for table in ("settled", "anchors", "judgements", "waiting", "sightings"):
            query = f"UPDATE OR REPLACE {table} SET memory_id = ? WHERE memory_id = ?"
            self._connection.executemany(query, ((new, old) for old, new in ids.items()))

    def move_sightings(self, old_root: str, new_root: str, sources: Mapping[str, str]) -> None:
        query = "UPDATE sightings SET repository = ?, source = ? WHERE repository = ? AND source = ?"
        self._connection.executemany(query, ((new_root, new, old_root, old) for old, new in sources.items()))

    def taken_over(self) -> set[str]:
        """The entries of memory-gardener's state that have been brought in."""
        return {name for (name,) in self._rows("SELECT name FROM taken_over")}

    def note_taken_over(self, names: Iterable[str]) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO taken_over VALUES (?)", ((name,) for name in names))

    # An inbox's own notes on how far each question has come, by proposal id

    def tickets(self) -> dict[str, str]:
        return dict(self._rows("SELECT proposal_id, body FROM tickets"))

    def save_ticket(self, proposal_id: str, body: str) -> None:
        self._rows("INSERT OR REPLACE INTO tickets VALUES (?, ?)", proposal_id, body)

    def drop_ticket(self, proposal_id: str) -> None:
        self._rows("DELETE FROM tickets WHERE proposal_id = ?", proposal_id)

    # The queue

    def waiting(self) -> dict[str, Wait]:
        return {memory_id: Wait(*fields) for memory_id, *fields in self._rows("SELECT * FROM waiting")}

    def set_waiting(self, memory_id: str, wait: Wait | None) -> None:
        if wait is None:
            self._rows("DELETE FROM waiting WHERE memory_id = ?", memory_id)
        else:
            self._rows("INSERT OR REPLACE INTO waiting VALUES (?, ?, ?, ?)", memory_id, *astuple(wait))

    # The journal

    def begin(self, entry: JournalEntry) -> JournalEntry:
        body = _ENTRY.dump_json(entry).decode()
        cursor = self._connection.execute(
            "INSERT INTO journal (proposal_id, body) VALUES (?, ?)", (entry.proposal_id, body)
        )
        return replace(entry, number=cursor.lastrowid or 0)

    def finish(self, entry: JournalEntry) -> None:
        body = _ENTRY.dump_json(entry).decode()
        self._rows("UPDATE journal SET done = 1, body = ? WHERE number = ?", body, entry.number)

    def amend(self, entry: JournalEntry) -> None:
        self._rows("UPDATE journal SET body = ? WHERE number = ?", _ENTRY.dump_json(entry).decode(), entry.number)

    def abandon(self, entry: JournalEntry) -> None:
        self._rows("DELETE FROM journal WHERE number = ? AND NOT done", entry.number)

    def journal(self, proposal_id: str | None = None) -> list[JournalEntry]:
        """The writes that were made, oldest first."""
        return self._entries("done AND proposal_id = coalesce(?, proposal_id)", proposal_id)

    def interrupted(self) -> list[JournalEntry]:
        return self._entries("NOT done")

    def unreported(self) -> list[JournalEntry]:
        return self._entries("done AND NOT reported")

    def mark_reported(self, entries: Iterable[JournalEntry]) -> None:
        for entry in entries:
            self._rows("UPDATE journal SET reported = 1 WHERE number = ?", entry.number)

    def _entries(self, condition: str, *values: object) -> list[JournalEntry]:
        rows = self._rows(f"SELECT number, body FROM journal WHERE {condition} ORDER BY number", *values)
        return [replace(_ENTRY.validate_json(body), number=number) for number, body in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()


def _translated(error: sqlite3.OperationalError, path: Path) -> MemtendError:
    code = getattr(error, "sqlite_errorcode", None)
    if code is None:  # only Python's own decoding has none
        return _damaged(path, "a row is not text")
    if str(error).startswith("no such "):
        return _damaged(path, str(error))
    if code == sqlite3.SQLITE_BUSY:
        return TransientError(f"cannot use the ledger {path}: {error}")
    return MemtendError(f"cannot use the ledger {path}: {error}. Check that its disk has room and is writable.")


def _damaged(path: Path, cause: str) -> MemtendError:
    return MemtendError(
        f"the ledger {path} is damaged ({cause}). Restore it from a backup, or move it aside "
        "to start afresh; your memories are not in it and are untouched."
    )
