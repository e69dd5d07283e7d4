"""A stand-in for Wayminder, with its limits, states and error texts. Shared words stand in for embeddings."""

import bisect
import heapq
import math
import re
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta, timezone
from itertools import islice

from tests.support.mcp import INTEGER, STRING, STRINGS, StandIn, ToolFailure, schema

KINDS = ("fact", "decision", "preference", "procedure", "reference")
MODEL = "nomic-embed-text"
_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_ZONE = timezone(timedelta(hours=2))  # its times need not end in Z
_WRITTEN = {"content": STRING, "summary": STRING, "kind": STRING, "scope": STRING, "tags": STRINGS}
_TOOLS = {
    "status": schema(),
    "list_memories": schema(scope=STRING, kind=STRING, limit=INTEGER, before=STRING),
    "recall": schema("query", query=STRING, scope=STRING, kind=STRING, limit=INTEGER),
    "remember": schema("content", **_WRITTEN),
    "supersede": schema("id", "content", id=STRING, **_WRITTEN),
    "forget": schema("id", id=STRING),
}
_SECRET = re.compile(
    r"(?i:-----BEGIN (RSA |EC |OPENSSH )?PRIVATE KEY-----)"
    r"|(?i:password|api[-_]?key|access[-_]?token|client[-_]?secret)\s*[:=]\s*\S{8,}"
    r"|\bgh[oprsu]_[A-Za-z0-9_]{20,}|\bsk-[A-Za-z0-9_-]{20,}",
    re.ASCII,
)


