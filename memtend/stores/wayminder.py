"""Memories kept in a Wayminder server, which a team's agents share through MCP."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import takewhile
from typing import Any, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from memtend.clients.http import retried
from memtend.clients.mcp import HttpServer, RateLimit
from memtend.errors import (
    ConflictError,
    MemtendError,
    ReplyLostError,
    ServerUnreachableError,
    ToolError,
    TransientError,
    UnwritableError,
)
from memtend.models import Record
from memtend.stores.base import SCRATCH_PREFIX
from memtend.validation import validated

# What Wayminder refuses to hold.
_BODY_ALLOWANCE = 65_536 - 512  # what a request may hold beyond the content's limit, less its envelope
_SCOPE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SECRETS = {
    "a private key": r"(?i)-----BEGIN (?:RSA |EC |OPENSSH )?PRIVATE KEY-----",
    "a password or key with its value": (
        r"(?i)(?:password|api[_-]?key|access[_-]?token|client[_-]?secret)\s*[:=]\s*\S{8}"
    ),
    "a GitHub token": r"\bgh[oprsu]_\w{20}",
    "an API key": r"\bsk-[\w-]{20}",
}

_PAGE_SIZE = 100  # a larger limit is cut to this without notice

# How its errors are worded.
_PERMANENT = re.compile(
    r"invalid memory id|content is required|content exceeds \d+ bytes|invalid kind |scope must be "
    r"|(?:memory metadata|provenance) appears to contain a secret"
)
_MISUNDERSTOOD = ('validating "arguments":', "unknown tool")

_Reply = TypeVar("_Reply", bound=BaseModel)

_SHARED_SCOPES = ("global", "personal")  # these come with every scope's pages
_LISTING_ROUNDS = 4

_RESTORING_PREFIX = "memtend-restoring/"
_RESTORED = " restored "


class WayminderOptions(BaseModel):
    """The store's table in memtend.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    token_env: str = "WAYMINDER_TOKEN"
    # Wayminder keeps 256 bytes of it, and a restored memory's has an id added.
    source: str = Field("memtend", min_length=1, max_length=200)
    # Wayminder's own defaults, which no tool reports.
    requests_per_minute: float = Field(120, gt=0, allow_inf_nan=False)
    burst: int = Field(30, ge=1)
    max_bytes: int = Field(16_384, ge=1)
    tool_prefix: str = ""


class Row(BaseModel):
    """One memory, as Wayminder sends it."""

    id: str
    content: str
    summary: str = ""
    kind: str
    scope: str
    tags: list[str] | None = None
    author_agent: str = ""
    source: str = ""
    supersedes_id: str = ""
    created_at: AwareDatetime


class ScopeCounts(BaseModel):
    """How many memories have been retired, and how many are live in each scope."""

    deleted: int
    superseded: int
    by_scope: dict[str, int] | None


class _Status(BaseModel):
    stats: ScopeCounts


class _Page(BaseModel):
    memories: list[Row] | None = None


class _Written(BaseModel):
    memory: Row


