"""The result of a repository's last check, which stands for as long as nothing that it read has changed.

Hooks run `check` again and again on the same tree, and this spares them loading the checkers at all.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from memtend.checks import code_version
from memtend.findings import Finding, Status
from memtend.git import WorkingTree
from memtend.git.cache import Cache
from memtend.memory import Edit, Memory, digest

_KIND = "last check"


class SavedCheck(NamedTuple):
    claims: int
    findings: tuple[Finding, ...]


class LastCheck:
    def __init__(self, tree: WorkingTree, memories: Sequence[Memory]) -> None:
        self._tree = tree
        self._cache = Cache(tree.git)
        self._key = digest(code_version(), tree.state(), memories)

    def recall(self) -> SavedCheck | None:
        stored = self._cache.read(_KIND, [_KIND]).get(_KIND)
        if stored is None or stored["key"] != self._key or not self._tree.still_shows(*stored["seen"]):
            return None
        return SavedCheck(stored["claims"], tuple(map(_finding, stored["findings"])))

    def remember(self, result: SavedCheck) -> None:
        findings = [asdict(finding) for finding in result.findings]
        seen = (self._tree.seen_on_disk, self._tree.seen_ignored)
        self._cache.write(
            _KIND, {_KIND: {"key": self._key, "seen": seen, "claims": result.claims, "findings": findings}}
        )


def _finding(fields: dict[str, Any]) -> Finding:
    typed: dict[str, Any] = {
        "status": Status(fields["status"]),
        "edits": tuple(Edit(**edit) for edit in fields["edits"]),
        "paths": tuple(fields["paths"]),
        "commits": tuple(fields["commits"]),
        "folders": tuple(fields["folders"]),
    }
    return Finding(**fields | typed)
