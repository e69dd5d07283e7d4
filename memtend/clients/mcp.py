"""A synchronous client for the tools of MCP servers. The SDK is slow to import, so it loads at the first call."""

import json
import os
import re
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from memtend.clients.http import TokenBucket
from memtend.errors import (
    MemtendError,
    ReplyLostError,
    ServerRefusedError,
    ServerUnreachableError,
    ToolError,
    UsageError,
)
from memtend.home import Home
from memtend.secrets import MASK, masked

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from memtend.clients.mcp_session import Connection

_TIMEOUT_SECONDS = 60
_MAX_QUOTED = 500

_SECRET_PARAMETER = re.compile(r"(?:key|token|secret|password|auth)[^&=]*=", re.IGNORECASE)

_TAIL_BYTES = 4096


@dataclass(frozen=True)
class RateLimit:
    """How many requests a server accepts."""

    per_minute: float
    burst: int


_buckets: dict[tuple[str, RateLimit], TokenBucket] = {}


class McpServer(ABC):
    """An MCP server, however it is reached. It connects at the first call, and again after `close` or a fault."""

    def __init__(self, name: str, tool_prefix: str, timeout: float) -> None:
        self.name = name
        self._tool_prefix = tool_prefix
        self._timeout = timeout
        self._connection: Connection | None = None
        self._lock = threading.RLock()

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Call a tool and return its result. Arguments that are None are left out.

        Raises `ToolError` if the tool reports an error, `ReplyLostError` if the call may have been served, and
        `ServerUnreachableError` or `ServerRefusedError` if it was not.
        """
        given = {key: value for key, value in arguments.items() if value is not None}
        with self._lock:
            result = self._exchange(self._tool_prefix + tool, given)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise ToolError(f"{self.name} answered `{tool}` with an error: {self._quoted(text)}", text)
        return result.structured_content if isinstance(result.structured_content, dict) else _parse_result(text)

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
                connection.initialize()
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
        printable = "".join(character if character.isprintable() else " " for character in masked(text))
        line = " ".join(printable.split())
        return line if len(line) <= _MAX_QUOTED else f"{line[: _MAX_QUOTED // 2]} … {line[-_MAX_QUOTED // 2 :]}"


class HttpServer(McpServer):
    """A server that is reached by streamable HTTP.

    The bearer token is read from the variable `token_env` on connecting. If that is "", none is sent.
    """

    def __init__(
        self,
        name: str,
        url: str,
        token_env: str,
        headers: Mapping[str, str] | None = None,
        pace: RateLimit | None = None,
        *,
        tool_prefix: str = "",
        timeout: float = _TIMEOUT_SECONDS,
    ) -> None:
        super().__init__(name, tool_prefix, timeout)
        self._url = url
        self._token_env = token_env
        self._token = ""
        self._headers = dict(headers or {})
        self._validate()
        self._bucket = _shared_bucket(url, pace) if pace else None

    def _validate(self) -> None:
        """No value is quoted, because a wrong one may hide a secret."""
        if not re.fullmatch(r"(?:[A-Za-z_][A-Za-z0-9_]*)?", self._token_env):
            raise UsageError(f"{self.name}: `token_env` must be the name of a variable, not the token itself.")
        try:
            url = urlsplit(self._url)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or " " in self._url or not self._url.isprintable():
            raise UsageError(f"{self.name}: the address is not an http(s) URL. Give one like https://HOST/mcp.")
        if "@" in url.netloc or _SECRET_PARAMETER.search(url.query):
            raise UsageError(
                f"{self.name}: the address holds credentials. "
                f"Remove them and put the token in {self._token_env or 'a variable'}."
            )
        for header, value in self._headers.items():
            if not (value.isascii() and value.isprintable()) or value != value.strip():
                raise UsageError(f"{self.name}: the value for {header} must be printable ASCII, on one line.")

    def _connect(self) -> "Connection":
        headers = self._headers | self._authorization()

        from memtend.clients.mcp_session import Connection, Route, http_transport

        route = Route(self.name, self._url, self._token_env, headers, self._bucket, self._timeout, self._quoted)
        return Connection(partial(http_transport, route), self._timeout)

    def _authorization(self) -> dict[str, str]:
        if not self._token_env:
            return {}
        self._token = os.environ.get(self._token_env, "").strip()
        if not self._token:
            raise ServerRefusedError(f"{self.name} needs a token. Set {self._token_env}.")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ServerRefusedError(
                f"{self._token_env} holds a space or an unusual character. Set it to the token alone."
            )
        return {"Authorization": f"Bearer {self._token}"}

    def _quoted(self, text: str) -> str:
        return super()._quoted(text.replace(self._token, MASK) if self._token else text)


class StdioServer(McpServer):
    """A server that runs as our child process.

    The child gets `env` and a few basic variables, such as PATH and HOME, but none of our others.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        tool_prefix: str = "",
        timeout: float = _TIMEOUT_SECONDS,
    ) -> None:
        if not command:
            raise UsageError(f"{name} has an empty command. Give the program and its arguments.")
        super().__init__(name, tool_prefix, timeout)
        self._command = list(command)
        self._env = dict(env or {})
        self._last_output = ""

    def _connect(self) -> "Connection":
        from memtend.clients.mcp_session import Connection

        self._last_output = ""
        return Connection(self._transport, self._timeout)

    @asynccontextmanager
    async def _transport(self, connection: "Connection") -> AsyncIterator[Any]:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        program, *arguments = self._command
        # `npx` and `python -m` would load code from the current folder, which may be a stranger's.
        child = StdioServerParameters(command=program, args=arguments, env=self._env, cwd=Home.open().path)
        with tempfile.TemporaryFile("a+", encoding="utf-8") as log:
            try:
                async with stdio_client(child, log) as streams:
                    yield streams
            except (OSError, ValueError) as error:  # only starting it raises these outside a group
                reason = getattr(error, "strerror", None) or "it is malformed"
                connection.fault = ServerRefusedError(
                    f"{self.name} cannot be started: `{self._quoted(program)}`: {reason}. "
                    "Install it, or give its full path."
                )
                raise
            finally:
                os.lseek(log.fileno(), max(0, os.fstat(log.fileno()).st_size - _TAIL_BYTES), os.SEEK_SET)
                self._last_output = os.read(log.fileno(), _TAIL_BYTES).decode(errors="replace")

    def _cause(self, error: Exception) -> str:
        said = self._quoted(self._last_output)
        return super()._cause(error) + (f" Its last output: {said}" if said else "")


def _shared_bucket(url: str, pace: RateLimit) -> TokenBucket:
    """Return the one bucket for a server, whose count goes on while our connections come and go."""
    return _buckets.setdefault((url, pace), TokenBucket(pace.per_minute, pace.burst))


def _parse_result(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {"text": text}