class WayminderStore:
    """Wayminder as a `RecordStore`. A memory's text never changes under one id, so the id is the version check."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._options = validated(WayminderOptions, options, f"[stores.{name}]")
        self._client = WayminderClient(f"Wayminder `{name}`", self._options, self._options.source)

    def records(self) -> Iterator[Record]:
        rows = _Listing(self._client).rows()
        return (_record(row) for row in rows if not row.scope.startswith((_RESTORING_PREFIX, SCRATCH_PREFIX)))

    def current(self, record: Record) -> Record | None:
        """Return the record or its successor, going by key and scope alone.

        Wayminder shows one step of history, so a second successor is not found.
        """
        if live := self._live(record):
            return _record(live)
        for row in self._since(record):
            if _stands_for(row, record):
                return _record(row)
        return None

    def objection(self, record: Record) -> str | None:
        return objection(record, self._options.max_bytes)

    def replace(self, old: Record, new: Record) -> Record:
        """Supersede the record. Wayminder cannot clear a summary: given none, it keeps the old one."""
        return _record(self._client.write("supersede", id=old.key, content=new.text, summary=new.summary or None))

    def forget(self, record: Record) -> None:
        self._client.write("forget", id=record.key)

    def restore(self, record: Record) -> Record:
        for row in self._since(record):
            if _stands_for(row, record) or self._is_unmarked_copy(row, record):
                return _record(row)  # it is back already
        return _record(self._write_again(record))

    def close(self) -> None:
        self._client.close()

    def _live(self, record: Record) -> Row | None:
        """A short cut past all newer memories: ids are compared as strings, and none lies between these two."""
        return next((row for row in self._client.page(record.scope, f"{record.key}0", 1) if row.id == record.key), None)

    def _since(self, record: Record) -> Iterator[Row]:
        return takewhile(lambda row: row.id >= record.key, self._client.rows(record.scope))

    def _is_unmarked_copy(self, row: Row, record: Record) -> bool:
        """How a restored memory is known behind a gateway that does not pass on our source."""
        return (
            not row.source.startswith(self._options.source)
            and row.supersedes_id > record.key
            and _arguments(_record(row)) == _arguments(record)
        )

    def _write_again(self, record: Record) -> Row:
        """`remember` replaces any near-duplicate in its scope, so it gets an empty one. `supersede` looks for none.

        After an interruption, `remember` finds the same text in the scratch scope and returns that.
        """
        arguments = _arguments(record)
        # The source says which memory this was, which tells it from others with the same text.
        source = f"{self._options.source}{_RESTORED}{record.key}"
        with closing(WayminderClient(self._client.name, self._options, source)) as client:
            scratch = client.write("remember", **arguments | {"scope": _RESTORING_PREFIX + record.key})
            return client.write("supersede", id=scratch.id, **arguments)


class WayminderClient:
    """Wayminder's tools, with their replies checked and their errors told apart."""

    def __init__(self, name: str, options: WayminderOptions, source: str) -> None:
        self.name = name
        pace = RateLimit(options.requests_per_minute, options.burst)
        headers = {"X-Wayminder-Source": source}
        self._server = HttpServer(name, options.url, options.token_env, headers, pace, tool_prefix=options.tool_prefix)

    def counts(self) -> ScopeCounts:
        return self._read(_Status, "status").stats

    def page(self, scope: str, before: str | None, limit: int = _PAGE_SIZE) -> list[Row]:
        """Return one page of the scope's memories and the shared ones, older than the id `before`."""
        return self._read(_Page, "list_memories", scope=scope, before=before, limit=limit).memories or []

    def rows(self, scope: str, before: str | None = None) -> Iterator[Row]:
        """Yield the scope's memories and the shared ones, newest first. A page is fetched only when it is reached."""
        while True:
            page = self.page(scope, before)
            if page and before and page[-1].id >= before:
                raise MemtendError(f"{self.name} repeats a page of its listing. Check that it passes on `before`.")
            yield from page
            if len(page) < _PAGE_SIZE:
                return
            before = page[-1].id

    def recall(self, query: str, scope: str, limit: int) -> list[Row]:
        """Search the scope's memories and the shared ones, and return the best."""
        try:
            return self._read(_Page, "recall", query=query, scope=scope, limit=limit).memories or []
        except ToolError as error:
            if error.text.startswith("embed query:"):
                raise ServerUnreachableError(f"{error}. Try again when its embedder is back.") from None
            raise

    def write(self, tool: str, **arguments: Any) -> Row:
        """Call a tool that writes, once, and return the memory that it gives."""
        try:
            return self._call(_Written, tool, **arguments).memory
        except ToolError as error:
            raise self._write_fault(error, arguments.get("id")) from None

    def close(self) -> None:
        self._server.close()

    def _read(self, shape: type[_Reply], tool: str, **arguments: Any) -> _Reply:
        """Asking again is harmless, and one lost page should not cost a whole listing."""
        return retried(lambda: self._call(shape, tool, **arguments), on=ReplyLostError)

    def _call(self, shape: type[_Reply], tool: str, **arguments: Any) -> _Reply:
        try:
            return shape.model_validate(self._server.call(tool, **arguments))
        except ValidationError:
            raise MemtendError(f"{self.name} did not answer `{tool}` as Wayminder does. Check `url`.") from None

    def _write_fault(self, error: ToolError, key: str | None) -> MemtendError:
        # The whole message, because the embedder's errors can say "not found" too.
        if error.text in (f"memory {key} not found", f"live memory {key} not found"):
            return ConflictError(f"{self.name} no longer has the memory {key}: it was replaced or forgotten.")
        if error.text.startswith("embed memory:"):
            return ServerUnreachableError(f"{error}. Nothing was written. Try again when its embedder is back.")
        if _PERMANENT.match(error.text):
            return UnwritableError(str(error))
        if error.text.startswith(_MISUNDERSTOOD):
            return error
        return ReplyLostError(f"{error}. The write may have been made.")  # the database's own error


