"""The ledger's tables. `PRAGMA user_version` counts the migrations that a file has had."""

import sqlite3

from memtend.errors import UsageError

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
