"""Asks DNS whether a host still exists.

Off the VPN every internal name is denied, so a denial counts only from a resolver shown to know the suffix.
"""

import ipaddress
import os
import re
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import dns.exception
import dns.message
import dns.name
import dns.resolver
from dns.name import Name
from dns.rdatatype import AAAA, CNAME, NS, SOA, A, RdataType
from dns.rrset import RRset

from memtend.errors import UsageError

_HOSTS_FILE = (
    Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/drivers/etc/hosts")
    if os.name == "nt"
    else Path("/etc/hosts")
)
_ADVICE = "connect to its network or VPN, or pick another resolver with --nameserver"


@dataclass(frozen=True)
class Lookup:
    """What DNS says of one host. A resolver that fails or times out gives "unknown", never an exception."""

    outcome: Literal["resolves", "gone", "unknown"]
    detail: str
    addresses: tuple[str, ...] = field(default=(), compare=False)  # from DNS, in one family
    is_transient: bool = field(default=False, compare=False)  # the resolver failed or was silent


@dataclass(frozen=True)
class _DnsAnswer:
    """What one question brought back."""

    status: Literal["exists", "denied", "failed", "silent"]
    records: tuple[str, ...] = ()
    soa: RRset | None = None
    error: str = ""

    @property
    def zone(self) -> Name | None:
        return self.soa.name if self.soa else None

    @property
    def primary_server(self) -> Name | None:
        return self.soa[0].mname if self.soa else None

    @property
    def is_placeholder(self) -> bool:
        """Resolvers everywhere serve empty zones for names like `internal` (RFC 6303)."""
        return self.soa is not None and str(self.soa[0].rname) in ("nobody.invalid.", ".")


_SILENCE = _DnsAnswer("silent", error="did not answer in time")


class Resolver:
    """Looks up hosts, from any thread. Answers are remembered, so make one for each run."""

    def __init__(
        self, nameserver: str | None = None, timeout_seconds: float = 2.0, hosts_file: Path = _HOSTS_FILE
    ) -> None:
        self._stub = _stub_resolver(nameserver, timeout_seconds)
        self._label = f"the resolver {nameserver}" if nameserver else "the system's resolver"
        self._hosts_file = hosts_file
        self._local_names = _names_in(hosts_file)
        self._answers: dict[tuple[Name, RdataType], _DnsAnswer] = {}
        self._silent_suffixes: set[Name] = set()
        # One look-up at a time, so that threads do not each wait out a dead resolver.
        self._lock = threading.Lock()

    def look_up(self, host: str, suffix: str, siblings: Sequence[str] = ()) -> Lookup:
        """Return whether a host under `suffix` resolves, is gone, or cannot be judged.

        `siblings` are the other cited hosts. One that resolves shows that the resolver knows `suffix`.
        """
        if host.lower().rstrip(".") in self._local_names:
            return Lookup("resolves", f"listed in {self._hosts_file}")
        name, domain = _dns_name(host), _dns_name(suffix.lstrip("*."))
        if name is None or domain is None or not name.is_subdomain(domain):
            return Lookup("unknown", f"{host} is not a valid host name under {suffix}")
        with self._lock:
            answer = self._addresses(name, domain)
            if answer.status == "denied":
                return self._weigh_denial(answer, domain, siblings)
        if answer.records:
            return Lookup("resolves", f"resolves to {answer.records[0]}", answer.records)
        if answer.status == "exists":
            return Lookup("unknown", "the name exists but leads to no address; check its DNS records")
        return Lookup("unknown", f"{self._label} {answer.error} for {suffix}; {_ADVICE}", is_transient=True)

    def _weigh_denial(self, denial: _DnsAnswer, suffix: Name, siblings: Sequence[str]) -> Lookup:
        denied, domain = f"{self._label} denies the name (NXDOMAIN)", suffix.to_text(omit_final_dot=True)
        if sibling := self._resolving_sibling(siblings, suffix):
            return Lookup("gone", f"{denied}, while {sibling} resolves")
        if denial.is_placeholder or not (_is_within(denial.zone, suffix) or self._knows(suffix)):
            return Lookup("unknown", f"{denied} but shows no sign of knowing {domain}; {_ADVICE}")
        if self._is_public(denial, suffix):
            return Lookup(
                "unknown",
                f"{denied}, but {domain} is a public zone, which may hide its internal names, "
                f"and no other cited host resolves; {_ADVICE}",
            )
        return Lookup("gone", f"{denied}, and it serves {domain}")

    def _resolving_sibling(self, siblings: Sequence[str], suffix: Name) -> str | None:
        for sibling in siblings:
            name = _dns_name(sibling)
            if name and _is_within(name.parent(), suffix) and self._addresses(name, suffix).records:
                return sibling
        return None

    def _knows(self, suffix: Name) -> bool:
        apex = self._ask(suffix, SOA, suffix)
        # dnsmasq has no SOA, but admits that a suffix exists once it holds a host below it. An empty answer
        # relayed from a parent zone proves nothing, and carries that zone's SOA.
        if apex.status == "exists" and apex.zone in (None, suffix):
            return True
        return bool(self._ask(suffix, NS, suffix).records or self._addresses(suffix, suffix).records)

    def _is_public(self, denial: _DnsAnswer, suffix: Name) -> bool:
        """Whether the zone's primary server is on the internet, as in the outer view of a split horizon."""
        primary = denial.primary_server or self._ask(suffix, SOA, suffix).primary_server
        addresses = self._addresses(primary, suffix).records if primary else ()
        return any(ipaddress.ip_address(address).is_global for address in addresses)

    def _addresses(self, name: Name, suffix: Name) -> _DnsAnswer:
        ipv4 = self._ask(name, A, suffix)
        if ipv4.records or ipv4.status == "silent":
            return ipv4
        # Asked even after a denial: dnsmasq denies an `--address` name in the family that it lacks.
        ipv6 = self._ask(name, AAAA, suffix)
        return ipv6 if ipv6.records or ipv4.status == "denied" else ipv4

    def _ask(self, name: Name, kind: RdataType, suffix: Name) -> _DnsAnswer:
        if (name, kind) not in self._answers:
            self._answers[name, kind] = self._ask_unless_silent(name, kind, suffix)
        return self._answers[name, kind]

    def _ask_unless_silent(self, name: Name, kind: RdataType, suffix: Name) -> _DnsAnswer:
        if suffix in self._silent_suffixes:
            return _SILENCE
        answer = _query(self._stub, name, kind)
        if answer is not _SILENCE:
            return answer
        # A second question tells a dead resolver from a lost packet or one lame name.
        if _query(self._stub, suffix, SOA) is _SILENCE:
            self._silent_suffixes.add(suffix)
            return _SILENCE
        return _query(self._stub, name, kind)


