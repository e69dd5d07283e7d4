"""Each of the garden's retries fires, and each of its caches is used only when it may be."""

import socketserver
import threading
from contextlib import contextmanager

import dns.message
import dns.query
import dns.rcode
import pytest

from memtend.errors import TransientError
from tests.support import mcp
from tests.support.dns import dnsmasq
from tests.support.prefect import last_task_runs
from tests.support.settings import configure
from tests.support.stores import WayminderAgent
from tests.support.wayminder import Wayminder

# A store's client repeats a read this often before the task hears of the fault.
CLIENT_ATTEMPTS = len(TransientError.RETRY_DELAYS) + 1


@pytest.fixture
def wayminder(shop, monkeypatch):
    """A store with one memory, which git can repair."""
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        server.add("Queries are in `src/db.py`.", scope="repo:shop", days_ago=30)
        configure(stores={"team": WayminderAgent(server).options}, repositories={"shop": {"path": str(shop.root)}})
        yield server


@contextmanager
def resolver_that_fails_once(upstream):
    """Answers SERVFAIL to the first look-up, and passes the rest to a real resolver."""
    host, port = upstream.split(":")
    questions = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data, connection = self.request
            questions.append(dns.message.from_wire(data))
            if len(questions) <= 2:  # the name's IPv4 and IPv6 addresses
                response = dns.message.make_response(questions[-1])
                response.set_rcode(dns.rcode.SERVFAIL)
            else:
                response = dns.query.udp(questions[-1], host, port=int(port), timeout=5)
            connection.sendto(response.to_wire(), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def test_a_store_that_fails_for_a_while_is_loaded_on_the_next_attempt(wayminder, memtend, prefect_server):
    wayminder.inject(mcp.SERVER_ERROR, "status", times=CLIENT_ATTEMPTS)

    report = memtend.garden()

    assert (report["memories"], report["proposed"], report["problems"]) == (1, 1, [])
    assert last_task_runs(prefect_server)["load team"]["run_count"] == 2


def test_a_store_that_stays_down_is_a_problem_after_the_last_attempt(wayminder, memtend, prefect_server, monkeypatch):
    memtend.garden()  # the tasks take their delays as they are imported
    monkeypatch.setattr(TransientError, "RETRY_DELAYS", ())
    wayminder.inject(mcp.SERVER_ERROR, "status", times=100)

    (problem,) = memtend.garden(expect=3)["problems"]

    assert "HTTP 500" in problem
    assert last_task_runs(prefect_server)["load team"]["run_count"] == 4


def test_a_decision_that_could_not_be_written_is_written_on_the_next_attempt(wayminder, memtend, prefect_server):
    memtend.garden()
    memtend.answer("--apply")
    wayminder.inject(mcp.SERVER_ERROR, "supersede")

    report = memtend.garden()

    assert (report["applied"], len(report["writes"]), report["problems"]) == (1, 1, [])
    assert WayminderAgent(wayminder).texts() == ["Queries are in `src/storage/db.py`."]
    assert last_task_runs(prefect_server)["apply decisions"]["run_count"] == 2


def test_a_resolver_that_fails_once_is_asked_again(repo, memtend, prefect_server):
    repo.commit({"CLAUDE.md": "Deploy to `old.corp.test`.\n"})

    with dnsmasq(hosts={"db.corp.test": "10.0.0.1"}) as real, resolver_that_fails_once(real) as nameserver:
        report = memtend.garden("--host-suffix", "corp.test", "--nameserver", nameserver)

    assert (report["flagged"], report["problems"]) == (1, [])
    assert last_task_runs(prefect_server)["check DNS"]["run_count"] == 2


def test_claims_are_extracted_again_only_when_a_memory_or_a_setting_has_changed(shop, memtend, prefect_server):
    def garden(*flags):
        flagged = memtend.garden(*flags)["flagged"]
        return last_task_runs(prefect_server)["extract claims"]["state_name"], flagged

    assert garden() == ("Completed", 3)
    assert garden() == ("Cached", 3)
    shop.commit({"src/cart.py": "ITEMS = []\n"})
    assert garden() == ("Cached", 3)
    shop.commit({"AGENTS.md": "Connect through `src/db.py`.\n"})
    assert garden() == ("Completed", 4)
    assert garden("--host-suffix", "corp.test") == ("Completed", 4)


def test_the_cache_holds_no_secret_from_the_settings(shop, memtend, prefect_server):
    from prefect.results import ResultRecord
    from prefect.settings import get_current_settings

    cache = get_current_settings().results.local_storage_path
    earlier = set(cache.glob("extract-claims-*"))
    configure(webhook="https://hooks.example/secret-path", not_yet_days=3)

    memtend.garden("--dry-run")

    (entry,) = set(cache.glob("extract-claims-*")) - earlier
    (claims,) = ResultRecord.deserialize(entry.read_bytes()).result
    assert (claims.settings.webhook, claims.settings.not_yet_days) == (None, 3)
