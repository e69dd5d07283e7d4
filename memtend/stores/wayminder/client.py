"""Wayminder's tools, with their replies checked and their errors told apart."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import AwareDatetime, BaseModel, ValidationError

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.mcp import HttpServer, RateLimit, ReplyLostError, ServerUnreachableError, ToolError
from memtend.retrying import retried
from memtend.stores.wayminder.options import WayminderOptions

PAGE = 100  # a larger limit is cut to this without notice
_PERMANENT = re.compile(
    r"invalid memory id|content is required|content exceeds \d+ bytes|invalid kind |scope must be "
    r"|(?:memory metadata|provenance) appears to contain a secret"
)
_MISUNDERSTOOD = ('validating "arguments":', "unknown tool")

Reply = TypeVar("Reply", bound=BaseModel)


class Row(BaseModel):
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


class Counts(BaseModel):
    deleted: int
    superseded: int
    by_scope: dict[str, int] | None


class _Status(BaseModel):
    stats: Counts


class _Page(BaseModel):
    memories: list[Row] | None = None


class _Written(BaseModel):
    memory: Row


class WayminderClient:
    def __init__(self, name: str, options: WayminderOptions, source: str) -> None:
        self.name = name
        pace = RateLimit(options.requests_per_minute, options.burst)
        headers = {"X-Wayminder-Source": source}
        self._server = HttpServer(name, options.url, options.token_env, headers, pace, tool_prefix=options.tool_prefix)

    def counts(self) -> Counts:
        return self._read(_Status, "status").stats

    def page(self, scope: str, before: str | None, limit: int = PAGE) -> list[Row]:
        return self._read(_Page, "list_memories", scope=scope, before=before, limit=limit).memories or []

    def rows(self, scope: str, before: str | None = None) -> Iterator[Row]:
        """The scope's memories and the shared ones, newest first. A page is fetched only when it is reached."""
        while True:
            page = self.page(scope, before)
            if page and before and page[-1].id >= before:
                raise MemtendError(f"{self.name} repeats a page of its listing. Check that it passes on `before`.")
            yield from page
            if len(page) < PAGE:
                return
            before = page[-1].id

    def recall(self, query: str, scope: str, limit: int) -> list[Row]:
        """The best of the scope's memories and the shared ones."""
        try:
            return self._read(_Page, "recall", query=query, scope=scope, limit=limit).memories or []
        except ToolError as error:
            if error.text.startswith("embed query:"):
                raise ServerUnreachableError(f"{error}. Try again when its embedder is back.") from None
            raise

    def write(self, tool: str, **arguments: Any) -> Row:
        try:
            return self._call(_Written, tool, **arguments).memory
        except ToolError as error:
            raise self._write_fault(error, arguments.get("id")) from None

    def close(self) -> None:
        self._server.close()

    def _read(self, shape: type[Reply], tool: str, **arguments: Any) -> Reply:
        """Asking again is harmless, and one lost page should not cost a whole listing."""
        return retried(lambda: self._call(shape, tool, **arguments), on=ReplyLostError)

    def _call(self, shape: type[Reply], tool: str, **arguments: Any) -> Reply:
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
