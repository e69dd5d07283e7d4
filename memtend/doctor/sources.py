"""Git, the memories that a garden would read, and the repositories that they speak of."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memtend.doctor.result import Diagnosis, Observation, diagnose
from memtend.errors import MemtendError, UsageError
from memtend.garden.load import load_store
from memtend.garden.run import GardenRun, settled_snapshot
from memtend.git import Git, GitError, mirror
from memtend.home import Home
from memtend.models import Memory
from memtend.secrets import without_credentials
from memtend.settings import Settings, user_file
from memtend.stores.base import MARKDOWN
from memtend.stores.repositories import Repositories
from memtend.stores.targets import Target, resolve_store, resolve_targets
from memtend.text import count
from memtend.validation import suggestion

_OLDEST_GIT = (2, 31)  # brought GIT_CONFIG_COUNT, which keeps a mirror's address out of files
_MAX_PROBLEMS = 3


def check_git() -> Iterator[Observation]:
    """Check that git runs and is new enough."""
    fix = f"install git {_OLDEST_GIT[0]}.{_OLDEST_GIT[1]} or later, and put it on PATH"
    try:
        output = subprocess.run(["git", "version"], capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        output = ""
    version = re.search(r"(\d+)\.(\d+)[.\d]*", output)
    if not version:
        yield "fault", f"git was not found, or does not run; {fix}"
    elif (int(version[1]), int(version[2])) < _OLDEST_GIT:
        yield "fault", f"version {version[0]} is too old; {fix}"
    else:
        yield "ok", f"version {version[0]}"


@dataclass
class SourceChecks:
    """Checks the files and stores that a garden would read, and then the repositories that they speak of.

    They are chosen as `GardenRun.prepare` chooses them, but one at a time, since that stops at the first fault.
    """

    home: Home
    settings: Settings
    flags: Mapping[str, object]
    settings_are_valid: bool
    memories: list[Memory] = field(default_factory=list)  # all that have been read
    roots: list[Path] = field(default_factory=list)  # of their repositories

    def check(self, paths: Sequence[str], repo: str | None, stores: Sequence[str]) -> Iterator[Diagnosis]:
        names = list(dict.fromkeys(stores))
        if not (stores or paths or repo):
            names = list(self.settings.stores)
        if paths or repo or not names:
            for path in dict.fromkeys(paths or [repo or "."]):
                yield from diagnose(f"files {path}", self._check_files(path, repo))
        for name in names:
            yield from diagnose(f"store {name}", self._check_store(name))
        yield from self._check_repositories()

    def _check_files(self, path: str, repo: str | None) -> Iterator[Observation]:
        found = self._locate(path, repo)
        targets = resolve_targets([path], repo, self.flags) if self.settings_are_valid else [found]
        yield from self._check_loading(MARKDOWN, targets)

    def _check_store(self, name: str) -> Iterator[Observation]:
        options = self.settings.stores.get(name)
        if options is None:
            raise UsageError(f"{user_file()} has no usable [stores.{name}]{suggestion(name, self.settings.stores)}")
        catalogue = Repositories(self.home, self.settings)
        if options["kind"] != MARKDOWN:
            self.roots += [Path(known.root) for known in catalogue.known.values()]
            yield from self._check_loading(name, [])
            return
        repository = options.get("repository")
        catalogue.require(repository, f"stores.{name}")
        found = self._locate(options["path"], catalogue.known[repository].root if repository else None)
        targets = resolve_store(name, self.settings, catalogue, self.flags) if self.settings_are_valid else [found]
        yield from self._check_loading(MARKDOWN, targets)

    def _locate(self, path: str, repo: str | None) -> Target:
        """Reads no settings, so the repository is checked even if its own memtend.toml is broken."""
        place = Path(path).expanduser().resolve()
        root: Path | None = Path(repo).expanduser().resolve() if repo else place
        if root and str(root) not in Repositories(self.home, self.settings).urls:
            git = Git.containing(root) if root.exists() else None
            root = git.root if git else None
        if root:
            self.roots.append(root)
        if not place.exists():
            raise UsageError(f"{place} does not exist; correct the path")
        return Target(place, root, self.settings)

    def _check_loading(self, name: str, targets: list[Target]) -> Iterator[Observation]:
        loaded = load_store(GardenRun(self.home, self.home.ledger, self.settings, None, targets, [], 0), name)
        self.memories += loaded.memories
        found = count(len(loaded.memories), "memory", "memories")
        if problems := loaded.problems:
            shown = problems[:_MAX_PROBLEMS]
            if len(problems) > _MAX_PROBLEMS:
                shown.append(f"and {len(problems) - _MAX_PROBLEMS} more")
            yield "fault", "; ".join(shown)
        elif loaded.notices:
            yield "warning", "; ".join(loaded.notices)
        else:
            yield "ok", f"{found}, {sum(bool(memory.repository) for memory in loaded.memories):,} about a repository"

    def _check_repositories(self) -> Iterator[Diagnosis]:
        for root in dict.fromkeys(self.roots):
            if url := Repositories(self.home, self.settings).urls.get(str(root)):
                yield from diagnose(f"mirror {root.name}", _check_mirror(root, url))
            else:
                yield from diagnose(f"repository {root.name}", _check_repository(root))


def _check_repository(root: Path) -> Iterator[Observation]:
    if not root.is_dir():
        raise MemtendError(f"{root} is not a folder; correct its `path` in [repositories]")
    git = Git(root)
    try:
        is_partial = git.is_partial
        git.resolve("HEAD")
    except GitError as error:
        if "safe.directory" in str(error):
            trust = f"git config --global --add safe.directory {shlex.quote(str(root))}"
            raise GitError(f"another user owns {root}, so git refuses it; if you trust them, run `{trust}`") from error
        raise GitError(f"{error}. Name the root of a repository that git can read.") from error
    is_shallow = git.is_shallow()
    if is_shallow:
        yield "warning", f"{root} is a shallow clone, so older changes cannot be seen; run `git fetch --unshallow`"
    if is_partial:
        yield "warning", f"{root} is a partial clone, so old contents cannot be read; clone it without --filter"
    tip = settled_snapshot(str(root)).tip
    if not (is_shallow or is_partial):
        yield "ok", f"{root} at {tip[:7]}"


def _check_mirror(root: Path, url: str) -> Iterator[Observation]:
    """Only lists the remote's branches: a fetch that failed would lock a running garden out of the mirror."""
    with tempfile.TemporaryDirectory() as folder:
        origin = mirror.Remote(Path(folder, root.name), url)
        origin.git("init", "--quiet", "--bare", "--template=")
        try:
            branches = origin.git("ls-remote", mirror.NAME, "refs/heads/*").splitlines()
        except MemtendError as error:
            raise GitError(f"{error} (Check its `url`, and that git can log in there without a prompt.)") from error
    if not branches:
        raise GitError(origin.failure("it has no commits; push some, or correct its `url`"))
    yield "ok", f"{without_credentials(url)} can be read, and has {count(len(branches), 'branch', 'branches')}"
