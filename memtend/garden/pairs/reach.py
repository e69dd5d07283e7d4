"""Which memories one agent reads together. Only those can contradict or repeat each other."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memtend.models import Memory, Record
from memtend.stores import agents
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.markdown.document import INDEX_NAME

EVERYWHERE = ""  # the space of what is read in every project

_PERSONAL_SCOPES = ("global", "personal")
_OWNER_KEYS = ("user_id", "agent_id")
_SUBAGENT = re.compile(r"(?:^|/)\.[\w-]+/(?:agents?|agent-memory(?:-local)?|chatmodes)/([^/.]+)")
_TASK = re.compile(r"(?:^|/)(?:skills|commands?|prompts)/([^/.]+)")


@dataclass(frozen=True)
class Reach:
    """Where a memory is read, and by whom. An empty field sets no limit."""

    spaces: tuple[str, ...]  # its repositories, its folder of notes, its scope in a store, or EVERYWHERE
    repositories: tuple[str, ...] = ()
    package: str = ""  # the folder that it serves, with its last slash
    agent: str = ""
    subagent: str = ""
    task: str = ""  # the skill or command with which it is loaded
    notes: str = ""  # its folder of notes, or its scope. A file of instructions has none.
    store: str = ""  # of a record
    owners: tuple[str, str] = ("", "")  # the user and the agent that a record belongs to

    def meets(self, other: "Reach") -> bool:
        """Return whether an agent may have both in mind at once."""
        if self.store and self.store == other.store and self.notes != other.notes:
            return False
        if any(map(_differ, (self.subagent, *self.owners), (other.subagent, *other.owners))):
            return False
        if self.repositories and other.repositories and set(self.repositories).isdisjoint(other.repositories):
            return False
        if not (self.package.startswith(other.package) or other.package.startswith(self.package)):
            return False
        if EVERYWHERE in (*self.spaces, *other.spaces):
            return not _differ(self.agent, other.agent)
        # A repository's instructions for two agents are meant to agree. Their commands and subagents need not.
        if _differ(self.agent, other.agent) and (self.task or self.subagent) and (other.task or other.subagent):
            return False
        return not set(self.spaces).isdisjoint(other.spaces)


def reaches(memories: Sequence[Memory], folders: Sequence[Path]) -> dict[str, Reach]:
    """Return each memory's reach, by its id. `folders` are those that the user named."""
    scopes: dict[str, set[str]] = defaultdict(set)
    for memory in memories:
        if memory.record:
            scopes[memory.store].add(memory.record.scope)
    files = _Files(memories, folders)
    found = {}
    for memory in memories:
        if memory.record:
            found[memory.id] = _of_record(memory, memory.record, is_only_scope=len(scopes[memory.store]) == 1)
        else:
            found[memory.id] = files.reach(memory)
    return found


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _of_record(memory: Memory, record: Record, *, is_only_scope: bool) -> Reach:
    """A record meets files if it speaks of their repository, or if it is plainly the user's own."""
    scope, roots = f"{memory.store}:{record.scope}", tuple(known.root for known in memory.known)
    is_personal = not roots and (is_only_scope or record.scope in _PERSONAL_SCOPES)
    user, agent = (str(record.extra.get(key, "")) for key in _OWNER_KEYS)
    spaces = (EVERYWHERE,) if is_personal else ()
    return Reach((scope, *roots, *spaces), roots, notes=scope, store=memory.store, owners=(user, agent))


class _Files:
    """Works out the reach of each file once."""

    def __init__(self, memories: Sequence[Memory], folders: Sequence[Path]) -> None:
        self._folders = sorted(folders, key=lambda folder: -len(folder.parts))
        self._user_places = [Path(os.path.realpath(place)) for place in AgentHomes().user_places()]
        self._known: dict[tuple[str | None, str], Reach] = {}
        self._packages: dict[str | None, set[str]] = defaultdict(set)
        in_repositories = {(memory.repository, memory.file) for memory in memories if memory.path_in_repository}
        for root, file in in_repositories:
            if agents.is_memory_file(file):
                self._packages[root].add(agents.folder_served_by(file))

    def reach(self, memory: Memory) -> Reach:
        key = memory.repository, memory.source
        if key not in self._known:
            self._known[key] = self._inside(memory) if memory.path_in_repository else self._outside(memory)
        return self._known[key]

    def _inside(self, memory: Memory) -> Reach:
        file, roots = memory.file, (memory.repository or "",)
        package = max((each for each in self._packages[roots[0]] if file.startswith(each)), key=len, default="")
        subagent, task = _named(_SUBAGENT, file), _named(_TASK, file)
        is_note = bool(re.search(r"memor(y|ies)", file, re.IGNORECASE)) or not self._packages[roots[0]]
        notes = os.path.dirname(memory.source) if is_note and not task else ""
        return Reach(roots, roots, package, agents.reader_of(file), subagent, task, notes)

    def _outside(self, memory: Memory) -> Reach:
        path, roots = Path(memory.source), (memory.repository,) if memory.repository else ()
        reach = Reach(roots, roots, agent=agents.owner_of(path), subagent=_named(_SUBAGENT, memory.source))
        if any(map(path.is_relative_to, self._user_places)):
            return replace(reach, spaces=roots or (EVERYWHERE,))
        folder = str(self._folder_of(path))
        if agents.is_memory_file(path.name) and path.name != INDEX_NAME:  # a project that git does not keep
            return replace(reach, spaces=roots or (folder,), package="" if roots else f"{path.parent}/")
        return replace(reach, spaces=roots or (folder,), notes=folder)

    def _folder_of(self, file: Path) -> Path:
        """A folder that has an index of its own is a store by itself, as each project's auto memory is."""
        named = next((folder for folder in self._folders if folder in file.parents), file.parent)
        below = [folder for folder in file.parents if folder.is_relative_to(named)]
        return next((folder for folder in below if os.path.lexists(folder / INDEX_NAME)), named)


def _named(pattern: re.Pattern[str], file: str) -> str:
    match = pattern.search(file)
    return match[1] if match else ""
