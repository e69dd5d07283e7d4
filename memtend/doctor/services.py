"""The inbox, DNS and the Dask scheduler."""

import secrets
import socket
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import chain
from urllib.parse import urlsplit

from memtend.checks.hosts import host_claims
from memtend.checks.mentions import Mentions
from memtend.clients.dns import Resolver
from memtend.doctor.result import Observation
from memtend.errors import MemtendError
from memtend.garden.run import open_inbox
from memtend.home import Home
from memtend.models import Memory
from memtend.secrets import without_credentials
from memtend.settings import Settings

_CONNECT_SECONDS = 10


def check_inbox(home: Home, settings: Settings) -> Iterator[Observation]:
    """Check that the inbox answers and accepts the token. This only reads."""
    with open_inbox(home, settings.inbox) as inbox:
        inbox.probe()
    if settings.inbox.get("kind", "ledger") == "ledger":
        yield "skipped", "not configured; questions wait in `memtend review`"
    else:
        yield "ok", f"{settings.inbox['kind']} answers, and accepts the token"


def check_dns(settings: Settings, memories: Sequence[Memory]) -> Iterator[Observation]:
    """Ask for a host that cannot exist under each suffix: a garden has to be able to believe that one is gone."""
    if not settings.host_suffixes:
        yield "skipped", "not configured (`host_suffixes`)"
        return
    resolver = Resolver(settings.nameserver)
    claims = list(chain.from_iterable(host_claims(Mentions(memory), settings) for memory in memories))
    for suffix in settings.host_suffixes:
        cited = list(dict.fromkeys(claim.host for claim in claims if claim.suffix == suffix))
        lookup = resolver.look_up(f"memtend-{secrets.token_hex(4)}.{suffix}", suffix, cited)
        if lookup.outcome == "gone":
            yield "ok", f"the resolver can tell which hosts under {suffix} are gone"
        elif lookup.outcome == "resolves":
            yield "warning", f"every name under {suffix} resolves, so none will be found gone; name a narrower suffix"
        else:
            yield "fault", f"asked for a made-up host, {lookup.detail}"


def check_scheduler(address: str | None) -> Iterator[Observation]:
    """Check that the Dask scheduler accepts connections, and that the extra for it is installed."""
    if not address:
        yield "skipped", "not configured (`scheduler`)"
        return
    if not find_spec("prefect_dask"):
        yield "fault", "prefect-dask is not installed; install memtend with its `dask` extra"
    shown = without_credentials(address)
    try:
        socket.create_connection(_host_and_port(address), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise MemtendError(f"cannot connect to {shown} ({error}). Start `dask scheduler`, or correct it.") from None
    yield "ok", f"{shown} accepts connections"


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.hostname and url.port:
            return url.hostname, url.port
    except ValueError:
        pass
    raise MemtendError("`scheduler` is not an address; give one like tcp://HOST:8786")
