"""Versions of languages, tools and frameworks, against the manifests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import Context
from memtend.checks.manifests import Requirement, manifests_among, requirements
from memtend.checks.products import PRODUCTS, product_called
from memtend.checks.surroundings import project_folder, words_above, words_after, words_before
from memtend.checks.value.base import KIND, ValueClaim
from memtend.checks.value.ranges import Range, Version, parse_ranges, parse_version
from memtend.findings import Finding, Status
from memtend.memory import Form
from memtend.reading import Reading, Stance, stance_at
from memtend.repository import Snapshot
from memtend.repository.languages import is_test
from memtend.repository.paths import parent

_TOOLS = {
    **{tool: tool for tool in "python node go rust ruby java bun deno npm pnpm yarn".split()},
    "node.js": "node",
    "nodejs": "node",
    "golang": "go",
    "msrv": "rust",
    "jdk": "java",
}
_NUMBER = re.compile(r"\d(?<![\w.]\d)\d{0,2}(?!\d)|v\d")  # a quick test for what follows
_STATED = re.compile(
    r"(?<![\w./@-])(?P<name>(?:(?:Spring|Tailwind|React) )?@?[A-Za-z][\w./-]{0,60})(?P<gap>[*`:|( ]{0,8})"
    r"(?:(?i:version)[*`:| ]{1,8})?(?P<verb>(?:(?<=MSRV )|(?<=version ))is )?"
    r"(?P<sign>>= ?|≥ ?|[@^~]|== ?)?(?<![\w.-])v?"
    r"(?P<number>\d{1,3}(?:\.\d{1,3}){0,2})(?:\.x)?(?![\w%]|\.\w)"
    r"(?P<onwards>\+|[*`]{0,2} \(?(?:or|and) (?:later|newer|higher|above|greater|up)\)?)?"
)
_REQUIRING = re.compile(
    r"\b(?:requir\w+|prerequisites?|needs?|stack|technolog\w+|tech|languages?|runtime|frameworks?|versions?|minimum"
    r"|uses?|using|built|written|targets?|dependencies|environment|setup|overview|backend|frontend|toolchain)\b"
)
# "Since Go 1.22" and "Python 3.10+ syntax" date a feature, and stay true whatever the project requires.
_DATING = re.compile(
    r"(?:\b(?:since|before|after|until|from|to|than|for|under|of|and later|(?<!written )(?<!built )in|(?<!built )on)"
    r" |\b(?:if|when|unless|upgrad\w+|migrat\w+|tested)\b.*)$"
)
_STANDS_ALONE = re.compile(
    r" ?(?:$|[()|+]|[,/] ?(?![ v]?\d)|[-–—] (?!\d)"
    r"|(?:with|and(?! \d)|for|is|as|via|using|required|minimum|installed|project|app\w*|monorepo|backend|frontend)\b)"
)
_SAMPLE = re.compile(r"(^|/)(examples?|samples?|demos?|templates?|benchmarks?)/")


@dataclass(frozen=True)
class VersionClaim(ValueClaim):
    """Its text is the number."""

    name: str
    packages: tuple[str, ...]
    is_minimum: bool
    is_example: bool

    @property
    def version(self) -> Version:
        version = parse_version(self.text)
        if self.packages == ("java",) and version[0] == 1:
            return version[1:2] or version
        return version[:1] if version[1:] == (0,) else version  # "SQLAlchemy 2.0" names a generation


def version_claims(reading: Reading) -> Iterator[VersionClaim]:
    text = reading.memory.text
    for match in _STATED.finditer(text) if reading.memory.form is not Form.CODE and _NUMBER.search(text) else ():
        if (packages := _packages(match)) and _states_a_requirement(reading, match):
            stance = stance_at(reading, match.start(), match.end())
            is_minimum = bool(match["onwards"]) or (match["sign"] or "").startswith((">", "≥"))
            if stance is not Stance.ABSENT:
                start, number, is_example = match.start("number"), match["number"], stance is Stance.EXAMPLE
                yield VersionClaim(KIND, reading.memory, start, number, match["name"], packages, is_minimum, is_example)


def _packages(match: re.Match[str]) -> tuple[str, ...]:
    name, is_dotted = match["name"].lower(), "." in match["number"]
    if name in _TOOLS:
        return (_TOOLS[name],) if is_dotted or _TOOLS[name] not in ("go", "rust", "python") else ()
    if name in PRODUCTS:
        is_a_count = not is_dotted and match["gap"].strip("*` ") and not match["onwards"]  # "Jest (12 suites)"
        return () if is_a_count else PRODUCTS[name].packages
    is_cited = match["gap"].startswith("`") and ":" not in match["gap"]
    is_marked = match["sign"] or match.string[match.start("number") - 1] == "v"
    return product_called(name).packages if is_dotted and (is_cited or is_marked) and match["name"].islower() else ()


def _states_a_requirement(reading: Reading, match: re.Match[str]) -> bool:
    before, after = words_before(reading, match.start()), words_after(reading, match.end())
    if _DATING.search(before) or not _STANDS_ALONE.match(after):
        return False
    if before.endswith("(") or re.search(r"\((?:requires|needs) $", before):  # "use `match` (Python 3.10+)"
        return not match["onwards"] and bool(_REQUIRING.search(f"{words_above(reading.memory)} {before}"))
    opens_memory = not re.search(r"\w", reading.memory.text[: match.start()])
    return opens_memory or bool(match["verb"] or _REQUIRING.search(f"{words_above(reading.memory)} {before} {after}"))


def check_versions(claims: Sequence[VersionClaim], context: Context) -> Iterator[Finding]:
    files = manifests_among(context.snapshot.paths.files) if claims else []
    files = sorted((f for f in files if not is_test(f) and not _SAMPLE.search(f)), key=lambda file: file.count("/"))
    for claim in claims:
        required = _required(claim, files, context.snapshot)
        if required and not any(_satisfies(claim, requirement) for _, requirement in required):
            yield from _contradicted(claim, required, context.snapshot)


def _required(claim: VersionClaim, files: list[str], snapshot: Snapshot) -> list[tuple[str, Requirement]]:
    """What the manifests of the memory's own project say, or else those above it. Nothing if one is malformed."""
    folder = project_folder(claim.memory)
    own = [file for file in files if file.startswith(folder)]
    above = [file for file in files if f"/{folder}".startswith(f"/{parent(file)}/".replace("//", "/"))]
    for scope in (own, above):
        if any(requirements(file, snapshot.read(file)) is None for file in scope):
            break
        if found := [(file, wanted) for file in scope for wanted in _about(claim, file, snapshot.read(file))]:
            return found
    return []


