import pytest

from tests.support.repository import Repository, source
from tests.support.settings import configure
from tests.support.stores import WayminderAgent
from tests.support.wayminder import Wayminder


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A Wayminder, whose memories speak of the repositories `shop` and `billing`."""
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        server.shop, server.billing = Repository(tmp_path / "upstream/one"), Repository(tmp_path / "upstream/two")
        server.shop.commit({"src/db.py": source("db"), "src/util.py": source("util")}, days_ago=40)
        server.billing.commit({"lib/tax.py": source("tax"), "src/util.py": source("other")}, days_ago=40)
        server.settings = {
            "path_prefixes": ["~/code/"],
            "stores": {"team": WayminderAgent(server).options},
            "repositories": {
                "shop": {"url": server.shop.root.as_uri(), "aliases": ["storefront"], "scopes": ["team:checkout"]},
                "billing": {"url": server.billing.root.as_uri()},
            },
        }
        configure(**server.settings)
        yield server
