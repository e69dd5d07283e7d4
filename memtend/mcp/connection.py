"""One session of the asynchronous SDK, on a thread of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar

import anyio
from mcp import ClientSession, MCPError, types

from memtend import __version__
from memtend.errors import MemtendError

Result = TypeVar("Result")
Transport = Callable[["Connection"], AbstractAsyncContextManager[Any]]

_CLOSING_SECONDS = 15  # the SDK gives a child process several seconds at each step of ending it
_REJECTIONS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# The SDK logs, with tracebacks and whole messages, the faults that we raise.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    def __init__(self, transport: Transport, timeout: float) -> None:
        self.fault: MemtendError | None = None  # set by a transport, whose own errors the SDK does not pass on
        self._timeout = timeout
        self._deadline = 0.0
        self._session: Future[ClientSession] = Future()
        self._ended: Future[None] = Future()
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, args=(transport,), name="memtend-mcp", daemon=True)
        self._thread.start()

    def greet(self) -> None:
        self._submit(self._result(self._session).initialize())

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return self._submit(self._session.result().call_tool(tool, arguments))
        except MCPError as error:
            if error.code not in _REJECTIONS:
                raise
            return types.CallToolResult(content=[types.TextContent(type="text", text=error.message)], is_error=True)

    async def pause(self, seconds: float) -> None:
        """Wait, without the time counting against the server."""
        self._deadline += seconds
        await asyncio.sleep(seconds)

    def close(self) -> None:
        with suppress(RuntimeError):  # the loop has ended already
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSING_SECONDS)

    def _submit(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            return self._result(asyncio.run_coroutine_threadsafe(work, self._loop))
        except RuntimeError:
            if self._loop.is_closed():
                work.close()
            raise

    def _result(self, future: Future[Result]) -> Result:
        self._deadline = time.monotonic() + self._timeout
        either: list[Future[Any]] = [future, self._ended]
        while not future.done():
            if self._ended.done():
                raise ConnectionError
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            wait(either, left, FIRST_COMPLETED)
        return future.result()

    def _run(self, transport: Transport) -> None:
        # Whoever is waiting learns of a crash from `_ended`, and of its cause from `fault`.
        with suppress(Exception), asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._hold(transport))
        self._ended.set_result(None)

    async def _hold(self, transport: Transport) -> None:
        we = types.Implementation(name="memtend", version=__version__)
        with anyio.CancelScope() as scope:
            async with (
                transport(self) as (read, write),
                # Validating results would cost a `tools/list` on each connection. Callers check what they use.
                ClientSession(read, write, client_info=we, validate_tool_results=False) as session,
            ):
                self._session.set_result(session)
                await self._closing.wait()
                scope.cancel()
