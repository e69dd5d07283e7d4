"""Decides whether a cited path is there, has changed, has moved or is gone."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memtend.checks.base import Context
from memtend.checks.path.mentions import Manner, PathClaim, path_claims
from memtend.checks.path.near_miss import near_miss
from memtend.checks.path.places import Place, places, tails
from memtend.checks.path.repair import repair
from memtend.findings import Finding, Status
from memtend.reading import Reading
from memtend.repository import Snapshot
from memtend.repository.paths import PathSet, name
from memtend.wording import count, day

_LITERAL = (Manner.ARGUMENT, Manner.LINK, Manner.ENTRY)
MAX_EVIDENCE_COMMITS = 30


class PathChecker:
    kind = "path"

    def extract(self, reading: Reading) -> Iterator[PathClaim]:
        return path_claims(reading)

    def check(self, claims: Sequence[PathClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        missing = []
        for claim in _without_misreadings(claims, snapshot):
            options = places(claim, snapshot)
            if found := next((place for place in options if snapshot.exists(place.path)), None):
                yield from _changed(claim, found.path, context)
            elif options and not _is_beyond_git(claim, options, snapshot):
                missing.append((claim, options))
        if not missing:
            return
        former = {claim: _former_places(claim, options, snapshot) for claim, options in missing}
        snapshot.renames.prepare([place.path for found in former.values() for place in found])
        ignored = snapshot.ignored({place.path for claim, options in missing for place in options + former[claim]})
        for claim, options in missing:
            # What git ignores is built or private, so its absence from this checkout means nothing.
            if not any(place.path in ignored for place in former[claim] or options):
                yield from _missing(claim, options, former[claim], context)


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


def _former_places(claim: PathClaim, options: list[Place], snapshot: Snapshot) -> list[Place]:
    known = snapshot.history.paths
    former = [place for place in options if place.path in known]
    if not former and claim.is_unmistakable and not _anywhere(claim, snapshot.paths, snapshot):
        former = _anywhere(claim, known, snapshot)
        former.sort(key=lambda place: removal.position if (removal := snapshot.history.removal(place.path)) else -1)
    return [place for place in former if not claim.path.endswith("/") or place.path in known.folders]


def _missing(claim: PathClaim, options: list[Place], former: list[Place], context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    namesakes = _anywhere(claim, snapshot.paths, snapshot)
    if former and _is_meant(claim, former[0], namesakes, context):
        yield _gone(claim, former, snapshot)
    elif len(namesakes) == 1:
        yield from _changed(claim, namesakes[0].path, context)
    elif not namesakes and claim.is_unmistakable and not claim.example:
        yield from _never_existed(claim, options, context)


def _is_meant(claim: PathClaim, former: Place, namesakes: list[Place], context: Context) -> bool:
    """Whether the words refer to the path that is gone, and not to something else of that name."""
    if claim.path.startswith("/") and not claim.is_unmistakable:
        return False  # a route or a slash command
    if claim.example and claim.is_bare and claim.manner not in (Manner.ENTRY, Manner.LINK):
        return False
    if not namesakes or (claim.manner in _LITERAL and not claim.example and _is_rooted(claim)):
        return True
    fate = context.snapshot.renames.fate(former.path)
    if claim.is_bare and (fate.successor is None or name(fate.successor) == name(former.path)):
        return False  # the name alone still leads to a file
    # A line written after the move was written as a short form of the new place.
    return fate.commit is None or fate.commit.position < context.anchors.position(context.anchors.written(claim.memory))


def _is_rooted(claim: PathClaim) -> bool:
    """Whether it is clear which folder the path starts from."""
    return claim.manner is not Manner.ENTRY or bool(claim.memory.folders)


def _gone(claim: PathClaim, former: list[Place], snapshot: Snapshot) -> Finding:
    place, fate = former[0], snapshot.renames.fate(former[0].path)
    when = "in the working tree (not committed)" if fate.uncommitted else "in a merge"
    if fate.commit:
        when = f"in {fate.commit.short}"
    detail = f"renamed to {fate.successor} {when}" if fate.successor else f"deleted {when}"
    if place.path != claim.path.removeprefix("./").strip("/"):
        detail = f"{place.path} was {detail}"
    successors = {snapshot.renames.fate(other.path).successor for other in former} - {None}
    return claim.finding(
        Status.STALE,
        detail,
        commit=fate.commit.sha if fate.commit else None,
        commits=(fate.commit.sha,) if fate.commit else (),
        paths=(place.path, fate.successor) if fate.successor else (place.path,),
        edits=repair(claim, place, fate.successor) if fate.successor and len(successors) == 1 else (),
    )


def _never_existed(claim: PathClaim, options: list[Place], context: Context) -> Iterator[Finding]:
    is_placed = not claim.is_bare or claim.manner is Manner.LINK or bool(claim.memory.folders)
    for place in options if is_placed else []:
        if real := near_miss(place.path, context.snapshot.paths):
            detail = f"has never existed; {real} does"
            yield claim.finding(Status.STALE, detail, paths=(real,), edits=repair(claim, place, real))
            return
    if not claim.path.startswith(("/", "../")):
        yield claim.finding(Status.UNVERIFIED, "not in the repository, now or in its history")


def _changed(claim: PathClaim, path: str, context: Context) -> Iterator[Finding]:
    if context.stale_only or claim.example or path not in context.snapshot.paths.files:
        return
    if path == str(claim.memory.path_in_repository):
        return
    anchor = context.anchors.of(claim.memory, claim.text)
    if commits := context.snapshot.history.touching(path, since=context.anchors.position(anchor)):
        yield claim.finding(
            Status.DOUBTFUL,
            f"changed in {count(len(commits), 'commit')} since {day(anchor.time)}, last in {commits[0].short}",
            commit=commits[0].sha,
            commits=tuple(commit.sha for commit in commits[:MAX_EVIDENCE_COMMITS]),
            paths=(path,),
            since=context.anchors.commit(anchor),
        )
