"""The inbox, DNS and the Dask scheduler."""

import socket

from memtend.doctor import services
from tests.doctor.conftest import says
from tests.support.dns import dnsmasq
from tests.support.settings import configure
from tests.support.taskboard import Taskboard


def test_the_inbox_is_only_read_and_must_accept_the_token(doctor, monkeypatch):
    with Taskboard() as board:
        configure(inbox={"kind": "taskboard", "url": board.url})
        monkeypatch.setenv("TASKBOARD_TOKEN", board.token)
        assert says(doctor()["inbox"], "ok")
        monkeypatch.setenv("TASKBOARD_TOKEN", "wrong")
        assert says(doctor(expect=3)["inbox"], "fault", "TASKBOARD_TOKEN")
    assert [call.tool for call in board.calls] == ["task_list"]


def test_the_resolver_must_know_each_suffix(doctor):
    with dnsmasq(hosts={"db.corp.test": "10.0.0.9"}, options=["--address=/wild.test/10.0.0.1"]) as nameserver:
        configure(nameserver=nameserver, host_suffixes=["corp.test", "wild.test", "other.test"])
        known, wild, other = doctor(expect=3)["dns"].splitlines()
    assert says(known, "ok", "corp.test")
    assert says(wild, "warning", "every name")
    assert says(other, "fault", "--nameserver")


def test_dask_needs_its_extra_and_an_address_that_listens(doctor, monkeypatch):
    assert says(doctor("--scheduler", "tcp://:x", expect=3)["dask"], "fault", "not an address")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setattr(services, "find_spec", lambda name: object())  # whether or not the extra is installed
        assert says(doctor("--scheduler", address)["dask"], "ok", "accepts connections")
        monkeypatch.setattr(services, "find_spec", lambda name: None)
        assert says(doctor("--scheduler", address, expect=3)["dask"], "fault", "`dask` extra")
