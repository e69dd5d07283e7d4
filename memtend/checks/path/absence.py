"""What it means that a cited path is not there."""

from collections.abc import Iterator
from typing import NamedTuple

from memtend.checks.base import Context
from memtend.checks.path.mentions import Manner, PathClaim, has_file_name
from memtend.checks.path.near_miss import near_miss
from memtend.checks.path.places import Place, tails
from memtend.checks.path.repair import repair
from memtend.findings import Finding, Status
from memtend.reading import is_portable
from memtend.repository import Snapshot
from memtend.repository.languages import is_code, is_test
from memtend.repository.paths import PathSet, name, parent

_STOCK_NAMES = frozenset("app config docs example file index lib main module script src test tests types utils".split())
_LITERAL = (Manner.ARGUMENT, Manner.LINK, Manner.ENTRY)


class Absent(NamedTuple):
    claim: PathClaim
    options: list[Place]  # where it was looked for
    former: list[Place]  # where it once was
    namesakes: list[Place]  # what else is called so now


def not_ignored(absent: list[Absent], snapshot: Snapshot) -> list[Absent]:
    """What git ignores is built or private, so its absence from this checkout means nothing."""
    meant = [case.former or _in_real_folders(case.options, snapshot) or case.options for case in absent]
    ignored = snapshot.ignored({place.path for found in meant for place in found})
    remaining = [case for case, found in zip(absent, meant, strict=True) if ignored.isdisjoint(p.path for p in found)]
    snapshot.renames.prepare([place.path for case in remaining for place in case.former])
    return remaining


def _in_real_folders(options: list[Place], snapshot: Snapshot) -> list[Place]:
    return [place for place in options if parent(place.path) in snapshot.paths.folders]


def anywhere(claim: PathClaim, paths: PathSet, snapshot: Snapshot) -> list[Place]:
    """The places whose path ends as the claim is written."""
    if claim.path.startswith("../"):
        return []
    for tail in (tail.removeprefix("./") for tail in tails(claim, snapshot)):
        if found := paths.ending_in(tail):
            return [Place(path, path.removesuffix(tail).rstrip("/")) for path in found]
    return []


def former_places(claim: PathClaim, options: list[Place], namesakes: list[Place], snapshot: Snapshot) -> list[Place]:
    known = snapshot.history.paths
    former = [place for place in options if place.path in known]
    # An entry whose parents are unknown to the repository is not one that it once had elsewhere.
    is_adrift = claim.manner is Manner.ENTRY and len(claim.memory.folders) == 1 and "/" not in tails(claim, snapshot)[0]
    if not former and claim.is_unmistakable and not namesakes and not is_adrift:
        former = anywhere(claim, known, snapshot)
        former.sort(key=lambda place: removal.position if (removal := snapshot.history.removal(place.path)) else -1)
    return [place for place in former if not claim.path.endswith("/") or place.path in known.folders]


def is_meant(claim: PathClaim, former: Place, namesakes: list[Place], context: Context) -> bool:
    """Whether the words refer to the path that is gone, and not to something else of that name."""
    if claim.path.startswith("/") and not claim.is_unmistakable:
        return False  # a route or a slash command
    if claim.example and claim.is_bare and claim.manner not in (Manner.ENTRY, Manner.LINK):
        # An invented name may match an old file by chance, but hardly one that was there at the time.
        removal = context.snapshot.renames.fate(former.path).commit
        return (
            not namesakes and is_code(former.path) and bool(removal and context.anchors.predates(claim.memory, removal))
        )
    if _is_stock_name(claim) and is_portable(claim.memory):
        return False
    if not namesakes or (claim.manner in _LITERAL and not claim.example and _is_rooted(claim)):
        return True
    fate = context.snapshot.renames.fate(former.path)
    if claim.is_bare and (fate.successor is None or name(fate.successor) == name(former.path)):
        return False  # the name alone still leads to a file
    # A line written after the move was written as a short form of the new place.
    return fate.commit is None or context.anchors.predates(claim.memory, fate.commit)


def _is_stock_name(claim: PathClaim) -> bool:
    """A name that every project and every tutorial has."""
    return claim.is_bare and claim.path.strip("./").partition(".")[0] in _STOCK_NAMES


def _is_rooted(claim: PathClaim) -> bool:
    """Whether it is clear which folder the path starts from."""
    return claim.manner is not Manner.ENTRY or bool(claim.memory.folders)


def gone(claim: PathClaim, former: list[Place], snapshot: Snapshot) -> Finding:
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


def never_existed(claim: PathClaim, options: list[Place], snapshot: Snapshot, *, is_listed: bool) -> Iterator[Finding]:
    """`is_listed`: a diagram draws it among entries that are real, so the folder itself contradicts it."""
    is_placed = not claim.is_bare or claim.manner is Manner.LINK or bool(claim.memory.folders)
    is_made_up = is_portable(claim.memory) and claim.path.count("/") < 2 and not claim.memory.folders
    for place in options if is_placed and not is_made_up else []:
        if real := near_miss(place.path, snapshot.paths):
            detail = f"has never existed; {real} does"
            yield claim.finding(Status.STALE, detail, paths=(real,), edits=repair(claim, place, real))
            return
    if is_listed and (placed := _in_real_folders(options, snapshot)):
        detail = f"{parent(placed[0].path) or 'the root'} has no such entry, and never had"
        yield claim.finding(Status.STALE, detail, paths=(placed[0].path,))
    elif not claim.path.startswith(("/", "../")):
        yield claim.finding(Status.UNVERIFIED, "not in the repository, now or in its history")


def without_runtime_files(findings: list[tuple[PathClaim, Finding]], snapshot: Snapshot) -> Iterator[Finding]:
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
