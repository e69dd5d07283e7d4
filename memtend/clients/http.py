"""What every client needs: telling this machine from others, posting to a named address, and retrying."""

import ipaddress
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from memtend.errors import MemtendError, TransientError

# WAS: Tells this machine from others, and posts to an address that the user named.


_POST_SECONDS = 15


def is_loopback(host: str | None) -> bool:
    host = (host or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def post(url: str, body: object, headers: Mapping[str, str] | None = None) -> None:
    """As JSON, following no redirect. A fault's words leave out the address and headers, which may be secrets."""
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
        fault = TransientError if reply.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS else MemtendError
        raise fault(f"answered HTTP {status}" + (", a redirect, which is not followed" if reply.is_redirect else ""))


# WAS: Retries for a call that is no Prefect task of its own.


Result = TypeVar("Result")


def retried(call: Callable[[], Result], on: type[TransientError] = TransientError) -> Result:
    for delay in TransientError.RETRY_DELAYS:
        try:
            return call()
        except on as fault:
            time.sleep(delay + fault.requested_wait)
    return call()
