"""Builds memories whose answer git history knows, in pairs: one that a change made false, and one that it left true.

The two share their file, wording and finding, so nothing but reading the evidence tells them apart. A case's label
rests on what a version of the file plainly says, so whatever is in doubt is left out.
"""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from memtend.audit.calibrate.known import KnownCase, Pair
from memtend.code.languages import extension, is_code, is_config, is_foreign, is_test, without_prose
from memtend.code.literals import as_number
from memtend.code.syntax import definitions
from memtend.garden.models import Case
from memtend.git import Commit, Git, GitError, History
from memtend.models import Finding, Form, Memory, Status, digest
from memtend.secrets import masked
from memtend.text import count, day

_LONGEST_LINE = 180  # the evidence cuts longer ones short
_MODIFIER = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|unsafe"
    r"|override|readonly|sealed|open|data|suspend|constexpr|const|let|var|val) +)"
)
_SETTING = re.compile(
    rf"\s*(?:(?P<macro>#define +)|{_MODIFIER}+(?:[\w.]+ +(?=\w+ *=))?)?"
    r"""(?P<around>["']?)(?P<name>[A-Za-z_][\w-]*)(?P=around)"""
    # A colon with a semicolon after it declares a type.
    r"(?(macro) +|(?:(?:: *[\w.&'\[\]| ]{1,40}?)? *:?= *(?![=>])|: +(?!.*;$)| +=> +))"
    r"""(?P<quote>["']?)(?P<value>[\w.^~<>=/-]{1,40})(?P=quote)[,;]?$"""
)
_OPENS_A_BODY = re.compile(
    r"\b(?:def|fn|fun|func|function|class|struct|enum|trait|interface|type) "
    r"|\) *(?:=>.*|\{)$|^\s+(?:public|private) .*\("
)
# `timeout` or `name` could be anything in a file; `retry_limit` is one thing.
_DISTINCTIVE = re.compile(r"(?=.{6,60}$).*(?:[A-Za-z\d][_-][A-Za-z]|[a-z][A-Z])")
_SENSITIVE = re.compile(r"(?i)pass|pwd|secret|token(?!s)|key|auth|cred|salt|seed|pin(?!g)|dsn|sign|cookie|hash|id$")
_OPAQUE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{10}|[A-Za-z]{20}")
_TELLS_OF_A_LOSS = re.compile(r"(?i)\b(no|not|was|gone|removed|deleted|dropped|renamed|replace[ds]|former(ly)?)\b|n't")
_TEMPLATE_STRING = re.compile(r"`[^`]*`")

# Given a file's path and one of its lines: what the line states, if anything.
_FactReader = Callable[[str, str], "SourceFact | None"]

FEWEST_COMMITS, _MOST_COMMITS = 3, 12
_NEWEST_COMMITS = 10_000
_MAX_RANGES = 4000
_READ_AT_ONCE = 100
_LARGEST_FILE = 300_000
_PLAIN_PATH = re.compile(r"[\w./@+-]{1,150}")

_VALUE_WORDINGS = (
    "`{name}` is set to `{value}` in `{path}`.",
    "`{path}` sets `{name}` to `{value}`.",
    "In `{path}`, the value of `{name}` is `{value}`.",
)
_SYMBOL_WORDINGS = (
    "`{name}` is defined in `{path}`.",
    "`{path}` defines `{name}`.",
    "The definition of `{name}` is in `{path}`.",
)

_TRIES_IN_A_RANGE = 3  # each may search the whole tree


class SourceFact(NamedTuple):
    """What one line of a file plainly says: that a name is defined, or has a value."""

    name: str
    value: str | None  # None for a definition
    line: str  # as a diff shows it

    @property
    def shape(self) -> str:
        """What sort of fact it is. The two memories of a pair have the same shape."""
        if self.value is None:
            return "type" if self.name[0].isupper() else "function"
        if self.value.lower() in ("true", "false"):
            return "switch"
        if as_number(self.value) is not None:
            return "number"
        return "version" if re.search(r"\d", self.value) else "word"


@dataclass(frozen=True)
class CommitRange:
    """A part of one file's history, long enough for a memory of the file to have come into doubt."""

    git: Git
    path: str
    start: Commit  # the memory is written here
    commits: tuple[Commit, ...]  # what then changed the file, newest first


