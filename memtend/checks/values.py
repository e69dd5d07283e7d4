"""Claims that something has a value: a limit, a port, a version, a default.

    `MAX_UPLOADS` vaut 12.
    The thumbnail cache is at format version 4.
    Workflows use `actions/setup-node@v3`.

The witness is a line of any file that gave the same value to the same words, and that a commit gave another. The line
is followed to the present, which yields the repair. The claim holds while any other line still gives it that value.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from memtend.checks.base import Break, Context, project_folder
from memtend.checks.mentions import Mentions, Setting
from memtend.checks.numbers import NumberClaim, number_claims, word_values
from memtend.checks.places import cited, cited_above
from memtend.checks.products import with_aliases
from memtend.checks.versions import check_versions
from memtend.checks.wording import cues_of
from memtend.code.languages import is_code, is_doc, is_sample, is_test, lines_with
from memtend.code.literals import NUMBER, as_number, key, plain_number, scales, values
from memtend.code.words import is_compound, spellings, stem, stems, stems_in_prose, whole, words_of
from memtend.findings import Finding
from memtend.git import Snapshot
from memtend.git.index import LineEdit
from memtend.git.paths import name, parent
from memtend.memory import Form
from memtend.text.masking import names_a_secret

_MAX_TRIED = 12  # edits for each claim
_MAX_FILES_READ = 400

# Keywords and types stand in any line, and say nothing of what its value is.
_SYNTAX = stems(
    """const constexpr let var val final static public private pub export readonly int uint long float double number
    string str bool usize self this def get getenv env environ process os field fetch or new set define arg
    from uses with id gem implementation api require required of dev to the is in as for and on at by http https"""
)
# These say what sort of value it is, but not whose.
_GENERAL = stems(
    "version ver default value tag image min minimum max maximum current target deployment level num count"
)
_LABEL = re.compile(r"[A-Za-z][\w./@-]*")
_PIN = re.compile(
    r"workflows/|Dockerfile|compose|devcontainer|\.(nvmrc|[\w]+-versions?)$|mise\.toml|toolchain|flake|wrapper"
)
_KEPT_UP_TO_DATE = re.compile(r"(?:^|/)(?:README|CLAUDE|AGENTS|FEATURES|CONTRIBUTING)[\w.-]*$", re.IGNORECASE)


class Fit(IntEnum):
    """How surely a line speaks of the same thing as a claim."""

    NONE = 0
    WEAK = 1  # they share a word or two
    STRONG = 2  # the claim gives the line's whole name


class _Label(NamedTuple):
    """What a line gives a value to."""

    name: str
    words: frozenset[str]  # those that say whose value it is
    general: frozenset[str]


class _Witness(NamedTuple):
    fit: Fit
    edit: LineEdit
    value: str  # as the line gave it, which may be in another unit or have more digits


class ValueChecker:
    kind = "value"

    def extract(self, mentions: Mentions) -> Iterator[NumberClaim]:
        yield from number_claims(self.kind, mentions)
        yield from word_values(self.kind, mentions)

    def check(self, claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
        claims = [claim for claim in claims if context.is_own(claim)]
        settled = list(check_versions(claims, context))
        yield from settled
        done = {(finding.memory_id, finding.claim) for finding in settled}
        claims = [claim for claim in claims if (claim.memory.id, claim.text) not in done]
        edits = _Edits(context.snapshot)
        suspects = [(claim, witnesses) for claim in claims if (witnesses := edits.witnesses(claim))]
        context.snapshot.sources.mentioning({found.value for _, witnesses in suspects for found in witnesses})
        for claim, witnesses in suspects:
            followed = (_follow(claim, witness, edits, context) for witness in witnesses[:_MAX_TRIED])
            broken = next(filter(None, followed), None)
            if broken and not _holds(claim, witnesses, broken, context.snapshot) and not _is_chosen(claim, context):
                yield context.weigh(claim, broken)
        yield from _check_constants(claims, context)


class _Edits:
    """The lines that lost a value, by that value and by the words that they gave it to."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_word = cache(self._group)
        self._refinements: dict[str, list[str]] = {}

    def witnesses(self, claim: NumberClaim) -> list[_Witness]:
        """Surest first, and then newest."""
        found = []
        for value in self._spellings(claim):
            groups = self._by_word(value)
            words = with_aliases(claim.near | stems_in_prose(claim.subject))
            if value.count(".") > 1:
                words.add("version")  # which the note may have said in another language
            for edit in dict.fromkeys(edit for word in sorted(words) for edit in groups.get(word[:4], ())):
                label = _label(edit.change.path, edit.old, value, self._snapshot)
                if fit := _fit(claim, edit.change.path, edit.old, value, label):
                    found.append(_Witness(fit, edit, value))
        return sorted(found, key=lambda w: (is_doc(w.edit.change.path), -w.fit, w.edit.change.position))

    def following(self, edit: LineEdit) -> LineEdit | None:
        """The next edit of the same line."""
        for value in values(edit.new):
            for later in reversed(self._snapshot.index.edits_by_value.get(value, [])):
                is_later = later.change.position < edit.change.position
                if is_later and later.change.path == edit.change.path and later.old == edit.new:
                    return later
        return None

    def _spellings(self, claim: NumberClaim) -> list[str]:
        """The values in code that the claim's could be: "18" is 18.2.0, and "30 s" is 30000."""
        known = self._snapshot.index.edits_by_value
        if not self._refinements:
            self._refinements = defaultdict(list, {"": []})
            for value in known:
                for dot in re.finditer(r"\.", value) if value[0].isdigit() else ():
                    self._refinements[value[: dot.start()]].append(value)
        found = [claim.value]
        if claim.subject and not claim.unit:
            found += [*self._refinements.get(claim.value, ()), claim.value.removesuffix(".0")]
        if claim.unit and (number := as_number(claim.text)):
            found += [f"{number * factor:.15g}" for factor in sorted(scales(claim.unit))]
        return [value for value in dict.fromkeys(found) if value in known]

    def _group(self, value: str) -> dict[str, list[LineEdit]]:
        """By the first letters of each word, so that `postgres` meets PostgreSQL."""
        groups = defaultdict(list)
        for edit in self._snapshot.index.edits_by_value[value]:
            path = edit.change.path
            if is_test(path) or is_sample(path) or (is_doc(path) and not _KEPT_UP_TO_DATE.search(path)):
                continue
            label = _label(path, edit.old, value, self._snapshot)
            for word in stems(edit.old) if is_doc(path) else label.words | label.general:
                groups[word[:4]].append(edit)
        return groups


