"""What one garden run works with."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from memtend.clients.llm import Endpoint
from memtend.clients.taskboard import TaskboardOptions
from memtend.errors import MemtendError, UsageError
from memtend.garden.inbox import Inbox, LedgerInbox
from memtend.garden.ledger import Ledger
from memtend.garden.taskboard.inbox import TaskboardInbox
from memtend.git import WorkingTree
from memtend.git.mirror import Mirror, snapshot_of
from memtend.home import Home
from memtend.models import Anchor, Memory
from memtend.settings import Settings, load_settings, user_file
from memtend.stores.base import MARKDOWN
from memtend.stores.registry import Stores
from memtend.stores.repositories import Repositories
from memtend.stores.targets import MissingPathError, Target, resolve_store, resolve_targets, settings_by_repository
from memtend.validation import suggestion, validated

# WAS: What one garden run works with.


_DRY_RUN = ".memtend-dry-run-"


@dataclass(frozen=True)
class GardenRun:
    home: Home
    ledger: Path
    settings: Settings
    endpoint: Endpoint | None
    targets: list[Target]
    stores: list[str]  # of records
    started_at: float
    dry: bool = False
    problems: list[str] = field(default_factory=list)  # why some of what was asked for cannot be checked
    # Each repository as the run found it. A review vouches for this much, and not for later commits.
    tips: Mapping[str | None, Anchor] = field(default_factory=dict)

    @classmethod
    def prepare(
        cls,
        paths: Sequence[str],
        repo: str | None,
        stores: Sequence[str],
        flags: Mapping[str, object],
        now: float,
        *,
        is_unattended: bool = False,
    ) -> "GardenRun":
        """With nothing named, it takes every store in the settings, or else the current folder.

        A store whose folder is missing is a problem, and the rest are gardened. So is a path, if unattended.
        """
        settings, home = load_settings(flags), Home.open()
        names = list(dict.fromkeys(stores or (() if paths or repo else settings.stores)))
        targets: list[Target] = []
        problems = []
        for path in (paths or [repo or "."]) if paths or repo or not names else ():
            try:
                targets += [target for target in resolve_targets([path], repo, flags) if target not in targets]
            except MissingPathError as error:
                if not is_unattended:
                    raise
                problems.append(str(error))
        catalogue, of_records = Repositories(home, settings), []
        with Stores(home, settings) as opened, open_inbox(home, settings.inbox):  # which checks their options
            for name in names:
                if name not in settings.stores:
                    raise UsageError(f"{user_file()} has no [stores.{name}]{suggestion(name, settings.stores)}")
                if settings.stores[name]["kind"] != MARKDOWN:
                    opened.named(name)
                    of_records.append(name)
                    continue
                try:
                    targets.append(resolve_store(name, settings, catalogue, flags))
                except MissingPathError as error:
                    problems.append(f"the store {name} was not read: {error}")
        return cls(home, home.ledger, settings, endpoint_of(settings), targets, of_records, now, problems=problems)

    @contextmanager
    def started(self, *, dry: bool) -> Iterator["GardenRun"]:
        """Holds the home's one place for a run. A dry run goes through it all on a copy of the ledger."""
        with self.home.garden_lock():
            for leftover in self.home.path.glob(f"{_DRY_RUN}*"):  # of one that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            if not dry:
                yield self
                return
            with tempfile.TemporaryDirectory(dir=self.home.path, prefix=_DRY_RUN) as folder:
                copy = Path(folder, "ledger.sqlite")
                with Ledger.open(self.ledger) as ledger:
                    ledger.copy_to(copy)
                yield replace(self, ledger=copy, dry=True)

    @property
    def titles(self) -> dict[str, str]:
        """What to call each of its stores, by name."""
        files = {MARKDOWN: ", ".join(target.path.name for target in self.targets)[:100]} if self.targets else {}
        return files | {name: name for name in self.stores}

    @property
    def repositories(self) -> list[str]:
        """The roots of all that its memories may speak of."""
        known = Repositories(self.home, self.settings).known.values() if self.stores else ()
        roots = [*(target.repository_key for target in self.targets), *(each.root for each in known)]
        return list(dict.fromkeys(filter(None, roots)))

    @property
    def mirrors(self) -> dict[str, str]:
        """The URL for each root that is one."""
        urls = Repositories(self.home, self.settings).urls
        return {root: urls[root] for root in self.repositories if root in urls}

    def surveyed(self) -> "GardenRun":
        """With the tips, once the mirrors are fetched. Files in a repository that is of no use are left out."""
        tips: dict[str | None, Anchor] = {None: Anchor(self.started_at)}
        problems = list(self.problems)
        for root in self.repositories:
            try:
                tips[root] = Anchor(self.started_at, settled_snapshot(root).tip)
            except MemtendError as error:
                problems.append(str(error))
        targets = [target for target in self.targets if target.repository_key in tips]
        return replace(self, targets=targets, problems=problems, tips=tips)

    def tip_of(self, memory: Memory) -> Anchor:
        return self.tips.get(memory.repository) or Anchor(self.started_at)

    def settings_for(self, repository: str | None) -> Settings:
        return settings_by_repository(self.targets).get(repository, self.settings)


def settled_snapshot(root: str) -> WorkingTree | Mirror:
    """What to check against, unless the repository is in no state to be checked."""
    tree = snapshot_of(Path(root))
    if operation := tree.git.unfinished_operation():
        raise MemtendError(f"skipped {root}: a {operation} is in progress; finish or abort it first")
    return tree


def endpoint_of(settings: Settings) -> Endpoint | None:
    if settings.base is None and settings.model is None:
        return None
    if settings.base is None or settings.model is None:
        raise UsageError("a model needs both --base URL and --model NAME (`base` and `model` in memtend.toml)")
    return Endpoint(
        settings.base, settings.model, settings.api_key_env, settings.timeout_seconds, settings.context_tokens
    )


# WAS: Makes the inbox that the `[inbox]` table names.


KINDS = ("ledger", "taskboard")


def open_inbox(home: Home, options: Mapping[str, Any]) -> AbstractContextManager[Inbox]:
    """Validates the options, and connects to nothing."""
    rest = dict(options)
    kind = rest.pop("kind", "ledger")
    if kind not in KINDS:
        raise UsageError(f"[inbox]: `kind` must be {' or '.join(KINDS)}{suggestion(str(kind), KINDS)}")
    if kind == "taskboard":
        return closing(TaskboardInbox(home, validated(TaskboardOptions, rest, "[inbox]")))
    if rest:
        raise UsageError(f'[inbox]: the ledger takes no `{next(iter(rest))}`; remove it, or set kind = "taskboard"')
    return closing(LedgerInbox())
