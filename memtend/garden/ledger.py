"""The SQLite file with proposals, decisions, reviews and the journal.

A change is on disk when its call or transaction returns. The tables are here, and the JSON in their `body` columns is
spelt out in `storage`.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memtend.checks.anchors import FIRST_SEEN, REQUESTED
from memtend.errors import MemtendError, TransientError, UsageError
from memtend.garden import storage
from memtend.garden.models import JournalEntry, Judgement, PairReview, Proposal, Sighting, State, Ticket, Wait
from memtend.models import Anchor, Finding, Memory

# Append only: a released migration is never edited. `PRAGMA user_version` counts those that a file has had.
_MIGRATIONS: tuple[tuple[str, ...], ...] = (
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
    ("CREATE TABLE pair_reviews (key TEXT PRIMARY KEY, memory_id TEXT NOT NULL, body TEXT NOT NULL)",),
)


# The tables that hold what is known of a memory, apart from its proposals.
_REVIEW_TABLES = ("settled", "anchors", "judgements", "waiting", "sightings", "pair_reviews")


class Ledger:
    """An open ledger. Get one from `Ledger.open`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["Ledger"]:
        """Open the file, making or migrating it if need be. SQLite's errors leave the block as memtend's."""
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise MemtendError(f"cannot open the ledger {path}: {error.strerror}") from error
        try:
            with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
                ledger = cls(connection)
                connection.execute("PRAGMA synchronous = EXTRA")  # or a power cut could take back the last commit
                if _version(connection) != len(_MIGRATIONS):
                    with ledger.transaction():
                        _migrate(connection, path)
                yield ledger
        except sqlite3.OperationalError as error:
            raise _translated(error, path) from None  # SQLite's message may quote a memory
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise _damaged(path, str(error).partition("\n")[0]) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes in the block all together, or not at all."""
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def verify(self) -> None:
        """Raise if the file is damaged. Call it before a write to a store, which could then not be recorded."""
        (verdict,) = self._rows("PRAGMA quick_check(1)")[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        self.proposals(State.OPEN, State.DECIDED)

    def copy_to(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    @property
    def identity(self) -> str:
        """A random name, which tells this ledger's tasks on a board from another's."""
        for (identity,) in self._rows("SELECT id FROM identity"):
            return str(identity)
        raise sqlite3.DatabaseError("its identity is missing")

    # Proposals

    def proposals(self, *states: State) -> list[Proposal]:
        """Return the proposals in those states, oldest first."""
        query = f"SELECT body FROM proposals WHERE state IN ({', '.join('?' * len(states))}) ORDER BY rowid"
        return [storage.PROPOSAL.load(body) for (body,) in self._rows(query, *states)]

    def proposal(self, proposal_id: str) -> Proposal:
        """Return the proposal with that id, as a person typed it, or raise `UsageError`."""
        rows = self._rows("SELECT body FROM proposals WHERE id = ?", proposal_id.strip().lower())
        if not rows:
            raise UsageError(
                f"there is no proposal {proposal_id}; `memtend review list` and `memtend history` give ids"
            )
        return storage.PROPOSAL.load(rows[0][0])

    def has_proposal(self, proposal_id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM proposals WHERE id = ?", proposal_id))

    def save(self, proposal: Proposal) -> None:
        self._rows(
            "INSERT INTO proposals VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET memory_id = excluded.memory_id, state = excluded.state, body = excluded.body",
            proposal.id,
            proposal.memory.id,
            proposal.state,
            storage.PROPOSAL.dump(proposal),
        )

    # Reviews

    def settled(self) -> set[tuple[str, str]]:
        """Return memory ids, each with the fingerprint of a finding that has had its answer."""
        return set(self._rows("SELECT memory_id, fingerprint FROM settled"))

    def settle(self, memory_id: str, fingerprints: Iterable[str]) -> None:
        """Record that those findings have had their answer."""
        for fingerprint in fingerprints:
            self._rows("INSERT OR IGNORE INTO settled VALUES (?, ?)", memory_id, fingerprint)

    def unsettle(self, memory_id: str, findings: Iterable[Finding]) -> None:
        """Have those findings asked about again."""
        for finding in findings:
            self._rows("DELETE FROM settled WHERE memory_id = ? AND fingerprint = ?", memory_id, finding.fingerprint)
            self._rows("DELETE FROM anchors WHERE memory_id = ? AND claim = ?", memory_id, finding.claim)

    def anchors(self) -> dict[str, dict[str, Anchor]]:
        """Return when each claim was last known true, by memory id and then by claim."""
        anchors: dict[str, dict[str, Anchor]] = defaultdict(dict)
        for memory_id, claim, time, sha in self._rows("SELECT memory_id, claim, time, sha FROM anchors"):
            anchors[memory_id][claim] = Anchor(time, sha)
        return dict(anchors)

    def anchor(self, memory_id: str, claims: Iterable[str], anchor: Anchor) -> None:
        """Record that those claims were true at the anchor."""
        for claim in claims:
            self._rows(
                "INSERT OR REPLACE INTO anchors VALUES (?, ?, ?, ?)", memory_id, claim, anchor.time, anchor.commit
            )

    def request_reviews(self, memory_ids: Iterable[str], time: float) -> None:
        """Record that a review is wanted of each memory that has never had such a request."""
        rows = ((memory_id, REQUESTED, time) for memory_id in memory_ids)
        self._connection.executemany("INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, NULL)", rows)

    def note_first_sight(self, sighted: Iterable[tuple[Memory, Anchor]]) -> None:
        """Record where each memory is, and give it the anchor if it was never seen before."""
        for memory, anchor in sighted:
            self._rows(
                "INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?)", memory.id, FIRST_SEEN, anchor.time, anchor.commit
            )
            place = (memory.store, memory.repository, memory.source)
            self._rows("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, NULL)", memory.id, *place)

    def sightings(self) -> dict[str, Sighting]:
        """Return where each memory was last seen, by its id."""
        rows = self._rows("SELECT memory_id, store, repository, source, gone_since FROM sightings")
        return {
            memory_id: Sighting(store=store, repository=repository, source=source, gone_since=gone_since)
            for memory_id, store, repository, source, gone_since in rows
        }

    def repositories(self) -> set[str]:
        """Return every root in which a memory has been seen."""
        return {root for (root,) in self._rows("SELECT DISTINCT repository FROM sightings") if root}

    def note_gone(self, memory_id: str, since: float) -> None:
        self._rows("UPDATE sightings SET gone_since = ? WHERE memory_id = ?", since, memory_id)

    def drop_reviews(self, memory_id: str) -> None:
        """Delete what is known of a memory, but for what a person decided and the journal."""
        for table in _REVIEW_TABLES:
            self._rows(f"DELETE FROM {table} WHERE memory_id = ?", memory_id)
        self._rows(
            "DELETE FROM proposals WHERE memory_id = ? AND state = ? AND id NOT IN (SELECT proposal_id FROM tickets)",
            memory_id,
            State.OPEN,
        )

    def judgement(self, memory_id: str, key: str) -> Judgement | None:
        """Return the model's stored judgement of the memory, if it was made under that `Case.key`."""
        rows = self._rows("SELECT body FROM judgements WHERE memory_id = ? AND key = ?", memory_id, key)
        return storage.JUDGEMENT.load(rows[0][0]) if rows else None

    def remember(self, memory_id: str, key: str, judgement: Judgement) -> None:
        """Store the model's judgement of the memory, in place of any earlier one."""
        body = storage.JUDGEMENT.dump(judgement)
        self._rows("INSERT OR REPLACE INTO judgements VALUES (?, ?, ?)", memory_id, key, body)

    def pair_reviews(self) -> dict[str, PairReview]:
        """Return how the judge's last try at each pair went, by the review's key."""
        return {key: storage.PAIR_REVIEW.load(body) for key, body in self._rows("SELECT key, body FROM pair_reviews")}

    def remember_pair(self, key: str, memory_id: str, review: PairReview) -> None:
        """Store the review of a pair. It is kept for as long as all else that is known of that memory."""
        body = storage.PAIR_REVIEW.dump(review)
        self._rows("INSERT OR REPLACE INTO pair_reviews VALUES (?, ?, ?)", key, memory_id, body)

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
            if any(memory.id in moved for memory in proposal.memories):
                self.save(proposal.among(moved))
        for old_id, memory in moved.items():
            self.inherit(old_id, memory.id)

    def rename(self, ids: Mapping[str, str]) -> None:
        """Move all that is known of each memory to another id."""
        for table in _REVIEW_TABLES:
            query = f"UPDATE OR REPLACE {table} SET memory_id = ? WHERE memory_id = ?"
            self._connection.executemany(query, ((new, old) for old, new in ids.items()))

    def move_sightings(self, old_root: str, new_root: str, sources: Mapping[str, str]) -> None:
        """Move the sightings in a repository to its new root. `sources` gives each file's new path."""
        query = "UPDATE sightings SET repository = ?, source = ? WHERE repository = ? AND source = ?"
        self._connection.executemany(query, ((new_root, new, old_root, old) for old, new in sources.items()))

    def taken_over(self) -> set[str]:
        """Return the entries of memory-gardener's state that have been brought in."""
        return {name for (name,) in self._rows("SELECT name FROM taken_over")}

    def note_taken_over(self, names: Iterable[str]) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO taken_over VALUES (?)", ((name,) for name in names))

    # Taskboard's tickets

    def tickets(self) -> dict[str, Ticket]:
        """Return how far each question has come on the board, by proposal id."""
        rows = self._rows("SELECT proposal_id, body FROM tickets")
        return {proposal_id: storage.TICKET.load(body) for proposal_id, body in rows}

    def save_ticket(self, proposal_id: str, ticket: Ticket) -> None:
        self._rows("INSERT OR REPLACE INTO tickets VALUES (?, ?)", proposal_id, storage.TICKET.dump(ticket))

    def drop_ticket(self, proposal_id: str) -> None:
        self._rows("DELETE FROM tickets WHERE proposal_id = ?", proposal_id)

    # The queue

    def waiting(self) -> dict[str, Wait]:
        """Return each waiting memory's place in the queue, by its id."""
        rows = self._rows("SELECT memory_id, since, last_tried, model_down_since FROM waiting")
        return {
            memory_id: Wait(since=since, last_tried=last_tried, model_down_since=model_down_since)
            for memory_id, since, last_tried, model_down_since in rows
        }

    def set_waiting(self, memory_id: str, wait: Wait | None) -> None:
        """Give a memory that place in the queue, or with None take it out."""
        if wait is None:
            self._rows("DELETE FROM waiting WHERE memory_id = ?", memory_id)
        else:
            query = "INSERT OR REPLACE INTO waiting VALUES (?, ?, ?, ?)"
            self._rows(query, memory_id, wait.since, wait.last_tried, wait.model_down_since)

    # The journal

    def begin(self, entry: JournalEntry) -> JournalEntry:
        """Record a write that is about to be made, and return the entry with its number."""
        body = storage.JOURNAL_ENTRY.dump(entry)
        cursor = self._connection.execute(
            "INSERT INTO journal (proposal_id, body) VALUES (?, ?)", (entry.proposal_id, body)
        )
        return replace(entry, number=cursor.lastrowid or 0)

    def finish(self, entry: JournalEntry) -> None:
        """Record that the write was made."""
        body = storage.JOURNAL_ENTRY.dump(entry)
        self._rows("UPDATE journal SET done = 1, body = ? WHERE number = ?", body, entry.number)

    def amend(self, entry: JournalEntry) -> None:
        """Replace what an entry says, and leave it as done or not as it was."""
        self._rows("UPDATE journal SET body = ? WHERE number = ?", storage.JOURNAL_ENTRY.dump(entry), entry.number)

    def abandon(self, entry: JournalEntry) -> None:
        """Delete the entry of a write that was not made."""
        self._rows("DELETE FROM journal WHERE number = ? AND NOT done", entry.number)

    def journal(self, proposal_id: str | None = None) -> list[JournalEntry]:
        """Return the writes that were made, oldest first: all of them, or one proposal's."""
        return self._entries("done AND proposal_id = coalesce(?, proposal_id)", proposal_id)

    def interrupted(self) -> list[JournalEntry]:
        """Return the writes that were begun, and neither finished nor abandoned."""
        return self._entries("NOT done")

    def unreported(self) -> list[JournalEntry]:
        """Return the writes that no garden's report has listed yet."""
        return self._entries("done AND NOT reported")

    def mark_reported(self, entries: Iterable[JournalEntry]) -> None:
        for entry in entries:
            self._rows("UPDATE journal SET reported = 1 WHERE number = ?", entry.number)

    def _entries(self, condition: str, *values: object) -> list[JournalEntry]:
        rows = self._rows(f"SELECT number, body FROM journal WHERE {condition} ORDER BY number", *values)
        return [replace(storage.JOURNAL_ENTRY.load(body), number=number) for number, body in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the tables up to date. Call inside a transaction."""
    version = _version(connection)
    if version > len(_MIGRATIONS):
        raise UsageError(f"{path} was written by a newer memtend (format {version}); upgrade memtend")
    for statements in _MIGRATIONS[version:]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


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
