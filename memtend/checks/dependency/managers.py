"""Package managers that the project has left for another, which their lock files show."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import Claim
from memtend.checks.dependency.mentions import KIND
from memtend.findings import Finding, Status
from memtend.memory import Form
from memtend.reading import Reading, Stance, is_portable, stance_at
from memtend.repository import Snapshot
from memtend.repository.paths import parent

_RIVALS = (
    {"package-lock.json": "npm", "yarn.lock": "yarn", "pnpm-lock.yaml": "pnpm", "bun.lock": "bun", "bun.lockb": "bun"},
    {"poetry.lock": "poetry", "Pipfile.lock": "pipenv", "pdm.lock": "pdm", "uv.lock": "uv"},
)
_MANAGER = re.compile(r"(?<![\w./-])(?:npm|yarn|pnpm|bun|poetry|pipenv|pdm|uv)(?![\w/-]|\.\w)", re.IGNORECASE)
# With a package or -g after it, an install may have nothing to do with this project.
_INSTALLING = re.compile(r" (?:install|ci|sync)(?: *(?:$|`|&&|#)|[.,](?:\s|$)| (?:to|first|before)\b)")
_CHOOSING = re.compile(r"(?:\b(?:uses?|managed (?:with|by))|package manager(?: is|\**:)) *[*` ]*$", re.IGNORECASE)
_AS_MANAGER = re.compile(r"[*`]*(?:\.?$|\. | (?:as|for|to) (?:\w+ ){0,2}(?:package|dependenc))")
# A choice, a warning against it, or the habit of some other project.
_NOT_ADVICE = re.compile(r"(?i)\b(?:or|if|will|would|breaks?|fails?|users?|consumers?|(?<!this )repo\w* uses)\b")


@dataclass(frozen=True)
class ManagerClaim(Claim):
    """Its text is the manager's name."""


def manager_claims(reading: Reading) -> Iterator[ManagerClaim]:
    memory, text = reading.memory, reading.memory.text
    for match in _MANAGER.finditer(text) if memory.form is not Form.CODE else ():
        start, end = match.span()
        is_chosen = _AS_MANAGER.match(text, end) and _CHOOSING.search(text[max(0, start - 40) : start])
        if (
            (is_chosen or _INSTALLING.match(text, end))
            and not is_portable(memory)
            and not _NOT_ADVICE.search(reading.prose)
            and stance_at(reading, start, end) is Stance.PRESENT
        ):
            yield ManagerClaim(KIND, memory, start, match[0])


def check_managers(claims: Sequence[ManagerClaim], snapshot: Snapshot) -> Iterator[Finding]:
    switches = {manager: _switch(manager, snapshot) for manager in {claim.text.lower() for claim in claims}}
    for claim in claims:
        if switch := switches[claim.text.lower()]:
            lock, successor = switch
            # A memory that names both is comparing them.
            if successor not in _MANAGER.findall(claim.memory.text.lower()):
                fate = snapshot.renames.fate(lock)
                detail = f"the project uses {successor}: {lock} was {fate.description}"
                yield claim.finding(Status.STALE, detail, paths=(lock,), **fate.evidence)


def _switch(manager: str, snapshot: Snapshot) -> tuple[str, str] | None:
    """Its lock file and the one rival whose lock file stands there now, unless it still locks some folder."""
    family = next(family for family in _RIVALS if manager in family.values())
    own = [lock for lock, owner in family.items() if owner == manager]
    if any(snapshot.paths.named(lock) for lock in own):
        return None
    for old in sorted((path for lock in own for path in snapshot.history.paths.named(lock)), key=len):
        rivals = {rival for lock, rival in family.items() if posixpath.join(parent(old), lock) in snapshot.paths}
        if len(rivals) == 1:
            return old, rivals.pop()
    return None
