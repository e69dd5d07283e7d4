"""Claims that something has a value: a limit, a port, a version, a default.

    Note:     `MAX_UPLOADS` is 12.
    Change:   The line `MAX_UPLOADS = 12` in `limits.py` becomes `MAX_UPLOADS = 20`.
    Finding:  stale: MAX_UPLOADS is 20 in limits.py, changed in 1a2b3c4
    Repair:   `MAX_UPLOADS` is 20.

There are three sorts of witness, which are tried in this order:

1. A manifest's range, for the version of a language, a tool or a library. Against `>=3.12`, "Requires Python 3.9 or
   later" is stale and "We use Python 3.13" holds.
2. A line of any file that gave the same value to the same words, and that a commit gave another. The line is followed
   to the present, which yields the repair. The claim holds while any other line still gives it that value.
3. With no history to go by, the one definition of a constant that is named just before the number.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from memtend.checks.base import Break, Context, project_folder
from memtend.checks.labels import Fit, fit_of, gives_version, label_in_line, label_of
from memtend.checks.mentions import Mentions, TextKind
from memtend.checks.numbers import NumberClaim, number_claims, word_values
from memtend.checks.places import cited, cited_above
from memtend.checks.products import packages_called, with_aliases
from memtend.code.languages import is_code, is_doc, is_sample, is_test, lines_with
from memtend.code.literals import NUMBER, as_number, key, plain_number, scales, values
from memtend.code.manifests import Requirement, manifests_among, requirements
from memtend.code.ranges import Range, Version, parse_version
from memtend.code.words import stems, stems_in_prose
from memtend.git import Snapshot
from memtend.git.history import describe_when
from memtend.git.index import LineEdit
from memtend.git.paths import parent
from memtend.models import Finding, Form
from memtend.secrets import names_a_secret

_Required = list[tuple[str, Requirement]]
# A framework goes by its vendor's name, and has the version of its main package.
_MAIN_PACKAGES = ("{0}/{0}", "{0}/framework", "{0}/framework-bundle", "{0}/core", "@{0}/core")

_MAX_TRIED = 12  # edits for each claim
_MAX_FILES_READ = 400
# Files that say which version developers run, and not which is the oldest that works.
_PIN = re.compile(
    r"workflows/|Dockerfile|compose|devcontainer|\.(nvmrc|[\w]+-versions?)$|mise\.toml|toolchain|flake|wrapper"
)
_CONSTANT_BEFORE = re.compile(r"\b([A-Z][A-Z\d]*_[A-Z\d_]+)`?(?: \w+| ?[=:(])? `?$")
_KEPT_UP_TO_DATE = re.compile(r"(?:^|/)(?:README|CLAUDE|AGENTS|FEATURES|CONTRIBUTING)[\w.-]*$", re.IGNORECASE)


class ValueChecker:
    kind = "value"

    def extract(self, mentions: Mentions) -> Iterator[NumberClaim]:
        yield from number_claims(self.kind, mentions)
        yield from word_values(self.kind, mentions)

    def check(self, claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
        claims = [claim for claim in claims if context.is_own(claim)]
        settled = list(_check_versions(claims, context))
        yield from settled
        done = {(finding.memory_id, finding.claim) for finding in settled}
        claims = [claim for claim in claims if (claim.memory.id, claim.text) not in done]
        yield from _check_edited_lines(claims, context)
        yield from _check_constants(claims, context)


class _Requirements:
    """The versions that a repository's manifests ask for."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def requiring(self, claim: NumberClaim) -> _Required:
        """What the manifests of the memory's own project say of the claim's subject, or else those above it."""
        packages = packages_called(claim.subject)
        if self._by_package.keys().isdisjoint(packages):
            packages = tuple(shape.format(packages[0]) for shape in _MAIN_PACKAGES)
        found = []
        for package in packages:
            found += self._by_package.get(package, [])
        folder = project_folder(claim.memory)
        own = [(file, wanted) for file, wanted in found if file.startswith(folder)]
        return own or [(file, wanted) for file, wanted in found if folder.startswith(f"{parent(file)}/".lstrip("/"))]

    @cached_property
    def _by_package(self) -> dict[str, _Required]:
        found = defaultdict(list)
        files = filter(_is_real, manifests_among(self._snapshot.paths.files))
        for file in sorted(files, key=lambda file: file.count("/")):
            for requirement in requirements(file, self._snapshot.read(file)) or ():
                if requirement.version:
                    found[requirement.name].append((file, requirement))
        return found


