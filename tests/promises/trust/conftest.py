import pytest

from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import source


@pytest.fixture
def stale(repo):
    repo.commit({"src/db.py": source("db"), "docs/CLAUDE.md": "See `src/db.py`.\n"}, days_ago=40)
    repo.move("src/db.py", "src/pool.py")
    return repo


@pytest.fixture
def model():
    with ScriptedEndpoint(lambda _: {"verdict": "unsure", "confidence": "low", "reason": "", "edits": []}) as server:
        server.flags = ("--base", server.base, "--model", "scripted")
        yield server
