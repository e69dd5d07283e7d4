"""A cited file that has changed, and how much that says about the memory."""

import re
from collections.abc import Iterator, Sequence

from memtend.checks.base import MAX_EVIDENCE_COMMITS, Context
from memtend.checks.places import PathClaim
from memtend.code.languages import lines_with
from memtend.code.syntax import definitions
from memtend.code.words import whole
from memtend.findings import Finding, Status
from memtend.memory import Memory
from memtend.text.wording import count, day

_NAMED = re.compile(
    r"`([A-Za-z_][\w.:]{2,})(?:\([^`]*\))?`|\b([A-Za-z]\w*_\w+|[A-Za-z][a-z]+[A-Z]\w+|\d\d+)\b(?![./]\w)"
)
_BEARING = {0: "; what the memory names in it is untouched", 1: "", 2: "; so has what the memory names in it"}


def changed_files(cited: Sequence[tuple[PathClaim, str]], context: Context) -> Iterator[Finding]:
    if context.stale_only:
        return
    snapshot, anchors = context.snapshot, context.anchors
    anchors.prepare(claim.memory for claim, path in cited if snapshot.history.touching(path))
    changed = []
    for claim, path in cited:
        if path in snapshot.paths.files and path != str(claim.memory.path_in_repository):
            anchor = anchors.of(claim.memory, claim.text)
            position = anchors.position(anchor)
            if (commits := snapshot.history.touching(path, since=position)) and _is_asserted(claim, context):
                changed.append((claim, path, anchor, position, commits, _names(claim.memory, path)))
    snapshot.past.prepare_at((path, position) for _, path, _, position, _, names in changed if names)
    for claim, path, anchor, position, commits, names in changed:
        weight = _weight(names, path, snapshot.past.at(path, position), snapshot.read(path)) if names else 1
        change = f"changed in {count(len(commits), 'commit')} since {day(anchor.time)}, last in {commits[0].short}"
        yield claim.finding(
            Status.DOUBTFUL,
            change + _BEARING[weight],
            commit=commits[0].sha,
            commits=tuple(commit.sha for commit in commits[:MAX_EVIDENCE_COMMITS]),
            paths=(path,),
            since=anchors.commit(anchor),
            weight=weight,
        )


def _is_asserted(claim: PathClaim, context: Context) -> bool:
    wording = context.wording(claim)
    return not (wording.is_example or wording.is_history or wording.is_rejected or claim.memory.text.startswith("[ ]"))


def _names(memory: Memory, path: str) -> set[str]:
    found = (quoted or plain for quoted, plain in _NAMED.findall(memory.text))
    return {re.split(r"[.:]", name)[-1] for name in found if name not in path} - {""}


def _weight(names: set[str], path: str, then: str, now: str) -> int:
    passages = [(before, _passages(name, path, now)) for name in names if (before := _passages(name, path, then))]
    if not passages:
        return 1
    return 2 if any(before != after for before, after in passages) else 0


def _passages(name: str, path: str, text: str) -> list[str]:
    """The name's definition, whole, or else the lines that it is on."""
    lines = [line for line in lines_with(name, text) if whole(name).search(line)]
    bodies = [line for found in definitions(path, text, [name]) for line in found.text.split("\n")] if lines else []
    return [line.strip() for line in bodies or lines if line.strip()]
