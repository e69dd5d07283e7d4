"""Paths from a repository's root, with forward slashes. The root itself is the empty string."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property


def parent(path: str) -> str:
    """Return the folder that holds a path."""
    return path.rpartition("/")[0]


def name(path: str) -> str:
    """Return a path's last segment."""
    return path.rpartition("/")[2]


def upwards(folder: str) -> list[str]:
    """Return the folder and each one above it: `a/b` gives `a/b`, `a` and the root."""
    return [folder, *upwards(parent(folder))] if folder else [""]


class PathSet:
    """A set of files that also answers for their folders, and finds paths by name."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = frozenset(files)

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.folders

    @cached_property
    def folders(self) -> frozenset[str]:
        folders = {""}
        for file in self.files:
            folder = parent(file)
            while folder not in folders:
                folders.add(folder)
                folder = parent(folder)
        return frozenset(folders)

    def named(self, last_segment: str) -> list[str]:
        """Return the files and folders of that name, anywhere."""
        return self._by_name.get(last_segment, [])

    def ending_in(self, tail: str) -> list[str]:
        """Return the paths whose last segments are `tail`."""
        return [path for path in self.named(name(tail)) if f"/{path}".endswith(f"/{tail}")]

    def children(self, folder: str) -> list[str]:
        """Return the files and folders directly inside a folder."""
        return self._by_parent.get(folder, [])

    def under(self, folder: str) -> list[str]:
        """Return every file below the folder."""
        found, pending = [], [folder]
        while pending:
            children = self.children(pending.pop())
            found += [child for child in children if child in self.files]
            pending += [child for child in children if child in self.folders]
        return found

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted((self.files | self.folders) - {""})

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._sorted:
            index[name(path)].append(path)
        return index

    @cached_property
    def _by_parent(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._sorted:
            index[parent(path)].append(path)
        return index
