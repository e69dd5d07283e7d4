"""A server that runs as our child process."""

import os
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from memtend.errors import UsageError
from memtend.home import Home
from memtend.mcp.errors import ServerRefusedError
from memtend.mcp.server import TIMEOUT_SECONDS, McpServer

if TYPE_CHECKING:
    from memtend.mcp.connection import Connection

_TAIL_BYTES = 4096


class StdioServer(McpServer):
    """The child gets `env` and a few basic variables, such as PATH and HOME, but none of our others."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        tool_prefix: str = "",
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        if not command:
            raise UsageError(f"{name} has an empty command. Give the program and its arguments.")
        super().__init__(name, tool_prefix, timeout)
        self._command = list(command)
        self._env = dict(env or {})
        self._last_words = ""

    def _connect(self) -> "Connection":
        from memtend.mcp.connection import Connection

        self._last_words = ""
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
                self._last_words = os.read(log.fileno(), _TAIL_BYTES).decode(errors="replace")

    def _cause(self, error: Exception) -> str:
        said = self._quoted(self._last_words)
        return super()._cause(error) + (f" Its last output: {said}" if said else "")