def _check_versions(claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
    manifests = _Requirements(context.snapshot)
    for claim in claims:
        if not claim.subject or not re.fullmatch(r"\d{1,3}(\.\d{1,3}){0,2}", claim.text):
            continue
        if claim.text == "0" or re.search(r"[a-z]:$", claim.before):  # a count, or an image's tag
            continue
        required = manifests.requiring(claim)
        if not required:
            continue
        is_minimum = claim.is_minimum(context)
        required = [(file, wanted) for file, wanted in required if not (is_minimum and wanted.is_pin)]
        if required and not any(_satisfies(claim, wanted, is_minimum=is_minimum) for _, wanted in required):
            yield from _version_finding(claim, required, context)


def _version(claim: NumberClaim, package: str) -> Version:
    version = parse_version(claim.text)
    if package == "java" and version[0] == 1:
        return version[1:2] or version
    return version[:1] if version[1:] == (0,) else version  # "SQLAlchemy 2.0" names a generation


def _satisfies(claim: NumberClaim, requirement: Requirement, *, is_minimum: bool) -> bool:
    admitted, version = Range(requirement.version), _version(claim, requirement.name)
    return not admitted.starts_after(version) if is_minimum else admitted.admits(version)


def _version_finding(claim: NumberClaim, required: _Required, context: Context) -> Iterator[Finding]:
    if claim.dates_a_feature(context):
        return
    file, requirement = min(required, key=lambda entry: Range(entry[1].version).lowest)
    is_minimum, version = claim.is_minimum(context), _version(claim, requirement.name)

    def held(text: str) -> bool:
        olds = [old for old in requirements(file, text) or () if old.name == requirement.name and old.version]
        return any(_satisfies(claim, old, is_minimum=is_minimum) for old in olds)

    loss = context.snapshot.past.loss(file, held)
    lowest = Range(requirement.version).lowest[: claim.text.count(".") + 1]
    is_raised = lowest > parse_version(claim.text)
    # A range says where it starts, and not which patch release is installed.
    is_known = is_minimum or len(lowest) < 3 or requirement.version.lstrip("=v ")[:1].isdigit()
    edits = (claim.edit(".".join(map(str, lowest))),) if is_raised and is_known else ()
    detail = f"{file} gives {claim.subject.rpartition(' ')[2]} {requirement.version}"
    if loss:
        is_weak = claim.before.endswith("@")  # it may be installed by hand, beside the project's own
        yield context.weigh(claim, Break(f"{detail}, changed {loss.when}", loss.commit, (file,), edits, is_weak))
    elif requirement.is_pin and claim.memory.form in (Form.HEADING, Form.LINE, Form.CODE):
        return  # a pin says what developers run, and does not stop a command from choosing another
    # With no history, a whole number may be a count, and a later one or a 0.x may be the product's own version.
    elif ("." in claim.text and version[0] > 0) or (is_raised and claim.is_beside_subject and version > (1,)):
        yield context.contradict(claim, detail, file, edits)


class _Witness(NamedTuple):
    """An edit that took a value from a line, which a claim may have meant."""

    fit: Fit
    edit: LineEdit
    value: str  # as the line gave it, which may be in another unit or have more digits

    def rank(self) -> tuple[bool, int, int]:
        return is_doc(self.edit.change.path), -self.fit, self.edit.change.position


class _ValueEdits:
    """The lines that lost a value, by that value and by the words that they gave it to."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_word = cache(self._group)

    def witnesses(self, claim: NumberClaim) -> list[_Witness]:
        """The edits that may have broken a claim: surest first, and then newest."""
        found = []
        for value in self._spellings(claim):
            groups = self._by_word(value)
            words = with_aliases(claim.near | stems_in_prose(claim.subject))
            if value.count(".") > 1:
                words.add("version")  # which the note may have said in another language
            edits = []
            for word in sorted(words):
                edits += groups.get(word[:4], [])
            for edit in dict.fromkeys(edits):
                label = label_of(edit.change.path, edit.old, value, self._snapshot)
                if fit := fit_of(claim, edit.change.path, edit.old, value, label):
                    found.append(_Witness(fit, edit, value))
        return sorted(found, key=_Witness.rank)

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

        found = [claim.value]
        if claim.subject and not claim.unit:
            found += [*self._refinements.get(claim.value, ()), claim.value.removesuffix(".0")]
        if claim.unit and (number := as_number(claim.text)):
            found += [f"{number * factor:.15g}" for factor in sorted(scales(claim.unit))]
        return [value for value in dict.fromkeys(found) if value in known]

    @cached_property
    def _refinements(self) -> dict[str, list[str]]:
        """For each start of a version, such as 18 or 18.2, the replaced values that go on from it."""
        found = defaultdict(list)
        for value in self._snapshot.index.edits_by_value:
            if value[0].isdigit():
                for dot in re.finditer(r"\.", value):
                    found[value[: dot.start()]].append(value)
        return found

    def _group(self, value: str) -> dict[str, list[LineEdit]]:
        """The edits that replaced a value, by the first letters of each word, so that `postgres` meets PostgreSQL."""
        groups = defaultdict(list)
        for edit in self._snapshot.index.edits_by_value[value]:
            path = edit.change.path
            if not _is_real(path) or (is_doc(path) and not _KEPT_UP_TO_DATE.search(path)):
                continue
            label = label_of(path, edit.old, value, self._snapshot)
            words = stems(edit.old) if is_doc(path) else label.words | label.general
            for word in words:
                groups[word[:4]].append(edit)
        return groups


def _check_edited_lines(claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
    edits = _ValueEdits(context.snapshot)
    suspects = []
    old_values: set[str] = set()
    for claim in claims:
        if witnesses := edits.witnesses(claim):
            suspects.append((claim, witnesses))
            old_values.update(witness.value for witness in witnesses)
    context.snapshot.sources.mentioning(old_values)  # one search now answers all the later ones
    for claim, witnesses in suspects:
        followed = (_follow(claim, witness, edits, context) for witness in witnesses[:_MAX_TRIED])
        broken = next(filter(None, followed), None)
        if broken and not _holds(claim, witnesses, broken, context.snapshot) and not _is_chosen(claim, context):
            yield context.weigh(claim, broken)


def _follow(claim: NumberClaim, witness: _Witness, edits: _ValueEdits, context: Context) -> Break | None:
    """What the line gives now, if it is still there and no longer gives the claim's value."""
    snapshot, first = context.snapshot, witness.edit
    path = first.change.path
    if path not in snapshot.paths.files:
        path = snapshot.renames.fate(path).successor or ""
    if not path:
        return None
    index = values(first.old).index(witness.value)
    chain = [first]
    while later := edits.following(chain[-1]):
        chain.append(later)
    # An edit from 18.2 to 18.3 leaves "18" true, so the first is not always the one that broke the claim.
    breaking = next(
        (edit for edit in chain if not _is_same_value(claim, witness.value, values(edit.new), index)), chain[-1]
    )
    line = _present_line(chain[-1], snapshot.read(path))
    if (
        line is None
        or len(values(line)) != len(values(first.old))
        or _is_same_value(claim, witness.value, values(line), index)
    ):
        return None
    old, new = witness.value, values(line)[index]
    is_version = gives_version(first.old, old, label_in_line(first.old, old))
    if _allows_for_change(claim, path, old, new, context, is_version=is_version):
        return None
    if not path.startswith(project_folder(claim.memory)) and "/" in path and witness.fit is Fit.WEAK:
        return None
    label, commit = label_in_line(line, new).name, breaking.change.commit
    said = f'{path} now says "{line[:100]}"' if is_doc(path) else f"{label or 'it'} is {new} in {path}"
    when = describe_when(commit)
    repaired = _repaired(claim, old, new) if not is_doc(path) and (label or not is_version) else None
    repairs = (claim.edit(repaired),) if repaired else ()
    return Break(f"{said}, changed {when}", commit, (path,), repairs, is_weak=witness.fit is Fit.WEAK)


def _allows_for_change(
    claim: NumberClaim, path: str, old: str, new: str, context: Context, *, is_version: bool
) -> bool:
    """Whether the line is as true of the new value as it was of the old."""
    if claim.after.lstrip().startswith(("→", "->")):  # it tells of a change
        return True
    if (is_version or "." in claim.text) and claim.dates_a_feature(context):
        return True
    if NUMBER.fullmatch(claim.text) and claim.is_minimum(context):
        # What developers happen to run says nothing of the oldest that works, and "17+ formats" may be 18.
        return bool(_PIN.search(path)) or (not is_version and claim.after.startswith("+") and _is_lower(old, new))
    return is_version and _is_lower(new, old)  # a floor was lowered, so the old version still runs


def _is_lower(version: str, other: str) -> bool:
    are_plain = all(re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})*", text) for text in (version, other))
    return are_plain and parse_version(version) < parse_version(other)


