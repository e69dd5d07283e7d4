import pytest

from memtend import api


def test_check_takes_paths_a_ref_or_a_text(shop):
    assert [finding.claim for finding in api.check("CLAUDE.md").findings] == ["src/db.py", "src/export.py"]
    assert api.check([shop.root], since="HEAD").ok

    result = api.check(text="See `src/db.py`.")

    assert (result.ok, result.findings[0].repair) == (False, "See `src/storage/db.py`.")
    with pytest.raises(api.UsageError, match="alone"):
        api.check("CLAUDE.md", text="")


def test_an_incomplete_check_is_not_ok(repo):
    result = api.check(text="See `src/db.py`.")

    assert (result.ok, result.findings) == (False, [])
    assert "no commits" in result.problems[0]
