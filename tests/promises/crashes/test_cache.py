"""The cache only saves time, so no fault of its own may cost a run."""

import json

import pytest

pytestmark = pytest.mark.slow


def _with_result(entry, result):
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"result": result}))


def _folder(entry):
    entry.unlink()
    entry.mkdir()


DAMAGE = {
    "cut short": lambda entry: entry.write_bytes(entry.read_bytes()[:100]),
    "a result that does not parse": lambda entry: _with_result(entry, '{"__class__": "memtend.models.CheckResult"'),
    "unwritable": _folder,
}


@pytest.mark.parametrize("task", ["extract-claims", "read-history"])
def test_a_damaged_or_unwritable_entry_is_recomputed(task, story, memtend, prefect_server):
    from prefect.settings import get_current_settings

    cache = get_current_settings().results.local_storage_path
    earlier = set(cache.glob(f"{task}-*"))
    found = memtend.garden()["flagged"]
    (entry,) = set(cache.glob(f"{task}-*")) - earlier
    whole = entry.read_bytes()

    for name, damage in DAMAGE.items():
        entry.write_bytes(whole)
        damage(entry)
        result = memtend("garden", "--format", "json")
        assert json.loads(result.stdout)["flagged"] == found == 3, name
        assert "Traceback" not in result.stderr, name