def _present_line(edit: LineEdit, text: str) -> str | None:
    """The edited line as the file has it now: unchanged, or else the only line with its key."""
    if edit.new in (line.strip() for line in lines_with(edit.new, text)):
        return edit.new
    word = max(re.findall(r"[A-Za-z_]\w*", edit.new.partition("=")[0]), key=len, default="")
    if not word:
        return None
    alike = [line.strip() for line in lines_with(word, text) if values(line) and key(line) == key(edit.new)]
    return alike[0] if len(alike) == 1 else None


def _is_same_value(claim: NumberClaim, old: str, now: list[str], index: int) -> bool:
    """Whether the line's present value still reads as the claim does: 18.3.1 is still "18"."""
    if index >= len(now):
        return False
    stated, given = as_number(claim.text), as_number(now[index])
    if claim.unit and stated and given and any(math.isclose(stated * factor, given) for factor in scales(claim.unit)):
        return True
    generation = claim.value if claim.before.endswith("v") else claim.value.removesuffix(".0")
    return now[index] == old or f"{now[index]}.".startswith(f"{generation}.")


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
    named = [path for _, path in cited(claim.memory, snapshot)] + cited_above(claim.memory, snapshot)
    for value in {witness.value for witness in witnesses} | {claim.value}:
        files = list(filter(_is_real, snapshot.sources.mentioning([value])[value]))
        if broken.paths[0] in named:  # the memory says which file it means
            files = [file for file in files if file in named]
        files += [file for file in broken.paths if is_doc(file)]
        if any(_gives(claim, value, file, least, snapshot) for file in files[:_MAX_FILES_READ]):
            return True
    return False


