"""Decides whether a cited path is there, has changed, has moved or is gone."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memtend.checks.base import Context
from memtend.checks.path.churn import changed_files
from memtend.checks.path.mentions import Manner, PathClaim, has_file_name, path_claims
from memtend.checks.path.near_miss import near_miss
from memtend.checks.path.places import Place, places, tails
from memtend.checks.path.repair import repair
from memtend.findings import Finding, Status
from memtend.reading import Reading
from memtend.repository import Snapshot
from memtend.repository.languages import is_code, is_test
from memtend.repository.paths import PathSet, name, parent

_LITERAL = (Manner.ARGUMENT, Manner.LINK, Manner.ENTRY)

Branch = tuple[str, tuple[str, ...], tuple[str, ...]] | None  # one folder of one diagram


class PathChecker:
    kind = "path"

    def extract(self, reading: Reading) -> Iterator[PathClaim]:
        return path_claims(reading)

    def check(self, claims: Sequence[PathClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        present, absent = [], []
        for claim in _without_misreadings(claims, snapshot):
            options = places(claim, snapshot)
            if found := next((place for place in options if snapshot.exists(place.path)), None):
                present.append((claim, found.path))
            elif options and not _is_beyond_git(claim, options, snapshot):
                namesakes = _anywhere(claim, snapshot.paths, snapshot)
                absent.append(_Absent(claim, options, _former_places(claim, options, namesakes, snapshot), namesakes))
        drawn = Counter(_branch(claim) for claim, _ in present)
        findings = []
        for claim, options, former, namesakes in _not_ignored(absent, snapshot):
            if former and _is_meant(claim, former[0], namesakes, context):
                findings.append((claim, _gone(claim, former, snapshot)))
            elif len(namesakes) == 1:
                present.append((claim, namesakes[0].path))
            elif not namesakes and claim.is_unmistakable and not claim.example:
                is_listed = bool(_branch(claim)) and drawn[_branch(claim)] >= 2
                findings += [(claim, found) for found in _never_existed(claim, options, snapshot, is_listed=is_listed)]
        yield from _without_runtime_files(findings, snapshot)
        yield from changed_files(present, context)


class _Absent(NamedTuple):
    claim: PathClaim
    options: list[Place]  # where it was looked for
    former: list[Place]  # where it once was
    namesakes: list[Place]  # what else is called so now


def _not_ignored(absent: list[_Absent], snapshot: Snapshot) -> list[_Absent]:
    """What git ignores is built or private, so its absence from this checkout means nothing."""
    meant = [case.former or _in_real_folders(case.options, snapshot) or case.options for case in absent]
    ignored = snapshot.ignored({place.path for found in meant for place in found})
    remaining = [case for case, found in zip(absent, meant, strict=True) if ignored.isdisjoint(p.path for p in found)]
    snapshot.renames.prepare([place.path for case in remaining for place in case.former])
    return remaining


def _in_real_folders(options: list[Place], snapshot: Snapshot) -> list[Place]:
    return [place for place in options if parent(place.path) in snapshot.paths.folders]


def _branch(claim: PathClaim) -> Branch:
    memory = claim.memory
    return (memory.source, memory.headings, memory.folders) if claim.manner is Manner.ENTRY and memory.folders else None


def _without_runtime_files(findings: list[tuple[PathClaim, Finding]], snapshot: Snapshot) -> Iterator[Finding]:
    """A data file that the code still names is made at run time, or lives in its users' folders."""
    suspects = {
        claim: claim.path.removeprefix("./").strip("/")
        for claim, finding in findings
        if finding.status is Status.STALE and not finding.edits and claim.manner is not Manner.LINK
        if has_file_name(claim.path) and not is_code(claim.path) and (claim.is_bare or not finding.commit)
    }
    mentions = snapshot.sources.mentioning(set(suspects.values()))
    for claim, finding in findings:
        users = [file for file in mentions[suspects.get(claim, "")] if is_code(file) and not is_test(file)]
        if not any(suspects[claim] in snapshot.sources.code(file) for file in users):
            yield finding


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
    if claim.memory.path_in_repository is None and os.path.lexists(Path(claim.memory.source).parent / claim.path):
        return not claim.path.startswith("/")  # one note citing another
    return any(snapshot.in_submodule(place.path) for place in options)


