import socket

import pytest

from tests.support.dns import dnsmasq

NOTES = """\
- The database is db.corp.test:5432.
- Builds run on https://ci.corp.test/jobs.
- We decommissioned old.corp.test; name yours like myhost.corp.test or <team>.corp.test.
- Docs are at docs.example.org.
"""


@pytest.fixture
def nameserver(repo):
    repo.commit({"CLAUDE.md": NOTES})
    with dnsmasq(hosts={"db.corp.test": "10.0.0.1"}) as address:
        yield address


def test_a_host_that_a_working_resolver_denies_is_stale(memtend, nameserver):
    found = memtend.findings("--host-suffix", ".corp.test", "--nameserver", nameserver)

    assert [(finding["kind"], finding["claim"], finding["line"]) for finding in found] == [("host", "ci.corp.test", 2)]


def test_no_host_is_looked_up_without_a_suffix(memtend, nameserver):
    assert memtend.json("check", "--nameserver", nameserver)["claims"] == 0


def test_a_silent_resolver_is_a_problem_and_not_a_finding(repo, memtend):
    repo.commit({"CLAUDE.md": NOTES})
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        report = memtend.json("check", "--host-suffix", "corp.test", "--nameserver", address, expect=3)

    assert report["findings"] == []
    assert any("ci.corp.test" in problem for problem in report["problems"])


def test_a_question_about_a_host_outlasts_a_run_without_dns_and_is_checked_again_before_the_write(
    repo, memtend, nameserver
):
    memtend.garden("--host-suffix", "corp.test", "--nameserver", nameserver)
    assert memtend.garden()["open"] == 1

    memtend.answer("--forget")
    memtend("apply")

    assert repo.read("CLAUDE.md") == NOTES.replace("- Builds run on https://ci.corp.test/jobs.\n", "")
