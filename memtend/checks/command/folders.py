"""The folders in which a command may be meant to run."""

import posixpath
import re

from memtend.checks.command.mentions import CommandClaim
from memtend.repository import Snapshot
from memtend.repository.paths import parent, upwards


def working_folders(claim: CommandClaim, option: str | None, snapshot: Snapshot) -> list[str]:
    """Likeliest first. Empty if a `cd` or an option such as `-C` leads out of the repository's files."""
    homes = upwards(parent(str(claim.memory.path_in_repository or "")))
    own = [*claim.folders, *filter(None, [option])]
    earlier = [step for step in claim.memory.folders if step != snapshot.git.root.name or step in snapshot.paths]
    # Lists of commands often start each `cd` afresh, without going back first.
    routes = [[*earlier[n:], *own] for n in range(len(earlier) + bool(own or not earlier))]
    found = (posixpath.normpath(posixpath.join(home, *route)) for route in routes for home in homes)
    folders = [folder for path in found if (folder := re.sub(r"^\.$", "", path)) in snapshot.paths.folders]
    # Nor need a `cd` on an earlier line still be in force.
    return list(dict.fromkeys(folders + homes if folders and not own else folders))
