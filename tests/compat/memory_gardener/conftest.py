import pytest

from tests.support.dns import dnsmasq
from tests.support.endpoint import ScriptedEndpoint
from tests.support.gardener import Deployment, fleetglass, verdict
from tests.support.taskboard import Taskboard
from tests.support.wayminder import Wayminder


@pytest.fixture
def site(tmp_path, capsys, prefect_server):
    model = ScriptedEndpoint(lambda request: verdict("unsure"))
    with Wayminder() as store, Taskboard() as board, model, fleetglass() as fleet:
        yield Deployment(tmp_path, store, board, model, fleet, capsys)


@pytest.fixture
def dns(site, monkeypatch):
    """Only db.corp.test exists."""
    with dnsmasq(hosts={"db.corp.test": "10.0.0.1"}) as address:
        monkeypatch.setenv("MEMTEND_NAMESERVER", address)
        site.policy["host_suffixes"] = [".corp.test"]
        yield