def _label(path: str, line: str, value: str, snapshot: Snapshot) -> _Label:
    """The last name before the value. If that is only `version` or the like, what stands above it says whose."""
    label = _own_label(line, value)
    if label.words or is_doc(path):
        return label
    owner = _owner(path, key(line), snapshot.read(path))
    return label._replace(words=frozenset(with_aliases(stems(owner) - _SYNTAX - _GENERAL)))


@lru_cache(maxsize=16384)
def _own_label(line: str, value: str) -> _Label:
    places = [match.start() for match in NUMBER.finditer(line) if plain_number(match[0]) == value]
    first = NUMBER.search(line)
    place = places[0] if places else line.rfind(value) if value in line else first.start() if first else len(line)
    head = re.sub(r"[0-9a-f]{40}|v$", "", line[:place])
    general: set[str] = set()
    if re.search(r"""(?:["']|localhost|\d):$""", head) or re.match(r"\d{4,5}:\d", line[place:]):
        general.add("port")
    for word in reversed(_LABEL.findall(head)[-4:]):
        word = word.rstrip("@./-")
        found = with_aliases(stems(word.rpartition("/")[2]) - _SYNTAX)
        general |= found & _GENERAL
        if found - _GENERAL:
            return _Label(word, frozenset(found - _GENERAL), frozenset(general))
    return _Label("", frozenset(general & {"port"}), frozenset(general))


@lru_cache(maxsize=1024)
def _owner(path: str, line_key: str, text: str) -> str:
    """What the one line with this key belongs to: a name just above it, the block that it is in, or its file."""
    lines = text.split("\n")[:400]
    word = re.match(r"[A-Za-z]{0,3}", line_key)
    places = [n for n, line in enumerate(lines) if word and word[0] in line and values(line) and key(line) == line_key]
    if len(places) != 1:
        return ""
    for line in reversed(lines[max(0, places[0] - 3) : places[0]]):
        if named := re.search(
            r"""(?:name|artifactId|repository|source)\W+([\w@./-]+)|^\W*([\w.-]+)\W*[{:]\s*$""", line
        ):
            return named[1] or named[2]
    return name(path).rpartition(".")[0] or name(path)


