import pytest

from tests.support.settings import configure
from tests.support.stores import agents_store


@pytest.mark.parametrize(("kind", "key"), [("markdown", "url"), ("wayminder", "path")])
def test_a_store_is_checked_and_repaired_by_its_name(shop, memtend, tmp_path, kind, key):
    with agents_store(kind, tmp_path / "store") as store:
        store.add("Queries are in `src/db.py`.")
        repositories = {"shop": {key: shop.root.as_uri() if key == "url" else str(shop.root)}}
        configure(repositories=repositories, stores={"team": store.options | {"repository": "shop"}})

        assert memtend.claims("--store", "team") == ["src/db.py"]
        assert len(memtend.claims(".", "--store", "team")) == 3
        memtend("check", "--store", "team", "--fix")

        assert store.texts() == ["Queries are in `src/storage/db.py`."]


def test_an_unknown_store_is_refused(memtend):
    assert "has no [stores.team]" in memtend("check", "--store", "team", expect=2).stderr
