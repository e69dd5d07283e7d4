"""A repository's files, cut into pieces and kept in SQLite's full-text search.

The index is kept between runs, and a file is read again only when its contents have changed. It holds terms and line
numbers, and no text.
"""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memtend.code.languages import extension, is_code, is_config, is_doc, is_foreign, is_test
from memtend.git import Snapshot
from memtend.git.cache import cache_file, make_room_for
from memtend.git.paths import name
from memtend.models import digest
from memtend.search.terms import terms_in
from memtend.stores.agents import is_memory_file

_PRODUCERS = "search/index search/terms code/words code/languages"
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, version TEXT)",
    "CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY, path TEXT, start INTEGER, end INTEGER)",
    "CREATE INDEX IF NOT EXISTS pieces_by_path ON pieces (path)",
    "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (code, test, prose, path, tokenize = ascii)",
    "CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab (words, col)",
)
_PATIENCE = 60  # seconds to wait for another run that has the index

_SECRET_FILE = re.compile(
    r"(^|/)(\.env[\w.-]*|[\w.-]+\.env|\.(npm|net|pypi|yarn)rc"
    r"|[\w.-]+\.(tfvars|tfstate|pem|key|p8|asc|gpg|ovpn|kubeconfig|secrets?|token|htpasswd))$"
    r"(?<!\.example)(?<!\.sample)(?<!\.template)",
    re.IGNORECASE,
)
_NAMED_FOR_SECRETS = re.compile(r"(secrets?|credentials?)\.\w+$", re.IGNORECASE)
_NO_SOURCE = frozenset(
    """7z avif bak bin bmp cer crt csv dat db diff dll dump eot exe gif gz har icns ico ipynb jar jpeg jpg jsonl lock
    log map mov mp3 mp4 ndjson ogg onnx otf out parquet patch pdf png po pot pub snap so sqlite sum svg tar tgz tsv ttf
    txt wasm wav webm webp woff woff2 xlf zip""".split()
)
_MAX_DATA_BYTES = 300_000  # a larger file that is not code is data
_MAX_MEAN_LINE = 400  # characters; more is minified
_FEWEST_LINES, _MOST_LINES = 8, 40


class Piece(NamedTuple):
    """Some lines of a file, counted from 0 as in a slice."""

    path: str
    start: int
    end: int


def holds_secrets(path: str) -> bool:
    """Return whether a file is of a kind that is kept for secrets, and so is never shown."""
    is_store = _NAMED_FOR_SECRETS.search(path) and not (is_code(path) or is_doc(path))
    return bool(is_store or _SECRET_FILE.search(path))


def is_searched(path: str) -> bool:
    """Return whether a file can be evidence: the project's own code, configuration or documentation."""
    # An unknown ending may be a language's, and a name that only such files have must not be said to occur nowhere.
    may_be_source = "." in name(path).lstrip(".") and extension(path) not in _NO_SOURCE
    is_text = may_be_source or is_config(path)
    return is_text and path.isprintable() and not (is_foreign(path) or holds_secrets(path) or is_memory_file(path))


