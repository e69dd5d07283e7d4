"""Runs the search over a real repository, without a garden."""

from pathlib import Path

from memtend.garden.evidence import fit, gather
from memtend.garden.models import Case
from memtend.git.mirror import snapshot_of
from memtend.models import Anchor, Form, Memory, Record
from memtend.search import find_due
from memtend.search.due import CLAIM
from memtend.stores.base import LoadResult
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.targets import resolve_targets


def notes_in(repo):
    loaded = LoadResult()
    MarkdownStore(resolve_targets([repo.root], None, {})).load(loaded)
    return loaded.memories


def stored(text, root, written_at=None):
    """A memory from a store, which speaks of the repository or mirror at `root`."""
    record = Record("01K", text, written_at=written_at)
    return Memory(
        "0123456789ab", "mem0", "mem0/01K", 1, text, Form.PARAGRAPH, str(root), written_at=written_at, record=record
    )


def doubt(memory, reviewed_at=None, requested=False):
    """The memory's finding, if it is due. `reviewed_at` is a commit."""
    reviewed = {memory.id: {CLAIM: Anchor(0, reviewed_at)}} if reviewed_at else {}
    findings = find_due([memory], snapshot_of(Path(memory.repository)), reviewed, {memory.id} if requested else ())
    return findings[0] if findings else None


def evidence(memory, tokens=2400):
    """What a judge would be shown."""
    return fit(gather(Case(memory, (doubt(memory, requested=True),))), tokens)
