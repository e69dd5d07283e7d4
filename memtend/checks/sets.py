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
    return {file.partition("/")[0] for file in files if not file.startswith(".")}


def things(files: list[str]) -> set[str]:
    return {entry for entry in entries(files) if not _SCAFFOLDING.fullmatch(entry)}


def subfolders(files: list[str]) -> set[str]:
    return things([file for file in files if "/" in file])


def own_files(files: list[str]) -> set[str]:
    return things([file for file in files if "/" not in file])


def all_files(files: list[str]) -> set[str]:
    return {file for file in files if not name(file).startswith(".")}


def all_things(files: list[str]) -> set[str]:
    return {file for file in files if not _SCAFFOLDING.fullmatch(name(file))}


def family(files: list[str]) -> set[str]:
    """The files whose names share the commonest first or last word, as `tools_*.py` or `*Service.ts` do."""
    by_word = defaultdict(set)
    for file in own_files(files):
        words = words_of(file.partition(".")[0])
        for shared in ((words[0], ""), ("", words[-1])) if len(words) > 1 else ():
            by_word[shared].add(file)
    return max(by_word.values(), key=lambda members: (len(members), sorted(members)), default=set())


MEASURES: tuple[Measure, ...] = (things, subfolders, own_files, entries, family, all_things, all_files)


class Folder:
    def __init__(self, path: str, snapshot: Snapshot) -> None:
        self._path = path
        self._snapshot = snapshot
        self._ever = snapshot.history.paths.under(path)

    def now(self, measure: Measure) -> set[str]:
        return measure(self._inside(self._snapshot.paths.under(self._path)))

    def at(self, position: int, measure: Measure) -> set[str]:
        history = self._snapshot.history
        return measure(self._inside(file for file in self._ever if history.existed(file, position)))

    def first_change(self, position: int, measure: Measure) -> Commit | None:
        """The first commit after that position to change the set; None if only the working tree has."""
        history, then = self._snapshot.history, self.at(position, measure)
        # Only a file's first commit or its deletion can have changed it.
        events = {c for file in self._ever for c in (*history.touching(file)[-1:], *history.deletions(file))}
        later = sorted((commit for commit in events if commit.position < position), reverse=True)
        return next((commit for commit in later if self.at(commit.position, measure) != then), None)

    def _inside(self, files: Iterable[str]) -> list[str]:
        return [file[len(self._path) :].lstrip("/") for file in files]


def collection_now(then: Members, path: str, text: str) -> list[str] | None:
    """The members of the same collection in another version of the file."""
    for member in filter(None, then.names[:3]):
        for found in collections_with(path, text, member):
            if found.owner == then.owner and 2 * len(set(then.names) & set(found.names)) >= len(set(then.names)):
                return found.names
    return None
