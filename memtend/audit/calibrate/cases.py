"""Finds memories whose answer git history knows, in pairs: one that a change made false, and one that it left true."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.code.languages import extension, is_code, is_config, is_foreign, is_test, without_prose
from memtend.code.literals import as_number
from memtend.code.syntax import definitions
from memtend.errors import UsageError
from memtend.garden.evidence import fit, gather
from memtend.garden.models import Case
from memtend.garden.review import room_for_evidence
from memtend.git import Commit, Git, GitError, History
from memtend.models import Finding, Form, Memory, Status, digest
from memtend.secrets import masked
from memtend.text import count, day

# WAS: What one version of a file plainly says. A label rests on this, so whatever is in doubt is left out.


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
_TEMPLATE_STRING = re.compile(r"`[^`]*`")


class SourceFact(NamedTuple):
    name: str
    value: str | None  # None for a definition
    line: str  # as a diff shows it

    @property
    def shape(self) -> str:
        if self.value is None:
            return "type" if self.name[0].isupper() else "function"
        if self.value.lower() in ("true", "false"):
            return "switch"
        return "number" if as_number(self.value) is not None else "version" if re.search(r"\d", self.value) else "word"


# Given a file's path and one of its lines: what the line states, if anything.
Reader = Callable[[str, str], SourceFact | None]


def setting(path: str, line: str) -> SourceFact | None:
    """A name that is given a literal, and nothing else."""
    if not (match := _SETTING.match(line)):
        return None
    name, value = match["name"], match["value"]
    is_version = not is_code(path) and re.fullmatch(r"\d+(\.\d+)+", value)
    is_literal = match["quote"] or is_version or as_number(value) is not None or value.lower() in ("true", "false")
    is_secret = _SENSITIVE.search(name) or _OPAQUE.search(value) or masked(line) != line
    return SourceFact(name, value, line) if is_literal and not is_secret and not value.endswith(".") else None


def definition(path: str, line: str) -> SourceFact | None:
    """A function or a type. The line is closed as each kind of language would close it, so that it parses alone."""
    if not is_code(path) or not _OPENS_A_BODY.search(line):
        return None
    opening = line.strip()
    for text in (f"{opening} }}", f"{opening} pass", f"class A {{ {opening} }} }}"):
        if names := [found.name for found in definitions(path, text) if found.name != "A"]:
            return SourceFact(names[0], None, line)
    return None


def facts_in(path: str, text: str, read: Reader) -> dict[str, SourceFact]:
    """By name, those that the file states once, outside comments and strings."""
    code = without_prose(path, text)
    if extension(path) in ("go", "js", "jsx", "mjs", "ts", "tsx"):
        code = _TEMPLATE_STRING.sub(lambda match: "`" + "\n" * match[0].count("\n"), code)
    found: dict[str, list[SourceFact]] = {}
    for line, written in zip(code.split("\n"), text.split("\n"), strict=False):
        if len(written) <= _LONGEST_LINE and (fact := read(path, line.rstrip())) and _DISTINCTIVE.match(fact.name):
            found.setdefault(fact.name, []).append(fact._replace(line=written.rstrip()))
    return {name: fact for name, (fact, *others) in found.items() if not others}


def may_state(path: str, line: str, read: Reader) -> bool:
    """Quick, for a line out of its context."""
    return len(line) <= _LONGEST_LINE and bool(read(path, without_prose(path, line).rstrip()))


def is_set_once(name: str, text: str) -> bool:
    """Whether nothing else in the file could be giving the name a value."""
    word = re.escape(name)
    giving = rf"""(?<![\w-]){word}["'\]]* *(?::|[-+*/|&?]{{0,2}}=(?!=)|\+\+|--|(?:, *\w+)+ *:?= )|#define +{word}\b"""
    return len(re.findall(giving, text)) == 1


def is_same(value: str, other: str) -> bool:
    """Spelling aside: 1_000 is 1000.0."""
    number = as_number(value)
    return value.lower() == other.lower() or (number is not None and number == as_number(other))


def contradicts(value: str, other: str) -> bool:
    """A note that says version 1.21 is not plainly wrong about 1.21.4, or about ^1.21."""
    shorter, longer = sorted((text.lstrip("^~<>=") for text in (value, other)), key=len)
    is_refined = "." in shorter and f"{longer}.".startswith(f"{shorter}.")
    return not (is_same(value, other) or is_refined)


# WAS: Stretches of a file's history, long enough for a memory of it to have come into doubt.


FEWEST_COMMITS, MOST_COMMITS = 3, 12
_NEWEST_COMMITS = 10_000
_MAX_STRETCHES = 4000
_READ_AT_ONCE = 100
_LARGEST_FILE = 300_000
_PLAIN_PATH = re.compile(r"[\w./@+-]{1,150}")


@dataclass(frozen=True)
class CommitRange:
    git: Git
    path: str
    start: Commit  # the memory is written here
    commits: tuple[Commit, ...]  # what then changed the file, newest first


def stretches_in(git: Git, tip: str, chance: random.Random) -> list[CommitRange]:
    """Shuffled, with every file's first before any file's second, so that one busy file cannot fill a run."""
    # Along first parents, each version follows from the last, and a merge's own changes count.
    shape = ("--first-parent", "-m", "--no-renames", "--name-status", "-z", "--format=%H%n%P%n%ct%n%s")
    history = History(git.run("log", *shape, f"--max-count={_NEWEST_COMMITS}", tip, "--"))
    ranked = []
    for path in sorted(filter(_is_suitable, history.paths.files)):
        own = list(_cut(git, path, history.touching(path), chance))
        chance.shuffle(own)
        ranked += [(turn + chance.random(), stretch) for turn, stretch in enumerate(own)]
    return [stretch for _, stretch in sorted(ranked, key=lambda entry: entry[0])[:_MAX_STRETCHES]]


def with_texts(stretches: list[CommitRange]) -> Iterator[tuple[CommitRange, str, str]]:
    """Each with its file as it was at the start and at the end, where both can be read."""
    for first in range(0, len(stretches), _READ_AT_ONCE):
        batch = stretches[first : first + _READ_AT_ONCE]
        blobs = batch[0].git.blobs(
            [f"{end.sha}:{each.path}" for each in batch for end in (each.start, each.commits[0])]
        )
        for stretch, then, now in zip(batch, blobs[::2], blobs[1::2], strict=True):
            if all(0 < len(blob) <= _LARGEST_FILE and b"\0" not in blob for blob in (then, now)):
                yield stretch, then.decode("utf-8", "replace"), now.decode("utf-8", "replace")


def _cut(git: Git, path: str, commits: list[Commit], chance: random.Random) -> Iterator[CommitRange]:
    while len(commits) > FEWEST_COMMITS:
        length = min(chance.randint(FEWEST_COMMITS, MOST_COMMITS), len(commits) - 1)
        yield CommitRange(git, path, commits[length], tuple(commits[:length]))
        commits = commits[length:]


def _is_suitable(path: str) -> bool:
    is_own = (is_code(path) or is_config(path)) and not is_foreign(path) and not is_test(path)
    is_private = re.search(r"(?i)(^|[/.])env\b|secret|credential", path) or masked(path) != path
    return is_own and not is_private and bool(_PLAIN_PATH.fullmatch(path))


# WAS: A memory whose answer is known, in the form in which the garden would put it to a model.


KINDS = ("value_changed", "value_kept", "symbol_removed", "symbol_kept")

VALUE_WORDINGS = (
    "`{name}` is set to `{value}` in `{path}`.",
    "`{path}` sets `{name}` to `{value}`.",
    "In `{path}`, the value of `{name}` is `{value}`.",
)
SYMBOL_WORDINGS = (
    "`{name}` is defined in `{path}`.",
    "`{path}` defines `{name}`.",
    "The definition of `{name}` is in `{path}`.",
)


@dataclass(frozen=True)
class KnownCase:
    case: Case
    fact: SourceFact  # what the memory says, which held when it was written
    holds: bool  # and still does
    new_value: str | None = None

    @classmethod
    def of(
        cls, stretch: CommitRange, wording: str, fact: SourceFact, *, holds: bool, new_value: str | None = None
    ) -> "KnownCase":
        text, root = wording.format(name=fact.name, value=fact.value, path=stretch.path), stretch.git.root
        source = str(root / "AGENTS.md")
        memory = Memory(digest(text, stretch.start.sha), "markdown", source, 1, text, Form.PARAGRAPH, str(root))
        return cls(Case(memory, (_doubt(memory, stretch),)), fact, holds, new_value)

    @property
    def kind(self) -> str:
        if self.fact.value is None:
            return "symbol_kept" if self.holds else "symbol_removed"
        return "value_kept" if self.holds else "value_changed"

    def is_put_right_by(self, replacement: str) -> bool | None:
        """None for a removed symbol, since history does not say what should stand in its place."""
        if self.holds:
            return False
        if self.new_value is None or self.fact.value is None:
            return None
        words = [word.rstrip(".,:") for word in re.split(r"""[\s`"'();]+""", replacement)]
        says_new, says_old = (
            any(is_same(value, word) for word in words) for value in (self.new_value, self.fact.value)
        )
        return says_new and not says_old and {self.fact.name, self.case.findings[0].claim} <= set(words)


def _doubt(memory: Memory, stretch: CommitRange) -> Finding:
    """The finding for a cited file that has changed, without its hint of whether the change bears on the memory."""
    last, commits = stretch.commits[0], tuple(commit.sha for commit in stretch.commits)
    detail = f"changed in {count(len(commits), 'commit')} since {day(stretch.start.time)}, last in {last.short}"
    return Finding(
        memory.id,
        "path",
        Status.DOUBTFUL,
        stretch.path,
        memory.line,
        detail,
        commit=last.sha,
        paths=(stretch.path,),
        commits=commits,
        since=stretch.start.sha,
    )


# WAS: Finds cases in pairs: one memory that a stretch of history made false, and one that it left true. The two share
# their file, wording, finding and diff, so nothing but reading the diff tells them apart.


Pair = tuple[KnownCase, KnownCase]

_TRIES_IN_A_STRETCH = 3  # each may search the whole tree


class MinedCases:
    """Like `Loaded`, it is closed to Prefect's search."""

    def __init__(self, cases: list[KnownCase], notices: list[str]) -> None:
        self.cases = cases
        self.notices = notices


def mine(plan: CalibrationPlan) -> MinedCases:
    chance, notices = random.Random(plan.seed), []
    miner, streams = _Miner(plan, chance), []
    for root, tip in plan.repositories.items():
        git = Git(Path(root))
        if git.is_shallow():
            notices.append(f"{root} is a shallow clone, so it gives fewer cases; run `git fetch --unshallow`")
        stretches = stretches_in(git, tip, chance)
        streams += [miner.pairs(stretches, read) for read in (setting, definition)]
    cases = [case for pair in islice(_in_turns(streams), plan.cases // 2) for case in pair]
    if not cases:
        raise UsageError(
            f"too little history in {', '.join(plan.repositories)}: no source file lost a value or a symbol, and kept "
            f"another, over {FEWEST_COMMITS} or more commits. Name a repository with a longer history, fully cloned"
        )
    if len(cases) < plan.cases // 2 * 2:
        notices.append(f"the history gave {count(len(cases), 'case')} of {plan.cases:,}; name more repositories")
    chance.shuffle(cases)
    return MinedCases(cases, notices)


def _in_turns(streams: Sequence[Iterator[Pair]]) -> Iterator[Pair]:
    waiting = list(streams)
    while waiting:
        stream = waiting.pop(0)
        if pair := next(stream, None):
            waiting.append(stream)
            yield pair


@dataclass(frozen=True)
class _Change:
    """What became of a file's facts over a stretch."""

    stretch: CommitRange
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
        return later is not None and contradicts(fact.value, later.value or "") and self._is_sole(fact)

    def _is_sole(self, fact: SourceFact) -> bool:
        return fact.value is None or all(is_set_once(fact.name, text) for text in (self.then, self.now))


class _Miner:
    def __init__(self, plan: CalibrationPlan, chance: random.Random) -> None:
        self._chance = chance
        self._contexts = {endpoint.context_tokens for endpoint in plan.judges.values()}
        self._used: set[str] = set()  # a name makes one case

    def pairs(self, stretches: list[CommitRange], read: Reader) -> Iterator[Pair]:
        for stretch, then, now in with_texts(stretches):
            lost = set(then.split("\n")) - set(now.split("\n"))
            if any(may_state(stretch.path, line, read) for line in lost):
                before, after = (facts_in(stretch.path, text, read) for text in (then, now))
                if pair := next(self._pairs_in(_Change(stretch, then, now, before, after), "\n".join(lost)), None):
                    self._used |= {known.fact.name for known in pair}
                    yield pair

    def _pairs_in(self, change: _Change, lost: str) -> Iterator[Pair]:
        facts = [fact for fact in change.before.values() if fact.name not in self._used]
        self._chance.shuffle(facts)
        # A true memory is a harder case if the diff takes away a line with its name, as it does for a false one.
        twins = sorted(facts, key=lambda fact: not re.search(rf"\b{fact.name}\b", lost))
        for fact in islice(filter(change.is_broken, facts), _TRIES_IN_A_STRETCH):
            if twin := next((twin for twin in twins if twin.shape == fact.shape and change.is_kept(twin)), None):
                wording = self._chance.choice(VALUE_WORDINGS if fact.value else SYMBOL_WORDINGS)
                later = change.after.get(fact.name)
                false = KnownCase.of(change.stretch, wording, fact, holds=False, new_value=later and later.value)
                true = KnownCase.of(change.stretch, wording, twin, holds=True)
                deciding = {f"-{fact.line}", *([f"+{later.line}"] if later else [])}
                if (
                    (later or _is_nowhere(fact.name, change.stretch))
                    and all(deciding <= lines for lines in self._evidence(false))
                    and not any(_misleads(lines, twin, change.after[twin.name]) for lines in self._evidence(true))
                ):
                    yield false, true

    def _evidence(self, known: KnownCase) -> Iterator[set[str]]:
        """The lines that each model will be shown."""
        exhibits = gather(known.case)
        for tokens in self._contexts:
            yield {line.rstrip() for line in fit(exhibits, room_for_evidence(known.case, tokens)).split("\n")}


def _misleads(evidence: set[str], then: SourceFact, now: SourceFact) -> bool:
    """Whether it shows a line going, and had no room to show it coming back."""
    return f"-{then.line}" in evidence and f"+{now.line}" not in evidence


def _is_nowhere(name: str, stretch: CommitRange) -> bool:
    """A symbol that only moved is left out, as one file's diff cannot show where it went."""
    search = ("grep", "--no-recurse-submodules", "--no-textconv", "-l", "-I", "-w", "-F", "-e", name)
    try:
        return not stretch.git.run(*search, stretch.commits[0].sha, "--", allow=(1,))
    except GitError:  # a partial clone lacks the files
        return False
