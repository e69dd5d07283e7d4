"""The places that a written path may mean, given where and how it is written."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from memtend.checks.path.mentions import Manner, PathClaim
from memtend.checks.surroundings import project_folder
from memtend.repository import Snapshot
from memtend.repository.paths import parent, upwards

_FOLDER = re.compile(r"(?<![\w/.:-])\.?/?((?:[\w.@-]+/)+[\w-]*)(?![\w.-]*\w)|`([\w-]+)`|\bcd +([\w./-]+)")


@dataclass(frozen=True)
class Place:
    """A path from the repository's root, and the folder that it was read from."""

    path: str
    base: str


def tails(claim: PathClaim, snapshot: Snapshot) -> list[str]:
    """The path as written, with a diagram's parents before it."""
    path = claim.path.strip("/")
    if claim.manner is not Manner.ENTRY:
        named = (f"{name}/" for name in claim.memory.repo_names)
        return [path, *(path.removeprefix(name) for name in named if path.startswith(name))]
    folders = [folder.strip("/") for folder in claim.memory.folders]
    drawn = ["/".join([*folders, path])]
    # The top of a diagram is often the project's name, under which nothing is stored.
    if folders and not snapshot.paths.ending_in(folders[0]) and not snapshot.history.paths.ending_in(folders[0]):
        drawn = ["/".join([*folders[1:], path])]
    elif folders and "/" not in folders[0] and folders[0] not in snapshot.paths:
        drawn.append("/".join([*folders[1:], path]))
    return drawn


def places(claim: PathClaim, snapshot: Snapshot) -> list[Place]:
    """Likeliest first."""
    found: dict[str, Place] = {}
    written = tails(claim, snapshot)
    for base in _bases(claim):
        for tail in written:
            path = posixpath.normpath(posixpath.join(base, tail))
            if path != ".." and not path.startswith(("../", "/")):
                found.setdefault(path.removeprefix(".") if path == "." else path, Place(path, base))
    return list(found.values())


def _bases(claim: PathClaim) -> list[str]:
    memory = claim.memory
    file = memory.path_in_repository
    own = parent(str(file)) if file else ""
    project = project_folder(memory).rstrip("/")
    if claim.manner is Manner.LINK and not claim.path.startswith("/"):
        from_root = memory.text[: claim.start].endswith("mdc:")
        return [project, "", own] if from_root else [own, project, ""]
    homes = upwards(project)
    named = [] if claim.manner is Manner.ENTRY else ["/".join(memory.folders), *memory.folders[-1:]]
    for text in (memory.text[: claim.start][-500:], *reversed(memory.lead), *reversed(memory.headings)):
        named += _folders_in(text)
    nearby = [posixpath.normpath(posixpath.join(home, folder)) for folder in filter(None, named) for home in homes]
    # A path that starts at a top-level folder means that one, whatever was named before it.
    ordered = [*nearby, *homes] if claim.is_bare or memory.folders else [*homes, *nearby]
    return list(dict.fromkeys([*ordered, own]))


@lru_cache(maxsize=4096)
def _folders_in(text: str) -> tuple[str, ...]:
    """The folders that a text names, last first."""
    return tuple("".join(groups).rstrip("/") for groups in reversed(_FOLDER.findall(text[-500:])))
