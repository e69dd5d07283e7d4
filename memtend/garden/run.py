"""What one garden run works with."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from memtend.clients.taskboard import TaskboardOptions
from memtend.errors import MemtendError, UsageError
from memtend.garden.inbox import Inbox, LedgerInbox
from memtend.garden.judge import CommandJudge, Judge, judge_of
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
from memtend.stores.targets import (
    MissingPathError,
    Target,
    resolve_all_projects,
    resolve_store,
    resolve_targets,
    settings_by_repository,
)
from memtend.validation import suggestion, validated

_DRY_RUN = ".memtend-dry-run-"
_INBOX_KINDS = ("ledger", "taskboard")


@dataclass(frozen=True)
class GardenRun:
    """One run's settings, stores and ledger. Every step of the garden is given it."""

    home: Home
    ledger: Path
    settings: Settings
    judge: Judge | None
    targets: list[Target]  # where to look for Markdown files
    stores: list[str]  # the names of the stores of records
    started_at: float
    dry: bool = False
    review_all: bool = False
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
        all_projects: bool = False,
        review_all: bool = False,
        is_unattended: bool = False,
    ) -> "GardenRun":
        """Work out what to garden from the command's arguments and the settings. Nothing is read from a store yet.

        With nothing named, it takes every store in the settings, or else the current folder; `all_projects` takes the
        place of that folder. A store whose folder is missing is a problem, and the rest are gardened. So is a missing
        path, if the run is unattended.
        """
        settings, home = load_settings(flags), Home.open()
        if not (paths or repo or stores):
            stores = list(settings.stores)
        if not paths and (repo or not (stores or all_projects)):
            paths = [repo or "."]

        run = cls(home, home.ledger, settings, None, [], [], now)
        for path in paths:
            try:
                run._add_path(path, repo, flags)
            except MissingPathError as error:
                if not is_unattended:
                    raise
                run.problems.append(str(error))
        if all_projects:
            run.targets.extend(resolve_all_projects(flags))
        repositories = Repositories(home, settings)
        with Stores(home, settings) as opened, run.open_inbox():  # which checks their options
            for name in dict.fromkeys(stores):
                run._add_store(name, opened, repositories, flags)
        judge = judge_of(settings)
        if review_all and judge is None:
            raise UsageError("--review-all needs a judge; name one with --base and --model, or --judge-command")
        if isinstance(judge, CommandJudge):  # it needs the user's programs and logins, which a worker lacks
            settings = replace(settings, scheduler=None)
        return replace(run, judge=judge, settings=settings, review_all=review_all)

    def _add_path(self, path: str, repo: str | None, flags: Mapping[str, object]) -> None:
        self.targets.extend([target for target in resolve_targets([path], repo, flags) if target not in self.targets])

    def _add_store(self, name: str, opened: Stores, repositories: Repositories, flags: Mapping[str, object]) -> None:
        configured = self.settings.stores
        if name not in configured:
            raise UsageError(f"{user_file()} has no [stores.{name}]{suggestion(name, configured)}")
        if configured[name]["kind"] != MARKDOWN:
            opened.named(name)
            self.stores.append(name)
            return
        try:
            self.targets.extend(resolve_store(name, self.settings, repositories, flags))
        except MissingPathError as error:
            self.problems.append(f"the store {name} was not read: {error}")

    @contextmanager
    def started(self, *, dry: bool) -> Iterator["GardenRun"]:
        """Hold the lock that lets one garden run at a time. A dry run is given a copy of the ledger to work on."""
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

    def open_inbox(self) -> AbstractContextManager[Inbox]:
        """Open the inbox that the settings name. A dry run gets the ledger's, which tells nobody."""
        return open_inbox(self.home, {} if self.dry else self.settings.inbox)

    @property
    def searches(self) -> bool:
        """Whether it looks for memories that are due, although git has nothing against them."""
        return self.judge is not None and (self.review_all or self.settings.review_unflagged)

    @property
    def titles(self) -> dict[str, str]:
        """What to call each of its stores, by name."""
        files = {MARKDOWN: ", ".join(target.path.name for target in self.targets)[:100]} if self.targets else {}
        return files | {name: name for name in self.stores}

    @property
    def repositories(self) -> list[str]:
        """The roots of all that its memories may speak of."""
        roots = [target.repository_key for target in self.targets if target.repository_key]
        if self.stores:
            roots += [known.root for known in Repositories(self.home, self.settings).known.values() if known.root]
        return list(dict.fromkeys(roots))

    @property
    def mirrors(self) -> dict[str, str]:
        """The URL of each repository that is mirrored, by the mirror's root."""
        urls = Repositories(self.home, self.settings).urls
        return {root: urls[root] for root in self.repositories if root in urls}

    def surveyed(self) -> "GardenRun":
        """Return the run with its `tips` filled in, and without the files of any repository that cannot be used."""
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
    """Return the repository as it is now. Raises if it is in the middle of a merge, a rebase or the like."""
    tree = snapshot_of(Path(root))
    if operation := tree.git.unfinished_operation():
        raise MemtendError(f"skipped {root}: a {operation} is in progress; finish or abort it first")
    return tree


def open_inbox(home: Home, options: Mapping[str, Any]) -> AbstractContextManager[Inbox]:
    """Make the inbox that an `[inbox]` table names. This validates the options, and connects to nothing."""
    rest = dict(options)
    kind = rest.pop("kind", "ledger")
    if kind not in _INBOX_KINDS:
        raise UsageError(f"[inbox]: `kind` must be {' or '.join(_INBOX_KINDS)}{suggestion(str(kind), _INBOX_KINDS)}")
    if kind == "taskboard":
        return closing(TaskboardInbox(home, validated(TaskboardOptions, rest, "[inbox]")))
    if rest:
        raise UsageError(f'[inbox]: the ledger takes no `{next(iter(rest))}`; remove it, or set kind = "taskboard"')
    return closing(LedgerInbox())