def _fit(claim: NumberClaim, path: str, line: str, value: str, label: _Label) -> Fit:
    if names_a_secret(line):
        return Fit.NONE  # a secret is never compared, so that it is never shown
    if is_doc(path):
        return _fit_in_doc(claim, line, value)
    is_named = _is_named(claim, label.name)
    if not NUMBER.fullmatch(claim.text):
        return Fit.WEAK if is_named else Fit.NONE
    if claim.setting is Setting.SOURCE:  # an example may give anything any value, but for a constant
        is_constant = label.name.isupper() and len(label.words) + len(label.general) > 1
        return Fit.NONE if not is_named else Fit.STRONG if is_constant else Fit.WEAK
    if is_named and value == claim.value:
        return Fit.STRONG
    if "port" in label.words and "port" in with_aliases(claim.near) and len(value) in (4, 5):
        return Fit.STRONG if label.words <= with_aliases(claim.around) else Fit.WEAK
    if _is_version(line, value, label):
        return _fit_of_version(claim, path, value, label)
    return Fit.STRONG if is_named and claim.unit else _fit_of_amount(claim, value, label)


def _fit_of_amount(claim: NumberClaim, value: str, label: _Label) -> Fit:
    """Where the claim says in words what the line says in a name: "the pool size" for `POOL_SIZE`."""
    if "." in value and "." not in claim.value and not claim.unit:
        return Fit.NONE
    if len(claim.value) == 1 and not (label.words <= claim.near and is_compound(label.name)):
        return Fit.NONE  # small numbers are everywhere
    near, around = (_shared(label.words, with_aliases(words)) for words in (claim.near, claim.around))
    if near and len(around) == len(label.words) >= 2:
        return Fit.STRONG
    is_telling = len(claim.value.rstrip("0")) >= 3
    if len(near) == len(label.words) == 1 and (is_telling or claim.unit or label.general & claim.near):
        return Fit.WEAK
    return Fit.WEAK if near and len(around) >= 2 and 2 * len(around) > len(label.words) else Fit.NONE


def _is_named(claim: NumberClaim, label: str) -> bool:
    """Whether the claim's own part of the sentence has the line's very name, spelt as code."""
    last = label.rpartition(".")[2]
    if not (is_compound(last) or "-" in last or last.isupper()):
        sought = [f"`{last}`", f"`--{last}`"] if last else []
        return any(word in claim.before for word in sought) and stems(last) <= claim.near
    sentence = f"{claim.before} {claim.after}" if NUMBER.fullmatch(claim.text) else claim.before[-80:]
    return stems(last) <= claim.near and any(
        word in sentence and whole(word).search(sentence) for word in spellings(last)
    )


def _is_version(line: str, value: str, label: _Label) -> bool:
    if "version" in label.general or value.count(".") > 1 or ("." in value and "target" in label.general):
        return True
    return bool(re.search(rf"(?:[v^~@]|[>=]=|[>~] ?|[a-z]:){re.escape(value)}", line)) and "port" not in label.general


def _fit_of_version(claim: NumberClaim, path: str, value: str, label: _Label) -> Fit:
    subject = with_aliases(stems_in_prose(claim.subject.rpartition("/")[2]))
    if not claim.unit and label.words and len(_shared(label.words, subject)) == len(label.words):
        return Fit.STRONG if "." in claim.value or claim.is_beside_subject or claim.before.endswith("v") else Fit.WEAK
    around = _shared(label.words, with_aliases(claim.around))
    is_of_family = bool(subject & set(map(stem, words_of(label.name.rpartition("/")[2])[:1])))
    is_titled = len(label.words) > 1 and claim.before.endswith("v") and label.words <= claim.near
    if "." in claim.value and (is_of_family or is_titled):
        return Fit.WEAK
    if value != claim.value:
        return Fit.NONE
    is_exact = value.count(".") > 1
    if (is_exact and around & _shared(label.words, claim.near)) or ("." in value and _shared(label.words, subject)):
        return Fit.WEAK
    is_called_version = "version" in claim.near or claim.before.endswith("v")
    if (
        is_called_version
        and not claim.before.endswith("(")
        and _shared(label.words, claim.near)
        and 2 * len(around) >= len(label.words)
    ):
        return Fit.WEAK
    # The project's own version, which its manifest gives to no name.
    is_sample_output = claim.memory.form is Form.LINE or "→" in claim.before + claim.after[:4]
    if not is_exact or label.name or is_sample_output or is_code(path):
        return Fit.NONE
    is_title = claim.memory.line == 1 and "/" not in path.removeprefix(".claude-plugin/")
    is_of_folder = bool(parent(path)) and whole(name(parent(path))).search(claim.before)
    return Fit.WEAK if is_title or is_of_folder or cues_of().has("version", claim.before[-24:].lower()) else Fit.NONE


