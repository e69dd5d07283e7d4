"""Opens the stores that the settings name. Every kind of record store, ours too, is found by its entry point."""

from contextlib import ExitStack
from importlib.metadata import entry_points
from typing import Any

from memtend.errors import MemtendError, UsageError
from memtend.home import Home
from memtend.models import Memory
from memtend.secrets import masked
from memtend.settings import Settings, user_file
from memtend.stores.base import MARKDOWN, RecordStore, Store
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.records import RecordStoreAdapter
from memtend.stores.repositories import Repositories
from memtend.validation import suggestion

_ENTRY_POINT_GROUP = "memtend.stores"


class Stores(ExitStack):
    """The user's stores, each opened when it is first needed, and closed at the end of the `with` block.

    Hold it only for a step: some stores lock out the user's agent while they are open.
    """

    def __init__(self, home: Home, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._repositories = Repositories(home, settings)
        self._open: dict[str, Store[Any]] = {MARKDOWN: MarkdownStore()}

    def of(self, memory: Memory) -> Store[Any]:
        """Return the store that holds a memory."""
        return self.named(memory.store)

    def named(self, name: str) -> Store[Any]:
        """Return the store of that name in the settings, or the one for all Markdown files."""
        if name not in self._open:
            if name not in self._settings.stores:
                raise UsageError(f"{user_file()} has no [stores.{name}], which this needs")
            options = dict(self._settings.stores[name])
            repository = options.pop("repository", None)
            self._repositories.require(repository, f"stores.{name}")
            self._open[name] = RecordStoreAdapter(
                name, open_record_store(name, options), self._repositories, repository
            )
            self.callback(self._open[name].close)
        return self._open[name]


def open_record_store(name: str, options: dict[str, Any]) -> RecordStore:
    """Build the store that a `[stores.NAME]` table describes, or raise `UsageError`."""
    kinds, kind = entry_points(group=_ENTRY_POINT_GROUP), options["kind"]
    if kind not in kinds.names:
        known = sorted({MARKDOWN, *kinds.names})
        raise UsageError(f"stores.{name}: `kind` is {kind!r}, not one of {', '.join(known)}{suggestion(kind, known)}")
    try:
        factory = kinds[kind].load()
    except ImportError as error:
        raise UsageError(f"stores.{name}: cannot load {kinds[kind].value}: {error}") from error
    try:
        store: RecordStore = factory(name, {key: value for key, value in options.items() if key != "kind"})
    except MemtendError:
        raise
    except Exception as error:  # a third party's
        raise UsageError(masked(f"stores.{name}: its options were refused with {error!r}")) from error
    return store
