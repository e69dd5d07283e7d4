import pytest

from tests.support.repository import Repository, source


@pytest.fixture
def origin(tmp_path):
    """A repository in which a cited file has moved, and that serves partial clones."""
    origin = Repository(tmp_path / "origin")
    files = {"src/db.py": source("db"), "lib/pool.py": "def open_pool():\n    pass\n\ndef drain_pool():\n    pass\n"}
    origin.commit({**files, "CLAUDE.md": "- Queries are in `src/db.py`.\n"}, days_ago=40)
    origin.move("src/db.py", "src/storage/db.py")
    origin.git("config", "uploadpack.allowFilter", "true")
    return origin


@pytest.fixture
def mend(memtend):
    """Takes the one stale memory through question, answer and write."""

    def mend(*paths, expect=0):
        assert memtend.garden(*paths, expect=expect)["proposed"] == 1
        memtend.answer("--apply")
        assert memtend.json("apply", expect=None)["applied"] == 1

    return mend
