"""Claims of how many there are: lines in a file, files in a folder, tests, or members of a collection in code.

    Note:     `commands/` has 3 commands.
    Change:   A fourth file is added to `commands/`.
    Finding:  stale: commands has 4, changed in 1a2b3c4
    Repair:   `commands/` has 4 commands.

The witness is a set that had that size when the memory was written. The claim is stale once it has another. A file's
length, as in "`src/cart.py` (205 lines)", may drift a little first.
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
from memtend.git.history import describe_when
from memtend.git.paths import name
from memtend.models import Finding, Form, digest
from memtend.text import count

_NOUNS = re.compile(r"\+?[*`]{0,2} ?((?:[^\W\d][\w-]* ?){1,3})")
_WORD = re.compile(r"[^\W\d]+")
# The line that opens a test, in the common frameworks.
_TEST = re.compile(
    rb"""\n[ \t]*+(?:(?:async )?def test_|func [Tt]est[A-Z_]|(?:it|test|testWidgets)(?:\.each)?[ (]+["'`]|@[Tt]est\b"""
    rb"|#\[(?:tokio::)?test|\[(?:Fact|Test|TestMethod|Theory)\]|public function test|TEST(?:_F)?\()"
)
_LEAST_UNCITED = 4  # some folder or other has two or three of anything
_MAX_FOLDERS = 6


class _Counted(NamedTuple):
    """A claim, with what it says is counted."""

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
        if not mentions.words:  # a number in words counts only beside a path
            return
        words = number_words()
        for match in _WORD.finditer(mentions.prose):
            if match[0].lower() in words:
                yield NumberClaim(self.kind, memory, match.start(), match[0], TextKind.PROSE)

    def check(self, claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
        sets = _CountedSets(context)
        for claim in filter(context.is_own, claims):
            nouns = _nouns(claim)
            if nouns is None:
                continue
            number = int(claim.value) if claim.value.isdigit() else number_words()[claim.text.lower()]
            nearest = sorted(cited(claim.memory, context.snapshot), key=lambda pair: _distance(claim, pair[0].end))
            paths = [path for _, path in nearest]
            counted = _Counted(claim, number, nouns, paths)
            if cues_of().pattern("lines").match(counted.nouns):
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
    memory = claim.memory
    if claim.before.endswith("(") and claim.after.startswith(")"):
        return "".join(re.findall(r"([^\W\d]+) \($", claim.before)).lower()
    following = _NOUNS.match(claim.after)
    if memory.form is Form.ROW and not following and claim.before.rstrip("~ *").endswith("|"):
        column = memory.text.count("|", 0, claim.start)
        titles = memory.lead[-1].split("|")
        title = titles[column].strip("* ") if column < len(titles) else ""
        return title.lower() or None
    words = [following[1].strip()] if following else []
    if label := re.search(r"([^\W\d]+)( [Cc]ount)?\**[:：][* ]*$", claim.before):
        words.append(f"{label[1]}s" if label[2] else label[1])  # "Test count:" counts tests
    return " ".join(words).lower() or None


def _may_hold_tests(file: str) -> bool:
    return is_code(file) and not is_foreign(file) and (is_test(file) or file.endswith(".rs"))


def _tests_in(content: bytes) -> int:
    return len(_TEST.findall(b"\n" + content))


def _distance(claim: NumberClaim, end: int) -> tuple[bool, int]:
    """How far a path that ends there is from the claim. Any before it is nearer than any after it."""
    return end > claim.start, abs(claim.start - end)


def _is_approximate(claim: NumberClaim, context: Context) -> bool:
    before = claim.before.lower().rstrip("*` ")
    is_signed = before.endswith(("~", "<", ">", "≤", "≥", "≈"))
    return is_signed or bool(context.wording(claim).cues.pattern("about", "{}$").search(before))


def _check_length(counted: _Counted, context: Context) -> Iterator[Finding]:
    """The finding for the number of lines in a file."""
    claim, stated, snapshot = counted.claim, counted.number, context.snapshot
    files = counted.paths or (cited_above(claim.memory, snapshot) if claim.start < 20 else [])
    text = snapshot.read(files[0]) if files else ""
    if not text:
        return
    file = files[0]
    is_rough = claim.before.rstrip().endswith(("~", "约", "約", "약")) or claim.after.startswith("+")
    if (_is_approximate(claim, context) and not is_rough) or (claim.after.startswith("+") and _length(text) > stated):
        return  # a limit
    # Files grow a little all the time, and a round number was probably rounded.
    share = 0.25 if stated % 50 == 0 else 0.05
    slack = max(10, stated * (0.5 if is_rough else share))

    def fits(version: str) -> bool:
        return abs(_length(version) - stated) <= slack

    if fits(text):
        return
    detail = f"{file} has {count(_length(text), 'line')}"
    separator = "," if "," in claim.text else ""
    edits = () if is_rough else (claim.edit(format(_length(text), separator)),)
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
    by_extension: list[int] = []
    for measure in (entries, all_files, all_things):
        by_extension += Counter(map(extension, folder.now(measure))).values()
    # What is far from all of them is a count of something inside the files.
    if counted.number not in sizes + by_extension and any(0.5 <= size / counted.number <= 2 for size in sizes):
        nearest = min(sizes, key=lambda size: abs(size - counted.number))
        yield context.contradict(claim, f"{path} has {nearest}, and no way of counting gives {counted.number}", path)


class _CountedSets:
    """Finds the set that a number was the size of: some tests, a folder's entries, or a collection in code."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._tests_now = cache(self._count_tests_now)
        self._tests_at = cache(self._count_tests_at)

    def changed(self, counted: _Counted) -> Break | None:
        """The change after which that set had another size, if there is one."""
        if cues_of().has("tests", counted.nouns) and not re.search(r"file|module|suite|dir", counted.nouns):
            return self._tests(counted)
        if counted.claim.after.startswith("+"):
            return None
        return self._folder(counted) or self._collection(counted)

    def _tests(self, counted: _Counted) -> Break | None:
        """The change to a number of tests.

        A runner also counts cases that only running would show, so a number that is not exact is taken loosely.
        """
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
        commit = history.last_change(files, since=position)
        if commit is None:
            return None
        detail = f"{place or 'the repository'} had {count(then, 'test')} when this was written, and has {now:,}"
        edits = (claim.edit(str(now)),) if is_exact and place in self._snapshot.paths.files else ()
        return Break(f"{detail}; last changed in {commit.short}", commit, (place,), edits, is_weak=True)

    def _place_of_tests(self, counted: _Counted) -> str:
        """The file or folder that the memory cites, or the file of the class that it names, or else its project."""
        names = {span.text for span in mentions_in(counted.claim.memory).code}
        named = [file for file in self._test_files if name(file).partition(".")[0] in names] if names else []
        places = counted.paths or named
        return places[0] if places else project_folder(counted.claim.memory).rstrip("/")

    def _count_tests_now(self, place: str) -> int:
        files = [place] if place in self._snapshot.paths.files else self._test_files
        inside = [file for file in files if f"{file}/".startswith(f"{place}/".lstrip("/"))]
        return sum(_tests_in(content) for _, content in self._snapshot.contents(inside))

    def _count_tests_at(self, commit: str, place: str) -> int:
        git = self._snapshot.git
        key = f"{commit}:{place}"

        def compute(_: list[str]) -> dict[str, int]:
            listed = git.records(
                "--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", place or "."
            )
            names = [f"{commit}:{file}" for file in listed if file == place or _may_hold_tests(file)]
            total = 0
            for start in range(0, len(names), 500):
                total += sum(map(_tests_in, git.blobs(names[start : start + 500])))
            return {key: total}

        return Cache(git).fetch(f"tests {digest(_TEST.pattern)}", [key], compute)[key]

    @cached_property
    def _test_files(self) -> list[str]:
        return sorted(filter(_may_hold_tests, self._snapshot.paths.files))

    def _folder(self, counted: _Counted) -> Break | None:
        """For a number of things in a folder, by any way of counting them."""
        claim = counted.claim
        folders = self._likely_folders(counted)
        if not folders or len(folders) > _MAX_FOLDERS or _is_approximate(claim, self._context):
            return None
        position = self._context.written_at(claim)
        for path in folders:
            folder = Folder(path, self._snapshot)
            sizes = {measure: len(folder.now(measure)) for measure in MEASURES}
            if counted.number in sizes.values():
                return None
            fitting = [
                measure
                for measure in MEASURES
                if sizes[measure] and len(folder.at(position, measure)) == counted.number
            ]
            if not fitting:
                continue
            now, is_cited = sizes[fitting[0]], path in counted.paths
            # A folder that the memory does not cite may have had that size by chance, early in its life.
            if is_cited or now <= 3 * counted.number:
                commit = folder.first_change(position, fitting[0])
                is_sure = is_cited and all(sizes[measure] == now for measure in fitting) and claim.text.isdigit()
                edits = (claim.edit(str(now)),) if is_sure and not _lists_them(claim) else ()
                return Break(f"{path} has {now}, changed {describe_when(commit)}", commit, (path,), edits, is_weak=True)
        return None

    def _likely_folders(self, counted: _Counted) -> list[str]:
        """The folders that are cited nearest to the number, or else those that are named like what it counts."""
        words = words_of(counted.nouns)
        nouns = {stem(word) for word in words}
        is_plain = not counted.nouns or cues_of().has("files", counted.nouns) or counted.number >= 5
        folders = [path for path in counted.paths[:2] if path in self._snapshot.paths.folders]
        folders = [folder for folder in folders if is_plain or nouns & stems(folder)]
        if folders or counted.number < _LEAST_UNCITED:
            return folders
        plural = next((word for word in words[:2] if word.endswith("s")), "")
        return self._folders_by_stem.get(stem(plural), [])

    def _collection(self, counted: _Counted) -> Break | None:
        """In a cited file: the one collection of that size, or the one that is named like what is counted."""
        claim, snapshot = counted.claim, self._snapshot
        file = counted.paths[0] if counted.paths else ""
        if file not in snapshot.paths.files or counted.number < 3 or not counted.nouns:
            return None
        if _is_approximate(claim, self._context):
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


def _lists_them(claim: NumberClaim) -> bool:
    """Whether a list follows the number. A new number before the old list would make the line contradict itself."""
    return bool(re.search(r"[,、:：]", claim.after))


def _length(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1
