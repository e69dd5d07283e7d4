"""Claims that a file or folder exists.

    Note:     Queries are in `src/db.py`.
    Change:   `src/db.py` is moved to `src/storage/db.py`.
    Finding:  stale: renamed to src/storage/db.py in 1a2b3c4
    Repair:   Queries are in `src/storage/db.py`.

"We removed `src/db.py`" is not stale, if it was written after that commit. A path that has never existed is stale only
if it is a near miss of a real one, or is drawn among real entries of a folder. A file that is still there, and has
changed since the memory was written, makes the memory doubtful.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from memtend.checks.base import MAX_EVIDENCE_COMMITS, Break, Context
from memtend.checks.mentions import Mentions, has_file_name
from memtend.checks.places import PathClaim, PathStyle, Place, anywhere, cited_above, path_claims, places, repair, tails
from memtend.checks.skills import is_portable
from memtend.code.languages import is_code, is_test, lines_with, without_sentences
from memtend.code.syntax import definitions
from memtend.code.words import whole
from memtend.git import Snapshot
from memtend.git.history import position_of
from memtend.git.index import Change
from memtend.git.paths import PathSet, name, parent
from memtend.git.renames import PathChange
from memtend.models import Finding, Memory, Status
from memtend.text import count, day

_NAMED = re.compile(
    r"`([A-Za-z_][\w.:]{2,})(?:\([^`]*\))?`|\b([A-Za-z]\w*_\w+|[A-Za-z][a-z]+[A-Z]\w+|\d\d+)\b(?![./]\w)"
)
_DETAIL_BY_WEIGHT = {0: "; what the memory names in it is untouched", 1: "", 2: "; so has what the memory names in it"}

_LITERAL = (PathStyle.ARGUMENT, PathStyle.LINK, PathStyle.ENTRY)
_IN_ANY_PROJECT = re.compile(r"(^|/)(CLAUDE|AGENTS|GEMINI|README|CONTRIBUTING|settings|settings\.local)\.(md|json)$")
_SAME_FORMAT = ({"yml", "yaml"}, {"ts", "tsx"}, {"js", "jsx"}, {"md", "mdx"}, {"json", "jsonc"})
_Branch = tuple[str, tuple[str, ...], tuple[str, ...]] | None  # one folder of one diagram


class PathChecker:
    kind = "path"

    def extract(self, mentions: Mentions) -> Iterator[PathClaim]:
        return path_claims(mentions)

    def check(self, claims: Sequence[PathClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        present, absent = _locate(claims, snapshot)
        real_entries = Counter(_branch(claim) for claim, _ in present)
        unreal_entries = Counter(_branch(case.claim) for case in absent if not case.former)
        former_paths = []
        for case in absent:
            former_paths += [place.path for place in case.former]
        snapshot.renames.prefetch(former_paths)
        context.anchors.prefetch(case.claim.memory for case in absent if case.former)
        findings = []
        for case in absent:
            claim = case.claim
            if case.former and _is_meant(case, context):
                findings.append((claim, context.weigh(claim, _gone(case, context))))
            elif len(case.namesakes) == 1:
                present.append((claim, case.namesakes[0].path))
            elif not case.namesakes and claim.is_unmistakable and claim.style is not PathStyle.TEMPLATE:
                branch = _branch(claim)
                is_listed = branch is not None and real_entries[branch] >= max(2, unreal_entries[branch])
                findings += [(claim, found) for found in _never_existed(case, context, is_listed=is_listed)]
        yield from _without_runtime_files(findings, snapshot)
        if not context.stale_only:
            cited = [(claim, path) for claim, path in present if claim.style is not PathStyle.TEMPLATE]
            yield from _changed_files(cited, context)


class _Absent(NamedTuple):
    """A claim whose path is at none of the places that it may mean."""

    claim: PathClaim
    options: list[Place]  # where it was looked for
    former: list[Place]  # where it once was
    namesakes: list[Place]  # what else is called so now


def _locate(claims: Sequence[PathClaim], snapshot: Snapshot) -> tuple[list[tuple[PathClaim, str]], list[_Absent]]:
    """The claims that lead to something, each with its path, and those that do not and should."""
    real = [_as_stored(claim, snapshot) for claim in claims if not claim.is_tentative or _was_real(claim, snapshot)]
    present, absent = [], []
    for claim in _resolve_spaces(real, snapshot):
        options = places(claim, snapshot)
        found = next((place for place in options if snapshot.exists(place.path)), None)
        if found:
            present.append((claim, found.path))
        elif options and not _is_beyond_git(claim, options, snapshot):
            namesakes = anywhere(claim, snapshot.paths, snapshot)
            absent.append(_Absent(claim, options, _former_places(claim, options, namesakes, snapshot), namesakes))
    return present, _not_ignored(absent, snapshot)


def _was_real(claim: PathClaim, snapshot: Snapshot) -> bool:
    if claim.is_placeholder:
        return any(place.path in snapshot.history.paths for place in places(claim, snapshot))
    return bool(snapshot.history.paths.named(claim.path))


def _branch(claim: PathClaim) -> _Branch:
    memory = claim.memory
    if claim.style is PathStyle.ENTRY and memory.folders:
        return memory.source, memory.headings, memory.folders
    return None


def _as_stored(claim: PathClaim, snapshot: Snapshot) -> PathClaim:
    """The claim in the repository's own Unicode form.

    An é is one character or two, and the repository may hold the spelling that the memory does not.
    """
    if claim.path.isascii():
        return claim

    def stored(segment: str) -> str:
        for paths in (snapshot.paths, snapshot.history.paths):
            for spelling in (segment, normalize("NFC", segment), normalize("NFD", segment)):
                if paths.named(spelling):
                    return spelling
        return segment

    return replace(claim, path="/".join(map(stored, claim.path.split("/"))))


def _resolve_spaces(claims: Sequence[PathClaim], snapshot: Snapshot) -> Iterator[PathClaim]:
    """Take a code span with spaces as one path if the repository has known it, and otherwise as its words."""
    spaced: PathClaim | None = None
    for claim in claims:
        if claim.style is PathStyle.SPACED:
            tail = claim.path.strip("/")
            spaced = claim if snapshot.paths.ending_in(tail) or snapshot.history.paths.ending_in(tail) else None
            if spaced:
                yield claim
        elif not (spaced and spaced.memory is claim.memory and spaced.start <= claim.start < spaced.end):
            yield claim


def _is_beyond_git(claim: PathClaim, options: list[Place], snapshot: Snapshot) -> bool:
    """Whether it leads where this history knows nothing: to another outside note, or into a submodule."""
    memory = claim.memory
    is_outside_file = not memory.record and memory.path_in_repository is None
    if is_outside_file and snapshot.outside.exists(Path(memory.source).parent / claim.path):
        return not claim.path.startswith("/")  # one note citing another
    return any(snapshot.in_submodule(place.path) for place in options)


def _not_ignored(absent: list[_Absent], snapshot: Snapshot) -> list[_Absent]:
    """Leave out what git ignores. That is built or private, so its absence from this checkout means nothing."""
    meant = []
    for case in absent:
        likely = case.former or _in_real_folders(case.options, snapshot) or case.options
        meant.append({place.path for place in likely})
    ignored = snapshot.ignored(set().union(*meant))
    return [case for case, paths in zip(absent, meant, strict=True) if ignored.isdisjoint(paths)]


def _in_real_folders(options: list[Place], snapshot: Snapshot) -> list[Place]:
    return [place for place in options if parent(place.path) in snapshot.paths.folders]


def _former_places(claim: PathClaim, options: list[Place], namesakes: list[Place], snapshot: Snapshot) -> list[Place]:
    known = snapshot.history.paths
    former = [place for place in options if place.path in known]
    # An entry whose parents are unknown to the repository is not one that it once had elsewhere.
    is_adrift = (
        claim.style is PathStyle.ENTRY and len(claim.memory.folders) == 1 and "/" not in tails(claim, snapshot)[0]
    )
    if not former and claim.is_unmistakable and not namesakes and not is_adrift:
        former = anywhere(claim, known, snapshot) or _abridged(claim, options, snapshot)
        former.sort(key=lambda place: position_of(snapshot.history.removal(place.path)))
    return [place for place in former if not claim.path.endswith("/") or place.path in known.folders]


def _abridged(claim: PathClaim, options: list[Place], snapshot: Snapshot) -> list[Place]:
    """The file that was cited without one of its folders, as `core/lexer.rs` is for `core/src/lexer.rs`."""
    if claim.is_bare or snapshot.paths.named(name(claim.path)):
        return []
    real = _near_miss(options[0].path, snapshot.history.paths)
    return [Place(real, options[0].base)] if real and name(real) == name(claim.path) else []


def _is_meant(case: _Absent, context: Context) -> bool:
    """Whether the words refer to the path that is gone, and not to something else of that name."""
    claim, former = case.claim, case.former[0]
    if not claim.is_unmistakable and (claim.path.startswith("/") or (claim.is_tentative and case.namesakes)):
        return False  # a route, a slash command, or a project such as `Shop.Core` wherever its folder is
    is_rooted = claim.style is not PathStyle.ENTRY or bool(claim.memory.folders)
    if is_portable(claim.memory) and (_IN_ANY_PROJECT.search(claim.path) or (claim.is_bare and len(case.former) > 1)):
        return False
    if former not in case.options and _went_with_its_base(claim, former, context.snapshot):
        return False
    if any(re.search(r"[{<*]", folder) for folder in claim.memory.folders):
        return False  # drawn under a placeholder, so part of a template
    if claim.is_bare and (len(case.namesakes) > 2 or (case.namesakes and claim.path.endswith("/"))):
        return claim.style is PathStyle.ENTRY and bool(claim.memory.folders)
    if not case.namesakes or (claim.style in _LITERAL and is_rooted and not context.wording(claim).is_example):
        return True
    fate = context.snapshot.renames.fate(former.path)
    is_placed = former.base in cited_above(claim.memory, context.snapshot)
    if claim.is_bare and not is_placed and (fate.successor is None or name(fate.successor) == name(former.path)):
        return False  # the name alone still leads to a file
    # A line written after the move was written as a short form of the new place.
    return fate.commit is None or context.anchors.predates(claim.memory, fate.commit)


def _went_with_its_base(claim: PathClaim, former: Place, snapshot: Snapshot) -> bool:
    """Whether it is the end of a path in a tree that was deleted whole, and that the notes never name.

    Such a tree has often become a repository of its own, or was one piece of work among many with the same layout.
    """
    base = former.path.removesuffix(claim.path.strip("/")).rstrip("/")
    if base == former.path or base in snapshot.paths or name(base) in snapshot.read(claim.memory.file):
        return False
    return claim.style is not PathStyle.ENTRY and snapshot.renames.fate(former.path).successor is None


def _gone(case: _Absent, context: Context) -> Break:
    """The change that took the path away, with a repair if it has one sure successor."""
    claim, place, renames = case.claim, case.former[0], context.snapshot.renames
    fate = renames.fate(place.path)
    detail = fate.description
    if place.path != claim.path.removeprefix("./").strip("/"):
        detail = f"{place.path} was {detail}"
    successors = {renames.fate(other.path).successor for other in case.former} - {None}
    is_sure = (
        len(successors) == 1
        and not _is_merged(claim, fate, context.snapshot)
        and not _is_split(place.path, fate, context.snapshot)
    )
    edits = repair(claim, place, fate.successor) if fate.successor and is_sure else ()
    paths = (place.path, fate.successor) if fate.successor else (place.path,)
    # One short word that matches a far-off file or folder may well be chance.
    is_far_off = place not in case.options and not re.search(r"[-_]|[a-z][A-Z]", claim.path)
    is_weak = claim.is_bare and is_far_off and place.path not in context.snapshot.read(claim.memory.file)
    return Break(detail, fate.commit, paths, edits, is_weak or claim.is_placeholder, is_of_path=True)


def _is_merged(claim: PathClaim, fate: PathChange, snapshot: Snapshot) -> bool:
    """Whether it went into a place that was there already, or that the memory gives too, and is not the same thing."""
    if fate.successor is None:
        return True
    if re.search(rf"(?<![\w/-])(\./)?{re.escape(fate.successor)}(?![\w/.-])", claim.memory.text):
        return True
    if fate.commit is None or fate.successor not in snapshot.paths.folders:
        return False
    return len(snapshot.history.files_at(fate.successor, fate.commit.position + 1)) > 2


def _is_split(path: str, fate: PathChange, snapshot: Snapshot) -> bool:
    """Whether it shrank as new files appeared beside it, so that its successor may not hold what the line means."""
    if fate.commit is None or fate.successor not in snapshot.paths.files:
        return False
    if not is_code(path) or snapshot.git.is_partial:
        return False
    if fate.successor.endswith(("/mod.rs", "/__init__.py")):  # it is still the same module
        return False
    if len(snapshot.read(fate.successor)) >= len(snapshot.past.around(Change(fate.commit, path)).before) / 4:
        return False
    changes = set(snapshot.history.touching(fate.successor))
    neighbours = (file for file in snapshot.paths.children(parent(fate.successor)) if file != fate.successor)
    return any(changes.intersection(snapshot.history.touching(file)[-1:]) for file in neighbours)


def _never_existed(case: _Absent, context: Context, *, is_listed: bool) -> Iterator[Finding]:
    """The finding for a path that history does not know.

    `is_listed`: a diagram draws it among entries that are real, so the folder itself contradicts it.
    """
    claim, snapshot = case.claim, context.snapshot
    is_placed = not claim.is_bare or claim.style is PathStyle.LINK or bool(claim.memory.folders)
    options = case.options if is_placed else []
    for place in options:
        real = _near_miss(place.path, snapshot.paths)
        # People abridge a folder on purpose, as with `app/main/` for `app/src/main/`.
        is_abridged = real and claim.path.endswith("/") and real.count("/") > place.path.count("/")
        if real and not is_abridged and not real.endswith(f"/{claim.path.strip('/')}"):
            yield context.contradict(claim, f"has never existed; {real} does", real, repair(claim, place, real))
            return
    if is_listed and not claim.path.startswith("[") and (placed := _in_real_folders(case.options, snapshot)):
        detail = f"{parent(placed[0].path) or 'the root'} has no such entry, and never had"
        yield context.contradict(claim, detail, placed[0].path)
    elif not claim.path.startswith(("/", "../")):
        yield from context.unverified(claim, "not in the repository, now or in its history")


def _without_runtime_files(findings: list[tuple[PathClaim, Finding]], snapshot: Snapshot) -> Iterator[Finding]:
    """Leave out a data file that the code still names. It is made at run time, or lives in its users' folders."""
    suspects = {}
    for claim, finding in findings:
        is_unrepaired = finding.status is Status.STALE and not finding.edits
        is_data_file = claim.style is not PathStyle.LINK and has_file_name(claim.path) and not is_code(claim.path)
        if is_unrepaired and is_data_file and (claim.is_bare or not finding.commit):
            suspects[claim] = claim.path.removeprefix("./").strip("/")
    mentions = snapshot.sources.mentioning(set(suspects.values()))
    for claim, finding in findings:
        if claim in suspects:
            path = suspects[claim]
            users = [file for file in mentions[path] if is_code(file) and not is_test(file)]
            if any(path in without_sentences(snapshot.sources.code(file)) for file in users):
                continue
        yield finding


