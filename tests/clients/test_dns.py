import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import dns.message
import dns.rcode
import dns.rrset
import pytest

from memtend.clients.dns import Resolver
from memtend.errors import UsageError
from tests.support.dns import dnsmasq

DB = {"db.corp.test": "10.0.0.1"}


def look_up(nameserver, host, siblings=(), **options):
    return Resolver(nameserver, **options).look_up(host, "corp.test", siblings)


def authoritative_for(zone):
    return [f"--auth-server=ns.{zone},127.0.0.1", f"--auth-zone={zone}"]


@contextmanager
def scripted_resolver(script):
    """For what dnsmasq cannot do. `script(name)` gives an rcode and a zone, or None for silence."""
    questions = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            packet, sender = self.request
            response = dns.message.make_response(dns.message.from_wire(packet))
            questions.append(response.question[0].name.to_text(omit_final_dot=True))
            if (reply := script(questions[-1])) is None:
                return
            response.set_rcode(dns.rcode.from_text(reply[0]))
            response.authority.append(dns.rrset.from_text(reply[1], 60, "IN", "SOA", "ns. me. 1 1 1 1 1"))
            sender.sendto(response.to_wire(), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", questions
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def office():
    options = [
        "--cname=alias.corp.test,db.corp.test",
        "--address=/wild6.corp.test/fd00::2",
        "--txt-record=notes.corp.test,hello",
    ]
    with dnsmasq(hosts=DB | {"six.corp.test": "fd00::1"}, options=options) as nameserver:
        yield nameserver


@pytest.mark.parametrize(
    ("host", "outcome", "detail"),
    [
        ("db.corp.test", "resolves", "10.0.0.1"),
        ("DB.Corp.Test.", "resolves", "10.0.0.1"),
        ("alias.corp.test", "resolves", "10.0.0.1"),
        ("six.corp.test", "resolves", "fd00::1"),
        ("wild6.corp.test", "resolves", "fd00::2"),
        ("notes.corp.test", "unknown", "no address"),
        ("old.corp.test", "gone", "serves corp.test"),
        ("a..corp.test", "unknown", "not a valid host name"),
        ("x" * 64 + ".corp.test", "unknown", "not a valid host name"),
        ("db.other.test", "unknown", "not a valid host name"),
    ],
)
def test_a_working_resolver(office, host, outcome, detail):
    lookup = look_up(office, host)
    assert lookup.outcome == outcome
    assert detail in lookup.detail


def test_a_suffix_may_start_with_a_dot(office):
    assert Resolver(office).look_up("old.corp.test", ".corp.test").outcome == "gone"


def test_the_nameserver_may_be_a_name(office):
    assert look_up(office.replace("127.0.0.1", "localhost"), "db.corp.test").outcome == "resolves"


def test_a_sibling_vouches_for_a_resolver_that_denies_the_suffix_itself():
    with dnsmasq(options=["--address=/db.corp.test/10.0.0.1"]) as nameserver:
        alone = look_up(nameserver, "old.corp.test")
        vouched = look_up(nameserver, "old.corp.test", ["older.corp.test", "db.corp.test"])
    assert (alone.outcome, vouched.outcome) == ("unknown", "gone")
    assert "db.corp.test resolves" in vouched.detail


def test_a_host_under_another_suffix_vouches_for_nothing():
    with dnsmasq(hosts={"www.other.test": "10.0.0.1"}) as nameserver:
        assert look_up(nameserver, "old.corp.test", ["www.other.test"]).outcome == "unknown"


def test_the_hosts_file_resolves_a_name_but_vouches_for_nothing(tmp_path):
    hosts_file = tmp_path / "hosts"
    hosts_file.write_text("10.0.0.1 db DB.corp.test # old.corp.test\n# 10.0.0.2 old.corp.test\n")
    with dnsmasq() as nameserver:
        resolver = Resolver(nameserver, hosts_file=hosts_file)
        assert resolver.look_up("db.corp.test", "corp.test").outcome == "resolves"
        assert resolver.look_up("old.corp.test", "corp.test", ["db.corp.test"]).outcome == "unknown"


@pytest.mark.parametrize(
    ("options", "detail"),
    [([], "REFUSED"), (["--address=/#/"], "no sign of knowing"), (["--local=/corp.test/"], "no sign")],
)
def test_a_resolver_that_knows_nothing_proves_nothing(options, detail):
    with dnsmasq(zone=None, options=options) as nameserver:
        lookup = look_up(nameserver, "old.corp.test", ["db.corp.test"])
    assert lookup.outcome == "unknown"
    assert detail in lookup.detail
    assert "VPN" in lookup.detail


@pytest.mark.parametrize(("zone", "outcome"), [("corp.test", "gone"), ("eu.corp.test", "gone"), ("test", "unknown")])
def test_a_denial_counts_from_a_zone_at_or_below_the_suffix(zone, outcome):
    with dnsmasq(zone=None, hosts=DB, options=authoritative_for(zone)) as nameserver:
        assert look_up(nameserver, "old.eu.corp.test").outcome == outcome


def test_a_public_zone_needs_a_sibling():
    hosts = DB | {"ns.corp.test": "11.0.0.1"}  # Only ever read as a record.
    with dnsmasq(zone=None, hosts=hosts, options=authoritative_for("corp.test")) as nameserver:
        alone = look_up(nameserver, "old.corp.test")
        vouched = look_up(nameserver, "old.corp.test", ["db.corp.test"])
    assert (alone.outcome, vouched.outcome) == ("unknown", "gone")
    assert "public zone" in alone.detail


def test_a_resolvers_built_in_empty_zone_proves_nothing():
    options = [*authoritative_for("corp.test"), "--auth-soa=1,nobody.invalid"]
    with dnsmasq(zone=None, options=options) as nameserver:
        assert look_up(nameserver, "old.corp.test").outcome == "unknown"


def test_a_dangling_alias_is_not_gone():
    options = [*authoritative_for("corp.test"), "--cname=alias.corp.test,old.corp.test"]
    with dnsmasq(zone=None, hosts=DB, options=options) as nameserver:
        assert look_up(nameserver, "alias.corp.test", ["db.corp.test"]).outcome == "unknown"


@pytest.mark.parametrize(("rcode", "detail"), [("NXDOMAIN", "no sign of knowing"), ("SERVFAIL", "SERVFAIL")])
def test_off_the_vpn(rcode, detail):
    with scripted_resolver(lambda _: (rcode, ".")) as (nameserver, _):
        lookup = look_up(nameserver, "old.corp.test", ["db.corp.test"])
    assert lookup.outcome == "unknown"
    assert detail in lookup.detail


def test_a_dead_resolver_is_given_up_on():
    hosts = [f"host{number}.corp.test" for number in range(50)]
    with scripted_resolver(lambda _: None) as (nameserver, questions), ThreadPoolExecutor(8) as pool:
        resolver = Resolver(nameserver, timeout_seconds=0.2)
        lookups = set(pool.map(lambda host: resolver.look_up(host, "corp.test", hosts), hosts))
    (lookup,) = lookups
    assert lookup.outcome == "unknown"
    assert "did not answer" in lookup.detail
    assert len(questions) <= 2


def test_one_lame_name_does_not_silence_the_rest():
    def script(name):
        return None if name == "lame.corp.test" else ("NXDOMAIN", "corp.test.")

    with scripted_resolver(script) as (nameserver, _):
        resolver = Resolver(nameserver, timeout_seconds=0.5)
        assert resolver.look_up("lame.corp.test", "corp.test").outcome == "unknown"
        assert resolver.look_up("old.corp.test", "corp.test").outcome == "gone"


def test_answers_are_remembered():
    with dnsmasq(hosts=DB) as nameserver:
        resolver = Resolver(nameserver)
        first = resolver.look_up("old.corp.test", "corp.test")
    assert resolver.look_up("old.corp.test", "corp.test") == first


@pytest.mark.parametrize("nameserver", [None, "127.0.0.1", "127.0.0.1:5353", "::1", "[::1]", "[::1]:5353"])
def test_nameserver_forms(nameserver, tmp_path):
    hosts_file = tmp_path / "hosts"  # Answers for the resolver, so nothing is sent.
    hosts_file.write_text("10.0.0.1 db.corp.test\n")
    assert look_up(nameserver, "db.corp.test", hosts_file=hosts_file).outcome == "resolves"


@pytest.mark.parametrize(
    "nameserver", ["", ":53", "127.0.0.1:dns", "127.0.0.1:0", "127.0.0.1:70000", "[::1", "udp://x", "a b", "1:2:3"]
)
def test_a_malformed_nameserver_is_bad_usage(nameserver):
    with pytest.raises(UsageError, match="HOST:PORT"):
        Resolver(nameserver)