def _fit_in_doc(claim: NumberClaim, line: str, value: str) -> Fit:
    """A README that said "229 operations" too, and was corrected."""
    place = next((match for match in NUMBER.finditer(line) if plain_number(match[0]) == value), None)
    if place is None or value != claim.value or "." in value or claim.unit or claim.setting is not Setting.PROSE:
        return Fit.NONE
    ours, theirs = (re.match(r"\+?[*` ]{0,3}((?:[A-Za-z-]+ ?){1,2})", t) for t in (claim.after, line[place.end() :]))
    if not ours or not theirs:
        return Fit.NONE
    nouns = {stem(word) for word in words_of(ours[1]) if word.endswith("s")} & stems(theirs[1]) - _SYNTAX
    return Fit.WEAK if nouns and (int(value) >= 10 or len(stems(line) & claim.around - _SYNTAX) >= 3) else Fit.NONE


def _shared(label: frozenset[str], words: set[str]) -> set[str]:
    """The label's words that the claim has too, in full or as the start of a longer word."""
    return {
        word
        for word in label
        if word in words
        or any(min(len(word), len(o)) > 5 and (o.startswith(word) or word.startswith(o)) for o in words)
    }


def _follow(claim: NumberClaim, witness: _Witness, edits: _Edits, context: Context) -> Break | None:
    """What the line gives now, if it is still there and no longer gives the claim's value."""
    snapshot, first = context.snapshot, witness.edit
    path = first.change.path
    if path not in snapshot.paths.files and not (path := snapshot.renames.fate(path).successor or ""):
        return None
    index, breaking = values(first.old).index(witness.value), first
    latest = first
    while _same(claim, witness.value, values(latest.new), index) and (later := edits.following(latest)):
        breaking = latest = later
    while later := edits.following(latest):
        latest = later
    line = _present_line(latest, snapshot.read(path))
    if line is None or len(values(line)) != len(values(first.old)) or _same(claim, witness.value, values(line), index):
        return None
    old, new = witness.value, values(line)[index]
    is_version = _is_version(first.old, old, _own_label(first.old, old))
    if NUMBER.fullmatch(claim.text) and claim.is_minimum(context) and _PIN.search(path):
        return None  # what developers happen to run says nothing of the oldest that works
    if is_version and claim.is_dating(context):
        return None
    if not path.startswith(project_folder(claim.memory)) and "/" in path and witness.fit is Fit.WEAK:
        return None
    label, commit = _own_label(line, new).name, breaking.change.commit
    said = f'{path} now says "{line[:100]}"' if is_doc(path) else f"{label or 'it'} is {new} in {path}"
    when = f"in {commit.short}" if commit else "in the working tree (not committed)"
    repaired = _repaired(claim, old, new) if not is_doc(path) and (label or not is_version) else None
    repairs = (claim.edit(repaired),) if repaired else ()
    return Break(f"{said}, changed {when}", commit, (path,), repairs, is_weak=witness.fit is Fit.WEAK)


def _present_line(edit: LineEdit, text: str) -> str | None:
    if edit.new in (line.strip() for line in lines_with(edit.new, text)):
        return edit.new
    word = max(re.findall(r"[A-Za-z_]\w*", edit.new.partition("=")[0]), key=len, default="")
    alike = (
        [line.strip() for line in lines_with(word, text) if values(line) and key(line) == key(edit.new)] if word else []
    )
    return alike[0] if len(alike) == 1 else None