def objection(record: Record, max_bytes: int) -> str | None:
    """Return why Wayminder would refuse to hold the record, or None."""
    text = record.text.strip()
    parts = [("text", text), ("summary", record.summary), ("scope", record.scope)]
    parts += [("tags", tag) for tag in record.extra.get("tags", ())]
    for part, value in parts:
        if _UNSTORABLE.search(value):
            return f"Wayminder cannot store a NUL or invalid Unicode, which is in the {part}."
        if secret := _secret_in(value):
            return f"Wayminder refuses what looks like {secret} in the {part}."
    if not text:
        return "Wayminder holds no empty memory."
    if (size := len(text.encode())) > max_bytes:
        return f"The text is {size:,} bytes, and Wayminder holds at most {max_bytes:,}."
    if len(json.dumps([text, record.summary], ensure_ascii=False).encode()) > max_bytes + _BODY_ALLOWANCE:
        return "The text and summary together are more than Wayminder accepts in one request."
    if record.scope and not _SCOPE.fullmatch(record.scope):
        return "A scope in Wayminder is 1 to 128 letters, digits and ._:/-, and starts with a letter or digit."
    return None


def _secret_in(value: str) -> str | None:
    # In the server's patterns, only ASCII counts as a space or as part of a word.
    for secret, pattern in _SECRETS.items():
        if re.search(pattern, value, re.ASCII):
            return secret
    return None


class _Listing:
    """Lists every live memory. Wayminder pages without a snapshot, so only its counts show that none was missed."""

    def __init__(self, client: WayminderClient) -> None:
        self._client = client
        self._found: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self._discarded: list[Row] = []
        self._shared_seen_to: str | None = None

    def rows(self) -> Iterator[Row]:
        """Oldest first. If they may not be all, the fault is raised after them."""
        try:
            self._complete()
        except MemtendError:
            yield from max(self._held(), self._discarded, key=len)
            raise
        yield from self._held()

    def _held(self) -> list[Row]:
        held: list[Row] = []
        for rows in self._found.values():
            held += rows.values()
        return sorted(held, key=lambda row: row.id)

    def _complete(self) -> None:
        before = self._client.counts()
        for _ in range(_LISTING_ROUNDS):
            self._fill(before)
            after = self._client.counts()
            if (after.deleted, after.superseded) != (before.deleted, before.superseded):
                # Any row that we hold may be the one that was retired: the counts do not say in which scope.
                self._discarded = self._held()
                self._found.clear()
            elif not self._differing(after):
                return
            before = after
        raise TransientError(
            f"The listing of {self._client.name} did not agree with its counts in {_LISTING_ROUNDS} tries, "
            "so memories may be missing. Try again when fewer are being written."
        )

    def _differing(self, counts: ScopeCounts) -> list[str]:
        live = counts.by_scope or {}
        return sorted(scope for scope in {*live, *self._found} if len(self._found[scope]) != live.get(scope, 0))

    def _fill(self, counts: ScopeCounts) -> None:
        live = counts.by_scope or {}
        self._shared_seen_to = None
        for scope in self._differing(counts):
            if scope not in _SHARED_SCOPES:
                self._page_until({scope: live.get(scope, 0)})
        if set(_SHARED_SCOPES) & set(self._differing(counts)):
            self._page_until({scope: live.get(scope, 0) for scope in _SHARED_SCOPES}, self._shared_seen_to)

    def _page_until(self, wanted: dict[str, int], before: str | None = None) -> None:
        """Stop at the counts, or every scope would page through all the shared memories again."""
        for row in self._client.rows(next(iter(wanted)), before):
            self._found[row.scope][row.id] = row
            self._shared_seen_to = min(row.id, self._shared_seen_to or row.id)
            if all(len(self._found[scope]) >= count for scope, count in wanted.items()):
                return


def _stands_for(row: Row, record: Record) -> bool:
    return record.key in (row.id, row.supersedes_id) or row.source.endswith(_RESTORED + record.key)


def _arguments(record: Record) -> dict[str, Any]:
    return {
        "content": record.text,
        "summary": record.summary or None,
        "scope": record.scope or "global",
        "kind": record.extra.get("kind"),
        "tags": record.extra.get("tags", []),
    }


def _record(row: Row) -> Record:
    extra = row.model_dump(include={"kind", "author_agent", "source", "supersedes_id"}, exclude_defaults=True)
    return Record(
        row.id, row.content, row.scope, row.summary, row.created_at.timestamp(), extra | {"tags": row.tags or []}
    )
