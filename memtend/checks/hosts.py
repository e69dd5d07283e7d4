"""Claims that a host exists, under the suffixes that the user named."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memtend.checks.base import Claim
from memtend.checks.mentions import Mentions
from memtend.checks.wording import Wording
from memtend.models import CheckResult, Finding, Status
from memtend.settings import Settings

if TYPE_CHECKING:
    from memtend.clients.dns import Lookup

_NAME = re.compile(
    r"(?<![\w.*>}$-])(?:[a-z0-9][a-z0-9-]{0,62}\.){1,10}[a-z][a-z0-9-]{0,62}(?![\w-]|\.\w)", re.IGNORECASE
)
# An IPv4 address given straight after a name: `db.corp.example (10.0.0.9)`, or "is at 10.0.0.9".
_ADDRESS = re.compile(
    r"(?:[ `(:=>→-]|\b(?:is|at|resolves to|points to|has|IP|address)\b){1,12}(\d{1,3}(?:\.\d{1,3}){3})(?![\w/]|\.\d)"
)
_PLACEHOLDERS = frozenset(
    {"app", "bar", "example", "foo", "guest", "host", "hostname", "myhost", "name", "node", "server", "service"}
    | {"your-host", "xxx"}
)


@dataclass(frozen=True)
class HostClaim(Claim):
    suffix: str
    address: str | None  # the one that the memory gives for it

    @property
    def host(self) -> str:
        return self.text.lower()


def host_claims(mentions: Mentions, settings: Settings) -> Iterator[HostClaim]:
    suffixes = settings.host_suffixes
    placeholders = _PLACEHOLDERS if settings.placeholder_hosts is None else settings.placeholder_hosts
    for match in _NAME.finditer(mentions.memory.text) if suffixes else ():
        host = match[0].lower()
        suffix = max((suffix for suffix in suffixes if host.endswith(f".{suffix}")), key=len, default=None)
        is_real = suffix and host not in suffixes and host.partition(".")[0] not in placeholders
        if suffix and is_real and not Wording(mentions.memory, *match.span()).is_denied:
            given = _ADDRESS.match(mentions.memory.text, match.end())
            yield HostClaim("host", mentions.memory, match.start(), match[0], suffix, given[1] if given else None)


def check_hosts(claims: Sequence[HostClaim], nameserver: str | None) -> CheckResult:
    if not claims:
        return CheckResult()
    from memtend.clients.dns import Resolver  # dnspython is slow to import, and most runs have no hosts

    resolver = Resolver(nameserver)
    suffixes = {claim.host: claim.suffix for claim in claims}
    siblings = {suffix: [host for host in suffixes if suffixes[host] == suffix] for suffix in set(suffixes.values())}
    with ThreadPoolExecutor(max_workers=8) as pool:
        answers = pool.map(lambda host: resolver.look_up(host, suffixes[host], siblings[suffixes[host]]), suffixes)
        lookups = dict(zip(suffixes, answers, strict=True))
    unknown = {host: lookup for host, lookup in lookups.items() if lookup.outcome == "unknown"}
    return CheckResult(
        findings=tuple(finding for claim in claims for finding in _findings(claim, lookups[claim.host])),
        problems=tuple(f"could not check {host}: {lookup.detail}" for host, lookup in unknown.items()),
        unchecked=tuple(claim.memory.id for claim in claims if claim.host in unknown),
    )


def _findings(claim: HostClaim, lookup: "Lookup") -> Iterator[Finding]:
    addresses = sorted(address for address in lookup.addresses if ":" not in address)
    if lookup.outcome == "gone":
        yield claim.finding(Status.STALE, lookup.detail)
    elif claim.address and addresses and claim.address not in addresses:
        # Only a doubt: a machine may have addresses that DNS does not give.
        yield claim.finding(Status.DOUBTFUL, f"resolves to {', '.join(addresses)}, not {claim.address}", weight=2)
