"""What the clients share: telling this machine from others, posting, retrying, and keeping to a rate limit."""

import ipaddress
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from memtend.errors import MemtendError, TransientError

_POST_SECONDS = 15

_Result = TypeVar("_Result")


def is_loopback(host: str | None) -> bool:
    """Whether a host name or address means this machine."""
    host = (host or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def post(url: str, body: object, headers: Mapping[str, str] | None = None) -> None:
    """Post a body as JSON, following no redirect.

    An error's message leaves out the address and headers, which may be secrets.
    """
    import httpx

    try:
        direct = is_loopback(httpx.URL(url).host)
        with httpx.stream(
            "POST", url, json=body, headers=headers, timeout=_POST_SECONDS, trust_env=not direct
        ) as reply:
            status = reply.status_code
    except httpx.TransportError as error:
        raise TransientError(f"could not be reached ({type(error).__name__})") from None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError):
        raise MemtendError(
            "could not be posted to; check its address, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
        ) from None
    if not reply.is_success:
        message = f"answered HTTP {status}"
        if reply.is_redirect:
            message += ", a redirect, which is not followed"
        is_transient = reply.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS
        raise TransientError(message) if is_transient else MemtendError(message)


def retried(call: Callable[[], _Result], on: type[TransientError] = TransientError) -> _Result:
    """Make a call, and repeat it after each transient fault of the type `on`, a few times at most.

    This is for a call that is no Prefect task of its own.
    """
    for delay in TransientError.RETRY_DELAYS:
        try:
            return call()
        except on as fault:
            time.sleep(delay + fault.requested_wait)
    return call()


class TokenBucket:
    """Keeps requests within a server's rate limit.

    It is never fuller than the server's own bucket, if nobody else draws on that.
    """

    def __init__(self, per_minute: float, burst: int) -> None:
        self._burst = burst
        self._per_second = per_minute / 60
        self._tokens = float(burst)
        self._counted_at = time.monotonic()
        self._lock = threading.Lock()

    def take(self) -> float:
        """Take a token, and return the seconds to wait before using it."""
        with self._lock:
            self._refill(self._burst)
            self._tokens -= 1
            return max(0, -self._tokens / self._per_second)

    def answered(self) -> None:
        """Note that a request has been answered.

        The server may have taken its token only now, and gained none meanwhile if its bucket was full.
        """
        with self._lock:
            self._refill(self._burst - 1)

    def _refill(self, most: int) -> None:
        now = time.monotonic()
        self._tokens = min(most, self._tokens + (now - self._counted_at) * self._per_second)
        self._counted_at = now
