import pytest

from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import source

NOTES = """\
# Shop

- Queries are in `src/db.py`.
- Exports come from `src/export.py`.
- The pool in `src/pool.py` holds 8 connections.
"""


@pytest.fixture
def shop(repo):
    """One memory of each sort: repairable, stale with no repair, and doubtful."""
    files = {"src/db.py": source("db"), "src/export.py": source("export"), "src/pool.py": "SIZE = 8\n"}
    repo.commit({**files, "CLAUDE.md": NOTES}, days_ago=40)
    repo.move("src/db.py", "src/storage/db.py")
    repo.commit({"src/export.py": None}, "Drop exports")
    repo.commit({"src/pool.py": "SIZE = 16\n"}, "Double the pool")
    return repo


@pytest.fixture
def model():
    with ScriptedEndpoint() as server:
        server.flags = ("--base", server.base, "--model", "scripted")
        yield server
