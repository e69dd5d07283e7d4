"""The repositories on this machine, each counted once, and the ways in which a note may name one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memtend.files import FileError, TextFile
from memtend.git import Git
from memtend.stores.agents import is_third_party

_SEARCH_DEPTH = 3  # enough for ~/src/HOST/OWNER/NAME
_REMOTE_URL = re.compile(r"^[ \t]*\[remote [^[]*?^[ \t]*url[ \t]*=[ \t]*\"?([^\s\"]+)", re.MULTILINE)
# Package managers and shell plug-ins are installed as clones, but are not the user's work.
_INSTALLED = re.compile(r"^/(opt|usr|home/linuxbrew)/|/\.")


class Projects:
    """A set of repositories, in which all the worktrees of one count as one. Nothing here runs git."""

    def __init__(self) -> None:
        self._roots: dict[Path, Path] = {}  # by the folder of git data that the worktrees share
        self._by_name: dict[str, set[Path]] = defaultdict(set)
        self._by_remote: dict[str, set[Path]] = defaultdict(set)

    @property
    def roots(self) -> list[Path]:
        return sorted(self._roots.values())

    def add(self, folder: Path, *, names: Iterable[str] = (), as_it_is: bool = False) -> Path | None:
        """Add the repository that holds a folder, and return its root; None if there is no such repository.

        The main worktree stands for the others, unless this one is the first to be added and is taken `as_it_is`.
        """
        git = repository_of(folder)
        if git is None or not os.path.lexists(common := git.common_folder()):
            return None
        if common not in self._roots:
            root = self._roots[common] = common.parent if common.name == ".git" and not as_it_is else git.root
            # A bare repository's worktrees are named after branches, and it is itself `shop.git` or `shop/.bare`.
            names = [*names, common.parent.name if common.name.startswith(".") else common.name.removesuffix(".git")]
            with suppress(FileError):
                for url in _REMOTE_URL.findall(TextFile.read(common / "config").text):
                    parts = _address(url).split("/")
                    for start in range(len(parts)):  # host/owner/name, owner/name and name
                        self._by_remote["/".join(parts[start:])].add(root)
        for name in names:
            self._by_name[name.lower()].add(self._roots[common])
        return self._roots[common]

    def at(self, path: Path) -> Path | None:
        """Return the root that stands for the repository in which a path is. One that was not known is added."""
        git = repository_of(path)
        if git is None or (git.common_folder() not in self._roots and _INSTALLED.search(git.root.as_posix())):
            return None
        return self.add(git.root)

    def called(self, name: str) -> set[Path]:
        """Return the repositories whose folder has this name, or failing that, whose remote does."""
        return self._by_name.get(name.lower()) or self._by_remote.get(name.lower(), set())

    def cloned_from(self, url: str) -> set[Path]:
        """Return the repositories with this remote. Of several clones, one that kept the remote's name is meant."""
        parts = _address(url).split("/")
        for end in range(len(parts), 1, -1):  # the address may go on, to a page of the repository
            if clones := self._by_remote.get("/".join(parts[:end])):
                return clones & self._by_name.get(parts[end - 1], set()) or clones
        return set()


def repository_of(path: Path) -> Git | None:
    """Return the worktree that holds a path. A home folder that is kept in git is no project, and does not count."""
    git = Git.containing(Path(os.path.realpath(path)))
    return None if git is None or Path.home().resolve().is_relative_to(git.root) else git


def repositories_in(folder: Path, problems: list[str]) -> Iterator[Path]:
    """Yield the repositories in a folder and its nearest subfolders. A folder that cannot be read is a problem."""

    def report(error: OSError) -> None:
        problems.append(f"cannot read {error.filename}: {error.strerror}")

    for parent, names, _ in os.walk(folder, onerror=report):
        visible = sorted(name for name in names if not name.startswith(".") and not is_third_party(f"{name}/"))
        found = [name for name in visible if os.path.lexists(Path(parent, name, ".git"))]
        yield from (Path(parent, name).resolve() for name in found)
        is_deepest = len(Path(parent).relative_to(folder).parts) + 1 >= _SEARCH_DEPTH
        names[:] = [] if is_deepest else [name for name in visible if name not in found]


def _address(url: str) -> str:
    """A remote as `host/owner/name`, whichever way it is reached."""
    bare = re.sub(r"^([a-z+]+://)?([^/]*@)?(www\.)?", "", url.lower())
    return re.sub(r":(\d+/)?", "/", bare, count=1).strip("/").removesuffix(".git")
