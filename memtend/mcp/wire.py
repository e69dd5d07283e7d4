"""The HTTP client under the SDK, which by itself would follow some redirects and blur every status into one error."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from memtend.errors import MemtendError, TransientError
from memtend.mcp.connection import Connection
from memtend.mcp.errors import ReplyLostError, ServerRefusedError, ServerUnreachableError
from memtend.mcp.pace import Bucket
from memtend.network import is_loopback

# A token bucket refills long before its Retry-After says, so the waits start short.
BACK_OFF_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 60)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_FIXES = {
    401: "Set {token_env} to a token that it accepts.",
    403: "Check that it allows the host name in the address, and what the token in {token_env} may do.",
    404: "Check the address, which usually ends in /mcp.",
    413: "The request is larger than it accepts.",
    421: "Use a host name that it allows, or add this one to its allowed hosts.",
}


@dataclass(frozen=True)
class Route:
    name: str
    url: str
    token_env: str
    headers: dict[str, str] = field(repr=False)
    bucket: Bucket | None
    timeout: float
    quoted: Callable[[str], str]


@asynccontextmanager
async def transport(route: Route, connection: Connection) -> AsyncIterator[Any]:
    try:
        client = _Client(route, connection)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL):
        connection.fault = ServerRefusedError(
            "The environment's proxy or certificate settings cannot be used. "
            "Check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        )
        raise
    async with client, streamable_http_client(route.url, http_client=client, max_sse_event_size=None) as streams:
        yield streams


class _Client(httpx2.AsyncClient):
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
            response = await self._send_patiently(request, options | {"follow_redirects": False})
            if not response.is_success:
                raise self._status_fault(request, response, (await response.aread()).decode(errors="replace"))
        except MemtendError as fault:
            if request.method == "POST":  # a server need not offer the stream (GET) or the farewell (DELETE)
                self._connection.fault = self._connection.fault or fault
            raise
        return response

    async def _send_patiently(self, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        """A 429 is given before the request is served, so even a write can be sent again."""
        response = await self._send_paced(request, options)
        for seconds in BACK_OFF_SECONDS:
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
        answered = f"answered HTTP {status}" + (f" ({said})" if (said := route.quoted(body)) else "")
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