@dataclass(frozen=True, kw_only=True)
class BuiltCase(KnownCase):
    """A memory that words one fact of a file."""

    fact: SourceFact  # what the memory says, which held when it was written
    later: SourceFact | None  # what the file says of that name when it is judged

    @classmethod
    def of(cls, commit_range: CommitRange, wording: str, fact: SourceFact, later: SourceFact | None) -> "BuiltCase":
        """Word a fact as a memory that was written at the start of the range."""
        text = wording.format(name=fact.name, value=fact.value, path=commit_range.path)
        root = commit_range.git.root
        source = str(root / "AGENTS.md")
        memory = Memory(digest(text, commit_range.start.sha), "markdown", source, 1, text, Form.PARAGRAPH, str(root))
        case = Case(memory, (_doubtful_finding(memory, commit_range),))
        holds = later is not None and later.value == fact.value
        return cls(case=case, commit=commit_range.commits[0], holds=holds, fact=fact, later=later)

    @property
    def kind(self) -> str:
        if self.fact.value is None:
            return "symbol_kept" if self.holds else "symbol_removed"
        return "value_kept" if self.holds else "value_changed"

    @property
    def new_value(self) -> str | None:
        return self.later.value if self.later and not self.holds else None

    @property
    def details(self) -> dict[str, object]:
        finding = self.case.findings[0]
        return {"file": finding.claim, "since": finding.since, "new_value": self.new_value}

    def is_put_right_by(self, replacement: str) -> bool | None:
        """History does not say what stands in a removed symbol's place, but an edit that keeps it is wrong."""
        if self.holds:
            return False
        words = [word.rstrip(".,:") for word in re.split(r"""[\s`"'();]+""", replacement)]
        if self.new_value is None or self.fact.value is None:
            return False if self.fact.name in words and not _TELLS_OF_A_LOSS.search(replacement) else None
        says_new = any(_is_same(self.new_value, word) for word in words)
        says_old = any(_is_same(self.fact.value, word) for word in words)
        return says_new and not says_old and {self.fact.name, self.case.findings[0].claim} <= set(words)

    def is_fair_on(self, shown: set[str]) -> bool:
        """A false memory needs the lines that decide it. A true one's line must not be seen to go and not come back."""
        is_seen_going = f"-{self.fact.line}" in shown
        if self.later is None:
            return is_seen_going
        is_seen_now = bool({self.later.line, f"+{self.later.line}"} & shown)
        return is_seen_now or (self.holds and not is_seen_going)


def built_pairs(git: Git, tip: str, rng: random.Random, used: set[str]) -> list[Iterator[Pair]]:
    """Return a repository's pairs about values, and those about symbols. A name that makes a case joins `used`."""
    ranges, builder = _ranges_in(git, tip, rng), _Builder(rng, used)
    return [builder.pairs(ranges, read) for read in (_read_setting, _read_definition)]


@dataclass(frozen=True)
class _FactChanges:
    """What became of a file's facts over a range of commits."""

    commit_range: CommitRange
    then: str
    now: str
    before: dict[str, SourceFact]
    after: dict[str, SourceFact]

    def is_kept(self, fact: SourceFact) -> bool:
        later = self.after.get(fact.name)
        return later is not None and later.value == fact.value and self._is_sole(fact)

    def is_broken(self, fact: SourceFact) -> bool:
        if fact.value is None:
            return not re.search(rf"\b{fact.name}\b", self.now)
        later = self.after.get(fact.name)
        return later is not None and _contradicts(fact.value, later.value or "") and self._is_sole(fact)

    def _is_sole(self, fact: SourceFact) -> bool:
        return fact.value is None or all(_is_set_once(fact.name, text) for text in (self.then, self.now))


