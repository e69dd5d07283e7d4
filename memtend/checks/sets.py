"""The sets that a count or a list may be of, as they were and as they are: a folder's entries, or members in code."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from memtend.code.syntax import Members, collections_with
from memtend.code.words import words_of
from memtend.git import Commit, Snapshot
from memtend.git.paths import name

# Files that hold a folder together, and are not among the things that it is a folder of.
_SCAFFOLDING = re.compile(
    r"[._].*|(?:index|mod|lib|main|base|common|shared|core|types?|utils?|helpers?|registry|factory|constants|errors"
    r"|doc|tests?|readme|claude|agents|license|package|tsconfig)(?:\..*)?|.*[._](?:test|spec)\.\w+|test_.*",
    re.IGNORECASE,
)

# Given the files below a folder, by their paths from it: the things that someone may have counted.
Measure = Callable[[list[str]], set[str]]


def entries(files: list[str]) -> set[str]:
    """Return the folder's own files and folders, except hidden ones."""
    return {file.partition("/")[0] for file in files if not file.startswith(".")}


def things(files: list[str]) -> set[str]:
    """Return the folder's entries, without scaffolding such as `index.ts` or `README.md`."""
    return {entry for entry in entries(files) if not _SCAFFOLDING.fullmatch(entry)}


def all_files(files: list[str]) -> set[str]:
    """Return the files at any depth, except hidden ones."""
    return {file for file in files if not name(file).startswith(".")}


def all_things(files: list[str]) -> set[str]:
    """Return the files at any depth, without scaffolding."""
    return {file for file in files if not _SCAFFOLDING.fullmatch(name(file))}


def _subfolders(files: list[str]) -> set[str]:
    return things([file for file in files if "/" in file])


def _own_files(files: list[str]) -> set[str]:
    return things([file for file in files if "/" not in file])


def _family(files: list[str]) -> set[str]:
    """The files whose names share the commonest first or last word, as `tools_*.py` or `*Service.ts` do."""
    by_word = defaultdict(set)
    for file in _own_files(files):
        words = words_of(file.partition(".")[0])
        if len(words) > 1:
            by_word["first", words[0]].add(file)
            by_word["last", words[-1]].add(file)
    return max(by_word.values(), key=lambda members: (len(members), sorted(members)), default=set())


MEASURES: tuple[Measure, ...] = (things, _subfolders, _own_files, entries, _family, all_things, all_files)


class Folder:
    """One folder's contents, now and at any position in the history."""

    def __init__(self, path: str, snapshot: Snapshot) -> None:
        self._path = path
        self._snapshot = snapshot
        self._ever = snapshot.history.paths.under(path)

    def now(self, measure: Measure) -> set[str]:
        """Return what the folder has now, by that measure."""
        return measure(self._inside(self._snapshot.paths.under(self._path)))

    def at(self, position: int, measure: Measure) -> set[str]:
        """Return what the folder had at a position, by that measure."""
        history = self._snapshot.history
        return measure(self._inside(file for file in self._ever if history.existed(file, position)))

    def first_change(self, position: int, measure: Measure) -> Commit | None:
        """Return the first commit after that position to change the set; None if only the working tree has."""
        history, then = self._snapshot.history, self.at(position, measure)
        # Only a file's first commit or its deletion can have changed it.
        events: set[Commit] = set()
        for file in self._ever:
            events.update(history.touching(file)[-1:], history.deletions(file))
        later = sorted((commit for commit in events if commit.position < position), reverse=True)
        return next((commit for commit in later if self.at(commit.position, measure) != then), None)

    def _inside(self, files: Iterable[str]) -> list[str]:
        return [file[len(self._path) :].lstrip("/") for file in files]


def collection_now(then: Members, path: str, text: str) -> list[str] | None:
    """Return the members of the same collection in another version of the file."""
    for member in filter(None, then.names[:3]):
        for found in collections_with(path, text, member):
            if found.owner == then.owner and 2 * len(set(then.names) & set(found.names)) >= len(set(then.names)):
                return found.names
    return None