def _query(stub: dns.resolver.Resolver, name: Name, kind: RdataType) -> _DnsAnswer:
    try:
        answer = stub.resolve(name, kind, search=False, raise_on_no_answer=False)
    except dns.resolver.NXDOMAIN as denial:
        response = denial.kwargs["responses"][name]
        # After an alias it is the target that is denied, not the name.
        is_alias = any(records.rdtype == CNAME for records in response.answer)
        return _DnsAnswer("exists" if is_alias else "denied", soa=_soa_in(response))
    except dns.exception.Timeout:
        return _SILENCE
    except dns.exception.DNSException as failure:
        reasons = {str(attempt[3]) for attempt in failure.kwargs.get("errors", ())}
        return _DnsAnswer("failed", error=f"failed ({', '.join(sorted(reasons)) or 'no server is set up'})")
    return _DnsAnswer("exists", tuple(map(str, answer)), _soa_in(answer.response))


def _soa_in(response: dns.message.Message) -> RRset | None:
    return next((records for records in response.answer + response.authority if records.rdtype == SOA), None)


def _is_within(name: Name | None, suffix: Name) -> bool:
    return name is not None and name.is_subdomain(suffix)


def _dns_name(text: str) -> Name | None:
    try:
        name = dns.name.from_text(text)
    except dns.exception.DNSException:
        return None
    return None if name == dns.name.root else name


def _names_in(hosts_file: Path) -> frozenset[str]:
    try:
        lines = hosts_file.read_text(encoding="utf-8", errors="replace").lower().splitlines()
    except OSError:
        return frozenset()
    return frozenset(name.rstrip(".") for line in lines for name in line.partition("#")[0].split()[1:])


def _stub_resolver(nameserver: str | None, timeout_seconds: float) -> dns.resolver.Resolver:
    try:
        stub = dns.resolver.Resolver(configure=nameserver is None)
    except dns.resolver.NoResolverConfiguration:
        stub = dns.resolver.Resolver(configure=False)
    if nameserver is not None:
        host, stub.port = _split_address(nameserver)
        stub.nameservers = _server_addresses(host)
    stub.timeout = timeout_seconds
    stub.lifetime = timeout_seconds * max(len(stub.nameservers), 1)
    return stub


def _split_address(nameserver: str) -> tuple[str, int]:
    is_bare_ipv6 = nameserver.count(":") > 1 and "[" not in nameserver
    try:
        url = urlsplit(f"//[{nameserver}]" if is_bare_ipv6 else f"//{nameserver}")
        if url.hostname and url.port != 0 and re.fullmatch(r"[\w.:%\[\]-]+", nameserver):
            return url.hostname, url.port or 53
    except ValueError:
        pass
    raise UsageError(f"{nameserver!r} is not a name server. Give HOST, HOST:PORT or [IPV6]:PORT.")


def _server_addresses(host: str) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise UsageError(f"The name server {host!r} cannot be found. Give its IP address.") from None
    # IPv4 first: a server on `localhost` often listens only there.
    return [str(address[0]) for *_, address in sorted(found)]
