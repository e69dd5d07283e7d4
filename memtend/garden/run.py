"""What one garden run works with."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from memtend.errors import MemtendError, UsageError
from memtend.findings import Anchor
from memtend.home import Home
from memtend.ledger import Ledger
from memtend.llm import Endpoint
from memtend.repository import Git
from memtend.settings import Settings, load_settings
from memtend.targets import Target, resolve_targets


@dataclass(frozen=True)
class Run:
    home: Home
    ledger: Path
    settings: Settings
    endpoint: Endpoint | None
    targets: list[Target]
    problems: list[str]  # why some of what was asked for is not among the targets
    dry: bool = False
    # Each repository as the run found it. A review vouches for this much, and not for later commits.
    tips: Mapping[str | None, Anchor] = field(default_factory=dict)

    @classmethod
    def prepare(cls, paths: Sequence[str], repo: str | None, flags: Mapping[str, object], now: float) -> "Run":
        settings, home = load_settings(flags), Home.open()
        targets, problems = [], []
        tips: dict[str | None, Anchor] = {None: Anchor(now)}
        for target in resolve_targets(paths, repo, flags):
            try:
                if target.repository:
                    git = Git(target.repository)
                    require_settled(git)
                    tips[str(target.repository)] = Anchor(now, git.resolve("HEAD"))
                targets.append(target)
            except MemtendError as error:
                problems.append(str(error))
        return cls(home, home.ledger, settings, _endpoint(settings), targets, problems, tips=tips)

    @contextmanager
    def started(self, *, dry: bool) -> Iterator["Run"]:
        """Holds the home's one place for a run. A dry run goes through it all on a copy of the ledger."""
        with self.home.garden_lock():
            if not dry:
                yield self
                return
            with tempfile.TemporaryDirectory(dir=self.home.path, prefix="dry-run-") as folder:
                copy = Path(folder, "ledger.sqlite")
                with Ledger.open(self.ledger) as ledger:
                    ledger.copy_to(copy)
                yield replace(self, ledger=copy, dry=True)


def require_settled(git: Git) -> None:
    if operation := git.unfinished_operation():
        raise MemtendError(f"skipped {git.root}: a {operation} is in progress; finish or abort it first")


def _endpoint(settings: Settings) -> Endpoint | None:
    if settings.base is None and settings.model is None:
        return None
    if settings.base is None or settings.model is None:
        raise UsageError("a model needs both --base URL and --model NAME (`base` and `model` in memtend.toml)")
    return Endpoint(
        settings.base, settings.model, settings.api_key_env, settings.timeout_seconds, settings.context_tokens
    )