class _Builder:
    def __init__(self, rng: random.Random, used: set[str]) -> None:
        self._rng = rng
        self._used = used

    def pairs(self, ranges: list[CommitRange], read: _FactReader) -> Iterator[Pair]:
        for commit_range, then, now in _with_texts(ranges):
            path = commit_range.path
            lost = set(then.split("\n")) - set(now.split("\n"))
            if not any(_may_break(path, line, now, read) for line in lost):
                continue
            changes = _FactChanges(commit_range, then, now, _facts_in(path, then, read), _facts_in(path, now, read))
            if pair := self._first_pair(changes, "\n".join(lost)):
                self._used |= {known.fact.name for known in pair}
                yield pair

    def _first_pair(self, changes: _FactChanges, lost: str) -> tuple[BuiltCase, BuiltCase] | None:
        facts = [fact for fact in changes.before.values() if fact.name not in self._used]
        self._rng.shuffle(facts)
        # A true memory is a harder case if the diff takes away a line with its name, as it does for a false one.
        twins = sorted(facts, key=lambda fact: not re.search(rf"\b{fact.name}\b", lost))
        for fact in islice(filter(changes.is_broken, facts), _TRIES_IN_A_RANGE):
            twin = next((twin for twin in twins if twin.shape == fact.shape and changes.is_kept(twin)), None)
            if twin is None:
                continue
            wording = self._rng.choice(_VALUE_WORDINGS if fact.value else _SYMBOL_WORDINGS)
            later = changes.after.get(fact.name)
            if later is None and not _is_nowhere(fact.name, changes.commit_range):
                continue
            false = BuiltCase.of(changes.commit_range, wording, fact, later)
            return false, BuiltCase.of(changes.commit_range, wording, twin, changes.after[twin.name])
        return None


def _is_nowhere(name: str, commit_range: CommitRange) -> bool:
    """A symbol that only moved is left out, as one file's diff cannot show where it went."""
    search = ("grep", "--no-recurse-submodules", "--no-textconv", "-l", "-I", "-w", "-F", "-e", name)
    try:
        return not commit_range.git.run(*search, commit_range.commits[0].sha, "--", allow=(1,))
    except GitError:  # a partial clone lacks the files
        return False


def _doubtful_finding(memory: Memory, commit_range: CommitRange) -> Finding:
    """The finding for a cited file that has changed, without its hint of whether the change bears on the memory."""
    last, commits = commit_range.commits[0], tuple(commit.sha for commit in commit_range.commits)
    detail = f"changed in {count(len(commits), 'commit')} since {day(commit_range.start.time)}, last in {last.short}"
    return Finding(
        memory.id,
        "path",
        Status.DOUBTFUL,
        commit_range.path,
        memory.line,
        detail,
        commit=last.sha,
        paths=(commit_range.path,),
        commits=commits,
        since=commit_range.start.sha,
    )


def _ranges_in(git: Git, tip: str, rng: random.Random) -> list[CommitRange]:
    """Shuffled, with every file's first before any file's second, so that one busy file cannot fill a run."""
    # Along first parents, each version follows from the last, and a merge's own changes count.
    shape = ("--first-parent", "-m", "--no-renames", "--name-status", "-z", "--format=%H%n%P%n%ct%n%s")
    history = History(git.run("log", *shape, f"--max-count={_NEWEST_COMMITS}", tip, "--"))
    ranked = []
    for path in sorted(filter(_is_suitable, history.paths.files)):
        own = list(_cut(git, path, history.touching(path), rng))
        rng.shuffle(own)
        ranked += [(turn + rng.random(), commit_range) for turn, commit_range in enumerate(own)]
    ranked.sort(key=lambda entry: entry[0])
    return [commit_range for _, commit_range in ranked[:_MAX_RANGES]]


def _with_texts(ranges: list[CommitRange]) -> Iterator[tuple[CommitRange, str, str]]:
    """Each with its file as it was at the start and at the end, where both can be read."""
    for first in range(0, len(ranges), _READ_AT_ONCE):
        batch = ranges[first : first + _READ_AT_ONCE]
        names = []
        for each in batch:
            names += [f"{each.start.sha}:{each.path}", f"{each.commits[0].sha}:{each.path}"]
        blobs = batch[0].git.blobs(names)
        for commit_range, then, now in zip(batch, blobs[::2], blobs[1::2], strict=True):
            if all(0 < len(blob) <= _LARGEST_FILE and b"\0" not in blob for blob in (then, now)):
                yield commit_range, then.decode("utf-8", "replace"), now.decode("utf-8", "replace")