class SearchIndex:
    """Finds the pieces of one snapshot that have certain terms."""

    def __init__(self, snapshot: Snapshot, database: sqlite3.Connection) -> None:
        self.snapshot = snapshot
        self._database = database
        self._uses: dict[str, dict[str, int]] = {}
        self._lines: dict[str, list[str]] = {}
        self._terms: dict[Piece, list[set[str]]] = {}

    @classmethod
    @contextmanager
    def open(cls, snapshot: Snapshot) -> Iterator["SearchIndex"]:
        """Bring the index up to date with a snapshot, and keep other runs from changing it while it is in use."""
        with closing(_connect(cache_file(snapshot.git, _PRODUCERS))) as database:
            index = cls(snapshot, database)
            index._update()
            try:
                yield index
            finally:
                with suppress(sqlite3.Error):  # as on a full disk; the next run does the work again
                    database.commit()

    @cached_property
    def files(self) -> list[str]:
        return sorted(filter(is_searched, self.snapshot.paths.files))

    def uses(self, term: str, column: str = "") -> int:
        """Return how many pieces have a term, in all or in one of `code`, `test`, `prose` and `path`."""
        if term not in self._uses:
            self._uses[term] = dict(self._database.execute("SELECT col, doc FROM vocabulary WHERE term = ?", (term,)))
        uses = self._uses[term]
        return uses.get(column, 0) if column else sum(uses.values()) - uses.get("path", 0)

    def best(self, terms: Collection[str], limit: int, among: Collection[str] | None = None) -> list[Piece]:
        """Return the pieces that have any of the terms, by BM25. `among` limits the files."""
        if not terms:
            return []
        query = """
            SELECT pieces.path, start, end FROM words CROSS JOIN pieces ON id = words.rowid
            WHERE words MATCH :terms AND (:among IS NULL OR pieces.path IN (SELECT value FROM json_each(:among)))
            ORDER BY bm25(words, 1, 0.25, 0.4, 0.5), pieces.path, start LIMIT :limit"""
        values = {
            "terms": " OR ".join(f'"{term}"' for term in sorted(terms)),
            "among": None if among is None else json.dumps(list(among)),
            "limit": limit,
        }
        return [Piece(*row) for row in self._database.execute(query, values)]

    def files_named(self, term: str) -> list[str]:
        """Return the files that have a term in their path."""
        return self._files_by_term.get(term, [])

    def lines(self, path: str) -> list[str]:
        """Return a file's lines, as git numbers them."""
        if path not in self._lines:
            self._lines[path] = _lines_of(dict(self.snapshot.contents([path]))[path])
        return self._lines[path]

    def terms_by_line(self, pieces: Collection[Piece]) -> dict[Piece, list[set[str]]]:
        """Return the terms on each line of each piece."""
        unread = sorted({piece.path for piece in pieces} - self._lines.keys())
        self._lines |= {path: _lines_of(content) for path, content in self.snapshot.contents(unread)}
        for piece in pieces:
            if piece not in self._terms:
                self._terms[piece] = [terms_in(line) for line in self._lines[piece.path][piece.start : piece.end]]
        return {piece: self._terms[piece] for piece in pieces}

    @cached_property
    def _files_by_term(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.files:
            for term in terms_in(path):
                files[term].append(path)
        return files

    def _update(self) -> None:
        snapshot = self.snapshot
        versions = {path: snapshot.blob(path) for path in self.files if snapshot.is_as_committed(path)}
        edited = [path for path in self.files if path not in versions]
        versions |= {path: digest(content) for path, content in self.snapshot.contents(edited)}
        stored = dict(self._database.execute("SELECT path, version FROM files"))
        for path, version in stored.items():
            if versions.get(path) != version:
                self._remove(path)
        for path, content in self.snapshot.contents(
            [path for path in self.files if stored.get(path) != versions[path]]
        ):
            self._add(path, versions[path], _lines_of(content) if _is_written_by_hand(path, content) else [])

    def _remove(self, path: str) -> None:
        self._database.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM pieces WHERE path = ?)", (path,))
        self._database.execute("DELETE FROM pieces WHERE path = ?", (path,))
        self._database.execute("DELETE FROM files WHERE path = ?", (path,))

    def _add(self, path: str, version: str, lines: list[str]) -> None:
        self._database.execute("INSERT INTO files VALUES (?, ?)", (path, version))
        column = "prose" if is_doc(path) else "test" if is_test(path) else "code"
        insert = f"INSERT INTO words (rowid, {column}, path) VALUES (?, ?, ?)"
        of_path = " ".join(terms_in(path))
        for start, end in _cut(lines):
            piece = self._database.execute("INSERT INTO pieces VALUES (NULL, ?, ?, ?)", (path, start, end))
            self._database.execute(insert, (piece.lastrowid, " ".join(terms_in("\n".join(lines[start:end]))), of_path))


def _connect(file: Path) -> sqlite3.Connection:
    """The stored index, locked. If it is damaged, busy or cannot be written, one in memory."""
    try:
        make_room_for(file)
        return _locked(sqlite3.connect(file, timeout=_PATIENCE))
    except (OSError, sqlite3.OperationalError):
        pass
    except sqlite3.DatabaseError:
        with suppress(OSError):
            file.unlink()
    return _locked(sqlite3.connect(":memory:"))


def _locked(database: sqlite3.Connection) -> sqlite3.Connection:
    try:
        database.execute("BEGIN IMMEDIATE")
        for statement in _SCHEMA:
            database.execute(statement)
    except sqlite3.Error:
        database.close()
        raise
    return database


def _is_written_by_hand(path: str, content: bytes) -> bool:
    is_data = b"\0" in content or (len(content) > _MAX_DATA_BYTES and not is_code(path))
    return not is_data and len(content) <= _MAX_MEAN_LINE * (content.count(b"\n") + 10)


def _lines_of(content: bytes) -> list[str]:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _cut(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Cut before definitions. In any language, one starts after a blank line and is indented least.

    Parsing every file for them would take many times as long as all the rest.
    """
    start = 0
    while len(lines) - start > _MOST_LINES:
        candidates = range(start + _FEWEST_LINES, start + _MOST_LINES + 1)
        openings = [number for number in candidates if lines[number].strip() and not lines[number - 1].strip()]
        end = min(reversed(openings or candidates), key=lambda number: len(lines[number]) - len(lines[number].lstrip()))
        yield start, end
        start = end
    if lines:
        yield start, len(lines)
