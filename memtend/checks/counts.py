"""Claims of how many there are: lines in a file, files in a folder, tests, or members of a collection in code.

    `.claude/commands/` has 3 commands.
    `src/cart.py` (205 lines)

The witness is a set that had that size when the memory was written. The claim is stale once it has another.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from memtend.checks.base import Break, Context, project_folder
from memtend.checks.mentions import Mentions, TextKind, mentions_in
from memtend.checks.numbers import NumberClaim, number_claims
from memtend.checks.places import cited, cited_above
from memtend.checks.sets import MEASURES, Folder, all_files, all_things, collection_now, entries
from memtend.checks.wording import cues_of, number_words
from memtend.code.languages import extension, is_code, is_foreign, is_test
from memtend.code.syntax import collections_in
from memtend.code.words import stem, stems, words_of
from memtend.git.cache import Cache
from memtend.git.paths import name
from memtend.models import Finding, Form, digest
from memtend.text import count

_NOUNS = re.compile(r"\+?[*`]{0,2} ?((?:[^\W\d][\w-]* ?){1,3})")
_WORD = re.compile(r"[^\W\d]+")
_TEST = re.compile(
    rb"""\n[ \t]*+(?:(?:async )?def test_|func [Tt]est[A-Z_]|(?:it|test|testWidgets)(?:\.each)?[ (]+["'`]|@[Tt]est\b"""
    rb"|#\[(?:tokio::)?test|\[(?:Fact|Test|TestMethod|Theory)\]|public function test|TEST(?:_F)?\()"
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
        if memory.form in (Form.CODE, Form.SCOPE):
            return
        for claim in number_claims(self.kind, mentions):
            is_range = re.search(r"\d ?[-–/] ?$", claim.before) or re.match(r" ?[-–/] ?\d", claim.after)
            is_label = re.search(r"(?:=|[a-z,] [A-Z][a-z]+) ?$", claim.before)  # `retries = 6`, "in Phase 3"
            is_name = is_label or claim.before.endswith("-") or _is_enumerated(claim)
            if claim.value.isdigit() and int(claim.value) > 1 and not (is_range or is_name or claim.unit):
                yield claim
        words = number_words()
        for match in _WORD.finditer(mentions.prose) if mentions.words else ():
            if match[0].lower() in words:
                yield NumberClaim(self.kind, memory, match.start(), match[0], TextKind.PROSE)

    def check(self, claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
        sets = _Sets(context)
        for claim in filter(context.is_own, claims):
            if (nouns := _nouns(claim)) is None:
                continue
            number = int(claim.value) if claim.value.isdigit() else number_words()[claim.text.lower()]
            nearest = sorted(cited(claim.memory, context.snapshot), key=lambda pair: _distance(claim, pair[0].end))
            paths = [path for _, path in nearest]
            counted = _Counted(claim, number, nouns, paths)
            if _starts_with("lines", counted.nouns):
                yield from _check_length(counted._replace(claim=replace(claim, kind="value")), context)
            elif broken := sets.changed(counted):
                yield context.weigh(claim, broken)
            elif counted.paths:
                yield from _check_total(counted, context)


def _is_enumerated(claim: NumberClaim) -> bool:
    """As in "(1) this and (2) that"."""
    return claim.before.endswith("(") and claim.after.startswith(") ") and "(1) " in claim.memory.text


def _nouns(claim: NumberClaim) -> str | None:
    """What is counted: the words after the number, and its label or column. Empty for a bare "(12)"."""
    memory, following = claim.memory, _NOUNS.match(claim.after)
    label = re.search(r"([^\W\d]+)( [Cc]ount)?\**[:：][* ]*$", claim.before)
    words = [following[1].strip() if following else "", label[1] + "s" * bool(label[2]) if label else ""]
    if memory.form is Form.ROW and not following and claim.before.rstrip("~ *").endswith("|"):
        column = memory.text.count("|", 0, claim.start)
        words = [title.strip("* ") for title in memory.lead[-1].split("|")[column : column + 1]]
    if claim.before.endswith("(") and claim.after.startswith(")"):
        return "".join(re.findall(r"([^\W\d]+) \($", claim.before)).lower()
    return " ".join(filter(None, words)).lower() or None


def _may_hold_tests(file: str) -> bool:
    return is_code(file) and not is_foreign(file) and (is_test(file) or file.endswith(".rs"))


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


def _check_total(counted: _Counted, context: Context) -> Iterator[Finding]:
    """With no history to go by: "`commands/` (29 commands)" is a total, which no way of counting the folder gives."""
    claim, path = counted.claim, counted.paths[0]
    nouns = stems(" ".join(counted.nouns.split()[:3]))
    opens_remark = re.search(r"(?:[(（#|—–]| -)[ *]*$", claim.before) and counted.number >= _LEAST_UNCITED
    is_whole = stem(name(path).lower()) in nouns or re.fullmatch(r"(?:\w+ )?(?:source )?files", counted.nouns)
    if path not in context.snapshot.paths.folders or not (opens_remark and is_whole):
        return
    folder = Folder(path, context.snapshot)
    sizes = [len(folder.now(measure)) for measure in MEASURES]
    by_extension = [Counter(map(extension, folder.now(measure))) for measure in (entries, all_files, all_things)]
    others = [size for sizes in by_extension for size in sizes.values()]
    # What is far from all of them is a count of something inside the files.
    if counted.number not in (*sizes, *others) and any(0.5 <= size / counted.number <= 2 for size in sizes):
        nearest = min(sizes, key=lambda size: abs(size - counted.number))
        yield context.contradict(claim, f"{path} has {nearest}, and no way of counting gives {counted.number}", path)


class _Sets:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._tests_now = cache(self._count_tests_now)
        self._tests_at = cache(self._count_tests_at)

    def changed(self, counted: _Counted) -> Break | None:
        if cues_of().has("tests", counted.nouns) and not re.search(r"file|module|suite|dir", counted.nouns):
            return self._tests(counted)
        if counted.claim.after.startswith("+"):
            return None
        return self._folder(counted) or self._collection(counted)

    def _tests(self, counted: _Counted) -> Break | None:
        """A runner also counts cases that only running would show, so a number that is not exact is taken loosely."""
        claim, history = counted.claim, self._snapshot.history
        place = self._place_of_tests(counted)
        position = self._context.written_at(claim)
        if position >= len(history.commits) or (counted.number < 10 and place not in self._snapshot.paths.files):
            return None
        now = self._tests_now(place)
        then = self._tests_at(history.commits[position].sha, place) if now and now != counted.number else now
        is_exact = then == counted.number and not _is_approximate(claim, self._context)
        if now == then or (claim.after.startswith("+") and now >= counted.number):
            return None
        least, most = (0.6, 1.3) if counted.number >= 100 else (0.85, 1.15)
        slack = 0.5 if _is_approximate(claim, self._context) else 0.15
        has_drifted = min(abs(now - then), abs(now - counted.number)) > slack * then
        if not is_exact and not (least <= then / counted.number <= most and has_drifted):
            return None
        files = [file for file in history.paths.under(place) or [place] if is_test(file) or file.endswith(".rs")]
        commit = min((commit for file in files for commit in history.touching(file, position)[:1]), default=None)
        detail = f"{place or 'the repository'} had {count(then, 'test')} when this was written, and has {now:,}"
        edits = (claim.edit(str(now)),) if is_exact and place in self._snapshot.paths.files else ()
        return commit and Break(f"{detail}; last changed in {commit.short}", commit, (place,), edits, is_weak=True)

    def _place_of_tests(self, counted: _Counted) -> str:
        """The file or folder that the memory cites, or the file of the class that it names, or else its project."""
        names = {span.text for span in mentions_in(counted.claim.memory).code}
        named = [file for file in self._test_files if name(file).partition(".")[0] in names] if names else []
        return next(iter([*counted.paths, *named]), project_folder(counted.claim.memory).rstrip("/"))

    def _count_tests_now(self, place: str) -> int:
        files = [place] if place in self._snapshot.paths.files else self._test_files
        inside = [file for file in files if f"{file}/".startswith(f"{place}/".lstrip("/"))]
        return sum(len(_TEST.findall(b"\n" + content)) for _, content in self._snapshot.contents(inside))

    def _count_tests_at(self, commit: str, place: str) -> int:
        git = self._snapshot.git

        def work(keys: list[str]) -> dict[str, int]:
            listed = git.records(
                "--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", place or "."
            )
            files = [file for file in listed if file == place or _may_hold_tests(file)]
            batches = (
                git.blobs([f"{commit}:{file}" for file in files[n : n + 500]]) for n in range(0, len(files), 500)
            )
            return {keys[0]: sum(len(_TEST.findall(b"\n" + content)) for batch in batches for content in batch)}

        key = f"{commit}:{place}"
        return Cache(git).fetch(f"tests {digest(_TEST.pattern)}", [key], work)[key]

    @cached_property
    def _test_files(self) -> list[str]:
        return sorted(filter(_may_hold_tests, self._snapshot.paths.files))

    def _folder(self, counted: _Counted) -> Break | None:
        claim, snapshot = counted.claim, self._snapshot
        nouns = {stem(word) for word in words_of(counted.nouns)}
        is_plain = not counted.nouns or cues_of().has("files", counted.nouns) or counted.number >= 5
        folders = [path for path in counted.paths[:2] if path in snapshot.paths.folders]
        folders = [folder for folder in folders if is_plain or nouns & stems(folder)]
        if not folders and counted.number >= _LEAST_UNCITED:
            plural = next((word for word in words_of(counted.nouns)[:2] if word.endswith("s")), "")
            folders = self._folders_by_stem.get(stem(plural), [])
        if not folders or len(folders) > _MAX_FOLDERS or _is_approximate(claim, self._context):
            return None
        position = self._context.written_at(claim)
        for path in folders:
            folder = Folder(path, snapshot)
            sizes = [(measure, len(folder.at(position, measure)), len(folder.now(measure))) for measure in MEASURES]
            if any(now == counted.number for _, _, now in sizes):
                return None
            fitting = [(measure, now) for measure, then, now in sizes if then == counted.number and now]
            # A folder that the memory does not cite may have had that size by chance, early in its life.
            if fitting and (path in counted.paths or fitting[0][1] <= 3 * counted.number):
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

        def size(text: str) -> int:
            return len(collection_now(then, file, text) or ())

        now = size(snapshot.read(file))
        if now in (0, counted.number):
            return None
        loss = snapshot.past.loss(file, lambda text: size(text) == counted.number)
        return Break(f"{file} has {now}, changed {loss.when}", loss.commit, (file,), is_weak=True) if loss else None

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