def _cut(git: Git, path: str, commits: list[Commit], rng: random.Random) -> Iterator[CommitRange]:
    while len(commits) > FEWEST_COMMITS:
        length = min(rng.randint(FEWEST_COMMITS, _MOST_COMMITS), len(commits) - 1)
        yield CommitRange(git, path, commits[length], tuple(commits[:length]))
        commits = commits[length:]


def _is_suitable(path: str) -> bool:
    is_own = (is_code(path) or is_config(path)) and not is_foreign(path) and not is_test(path)
    is_private = re.search(r"(?i)(^|[/.])env\b|secret|credential", path) or masked(path) != path
    return is_own and not is_private and bool(_PLAIN_PATH.fullmatch(path))


def _read_setting(path: str, line: str) -> SourceFact | None:
    """A name that is given a literal, and nothing else."""
    if not (match := _SETTING.match(line)):
        return None
    name, value = match["name"], match["value"]
    is_version = not is_code(path) and re.fullmatch(r"\d+(\.\d+)+", value)
    is_literal = match["quote"] or is_version or as_number(value) is not None or value.lower() in ("true", "false")
    if not is_literal or value.endswith(".") or not _DISTINCTIVE.match(name):
        return None
    is_secret = _SENSITIVE.search(name) or _OPAQUE.search(value) or masked(line) != line
    return None if is_secret else SourceFact(name, value, line)


def _read_definition(path: str, line: str) -> SourceFact | None:
    """A function or a type. The line is closed as each kind of language would close it, so that it parses alone."""
    if not is_code(path) or not _OPENS_A_BODY.search(line):
        return None
    opening = line.strip()
    for text in (f"{opening} }}", f"{opening} pass", f"class A {{ {opening} }} }}"):
        if names := [found.name for found in definitions(path, text) if found.name != "A"]:
            return SourceFact(names[0], None, line) if _DISTINCTIVE.match(names[0]) else None
    return None


def _facts_in(path: str, text: str, read: _FactReader) -> dict[str, SourceFact]:
    """By name, those that the file states once, outside comments and strings."""
    code = without_prose(path, text)
    if extension(path) in ("go", "js", "jsx", "mjs", "ts", "tsx"):
        code = _TEMPLATE_STRING.sub(lambda match: "`" + "\n" * match[0].count("\n"), code)
    found: dict[str, list[SourceFact]] = {}
    for line, written in zip(code.split("\n"), text.split("\n"), strict=False):
        fact = read(path, line.rstrip()) if len(written) <= _LONGEST_LINE else None
        if fact:
            found.setdefault(fact.name, []).append(fact._replace(line=written.rstrip()))
    return {name: facts[0] for name, facts in found.items() if len(facts) == 1}


def _may_break(path: str, line: str, now: str, read: _FactReader) -> bool:
    """Quick, for a lost line out of its context: whether it may define a name that is gone, or set one that is not."""
    fact = read(path, without_prose(path, line).rstrip()) if len(line) <= _LONGEST_LINE else None
    return fact is not None and bool(re.search(rf"\b{fact.name}\b", now)) == (fact.value is not None)


def _is_set_once(name: str, text: str) -> bool:
    """Whether nothing else in the file could be giving the name a value."""
    word = re.escape(name)
    giving = rf"""(?<![\w-]){word}["'\]]* *(?::|[-+*/|&?]{{0,2}}=(?!=)|\+\+|--|(?:, *\w+)+ *:?= )|#define +{word}\b"""
    return len(re.findall(giving, text)) == 1


def _is_same(value: str, other: str) -> bool:
    """Spelling aside: 1_000 is 1000.0."""
    number = as_number(value)
    return value.lower() == other.lower() or (number is not None and number == as_number(other))


def _contradicts(value: str, other: str) -> bool:
    """A note that says version 1.21 is not plainly wrong about 1.21.4, or about ^1.21."""
    shorter, longer = sorted((text.lstrip("^~<>=") for text in (value, other)), key=len)
    is_refined = "." in shorter and f"{longer}.".startswith(f"{shorter}.")
    return not (_is_same(value, other) or is_refined)
