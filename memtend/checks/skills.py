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
    OWN = auto()  # instructions for this project, or a skill that shows that it knows the project
    GENERIC = auto()  # a skill, command or subagent that might have been written anywhere
    SHIPPED = auto()  # one that the project gives to its users, whose paths are those of their projects
    INSTALLED = auto()  # one that a lock file, a licence or a credit shows to be somebody else's


def is_portable(memory: Memory) -> bool:
    """Whether it is in a skill, a command or a subagent, which are copied between projects with their examples."""
    return not memory.record and bool(_PORTABLE.search(memory.file))


class Skills:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._origins: dict[str, Origin] = {}

    def origin(self, memory: Memory) -> Origin:
        file = memory.file
        if not is_portable(memory):
            return Origin.OWN
        if file not in self._origins:
            self._origins[file] = self._origin(file)
        return self._origins[file]

    def folder(self, file: str) -> str | None:
        """The folder of the skill that a file belongs to."""
        return next((f for f in upwards(parent(file)) if f"{f}/SKILL.md" in self._snapshot.paths.files), None)

    def _origin(self, file: str) -> Origin:
        folder = self.folder(file)
        if folder and f'"{name(folder)}"' in self._locked:
            return Origin.INSTALLED
        if file == "SKILL.md" or (folder and not re.search(r"(^|/)(\.|dot_)", folder)):
            return Origin.SHIPPED
        main = self._snapshot.read(f"{folder}/SKILL.md") if folder else ""
        if self._knows_project(main + self._snapshot.read(file)):
            return Origin.OWN
        is_licensed = folder and any(
            "license" in name(child).lower() for child in self._snapshot.paths.children(folder)
        )
        return Origin.INSTALLED if is_licensed or _CREDITED.search(main.partition("\n---")[0]) else Origin.GENERIC

    def _knows_project(self, text: str) -> bool:
        """Whether it cites files of this repository whose place or name is unlike those of every other."""
        known = self._snapshot.history.paths
        own: set[str] = set()
        for path in {
            path.removeprefix("./").rstrip("./") for path in _PATH.findall(text) if "." in path or "/" in path
        }:
            if "/" in path:
                places = [path] if path in known.files or (path.count("/") > 1 and path in known) else []
            else:
                places = known.named(path) if re.search(r"[a-z][-_A-Z][a-z].*\.", path) else []
            own.update(place for place in places[:1] if not _PORTABLE.search(place) and not _USUAL.search(place))
        return len(own) >= _LEAST_OWN_PATHS

    @cached_property
    def _locked(self) -> str:
        return "".join(self._snapshot.read(file) for lock in _LOCK_FILES for file in self._snapshot.paths.named(lock))
