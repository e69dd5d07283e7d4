"""What is the same however a server is reached."""

import json
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError
from memtend.mcp.errors import ReplyLostError, ServerUnreachableError, ToolError
from memtend.text.masking import masked

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from memtend.mcp.connection import Connection

TIMEOUT_SECONDS = 60
_MAX_QUOTED = 500


class McpServer(ABC):
    """Connects at the first call, and again after `close` or a fault."""

    def __init__(self, name: str, tool_prefix: str, timeout: float) -> None:
        self.name = name
        self._tool_prefix = tool_prefix
        self._timeout = timeout
        self._connection: Connection | None = None
        self._lock = threading.RLock()

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        given = {key: value for key, value in arguments.items() if value is not None}
        with self._lock:
            result = self._exchange(self._tool_prefix + tool, given)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise ToolError(f"{self.name} answered `{tool}` with an error: {self._quoted(text)}", text)
        return result.structured_content if isinstance(result.structured_content, dict) else _parsed(text)

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    @abstractmethod
    def _connect(self) -> "Connection": ...

    def _exchange(self, tool: str, arguments: dict[str, Any]) -> "CallToolResult":
        fresh = self._connection is None
        connection = self._connection = self._connection or self._connect()
        sent = False
        try:
            if fresh:
                connection.greet()
            sent = True
            return connection.call(tool, arguments)
        except BaseException as error:
            self.close()  # a late reply or a half-dead session must not meet the next call
            if not isinstance(error, Exception):
                raise
            raise connection.fault or self._fault(tool, error, sent) from None

    def _fault(self, tool: str, error: Exception, sent: bool) -> MemtendError:
        cause = self._cause(error)
        if sent:
            return ReplyLostError(
                f"{self.name} gave no usable reply to `{tool}`, which it may have carried out: {cause}"
            )
        return ServerUnreachableError(f"{self.name} did not complete the MCP handshake: {cause}")

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"it was silent for {self._timeout:g} seconds."
        return "what it sent is not MCP." if isinstance(error, ValueError) else "the exchange broke off."

    def _quoted(self, text: str) -> str:
        """A server's words, made fit for a message."""
        line = " ".join("".join(c if c.isprintable() else " " for c in masked(text)).split())
        return line if len(line) <= _MAX_QUOTED else f"{line[: _MAX_QUOTED // 2]} … {line[-_MAX_QUOTED // 2 :]}"


def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {"text": text}
