"""The HTTP exchange under `llm`: bounded in time and size, with httpx's errors translated."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from memtend.clients.http import is_loopback
from memtend.errors import BadReplyError, ModelDownError, ModelRefusedError, ModelUnreachableError

_Received = tuple[int, Mapping[str, str], str]

_MAX_REPLY_BYTES = 4 * 2**20
_MAX_CONNECT_SECONDS = 10
# The caller sets the concurrency. Idle connections are dropped before most servers would, at five seconds.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=3)
_building_client = threading.Lock()


def post(url: str, key: str, body: dict[str, Any], seconds: float, quote: Callable[[str], str]) -> _Received:
    """Post JSON, and return the status, headers and text. `quote` makes an error's words fit for a message."""
    try:
        return _send_in_time(_client(url), _request(url, key, body, seconds), seconds)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise ModelUnreachableError(
            f"Cannot connect to {url} ({quote(str(error))}). Start the server, or check the address."
        ) from None
    except (httpx.TimeoutException, TimeoutError):
        raise ModelDownError(f"{url} gave no complete reply within {seconds:g} s.") from None
    except httpx.TransportError as error:
        raise ModelDownError(f"The connection to {url} was dropped ({quote(str(error))}).") from None
    except httpx.DecodingError:
        raise BadReplyError(f"{url} sent a reply that cannot be decompressed.") from None
    except (httpx.InvalidURL, UnicodeError):
        raise ModelRefusedError(f"{url} has no valid host name. Check the address.") from None


def _request(url: str, key: str, body: dict[str, Any], seconds: float) -> httpx.Request:
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "memtend"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    timeout = httpx.Timeout(seconds, connect=min(seconds / 2, _MAX_CONNECT_SECONDS))
    # Text read from a file that is not UTF-8 may hold lone surrogates, which servers reject.
    content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    return httpx.Request("POST", url, headers=headers, content=content, extensions={"timeout": timeout.as_dict()})


def _client(url: str) -> httpx.Client:
    try:
        with _building_client:
            return _shared_client(direct=is_loopback(urlsplit(url).hostname))
    except (ImportError, OSError, ValueError, httpx.InvalidURL):
        raise ModelRefusedError(
            "The environment's proxy or certificate settings cannot be used. "
            "Check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from None


@cache
def _shared_client(*, direct: bool) -> httpx.Client:
    # Given a transport, httpx ignores the environment's proxies but still trusts its certificates.
    transport = httpx.HTTPTransport(limits=_LIMITS) if direct else None
    return httpx.Client(transport=transport, limits=_LIMITS, follow_redirects=False)


def _send_in_time(client: httpx.Client, request: httpx.Request, seconds: float) -> _Received:
    """httpx times each read, so a trickle never times out. Waiting on a thread bounds the whole."""
    deadline = time.monotonic() + seconds
    outcome: Future[_Received] = Future()

    def send() -> None:
        try:
            outcome.set_result(_send(client, request, deadline))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=send, name="memtend-llm", daemon=True).start()
    return outcome.result(seconds)


def _send(client: httpx.Client, request: httpx.Request, deadline: float) -> _Received:
    response = client.send(request, stream=True)
    body = bytearray()
    try:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _MAX_REPLY_BYTES:
                raise BadReplyError(f"{request.url} sent a reply of more than {_MAX_REPLY_BYTES >> 20} MiB.")
            if time.monotonic() > deadline:
                raise TimeoutError  # Hanging up tells the server to stop generating.
    finally:
        response.close()
    return response.status_code, response.headers, body.decode("utf-8-sig", errors="replace")