def _same(claim: NumberClaim, old: str, now: list[str], index: int) -> bool:
    """Whether the line's present value still reads as the claim does: 18.3.1 is still "18"."""
    if index >= len(now):
        return False
    stated, given = as_number(claim.text), as_number(now[index])
    if claim.unit and stated and given and any(math.isclose(stated * factor, given) for factor in scales(claim.unit)):
        return True
    return now[index] == old or f"{now[index]}.".startswith(f"{claim.value.removesuffix('.0')}.")


def _repaired(claim: NumberClaim, old: str, new: str) -> str | None:
    """The new value as the claim would write it: in its unit, or with as many of a version's digits."""
    stated, before, after = as_number(claim.text), as_number(old), as_number(new)
    if claim.unit and stated and before and after is not None:
        return format(after * stated / before, ",.15g" if "," in claim.text else ".15g")
    if old != claim.value:
        return ".".join(new.split(".")[: claim.value.count(".") + 1])
    separator = next((mark for mark in ",_" if mark in claim.text), "")
    return format(int(new), separator) if separator and new.isdigit() else new


def _holds(claim: NumberClaim, witnesses: list[_Witness], broken: Break, snapshot: Snapshot) -> bool:
    """Whether a line outside the tests still gives the value to the claim's words."""
    least = Fit.WEAK if broken.is_weak else Fit.STRONG
    named = [*(path for _, path in cited(claim.memory, snapshot)), *cited_above(claim.memory, snapshot)]
    for value in {witness.value for witness in witnesses} | {claim.value}:
        files = [f for f in snapshot.sources.mentioning([value])[value] if not is_test(f) and not is_sample(f)]
        if broken.paths[0] in named:  # the memory says which file it means
            files = [file for file in files if file in named]
        files += [file for file in broken.paths if is_doc(file)]
        for file in files[:_MAX_FILES_READ]:
            for line in lines_with(value, snapshot.read(file)):
                if len(line) > 400 or line.lstrip().startswith(("#", "//", "*")):
                    continue
                for given in (found for found in values(line) if found == value or found.startswith(f"{value}.")):
                    if _fit(claim, file, line, given, _label(file, line, given, snapshot)) >= least:
                        return True
    return False


def _is_chosen(claim: NumberClaim, context: Context) -> bool:
    """Whether the value is one to set, or one that holds in some circumstance, and so not the definition's."""
    if "default" in claim.near:
        return False
    wording = context.wording(claim)
    is_for_one_run = claim.setting is Setting.CODE and bool(re.search(r"[A-Z_]=$|--[\w-]+[ =]$", claim.before))
    setting = wording.cues.pattern("chosen", r"(?<!is )(?<!are ){}")
    return is_for_one_run or bool(setting.search(" ".join([wording.before, *wording.after.split()[:3]])))


def _check_constants(claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
    """With no history to go by: a constant that is named just before the number, and has one definition."""
    snapshot = context.snapshot
    stated = [
        (c, m[1]) for c in claims if (m := re.search(r"\b([A-Z][A-Z\d]*_[A-Z\d_]+)`?(?: \w+| ?[=:(])? `?$", c.before))
    ]
    files = snapshot.sources.mentioning({constant for _, constant in stated})
    for claim, constant in stated:
        lines = [
            (f, line) for f in files[constant] if not is_test(f) for line in lines_with(constant, snapshot.read(f))
        ]
        giving = [(file, line) for file, line in lines if values(line) or re.search(rf"{constant}\W*[=:]", line)]
        if len(giving) != 1 or claim.unit or as_number(claim.text) is None or names_a_secret(f"{constant}="):
            continue
        file, line = giving[0]
        literal = re.search(rf"\b{constant}\b[\w:' ]*= *(\d[\d_.]*)[;,]?\s*(?:$|#|//)", line)
        if literal and is_code(file) and not _is_chosen(claim, context):
            ours, theirs = as_number(claim.text), as_number(literal[1])
            is_same = ours is None or theirs is None or theirs in (ours, ours * 1000, ours / 1000)
            if not is_same and not _was_given(constant, claim, snapshot):
                value = plain_number(literal[1])
                yield context.contradict(claim, f"{constant} is {value} in {file}", file, (claim.edit(value),))


def _was_given(constant: str, claim: NumberClaim, snapshot: Snapshot) -> bool:
    return any(constant in edit.old for edit in snapshot.index.edits_by_value.get(claim.value, ()))