def _near_miss(path: str, paths: PathSet) -> str | None:
    """A path that differs by one missing, extra or misspelt segment, if exactly one does."""
    segments = path.split("/")
    near = [real for real in paths.named(segments[-1]) if _one_folder_apart(segments[:-1], real.split("/")[:-1])]
    near += [real for real in paths.children(parent(path)) if _is_misspelling(name(path), name(real))]
    namesakes = paths.named(segments[-1])
    if not near and parent(path) in paths.folders and len(namesakes) == 1:
        # The only file of that name is in a folder beside the one that was written.
        real, grandparent = namesakes[0], parent(parent(path))
        if real in paths.files and grandparent and parent(parent(real)) == grandparent:
            return real
    return near[0] if len(near) == 1 else None


def _one_folder_apart(written: list[str], real: list[str]) -> bool:
    if len(written) == len(real):
        differing = [(ours, theirs) for ours, theirs in zip(written, real, strict=True) if ours != theirs]
        if len(differing) != 1:
            return False
        ours, theirs = differing[0]
        return ours.removesuffix("s") == theirs.removesuffix("s") or _is_misspelling(ours, theirs)
    shorter, longer = sorted((written, real), key=len)
    # Both start at the same top folder: `dist/app/main.js` is no slip for `app/main.js`.
    return bool(shorter) and any(longer[:n] + longer[n + 1 :] == shorter for n in range(1, len(longer)))


