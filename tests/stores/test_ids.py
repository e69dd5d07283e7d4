"""Ledgers and baselines hold these names, so they must never change. Release 0.1.0 gave the same values."""

from pathlib import Path
from types import SimpleNamespace

from memtend.files import TextFile
from memtend.home import Home
from memtend.models import Finding, Record, Status
from memtend.settings import Settings
from memtend.stores.base import LoadResult
from memtend.stores.markdown.document import Document
from memtend.stores.records import RecordStoreAdapter
from memtend.stores.repositories import Repositories

NOTES = """\
---
description: Pool sizes
---
# Café

- It's in `src/db.py`.
- Twin
- Twin

```
src/
  db.py
```
"""


def memories():
    return Document(Path("/shop/CLAUDE.md"), TextFile(NOTES), "/shop").memories


def test_the_ids_of_memories_in_a_repository():
    assert [(memory.text, memory.id) for memory in memories()] == [
        ("Pool sizes", "6ddd75988153b10e12ca37104eb61fd0"),
        ("It's in `src/db.py`.", "1f5453973f4f463ac5ce01fe46fc7adb"),
        ("Twin", "d73a64f01a54e064e5fefae857319ddd"),
        ("Twin", "ad7c97ee5f67740b8b2fe61c8c4c49d8"),
        ("src/", "6869877db9b73d71f4c2a01fe5076549"),
        ("db.py", "bccade8e39f8c05edf701ff23df76f61"),
    ]


def test_the_id_of_a_memory_with_no_repository():
    (memory,) = Document(Path("/notes/a.md"), TextFile("A note.\n"), None).memories

    assert memory.id == "ee90f1e6c0cd521378d284966518c49a"


def test_the_id_of_a_record(tmp_path):
    store = SimpleNamespace(records=lambda: [Record("01K", "Use port 8080.")])
    loaded = LoadResult()

    RecordStoreAdapter("team", store, Repositories(Home(tmp_path), Settings()), None).load(loaded)

    assert [memory.id for memory in loaded.memories] == ["5e81d661e9b62ea93cdf1c89d0871bb3"]


def test_the_names_of_a_finding():
    memory = memories()[1]
    finding = Finding(memory.id, "path", Status.STALE, "src/db.py", 6, "gone", commit="3f9c2ab", paths=("src/db.py",))

    assert finding.cause(memory) == "81807ae850d7"
    assert finding.wording(memory) == "2b9cbcb2e2e7"
    assert finding.fingerprint == "path stale src/db.py "
