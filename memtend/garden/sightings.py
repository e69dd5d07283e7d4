"""Notes when each memory was first seen, and lets go of what is known about those long gone."""

from memtend.findings import Anchor
from memtend.garden.run import GardenRun
from memtend.ledger import Ledger
from memtend.stores.base import LoadResult
from memtend.text.wording import DAY

KEPT_WHILE_GONE = 90 * DAY  # a memory may come back, as with a branch


def note_sightings(ledger: Ledger, run: GardenRun, loaded: LoadResult) -> None:
    sightings = ledger.sightings()
    ledger.note_first_sight(
        (memory, Anchor(memory.written_at) if memory.written_at else run.tip_of(memory))
        for memory in loaded.memories
        if memory.id not in sightings or sightings[memory.id].gone_since
    )
    for memory_id in sightings.keys() - {memory.id for memory in loaded.memories}:
        seen = sightings[memory_id]
        if not loaded.covers_place(seen.store, seen.repository, seen.source):
            continue
        if seen.gone_since is None:
            ledger.note_gone(memory_id, run.started_at)
        elif run.started_at - seen.gone_since > KEPT_WHILE_GONE:
            ledger.drop_reviews(memory_id)
