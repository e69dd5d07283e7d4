"""Decides whether a cited path is there, has changed, has moved or is gone."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from memtend.checks.base import Context
from memtend.checks.path import absence
from memtend.checks.path.churn import changed_files
from memtend.checks.path.mentions import Manner, PathClaim, path_claims
from memtend.checks.path.places import Place, places
from memtend.findings import Finding
from memtend.reading import Reading
from memtend.repository import Snapshot

Branch = tuple[str, tuple[str, ...], tuple[str, ...]] | None  # one folder of one diagram


class PathChecker:
    kind = "path"

    def extract(self, reading: Reading) -> Iterator[PathClaim]:
        return path_claims(reading)

    def check(self, claims: Sequence[PathClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        present, absent = [], []
        for claim in _without_misreadings([_as_stored(claim, snapshot) for claim in claims], snapshot):
            options = places(claim, snapshot)
            if found := next((place for place in options if snapshot.exists(place.path)), None):
                present.append((claim, found.path))
            elif options and not _is_beyond_git(claim, options, snapshot):
                namesakes = absence.anywhere(claim, snapshot.paths, snapshot)
                absent.append(
                    absence.Absent(
                        claim, options, absence.former_places(claim, options, namesakes, snapshot), namesakes
                    )
                )
        drawn = Counter(_branch(claim) for claim, _ in present)
        findings = []
        for claim, options, former, namesakes in absence.not_ignored(absent, snapshot):
            if former and absence.is_meant(claim, former[0], namesakes, context):
                findings.append((claim, absence.gone(claim, former, snapshot)))
            elif len(namesakes) == 1:
                present.append((claim, namesakes[0].path))
            elif not namesakes and claim.is_unmistakable and not claim.example:
                is_listed = bool(_branch(claim)) and drawn[_branch(claim)] >= 2
                findings += [
                    (claim, found) for found in absence.never_existed(claim, options, snapshot, is_listed=is_listed)
                ]
        yield from absence.without_runtime_files(findings, snapshot)
        yield from changed_files(present, context)


def _branch(claim: PathClaim) -> Branch:
    memory = claim.memory
    return (memory.source, memory.headings, memory.folders) if claim.manner is Manner.ENTRY and memory.folders else None


def _as_stored(claim: PathClaim, snapshot: Snapshot) -> PathClaim:
    """An é is one character or two, and the repository may hold the spelling that the memory does not."""
    if claim.path.isascii():
        return claim

    def stored(segment: str) -> str:
        spellings = (segment, normalize("NFC", segment), normalize("NFD", segment))
        known = (name for paths in (snapshot.paths, snapshot.history.paths) for name in spellings if paths.named(name))
        return next(known, segment)

    return replace(claim, path="/".join(map(stored, claim.path.split("/"))))


def _without_misreadings(claims: Sequence[PathClaim], snapshot: Snapshot) -> Iterator[PathClaim]:
    """A code span with spaces is one path if the repository has known it, and otherwise its words count."""
    whole: PathClaim | None = None
    for claim in claims:
        if claim.manner is Manner.SPACED:
            tail = claim.path.strip("/")
            whole = claim if snapshot.paths.ending_in(tail) or snapshot.history.paths.ending_in(tail) else None
            if whole:
                yield claim
        elif not (whole and whole.memory is claim.memory and 0 <= claim.start - whole.start < len(whole.text)):
            yield claim


def _is_beyond_git(claim: PathClaim, options: list[Place], snapshot: Snapshot) -> bool:
    memory = claim.memory
    is_outside_file = not memory.record and memory.path_in_repository is None
    if is_outside_file and os.path.lexists(Path(memory.source).parent / claim.path):
        return not claim.path.startswith("/")  # one note citing another
    return any(snapshot.in_submodule(place.path) for place in options)
