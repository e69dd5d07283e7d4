"""Claims that a host exists. Only names under the suffixes that the user gave are looked up.

    Note:     The database is on db.corp.example.
    Change:   The name is taken out of DNS, while others under corp.example still resolve.
    Finding:  stale, with the name server's answer

A host that resolves to another address than the note gives is doubtful. Since DNS settles these claims, and not git,
they have no `Checker`: the runner calls `host_claims` and `check_hosts` itself.
"""

import re
from collections import defaultdict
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
    """A host's name in a memory."""

    suffix: str
    address: str | None  # the one that the memory gives for it

    @property
    def host(self) -> str:
        return self.text.lower()


def host_claims(mentions: Mentions, settings: Settings) -> Iterator[HostClaim]:
    """Yield each host under one of the settings' suffixes, unless it is a placeholder or the line says it is gone."""
    suffixes = settings.host_suffixes
    if not suffixes:
        return
    placeholders = _PLACEHOLDERS if settings.placeholder_hosts is None else settings.placeholder_hosts
    for match in _NAME.finditer(mentions.memory.text):
        host = match[0].lower()
        suffix = max((suffix for suffix in suffixes if host.endswith(f".{suffix}")), key=len, default=None)
        is_real = suffix and host not in suffixes and host.partition(".")[0] not in placeholders
        if suffix and is_real and not Wording(mentions.memory, *match.span()).is_denied:
            given = _ADDRESS.match(mentions.memory.text, match.end())
            yield HostClaim("host", mentions.memory, match.start(), match[0], suffix, given[1] if given else None)


def check_hosts(claims: Sequence[HostClaim], nameserver: str | None) -> CheckResult:
    """Look each host up once, side by side. One that gets no clear answer is a problem, and never stale."""
    if not claims:
        return CheckResult()
    from memtend.clients.dns import Resolver  # dnspython is slow to import, and most runs have no hosts

    resolver = Resolver(nameserver)
    suffixes = {claim.host: claim.suffix for claim in claims}
    siblings = defaultdict(list)
    for host, suffix in suffixes.items():
        siblings[suffix].append(host)

    def look_up(host: str) -> "Lookup":
        return resolver.look_up(host, suffixes[host], siblings[suffixes[host]])

    with ThreadPoolExecutor(max_workers=8) as pool:
        lookups = dict(zip(suffixes, pool.map(look_up, suffixes), strict=True))
    findings: list[Finding] = []
    for claim in claims:
        findings += _findings(claim, lookups[claim.host])
    unknown = {host: lookup for host, lookup in lookups.items() if lookup.outcome == "unknown"}
    return CheckResult(
        findings=tuple(findings),
        problems=tuple(f"could not check {host}: {lookup.detail}" for host, lookup in unknown.items()),
        unchecked=tuple(claim.memory.id for claim in claims if claim.host in unknown),
        is_transient=any(lookup.is_transient for lookup in unknown.values()),
    )


def _findings(claim: HostClaim, lookup: "Lookup") -> Iterator[Finding]:
    addresses = sorted(address for address in lookup.addresses if ":" not in address)
    if lookup.outcome == "gone":
        yield claim.finding(Status.STALE, lookup.detail)
    elif claim.address and addresses and claim.address not in addresses:
        # Only a doubt: a machine may have addresses that DNS does not give.
        yield claim.finding(Status.DOUBTFUL, f"resolves to {', '.join(addresses)}, not {claim.address}", weight=2)