def _anywhere(claim: PathClaim, paths: PathSet, snapshot: Snapshot) -> list[Place]:
    """The places whose path ends as the claim is written."""
    if claim.path.startswith("../"):
        return []
    for tail in (tail.removeprefix("./") for tail in tails(claim, snapshot)):
        if found := paths.ending_in(tail):
            return [Place(path, path.removesuffix(tail).rstrip("/")) for path in found]
    return []


def _former_places(claim: PathClaim, options: list[Place], namesakes: list[Place], snapshot: Snapshot) -> list[Place]:
    known = snapshot.history.paths
    former = [place for place in options if place.path in known]
    if not former and claim.is_unmistakable and not namesakes:
        former = _anywhere(claim, known, snapshot)
        former.sort(key=lambda place: removal.position if (removal := snapshot.history.removal(place.path)) else -1)
    return [place for place in former if not claim.path.endswith("/") or place.path in known.folders]


def _is_meant(claim: PathClaim, former: Place, namesakes: list[Place], context: Context) -> bool:
    """Whether the words refer to the path that is gone, and not to something else of that name."""
    if claim.path.startswith("/") and not claim.is_unmistakable:
        return False  # a route or a slash command
    if claim.example and claim.is_bare and claim.manner not in (Manner.ENTRY, Manner.LINK):
        # An invented name may match an old file by chance, but hardly one that was there at the time.
        removal = context.snapshot.renames.fate(former.path).commit
        return (
            not namesakes and is_code(former.path) and bool(removal and context.anchors.predates(claim.memory, removal))
        )
    if not namesakes or (claim.manner in _LITERAL and not claim.example and _is_rooted(claim)):
        return True
    fate = context.snapshot.renames.fate(former.path)
    if claim.is_bare and (fate.successor is None or name(fate.successor) == name(former.path)):
        return False  # the name alone still leads to a file
    # A line written after the move was written as a short form of the new place.
    return fate.commit is None or context.anchors.predates(claim.memory, fate.commit)


def _is_rooted(claim: PathClaim) -> bool:
    """Whether it is clear which folder the path starts from."""
    return claim.manner is not Manner.ENTRY or bool(claim.memory.folders)


def _gone(claim: PathClaim, former: list[Place], snapshot: Snapshot) -> Finding:
    place, fate = former[0], snapshot.renames.fate(former[0].path)
    detail = fate.description
    if place.path != claim.path.removeprefix("./").strip("/"):
        detail = f"{place.path} was {detail}"
    successors = {snapshot.renames.fate(other.path).successor for other in former} - {None}
    return claim.finding(
        Status.STALE,
        detail,
        **fate.evidence,
        paths=(place.path, fate.successor) if fate.successor else (place.path,),
        edits=repair(claim, place, fate.successor) if fate.successor and len(successors) == 1 else (),
    )


def _never_existed(claim: PathClaim, options: list[Place], snapshot: Snapshot, *, is_listed: bool) -> Iterator[Finding]:
    """`is_listed`: a diagram draws it among entries that are real, so the folder itself contradicts it."""
    is_placed = not claim.is_bare or claim.manner is Manner.LINK or bool(claim.memory.folders)
    for place in options if is_placed else []:
        if real := near_miss(place.path, snapshot.paths):
            detail = f"has never existed; {real} does"
            yield claim.finding(Status.STALE, detail, paths=(real,), edits=repair(claim, place, real))
            return
    if is_listed and (placed := _in_real_folders(options, snapshot)):
        detail = f"{parent(placed[0].path) or 'the root'} has no such entry, and never had"
        yield claim.finding(Status.STALE, detail, paths=(placed[0].path,))
    elif not claim.path.startswith(("/", "../")):
        yield claim.finding(Status.UNVERIFIED, "not in the repository, now or in its history")