def _is_misspelling(written: str, real: str) -> bool:
    stem, _, extension = written.partition(".")
    real_stem, _, real_extension = real.partition(".")
    if extension != real_extension:
        return stem == real_stem and {extension, real_extension} in _SAME_FORMAT
    if _letters(stem) == _letters(real_stem):
        return True
    if min(len(stem), len(real_stem)) < 5 or re.findall(r"\d+", stem) != re.findall(r"\d+", real_stem):
        return False
    slips = [step for step in SequenceMatcher(None, stem, real_stem).get_opcodes() if step[0] != "equal"]
    changed = sum(max(end - start, real_end - real_start) for _, start, end, real_start, real_end in slips)
    # One letter swapped for another makes a different word too easily: `reader`, `header`.
    if changed == 1:
        return len(stem) != len(real_stem) or len(stem) >= 10
    return changed == 2 and sorted(stem) == sorted(real_stem)


def _letters(text: str) -> str:
    return re.sub(r"[-_ ]", "", text.lower())


def _changed_files(cited: Sequence[tuple[PathClaim, str]], context: Context) -> Iterator[Finding]:
    """A doubt for each cited file that has changed since its claim was last known true."""
    snapshot, anchors = context.snapshot, context.anchors
    anchors.prefetch(claim.memory for claim, path in cited if snapshot.history.touching(path))
    changed, to_read = [], []
    for claim, path in cited:
        if path not in snapshot.paths.files or path == str(claim.memory.path_in_repository):
            continue
        anchor = anchors.of(claim.memory, claim.text)
        position = anchors.position(anchor)
        if snapshot.history.touching(path, since=position) and _is_asserted(claim, context):
            names = _names(claim.memory, path)
            changed.append((claim, path, anchor, names))
            if names:
                to_read.append((path, position))
    snapshot.past.prefetch_at(to_read)
    for claim, path, anchor, names in changed:
        position = anchors.position(anchor)
        commits = snapshot.history.touching(path, since=position)
        weight = _weight(names, path, snapshot.past.at(path, position), snapshot.read(path)) if names else 1
        change = f"changed in {count(len(commits), 'commit')} since {day(anchor.time)}, last in {commits[0].short}"
        yield claim.finding(
            Status.DOUBTFUL,
            change + _DETAIL_BY_WEIGHT[weight],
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
    """The names and numbers in a memory that may stand in a file that it cites."""
    found = (quoted or plain for quoted, plain in _NAMED.findall(memory.text))
    return {re.split(r"[.:]", name)[-1] for name in found if name not in path} - {""}


def _weight(names: set[str], path: str, then: str, now: str) -> int:
    """2 if the file has changed where it has one of the names, 0 if only elsewhere, and 1 if it never had them."""
    weight = 1
    for word in names:
        if before := _passages(word, path, then):
            if before != _passages(word, path, now):
                return 2
            weight = 0
    return weight


def _passages(word: str, path: str, text: str) -> list[str]:
    """A name's definition, whole, or else the lines that it is on."""
    lines = [line for line in lines_with(word, text) if whole(word).search(line)]
    if not lines:
        return []
    bodies = []
    for definition in definitions(path, text, [word]):
        bodies += definition.text.split("\n")
    return [line.strip() for line in bodies or lines if line.strip()]
