"""The memories that a garden would read, and the repositories that they speak of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memtend.doctor.git import check_mirror, check_repository
from memtend.doctor.result import Diagnosis, Note, results
from memtend.errors import UsageError
from memtend.garden.run import GardenRun
from memtend.git import Git
from memtend.home import Home
from memtend.memory import Memory
from memtend.settings import Settings, user_file
from memtend.stores.base import MARKDOWN
from memtend.stores.catalogue import Repositories
from memtend.stores.loading import load_store
from memtend.targets import Target, resolve_store, resolve_targets
from memtend.text.toml import suggestion
from memtend.text.wording import count

_MAX_PROBLEMS = 3


@dataclass
class SourceChecks:
    """Chosen as `Run.prepare` chooses them, but one at a time, since that stops at the first fault."""

    home: Home
    settings: Settings
    flags: Mapping[str, object]
    settings_are_whole: bool
    memories: list[Memory] = field(default_factory=list)  # all that have been read
    _roots: list[Path] = field(default_factory=list)

    def check(self, paths: Sequence[str], repo: str | None, stores: Sequence[str]) -> Iterator[Diagnosis]:
        names = dict.fromkeys(stores or (() if paths or repo else self.settings.stores))
        for path in dict.fromkeys(paths or [repo or "."]) if paths or repo or not names else ():
            yield from results(f"files {path}", self._files(path, repo))
        for name in names:
            yield from results(f"store {name}", self._store(name))
        yield from self._repositories()

    def _files(self, path: str, repo: str | None) -> Iterator[Note]:
        found = self._located(path, repo)
        targets = resolve_targets([path], repo, self.flags) if self.settings_are_whole else [found]
        yield from self._listing(MARKDOWN, targets)

    def _store(self, name: str) -> Iterator[Note]:
        options = self.settings.stores.get(name)
        if options is None:
            raise UsageError(f"{user_file()} has no usable [stores.{name}]{suggestion(name, self.settings.stores)}")
        catalogue = Repositories(self.home, self.settings)
        if options["kind"] != MARKDOWN:
            self._roots += [Path(known.root) for known in catalogue.known.values()]
            yield from self._listing(name, [])
            return
        catalogue.require(repository := options.get("repository"), f"stores.{name}")
        found = self._located(options["path"], catalogue.known[repository].root if repository else None)
        target = resolve_store(name, self.settings, catalogue, self.flags) if self.settings_are_whole else found
        yield from self._listing(MARKDOWN, [target])

    def _located(self, path: str, repo: str | None) -> Target:
        """Reads no settings, so the repository is checked even if its own memtend.toml is broken."""
        place = Path(path).expanduser().resolve()
        root: Path | None = Path(repo).expanduser().resolve() if repo else place
        if root and str(root) not in Repositories(self.home, self.settings).urls:
            git = Git.containing(root) if root.exists() else None
            root = git.root if git else None
        self._roots += [root] if root else []
        if not place.exists():
            raise UsageError(f"{place} does not exist; correct the path")
        return Target(place, root, self.settings)

    def _listing(self, name: str, targets: list[Target]) -> Iterator[Note]:
        loaded = load_store(GardenRun(self.home, self.home.ledger, self.settings, None, targets, [], 0), name)
        self.memories += loaded.memories
        found = count(len(loaded.memories), "memory", "memories")
        if problems := loaded.problems:
            more = [f"and {len(problems) - _MAX_PROBLEMS} more"] if len(problems) > _MAX_PROBLEMS else []
            yield "fault", "; ".join([*problems[:_MAX_PROBLEMS], *more])
        elif loaded.notices:
            yield "warning", "; ".join(loaded.notices)
        else:
            yield "ok", f"{found}, {sum(bool(memory.repository) for memory in loaded.memories):,} about a repository"

    def _repositories(self) -> Iterator[Diagnosis]:
        for root in dict.fromkeys(self._roots):
            if url := Repositories(self.home, self.settings).urls.get(str(root)):
                yield from results(f"mirror {root.name}", check_mirror(root, url))
            else:
                yield from results(f"repository {root.name}", check_repository(root))