class Wayminder(StandIn):
    """Wayminder(per_minute=120, burst=30) has the real rate limit; `refusals` counts its 429s."""

    tools = _TOOLS

    def __init__(self, *, max_bytes=16_384, **options):
        super().__init__(**options)
        self.max_bytes, self.max_body = max_bytes, max_bytes + 65_536
        self.embedder_down = False
        self.hears_source = True  # a gateway may drop the header
        self.retired = {"deleted": [], "superseded": []}
        self._live = {}
        self._ids = defaultdict(list)  # of each scope's live memories, ascending
        self._serial = 0

    def add(self, content, *, scope="global", summary="", kind="fact", tags=(), days_ago=0, at=None, **fields):
        """Put a memory straight in, past validation. `at` is its time in seconds since 1970."""
        when = time.time() - days_ago * 86_400 if at is None else at
        fields |= {"content": content.strip(), "summary": summary, "kind": kind, "scope": scope, "tags": sorted(tags)}
        with self.lock:
            return self._insert({"author_agent": "an-agent", **fields}, when)["id"]

    def edit(self, id, content, **fields):
        """Supersede a memory as another agent would, and return the new id."""
        with self.lock:
            old = self._retire(id, "superseded")
            kept = {name: old[name] for name in ("summary", "kind", "scope", "tags") if name in old}
            return self.add(content, supersedes_id=id, **kept | fields)

    def remove(self, id):
        """Forget a memory as another agent would."""
        with self.lock:
            self._retire(id, "deleted")

    def live(self):
        """The memory objects, as on the wire, oldest first."""
        with self.lock:
            return [dict(self._live[id]) for id in sorted(self._live)]

    def tool_status(self):
        stats = {"live": len(self._live), **{state: len(rows) for state, rows in self.retired.items()}}
        stats["by_scope"] = {scope: len(ids) for scope, ids in self._ids.items() if ids}
        stats["by_kind"] = Counter(row["kind"] for row in self._live.values())
        about = {"status": "ok", "version": "0.1.0", "embedding_model": MODEL, "embedding_dimension": 768}
        return about | {"stats": stats}

    def tool_list_memories(self, scope="", kind="", limit=0, before=""):
        rows = islice(self._visible(scope, kind, before), min(limit, 100) if limit > 0 else 50)
        return {"memories": list(rows) or None}

    def tool_recall(self, query, scope="", kind="", limit=0):
        if not query.strip():
            raise ToolFailure("query is required")
        self._embed("query")
        rows = [row | {"similarity": _similarity(query, row["content"])} for row in self._visible(scope, kind)]
        rows.sort(key=lambda row: -row["similarity"])
        return {"memories": rows[: min(limit, 50) if limit > 0 else 5] or None}

    def tool_remember(self, **given):
        fields = self._checked(given, {"kind": "reference", "scope": "global"})
        near = [(_similarity(fields["content"], self._live[id]["content"]), id) for id in self._ids[fields["scope"]]]
        similarity, id = max(near, default=(0, None))
        if similarity < 0.92:
            return {"memory": self._insert(fields), "action": "created"}
        if self._live[id]["content"].lower().split() == fields["content"].lower().split():
            return {"memory": self._live[id] | {"similarity": similarity}, "action": "existing"}
        self._retire(id, "superseded")
        return {"memory": self._insert(fields | {"supersedes_id": id}), "action": "superseded"}

    def tool_supersede(self, id, **given):
        fields = self._checked(given, self._find(id, f"memory {id} not found"))
        self._retire(id, "superseded")
        return {"memory": self._insert(fields | {"supersedes_id": id})}

    def tool_forget(self, id):
        self._find(id, f"live memory {id} not found")
        return {"memory": self._retire(id, "deleted") | {"deleted_at": _stamp(time.time())}}

    def _visible(self, scope, kind, before=""):
        runs = [self._ids[name] for name in {scope or "global", "global", "personal"}]
        runs = [reversed(ids[: bisect.bisect_left(ids, before)] if before else ids) for ids in runs]
        return (self._live[id] for id in heapq.merge(*runs, reverse=True) if kind in ("", self._live[id]["kind"]))

    def _find(self, id, missing):
        if not re.fullmatch(f"[0-7][{_DIGITS}]{{25}}", id):
            raise ToolFailure("invalid memory id")
        if id not in self._live:
            raise ToolFailure(missing)
        return self._live[id]

    def _checked(self, given, inherited):
        content = given["content"].strip()
        summary, kind, scope = (given.get(n, "").strip() or inherited.get(n, "") for n in ("summary", "kind", "scope"))
        tags = inherited.get("tags", []) if given.get("tags") is None else given["tags"]
        tags = sorted([*dict.fromkeys(t.strip().lower() for t in tags if 0 < len(t.strip().encode()) <= 64)][:20])
        source = self.headers.get("X-Wayminder-Source", "")[:256] if self.hears_source else ""
        for broken, text in [
            (not content, "content is required"),
            (len(content.encode()) > self.max_bytes, f"content exceeds {self.max_bytes} bytes"),
            (kind.lower() not in KINDS, f'invalid kind "{kind}"'),
            (not re.fullmatch(r"[^\W_][\w.:/-]{0,127}", scope, re.ASCII), "scope must be 1-128 characters ..."),
            (any(map(_SECRET.search, [content, summary, scope, *tags])), _secret("memory metadata")),
            (_SECRET.search(source), _secret("provenance")),
        ]:
            if broken:
                raise ToolFailure(text)
        self._embed("memory")
        fields = {"content": content, "summary": summary, "kind": kind.lower(), "scope": scope, "tags": tags}
        return fields | {"author_agent": "legacy", "source": source}

    def _embed(self, what):
        if self.embedder_down:
            raise ToolFailure(f'embed {what}: ollama returned 404 Not Found: model "{MODEL}" not found')

    def _insert(self, fields, when=None):
        when = time.time() if when is None else when
        self._serial += 1
        number = int(when * 1000) << 80 | self._serial
        id = "".join(_DIGITS[number >> shift & 31] for shift in range(125, -1, -5))
        row = {"id": id, **fields, "embedding_model": MODEL, "created_at": _stamp(when), "updated_at": _stamp(when)}
        self._live[id] = {name: value for name, value in row.items() if value}
        bisect.insort(self._ids[row["scope"]], id)
        return self._live[id]

    def _retire(self, id, state):
        row = self._live.pop(id)
        self._ids[row["scope"]].remove(id)
        self.retired[state].append(row)
        return row


def _secret(where):
    return f"{where} appears to contain a secret; ..."


def _stamp(when):
    return datetime.fromtimestamp(when, _ZONE).isoformat()


def _similarity(one, other):
    one, other = (set(text.lower().split()) for text in (one, other))
    return len(one & other) / math.sqrt(len(one) * len(other))
