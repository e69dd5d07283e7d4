"""Reads all of a run's stores. One that fails does not stop the rest."""

from typing import TYPE_CHECKING

from memtend.stores.base import Loaded
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.registry import Stores
from memtend.wording import count

if TYPE_CHECKING:
    from memtend.garden.run import Run


def load(run: "Run") -> Loaded:
    loaded = Loaded()
    MarkdownStore(run.targets).load(loaded)
    with Stores(run.home, run.settings) as stores:
        for name in run.stores:
            stores.named(name).load(loaded)
    for name in run.stores:
        own = [memory for memory in loaded.memories if memory.store == name]
        if not own and name in loaded.stores:
            loaded.notices.append(f"the store {name} is empty")
        elif own and not any(memory.repository for memory in own):
            loaded.notices.append(
                f"none of the {count(len(own), 'memory', 'memories')} in {name} speaks of a repository in "
                "[repositories], so git checked nothing there; add theirs, or give the store a `repository`"
            )
    return loaded