def _gives(claim: NumberClaim, value: str, file: str, least: Fit, snapshot: Snapshot) -> bool:
    """Whether a line of the file has the value, or a version that starts with it, and fits the claim well enough."""
    for line in lines_with(value, snapshot.read(file)):
        if len(line) > 400 or line.lstrip().startswith(("#", "//", "*")):
            continue
        for given in values(line):
            is_match = given == value or given.startswith(f"{value}.")
            if is_match and fit_of(claim, file, line, given, label_of(file, line, given, snapshot)) >= least:
                return True
    return False


def _is_chosen(claim: NumberClaim, context: Context) -> bool:
    """Whether the value is one to set, or one that holds in some circumstance, and so not the definition's."""
    if "default" in claim.near:
        return False
    wording = context.wording(claim)
    is_for_one_run = claim.text_kind is TextKind.CODE and bool(re.search(r"[A-Z_]=$|--[\w-]+[ =]$", claim.before))
    setting = wording.cues.pattern("chosen", r"(?<!is )(?<!are ){}")
    return is_for_one_run or bool(setting.search(" ".join([wording.before, *wording.after.split()[:3]])))


def _check_constants(claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
    """With no history to go by: a constant that is named just before the number, and has one definition."""
    snapshot = context.snapshot
    stated = []
    for claim in claims:
        if match := _CONSTANT_BEFORE.search(claim.before):
            stated.append((claim, match[1]))
    files = snapshot.sources.mentioning({constant for _, constant in stated})
    for claim, constant in stated:
        ours = as_number(claim.text)
        if ours is None or claim.unit or names_a_secret(f"{constant}="):
            continue
        definition = _only_definition(constant, files[constant], snapshot)
        if definition is None or _is_chosen(claim, context):
            continue
        file, literal = definition
        theirs = as_number(literal)
        is_same = theirs is None or theirs in (ours, ours * 1000, ours / 1000)
        if not is_same and not _was_given(constant, claim, snapshot):
            value = plain_number(literal)
            yield context.contradict(claim, f"{constant} is {value} in {file}", file, (claim.edit(value),))


def _only_definition(constant: str, files: list[str], snapshot: Snapshot) -> tuple[str, str] | None:
    """The file and the number, if just one line outside the tests gives the constant a value, and that is plain."""
    giving = []
    for file in files:
        if not is_test(file):
            lines = lines_with(constant, snapshot.read(file))
            giving += [(file, line) for line in lines if values(line) or re.search(rf"{constant}\W*[=:]", line)]
    if len(giving) != 1:
        return None
    file, line = giving[0]
    literal = re.search(rf"\b{constant}\b[\w:' ]*= *(\d[\d_.]*)[;,]?\s*(?:$|#|//)", line)
    return (file, literal[1]) if literal and is_code(file) else None


def _was_given(constant: str, claim: NumberClaim, snapshot: Snapshot) -> bool:
    return any(constant in edit.old for edit in snapshot.index.edits_by_value.get(claim.value, ()))


def _is_real(path: str) -> bool:
    """Whether a file's values are the project's own, unlike those of a test or a sample."""
    return not is_test(path) and not is_sample(path)
