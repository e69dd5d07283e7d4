"""One session of the asynchronous MCP SDK, on a thread of its own, and the HTTP client under it."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import ClientSession, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from memtend import __version__
from memtend.clients.http import TokenBucket, is_loopback
from memtend.errors import MemtendError, ReplyLostError, ServerRefusedError, ServerUnreachableError, TransientError

_Result = TypeVar("_Result")
_Transport = Callable[["Connection"], AbstractAsyncContextManager[Any]]

_CLOSING_SECONDS = 15  # the SDK gives a child process several seconds at each step of ending it
_REJECTIONS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# A token bucket refills long before its Retry-After says, so the waits start short.
_BACK_OFF_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 60)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_FIXES = {
    401: "Set {token_env} to a token that it accepts.",
    403: "Check that it allows the host name in the address, and what the token in {token_env} may do.",
    404: "Check the address, which usually ends in /mcp.",
    413: "The request is larger than it accepts.",
    421: "Use a host name that it allows, or add this one to its allowed hosts.",
}

# The SDK logs, with tracebacks and whole messages, the faults that we raise.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    """One session with a server, whose event loop runs on a thread of its own."""

    def __init__(self, transport: _Transport, timeout: float) -> None:
        self.fault: MemtendError | None = None  # set by a transport, whose own errors the SDK does not pass on
        self._timeout = timeout
        self._deadline = 0.0
        self._session: Future[ClientSession] = Future()
        self._ended: Future[None] = Future()
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, args=(transport,), name="memtend-mcp", daemon=True)
        self._thread.start()

    def initialize(self) -> None:
        """Make the MCP handshake."""
        self._submit(self._result(self._session).initialize())

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. A rejected name or argument comes back as an error result."""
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

    def _submit(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        try:
            return self._result(asyncio.run_coroutine_threadsafe(work, self._loop))
        except RuntimeError:
            if self._loop.is_closed():
                work.close()
            raise

    def _result(self, future: Future[_Result]) -> _Result:
        self._deadline = time.monotonic() + self._timeout
        either: list[Future[Any]] = [future, self._ended]
        while not future.done():
            if self._ended.done():
                raise ConnectionError
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            wait(either, left, FIRST_COMPLETED)
        return future.result()

    def _run(self, transport: _Transport) -> None:
        # Whoever is waiting learns of a crash from `_ended`, and of its cause from `fault`.
        with suppress(Exception), asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._keep_open(transport))
        self._ended.set_result(None)

    async def _keep_open(self, transport: _Transport) -> None:
        identity = types.Implementation(name="memtend", version=__version__)
        with anyio.CancelScope() as scope:
            async with (
                transport(self) as (read, write),
                # Validating results would cost a `tools/list` on each connection. Callers check what they use.
                ClientSession(read, write, client_info=identity, validate_tool_results=False) as session,
            ):
                self._session.set_result(session)
                await self._closing.wait()
                scope.cancel()


@dataclass(frozen=True)
class Route:
    """How to reach a server over HTTP, and how to speak of it in errors."""

    name: str
    url: str
    token_env: str
    headers: dict[str, str] = field(repr=False)
    bucket: TokenBucket | None
    timeout: float
    quoted: Callable[[str], str]


@asynccontextmanager
async def http_transport(route: Route, connection: Connection) -> AsyncIterator[Any]:
    """Open the SDK's streams to a server, over our own HTTP client."""
    try:
        client = _HttpClient(route, connection)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL):
        connection.fault = ServerRefusedError(
            "The environment's proxy or certificate settings cannot be used. "
            "Check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        )
        raise
    async with client, streamable_http_client(route.url, http_client=client, max_sse_event_size=None) as streams:
        yield streams


class _HttpClient(httpx2.AsyncClient):
    """The SDK's own client would follow some redirects, and blur every status into one error."""

    def __init__(self, route: Route, connection: Connection) -> None:
        super().__init__(
            headers=route.headers,
            timeout=httpx2.Timeout(None, connect=min(route.timeout / 2, 10)),  # the connection times the rest
            # Given a transport, the client ignores the environment's proxies.
            transport=httpx2.AsyncHTTPTransport() if is_loopback(httpx2.URL(route.url).host) else None,
        )
        self._route = route
        self._connection = connection

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = await self._send_with_back_off(request, options | {"follow_redirects": False})
            if not response.is_success:
                raise self._status_fault(request, response, (await response.aread()).decode(errors="replace"))
        except MemtendError as fault:
            if request.method == "POST":  # a server need not offer the stream (GET) or the end of a session (DELETE)
                self._connection.fault = self._connection.fault or fault
            raise
        return response

    async def _send_with_back_off(self, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        """A 429 is given before the request is served, so even a write can be sent again."""
        response = await self._send_paced(request, options)
        for seconds in _BACK_OFF_SECONDS:
            if response.status_code != 429:
                break
            await response.aclose()
            await self._connection.pause(min(seconds, _retry_after(response)))
            response = await self._send_paced(request, options)
        return response

    async def _send_paced(self, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        bucket = self._route.bucket
        if bucket:
            await self._connection.pause(bucket.take())
        try:
            return await super().send(request, **options)
        except _NEVER_SENT as error:
            raise ServerUnreachableError(
                f"{self._route.name} cannot be reached at {self._route.url} "
                f"({self._route.quoted(str(error)) or 'timed out'}). Check the address, and that it is running."
            ) from None
        except httpx2.RequestError:
            raise self._lost(request, "dropped the connection") from None
        finally:
            if bucket:
                bucket.answered()

    def _status_fault(self, request: httpx2.Request, response: httpx2.Response, body: str) -> MemtendError:
        route, status = self._route, response.status_code
        if status < 400:
            return ServerRefusedError(
                f"{route.name} redirects elsewhere, and a token never follows. Give its final address."
            )
        if status == 429:
            return ServerUnreachableError(
                f"{route.name} is still over its rate limit. Try again later.", _retry_after(response)
            )
        if status == 404 and "mcp-session-id" in request.headers:
            return ServerUnreachableError(f"{route.name} has ended the session. Try again.")
        said = route.quoted(body)
        answered = f"answered HTTP {status} ({said})" if said else f"answered HTTP {status}"
        if status >= 500 or status == 408:
            return self._lost(request, answered)
        fix = _FIXES.get(status, "Check that the address is that of its MCP endpoint.")
        return ServerRefusedError(f"{route.name} {answered}. {fix.format(token_env=route.token_env or '`token_env`')}")

    def _lost(self, request: httpx2.Request, what: str) -> TransientError:
        message = json.loads(request.content or "{}")
        if message.get("method") == "tools/call":
            return ReplyLostError(f"{self._route.name} {what}, and may have carried out `{message['params']['name']}`.")
        return ServerUnreachableError(f"{self._route.name} {what} during the MCP handshake.")


def _retry_after(response: httpx2.Response) -> float:
    asked = response.headers.get("Retry-After", "")
    return float(asked) if asked.isdecimal() else TransientError.MAX_REQUESTED_WAIT
