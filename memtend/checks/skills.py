"""Tells a project's own notes from skills that were written for any project.

A skill that was installed from elsewhere is full of files and names that it makes up or makes at run time. That one
of them was once in this repository is most often chance.
"""

import re
from enum import Enum, auto
from functools import cached_property

from memtend.git import Snapshot
from memtend.git.paths import name, parent, upwards
from memtend.models import Memory

_PORTABLE = re.compile(r"(^|/)(skills|agents|commands|prompts|chatmodes|templates?)/|SKILL\.md$")
_LOCK_FILES = ("skills-lock.json", ".skill-lock.json", "skills.lock", "boost.json", "apm.lock")
_CREDITED = re.compile(r"^\s*(?:license|author|homepage|source|upstream):\s*\S", re.MULTILINE)
_PATH = re.compile(r"(?<![\w./-])[\w.-]++[\w./-]*")
_USUAL = re.compile(r"lock|compose|pre-commit|instructions|settings|(?:^|/)(?:index|main|app|layout|page|README)\.")
_LEAST_OWN_PATHS = 2


class Origin(Enum):
    """Whom a memory's file was written for."""

    OWN = auto()  # instructions for this project, or a skill that shows that it knows the project
    GENERIC = auto()  # a skill, command or subagent that might have been written anywhere
    SHIPPED = auto()  # one that the project gives to its users, whose paths are those of their projects
    INSTALLED = auto()  # one that a lock file, a licence or a credit shows to be somebody else's


def is_portable(memory: Memory) -> bool:
    """Return whether a memory is in a skill, a command or a subagent, which are copied between projects."""
    return not memory.record and bool(_PORTABLE.search(memory.file))


class Skills:
    """Tells the origin of the memory files in one repository."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._origins: dict[str, Origin] = {}

    def origin(self, memory: Memory) -> Origin:
        """Return whom the memory's file was written for."""
        file = memory.file
        if not is_portable(memory):
            return Origin.OWN
        if file not in self._origins:
            self._origins[file] = self._origin(file)
        return self._origins[file]

    def folder(self, file: str) -> str | None:
        """Return the folder of the skill that a file belongs to."""
        for folder in upwards(parent(file)):
            if f"{folder}/SKILL.md" in self._snapshot.paths.files:
                return folder
        return None

    def _origin(self, file: str) -> Origin:
        folder = self.folder(file)
        if folder and f'"{name(folder)}"' in self._locked:
            return Origin.INSTALLED
        if file == "SKILL.md" or (folder and not re.search(r"(^|/)(\.|dot_)", folder)):
            return Origin.SHIPPED
        main = self._snapshot.read(f"{folder}/SKILL.md") if folder else ""
        if self._knows_project(main + self._snapshot.read(file)):
            return Origin.OWN
        contents = self._snapshot.paths.children(folder) if folder else []
        is_licensed = any("license" in name(child).lower() for child in contents)
        frontmatter = main.partition("\n---")[0]
        return Origin.INSTALLED if is_licensed or _CREDITED.search(frontmatter) else Origin.GENERIC

    def _knows_project(self, text: str) -> bool:
        """Whether it cites files of this repository whose place or name is unlike those of every other."""
        words = {word.removeprefix("./").rstrip("./") for word in _PATH.findall(text) if "." in word or "/" in word}
        own = set()
        for word in words:
            path = self._distinctive_path(word)
            if path and not _PORTABLE.search(path) and not _USUAL.search(path):
                own.add(path)
        return len(own) >= _LEAST_OWN_PATHS

    def _distinctive_path(self, word: str) -> str | None:
        """The path that a word has stood for, if it is a file's, a deep folder's, or a name of several words."""
        known = self._snapshot.history.paths
        if "/" in word:
            return word if word in known.files or (word.count("/") > 1 and word in known) else None
        if re.search(r"[a-z][-_A-Z][a-z].*\.", word) and known.named(word):
            return known.named(word)[0]
        return None

    @cached_property
    def _locked(self) -> str:
        """The text of every lock file that lists installed skills."""
        files = []
        for lock in _LOCK_FILES:
            files += self._snapshot.paths.named(lock)
        return "".join(map(self._snapshot.read, files))
