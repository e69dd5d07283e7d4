"""Claims of how many there are: lines in a file, files in a folder, tests, or members of a collection in code.

    `.claude/commands/` has 3 commands.
    `src/cart.py` (205 lines)

The witness is a set that had that size when the memory was written. The claim is stale once it has another.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from memtend.checks.base import Break, Context, project_folder
from memtend.checks.mentions import Mentions, Setting
from memtend.checks.numbers import NumberClaim, number_claims
from memtend.checks.places import cited, cited_above
from memtend.checks.sets import MEASURES, Folder, collection_now
from memtend.checks.wording import cues_of, number_words
from memtend.code.languages import is_code, is_foreign, is_test
from memtend.code.syntax import collections_in
from memtend.code.words import stem, stems, words_of
from memtend.findings import Finding
from memtend.git.paths import name
from memtend.memory import Form
from memtend.text.wording import count

_NOUNS = re.compile(r"\+?[*`]{0,2} ?((?:[^\W\d][\w-]* ?){1,3})")
_WORD = re.compile(r"[^\W\d]+")
_TEST = (
    r"^\s*((async )?def test_|func Test|(it|test)(\.each)?[ (]+[\"'`]|#\[(tokio::)?test|@Test|\[(Fact|Test)|func test)"
)
_LEAST_UNCITED = 4  # some folder or other has two or three of anything
_MAX_FOLDERS = 6


class _Counted(NamedTuple):
    claim: NumberClaim
    number: int
    nouns: str  # the words that follow it, in lower case
    paths: list[str]  # those that the memory cites, nearest first


class CountChecker:
    kind = "count"

    def extract(self, mentions: Mentions) -> Iterator[NumberClaim]:
        memory = mentions.memory
        if memory.form is Form.CODE:
            return
        for claim in number_claims(self.kind, mentions):
            is_range = re.search(r"\d ?[-–/] ?$", claim.before) or re.match(r" ?[-–/] ?\d", claim.after)
            if claim.value.isdigit() and int(claim.value) > 1 and not is_range and not claim.unit:
                yield claim
        words = number_words()
        for match in _WORD.finditer(mentions.prose) if mentions.words else ():
            if match[0].lower() in words:
                yield NumberClaim(self.kind, memory, match.start(), match[0], Setting.PROSE)

    def check(self, claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
        sets = _Sets(context)
        for claim in filter(context.is_own, claims):
            nouns = _NOUNS.match(claim.after)
            if not nouns and not (claim.before.endswith("(") and claim.after.startswith(")")):
                continue
            number = int(claim.value) if claim.value.isdigit() else number_words()[claim.text.lower()]
            nearest = sorted(cited(claim.memory, context.snapshot), key=lambda pair: _distance(claim, pair[0].end))
            paths = [path for _, path in nearest]
            counted = _Counted(claim, number, nouns[1].lower().strip() if nouns else "", paths)
            if _starts_with("lines", counted.nouns):
                yield from _check_length(counted._replace(claim=replace(claim, kind="value")), context)
            elif broken := sets.changed(counted):
                yield context.weigh(claim, broken)


def _distance(claim: NumberClaim, end: int) -> tuple[bool, int]:
    return end > claim.start, abs(claim.start - end)


def _is_approximate(claim: NumberClaim, context: Context) -> bool:
    before = claim.before.lower().rstrip("*` ")
    is_signed = before.endswith(("~", "<", ">", "≤", "≥", "≈"))
    return is_signed or bool(context.wording(claim).cues.pattern("about", "{}$").search(before))


def _check_length(counted: _Counted, context: Context) -> Iterator[Finding]:
    claim, stated, snapshot = counted.claim, counted.number, context.snapshot
    files = counted.paths or (cited_above(claim.memory, snapshot) if claim.start < 20 else [])
    if not files or not (text := snapshot.read(file := files[0])):
        return
    is_rough = claim.before.rstrip().endswith(("~", "约", "約", "약")) or claim.after.startswith("+")
    if (_is_approximate(claim, context) and not is_rough) or (claim.after.startswith("+") and _length(text) > stated):
        return  # a limit
    # Files grow a little all the time, and a round number was probably rounded.
    slack = max(10, stated * (0.5 if is_rough else 0.25 if stated % 50 == 0 else 0.05))

    def fits(version: str) -> bool:
        return abs(_length(version) - stated) <= slack

    if fits(text):
        return
    detail = f"{file} has {count(_length(text), 'line')}"
    edits = () if is_rough else (claim.edit(format(_length(text), "," if "," in claim.text else "")),)
    if loss := snapshot.past.loss(file, fits):
        yield context.weigh(claim, Break(f"{detail}, changed {loss.when}", loss.commit, (file,), edits))
    # A count that never fitted may be of one part of the file, unless it stands right after the file's name.
    elif re.search(rf"{re.escape(name(file))}[`*]* ?[(（]~?$", claim.before) and not 0.7 < _length(text) / stated < 1.4:
        yield context.contradict(claim, detail, file, edits)


class _Sets:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._tests_in = cache(self._count_tests)

    def changed(self, counted: _Counted) -> Break | None:
        if counted.claim.after.startswith("+"):
            return None
        if cues_of().has("tests", counted.nouns) and not re.search(r"file|module|suite|dir", counted.nouns):
            return self._tests(counted)
        return self._folder(counted) or self._collection(counted)

    def _tests(self, counted: _Counted) -> Break | None:
        """A runner counts cases that only running would show, so both numbers are taken loosely."""
        claim, history = counted.claim, self._snapshot.history
        if counted.number < 5:
            return None
        place = counted.paths[0] if counted.paths else project_folder(claim.memory).rstrip("/")
        position = self._context.written_at(claim)
        if position >= len(history.commits):
            return None
        now = self._tests_in(self._snapshot.tip, place)
        if abs(now - counted.number) <= 0.1 * counted.number:
            return None
        then = self._tests_in(history.commits[position].sha, place)
        slack = 0.5 if _is_approximate(claim, self._context) else 0.1
        least, most = (0.6, 1.3) if counted.number >= 100 else (0.85, 1.15)
        if not least <= then / counted.number <= most or abs(now - then) <= slack * then:
            return None
        files = [file for file in history.paths.under(place) or [place] if is_test(file) or file.endswith(".rs")]
        commits = [commit for file in files for commit in history.touching(file, position)[:1]]
        if not commits:
            return None
        detail = f"{place or 'the repository'} had {count(then, 'test')} when this was written, and has {now:,}"
        return Break(f"{detail}; they last changed in {min(commits).short}", min(commits), (place,), is_weak=True)

    def _count_tests(self, commit: str, place: str) -> int:
        search = ("grep", "--no-recurse-submodules", "--no-textconv", "-I", "-c", "-z", "-E", _TEST, commit, "--")
        within = [f":(literal){place}"] if place else ["*[Tt]est*", "*[Ss]pec*", "*.rs"]
        counts = (line.rpartition("\0") for line in self._snapshot.git.run(*search, *within, allow=(1,)).splitlines())
        return sum(int(number) for file, _, number in counts if is_code(file) and not is_foreign(file))

    def _folder(self, counted: _Counted) -> Break | None:
        claim, snapshot = counted.claim, self._snapshot
        nouns = {stem(word) for word in words_of(counted.nouns)}
        is_plain = not counted.nouns or cues_of().has("files", counted.nouns) or counted.number >= 5
        folders = [path for path in counted.paths[:2] if path in snapshot.paths.folders]
        folders = [folder for folder in folders if is_plain or nouns & stems(folder)]
        if not folders and counted.number >= _LEAST_UNCITED:
            plural = next((word for word in words_of(counted.nouns) if word.endswith("s")), "")
            folders = self._folders_by_stem.get(stem(plural), [])
        if not folders or len(folders) > _MAX_FOLDERS or _is_approximate(claim, self._context):
            return None
        position = self._context.written_at(claim)
        for path in folders:
            folder = Folder(path, snapshot)
            sizes = [(measure, len(folder.at(position, measure)), len(folder.now(measure))) for measure in MEASURES]
            if any(now == counted.number for _, _, now in sizes):
                return None
            if fitting := [(measure, now) for measure, then, now in sizes if then == counted.number and now]:
                commit = folder.first_change(position, fitting[0][0])
                when = f"in {commit.short}" if commit else "in the working tree (not committed)"
                is_sure = path in counted.paths and len({now for _, now in fitting}) == 1 and claim.text.isdigit()
                edits = (claim.edit(str(fitting[0][1])),) if is_sure and not _lists_them(claim) else ()
                return Break(f"{path} has {fitting[0][1]}, changed {when}", commit, (path,), edits, is_weak=True)
        return None

    def _collection(self, counted: _Counted) -> Break | None:
        """In a cited file: the one collection of that size, or the one that is named like what is counted."""
        claim, snapshot = counted.claim, self._snapshot
        file = counted.paths[0] if counted.paths else ""
        if (
            file not in snapshot.paths.files
            or counted.number < 3
            or not counted.nouns
            or _is_approximate(claim, self._context)
        ):
            return None
        position = self._context.written_at(claim)
        if not snapshot.history.touching(file, position):
            return None
        found = list(collections_in(file, snapshot.past.at(file, position), counted.number))
        named = [members for members in found if stems(members.owner) & stems(counted.nouns)]
        meant = named or (found if counted.number >= 12 else [])
        if len(meant) != 1:
            return None
        then = meant[0]
        size: Callable[[str], int] = lambda text: len(collection_now(then, file, text) or ())  # noqa: E731
        now = size(snapshot.read(file))
        if now in (0, counted.number):
            return None
        loss = snapshot.past.loss(file, lambda text: size(text) == counted.number)
        return loss and Break(f"{file} has {now}, changed {loss.when}", loss.commit, (file,), is_weak=True)

    @cached_property
    def _folders_by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder in sorted(self._snapshot.paths.folders):
            if folder and not is_test(f"{folder}/") and not is_foreign(f"{folder}/"):
                found.setdefault(stem(name(folder).lower()), []).append(folder)
        return found


def _starts_with(cue: str, text: str) -> bool:
    return bool(cues_of().pattern(cue).match(text))


def _lists_them(claim: NumberClaim) -> bool:
    """A new number before the old list would make the line contradict itself."""
    return bool(re.search(r"[,、:：]", claim.after))


def _length(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1
