"""Reads all of a run's stores. One that fails does not stop the rest."""

from memtend.garden.run import GardenRun
from memtend.stores.base import MARKDOWN, LoadResult
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.registry import Stores
from memtend.text import count

_SCOPES_SHOWN = 10


def load(run: GardenRun) -> LoadResult:
    """Read every store of the run."""
    return LoadResult.joined(load_store(run, name) for name in run.titles)


def load_store(run: GardenRun, name: str) -> LoadResult:
    """Read one store, and add a notice if git can check little or nothing in it."""
    loaded = LoadResult()
    if name == MARKDOWN:
        MarkdownStore(run.targets).load(loaded)
        return loaded
    with Stores(run.home, run.settings) as stores:
        stores.named(name).load(loaded)
    if not loaded.memories and not loaded.problems:
        loaded.notices.append(f"the store {name} is empty")
    elif loaded.memories and not any(memory.repository for memory in loaded.memories):
        loaded.notices.append(
            f"none of the {count(len(loaded.memories), 'memory', 'memories')} in {name} speaks of a repository in "
            "[repositories], so git checked nothing there; add theirs, or give the store a `repository`"
        )
    elif unknown := _unknown_repositories(loaded):
        shown = unknown if len(unknown) <= _SCOPES_SHOWN else [*unknown[:_SCOPES_SHOWN], "..."]
        loaded.notices.append(
            f"{name} has scopes that name no repository in [repositories], so git checked nothing in them: "
            + ", ".join(shown)
        )
    return loaded


def _unknown_repositories(loaded: LoadResult) -> list[str]:
    scopes = {memory.record.scope for memory in loaded.memories if memory.record and not memory.repository}
    return sorted(scope for scope in scopes if scope.startswith("repo:"))