def _about(claim: VersionClaim, file: str, text: str) -> list[Requirement]:
    return [
        requirement
        for requirement in requirements(file, text) or ()
        if requirement.name in claim.packages and requirement.version and not (claim.is_minimum and requirement.is_pin)
    ]


def _satisfies(claim: VersionClaim, requirement: Requirement) -> bool:
    ranges = parse_ranges(requirement.version)
    if claim.is_minimum:
        return not all(admitted.starts_after(claim.version) for admitted in ranges)
    return any(admitted.admits(claim.version) for admitted in ranges)


def _contradicted(
    claim: VersionClaim, required: list[tuple[str, Requirement]], snapshot: Snapshot
) -> Iterator[Finding]:
    file, requirement = min(required, key=lambda entry: _lowest(parse_ranges(entry[1].version)))
    loss = snapshot.past.loss(file, lambda text: any(_satisfies(claim, old) for old in _about(claim, file, text)))
    if loss is None and claim.is_example:
        return
    lowest = _lowest(parse_ranges(requirement.version))[: claim.text.count(".") + 1]
    detail = f"{file} gives {claim.name} {requirement.version}" + (f", changed {loss.when}" if loss else "")
    edits = (claim.edit(".".join(map(str, lowest))),) if lowest else ()
    yield claim.finding(Status.STALE, detail, edits=edits, **(loss.evidence if loss else {"paths": (file,)}))


def _lowest(ranges: list[Range]) -> Version:
    return min(admitted.lowest for admitted in ranges)
