"""Bare copies of repositories that are known only by their URL."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError, TransientError
from memtend.git import remote
from memtend.git.paths import name, parent, upwards
from memtend.git.repo import Git, GitError
from memtend.git.snapshot import Snapshot, WorkingTree
from memtend.memory import digest
from memtend.text.atomic import write_atomically
from memtend.text.files import TextFile

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_FAILURE = "memtend-failure"  # holds the reason why the last refresh failed
_LOCK = "memtend-refresh"
_FETCH = "--quiet --prune --no-tags --no-recurse-submodules --no-write-fetch-head --update-shallow".split()


class Mirror(Snapshot):
    """The remote's default branch, as of the last refresh."""

    @classmethod
    def of(cls, git: Git) -> "Mirror":
        if (git.root / _FAILURE).exists():
            raise GitError(TextFile.read(git.root / _FAILURE).text)
        if not (git.root / "HEAD").is_file():
            raise GitError(f"{git.root} is not a git repository, or is a mirror that has not been fetched")
        tip = git.resolve("HEAD")
        if tip is None:
            raise GitError(f"the mirror {git.root} has no commits, so there is no history to check against")
        return cls(git, tip)

    def state(self) -> str:
        """A digest of all that a check can see, taken without walking history."""
        return digest(self.tip, self.git.run("for-each-ref", "refs/heads"), self.git.is_shallow())

    def ignored(self, paths: Iterable[str]) -> set[str]:
        # Nothing can be let back in below an ignored folder.
        return {
            path
            for path in paths
            if self._excludes(path)
            or self._excludes(f"{path}/-")  # a folder of which everything is ignored
            or any(self._excludes(folder, "/") for folder in upwards(path)[:-1])
        }

    def _excludes(self, path: str, end: str = "") -> bool:
        """The nearest .gitignore with something to say decides."""
        for folder in filter(self._ignore_rules.__contains__, upwards(parent(path))):
            verdict = self._ignore_rules[folder].check_file(path[len(folder) :].lstrip("/") + end).include
            if verdict is not None:
                return verdict
        return False

    @cached_property
    def _ignore_rules(self) -> dict[str, "GitIgnoreSpec"]:
        files = [file for file in self.paths.files if name(file) == ".gitignore"]
        return {parent(file): _rules(content.decode("utf-8-sig", "replace")) for file, content in self.contents(files)}


def snapshot_of(root: Path) -> WorkingTree | Mirror:
    git = Git(root)
    return Mirror.of(git) if git.is_bare else WorkingTree.of(git)


def refresh_mirror(root: Path, url: str) -> None:
    """Create the mirror or bring it up to date. After a failure it cannot be read until a refresh succeeds."""
    from filelock import FileLock, Timeout

    try:
        if (root / ".git").exists():
            raise GitError(f"{root} is a working tree, so it cannot hold a mirror")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        root.chmod(0o700)
        with FileLock(root / _LOCK, timeout=remote.TIMEOUT):
            try:
                _fetch(root, remote.Remote(root, url))
            except MemtendError as error:
                write_atomically(root / _FAILURE, str(error).encode("utf-8", "replace"))
                raise
            (root / _FAILURE).unlink(missing_ok=True)
    except Timeout as error:
        raise TransientError(f"another memtend is still fetching into {root}") from error
    except OSError as error:
        raise GitError(f"cannot keep a mirror in {root}: {error.strerror}") from error


def _fetch(root: Path, origin: remote.Remote) -> None:
    for leftover in (*root.glob("*.lock"), *root.glob("refs/**/*.lock")):  # of a git that was killed
        leftover.unlink()
    # This also completes a half-made mirror. HEAD leads nowhere until a fetch has finished.
    origin.git("init", "--quiet", "--bare", "--template=", "--initial-branch=memtend-unfetched")
    origin.git("fetch", *_FETCH, remote.NAME, "+refs/heads/*:refs/heads/*")
    origin.git("symbolic-ref", "HEAD", _default_branch(origin))


def _default_branch(origin: remote.Remote) -> str:
    """The one that the remote names. Failing that, the last default, a usual name, or the only branch."""
    branches = origin.git("for-each-ref", "--format=%(refname)", "refs/heads").splitlines()
    named = re.findall(r"^ref: (\S+)\tHEAD$", origin.git("ls-remote", "--symref", remote.NAME, "HEAD"), re.MULTILINE)
    previous = origin.git("symbolic-ref", "HEAD").strip()
    usual = [f"refs/heads/{branch}" for branch in ("main", "master", "trunk")]
    for branch in (*named, previous, *usual, *(branches if len(branches) == 1 else ())):
        if branch in branches:
            return branch
    raise GitError(origin.failure("it names no default branch; set its HEAD" if branches else "it has no commits"))


def _rules(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    rules: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git, too, passes over a malformed pattern
            rules += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(rules)
