"""Claims that the project uses a library or a tool.

    Note:     Code is linted by Biome.
    Change:   `package.json` drops `@biomejs/biome` and adds `eslint`.
    Finding:  stale: replaced by ESLint in package.json in 1a2b3c4
    Repair:   Code is linted by ESLint.

Any word may be a package. The witness is a manifest, of whatever ecosystem, from which a commit dropped that word. The
claim holds while anything else in the project names it. For a package manager or a build tool, the witness is the file
that it keeps, such as `yarn.lock`.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import chain

from memtend.checks.base import Break, Claim, Context, project_folder
from memtend.checks.invocations import CommandClaim
from memtend.checks.mentions import Mentions, TextKind, mentions_in
from memtend.checks.products import Product, packages_called, products
from memtend.code.languages import is_code, is_sample, is_test, lines_with, without_prose
from memtend.code.manifests import canonical, manifests_among, requirements
from memtend.code.shell import ToolCall
from memtend.code.words import words_of
from memtend.git import Snapshot
from memtend.git.index import Change
from memtend.git.past import Loss
from memtend.git.paths import name, parent
from memtend.models import Finding, Form, Memory

_WORD = re.compile(
    r"(?<![\w./@-])(?:@[\w-]+/|[a-z.]+\.(?:com|org|io|in)/(?:[\w-]+/)?)?[A-Za-z][\w-]+(?:\.js)?(?![\w/]|\.\w)", re.ASCII
)
_SETTING = re.compile(r"[a-z]+(?:[A-Z][a-z]+){2}")  # a manifest's own key, such as `crossScalaVersions`
_DIRECTIVE = re.compile(r"-(?:ignore|disable)(?:-[a-z-]+)?$")  # as in `eslint-disable-line`
# Manifests with no reader, in which any line may name a package.
_OTHER_MANIFEST = re.compile(
    r"(?:^|/)(?:Package\.swift|Podfile|pubspec\.yaml|mix\.exs|[\w.]*versions\.toml|build\.sbt|vcpkg\.json|conanfile\.\w+"
    r"|Directory\.Packages\.props|[^/]+\.(?:csproj|gemspec))$"
)
_LOCK_FILES = "package-lock.json pnpm-lock.yaml yarn.lock bun.lock uv.lock poetry.lock Cargo.lock Gemfile.lock".split()
_IN_PYTHON = sys.stdlib_module_names | {"mock"}  # a backport is dropped once the language has it
_MAX_CHANGES_READ = 4

# Tools that do one job, and the file by which each is known.
RIVALS = (
    {"package-lock.json": "npm", "yarn.lock": "yarn", "pnpm-lock.yaml": "pnpm", "bun.lock": "bun", "bun.lockb": "bun"},
    {"poetry.lock": "poetry", "Pipfile.lock": "pipenv", "pdm.lock": "pdm", "uv.lock": "uv"},
    {"pom.xml": "mvn", "build.gradle": "gradle", "build.gradle.kts": "gradle", "build.sbt": "sbt"},
    {"Package.swift": "swift", "Project.swift": "tuist"},
)
_MANAGERS = frozenset(chain.from_iterable(family.values() for family in RIVALS))
# These have nothing to do with the project that they are run in.
_GLOBAL = frozenset(
    "-g --global global dlx x create init publish view info login whoami version pack tool link".split()
)


@dataclass(frozen=True)
class WordsClaim(Claim):
    """All of a memory's words at once, since only history can tell which of them are packages."""

    @property
    def is_tentative(self) -> bool:
        return True


class DependencyChecker:
    kind = "dependency"

    def extract(self, mentions: Mentions) -> Iterator[WordsClaim]:
        if mentions.memory.form not in (Form.CODE, Form.SCOPE):
            yield WordsClaim(self.kind, mentions.memory, 0, "")

    def check(self, claims: Sequence[WordsClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        dropped = _dropped_words(snapshot)
        by_word = _candidates([claim.memory for claim in claims if context.is_own(claim)], dropped)
        for word in sorted(_MANAGERS & by_word.keys()):
            for claim in by_word.pop(word):
                if _is_choice(claim) and (switched := _switch(word, snapshot)):
                    yield from _weigh_switch(claim, *switched, context)
        yield from _check_packages(by_word, dropped, context)


def check_managers(uses: Sequence[tuple[CommandClaim, ToolCall]], context: Context) -> Iterator[Finding]:
    """Yield a finding for each command, such as `yarn test`, whose tool the project has left for another."""
    switch_from = cache(partial(_switch, snapshot=context.snapshot))
    for claim, call in uses:
        tool = call.name.text.removeprefix("./").removesuffix("w")
        is_local = call.arguments and _GLOBAL.isdisjoint(word.text for word in call.arguments)
        is_of_a_package = len(call.arguments) > 1 and call.arguments[0].text in ("install", "i", "add")
        if tool in _MANAGERS and is_local and not is_of_a_package and (switched := switch_from(tool)):
            yield from _weigh_switch(replace(claim, kind="dependency"), *switched, context)


def _check_packages(
    by_word: dict[str, list[Claim]], dropped: dict[str, list[Change]], context: Context
) -> Iterator[Finding]:
    snapshot = context.snapshot
    losses = {}
    spellings: set[str] = set()
    for word in by_word:
        if loss := _loss(word, dropped, snapshot):
            losses[word] = loss
            spellings |= _spellings(word)
    snapshot.sources.mentioning(spellings)  # one search now answers all the later ones
    for word, loss in losses.items():
        successor = _successor(word, loss, snapshot)
        if _is_still_used(word, snapshot) or (not successor and _is_installed(word, snapshot)):
            continue
        for claim in by_word[word]:
            is_near = loss.path.count("/") <= 2 or loss.path.startswith(project_folder(claim.memory) or "/")
            if is_near and _is_set_off(claim, word):
                yield context.weigh(claim, _dropped(claim, loss, successor))


def _candidates(memories: list[Memory], dropped: dict[str, list[Change]]) -> dict[str, list[Claim]]:
    """The memories' words that may be a package or a manager, by their spelling in lower case."""
    is_candidate = cache(lambda word: word in _MANAGERS or _last_part(word) in dropped or word in products())
    found = defaultdict(list)
    for memory in memories:
        for match in _WORD.finditer(memory.text):
            word = _DIRECTIVE.sub("", match[0].lower()) if "-" in match[0] else match[0].lower()
            if is_candidate(word) and not _SETTING.match(match[0]):
                found[word].append(Claim(DependencyChecker.kind, memory, match.start(), match[0]))
    return dict(found)


@lru_cache(maxsize=65536)
def _is_manifest(path: str) -> bool:
    return bool(manifests_among([path]) or _OTHER_MANIFEST.search(path)) and not is_test(path) and not is_sample(path)


def _dropped_words(snapshot: Snapshot) -> dict[str, list[Change]]:
    """For each word that a manifest has lost, the changes that took it out."""
    found = defaultdict(list)
    manifests = set(filter(_is_manifest, snapshot.history.paths.files))
    if not manifests:
        return {}
    for change, words in snapshot.index.dropped:
        if change.path in manifests:
            for word in canonical(words).split():
                found[word].append(change)
    return dict(found)


def _last_part(package: str) -> str:
    return canonical(re.split(r"[/.]", package)[-1])


def _declares(word: str, path: str, text: str) -> bool:
    if not _OTHER_MANIFEST.search(path):
        declared = {requirement.name for requirement in requirements(path, text) or ()}
        return not declared.isdisjoint(packages_called(word)) or (len(word) > 3 and word in map(_last_part, declared))
    named = re.compile(
        rf"""(?:["':/{{]|^\s*){re.escape(canonical(word))}(?:\.git)?["',:= ].*(?:\d\.\d|\bfrom\b|[vV]ersion)"""
    )
    return any(named.search(line) for line in lines_with(canonical(word), canonical(without_prose(path, text))))


def _loss(word: str, dropped: dict[str, list[Change]], snapshot: Snapshot) -> Loss | None:
    """The last change to take it out of a manifest, unless one has it now or is malformed and so might."""
    changes = []
    for package in packages_called(word):
        changes += dropped.get(_last_part(package), [])
    if not changes or word in _IN_PYTHON:
        return None
    for file in filter(_is_manifest, snapshot.paths.files):
        text = snapshot.read(file)
        if _declares(word, file, text) or (manifests_among([file]) and requirements(file, text) is None):
            return None
    for change in sorted(changes, key=lambda change: change.position)[:_MAX_CHANGES_READ]:
        loss = snapshot.past.around(change)
        if _declares(word, loss.path, loss.before) and not _declares(word, loss.path, loss.after):
            return loss
    return None


def _spellings(word: str) -> set[str]:
    """The word as a package, as a module to import, and as a class."""
    names = {word, *packages_called(word)}
    names |= {re.sub(r"^python-|^py(?=\w{3})|-(?:py|python|rs|rails)$", "", package) for package in names}
    modules = {package.replace("-", "_") for package in names}
    classes = {package.title().replace("-", "") for package in names}
    return names | modules | classes


def _is_still_used(word: str, snapshot: Snapshot) -> bool:
    """Whether it has a file of its own, such as `jest.config.js`, or code or configuration names it."""
    own = re.compile(
        rf"\.?{re.escape(_last_part(word.removesuffix('.js')))}(?:rc(?:\.\w+)?|\.conf\w*\.\w+|\.\w+|\.min\.js)?"
    )
    if any(own.fullmatch(name(path).lower()) for path in snapshot.paths.files if word[:3] in path.lower()):
        return True
    for spelling, files in snapshot.sources.mentioning(_spellings(word)).items():
        # The name of its old configuration in some list of files is no use of it, and nor is the name of a script.
        alone = rf"""(?<![\w-]){re.escape(spelling)}(?![\w-]|\.(?:jsonc?|toml|ya?ml|config)\b|": "[a-z]+ )"""
        used = rf"""\b(?:import|from|require|use|using)\b.*{alone}|{alone}(?:::|\.\w)|["']{alone}["'/@]"""
        for file in files:
            lines = "\n".join(lines_with(spelling, snapshot.sources.code(file)))
            is_program = is_code(file) and not file.endswith((".sh", ".bash", ".ps1"))
            if re.search(used if is_program else alone, lines):
                return True
    return False


def _is_installed(word: str, snapshot: Snapshot) -> bool:
    """Whether another package still brings it along."""
    packages = "|".join(re.escape(package).replace(r"\-", "[-_]") for package in packages_called(word))
    entry = re.compile(rf"(?<![\w@.-])(?:{packages})(?![\w.-])", re.IGNORECASE)
    locks = chain.from_iterable(map(snapshot.paths.named, _LOCK_FILES))
    return any(entry.search(snapshot.read(file)) for file in locks)


def _is_set_off(claim: Claim, word: str) -> bool:
    """Whether it is written as a name. A package may be called `requests` or `black`, and so may anything."""
    text = claim.memory.text
    if mentions_in(claim.memory).text_kind_at(claim.start) is TextKind.CODE or not word.isalpha():
        return True
    if not re.search(r"\w[^.!?]*$", text[: claim.start]):  # any word may open a sentence with a capital
        return bool(re.match(r"[*_]| ?[-–—:|(\d]|$", text[claim.end :]))
    following = text[claim.end : claim.end + 12]
    is_used = re.search(r"(?:\b(?:uses?|using|with|via|by|and)|[^\x00-\x7f]|[+(,]) ?$", text[: claim.start])
    return not claim.text.islower() or bool(is_used) or following.startswith((" librar", " package", " crate"))


def _is_choice(claim: Claim) -> bool:
    """Whether prose names the manager as the project's, as in "We use yarn.", and not as part of a command."""
    before, after = claim.memory.text[: claim.start].lower(), claim.memory.text[claim.end :]
    is_chosen = re.search(r"(?:\buses?|manager(?: is)?\W*|managed (?:with|by)) [*`]*$", before)
    return bool(is_chosen and re.match(r"[*`]*(?:$|[.,(]| \(| as | for )", after))


def _successor(word: str, loss: Loss, snapshot: Snapshot) -> Product | None:
    """The one product with the same job that the same change added, if the project still has it."""

    def required(text: str) -> set[str]:
        return {requirement.name for requirement in requirements(loss.path, text) or ()}

    packages = set(packages_called(word))
    job = next((product.job for product in products().values() if packages.intersection(product.packages)), "")
    if not job:
        return None
    added = (required(loss.after) - required(loss.before)) & required(snapshot.read(loss.path))
    rivals: dict[str, Product] = {}
    for product in products().values():
        if product.job == job and added.intersection(product.packages):
            rivals.setdefault(product.packages[0], product)  # a product's first name wins
    return rivals.popitem()[1] if len(rivals) == 1 else None


def _dropped(claim: Claim, loss: Loss, successor: Product | None) -> Break:
    is_weak = claim.text.lower() not in products() and claim.text.isalpha()
    if successor is None:
        return Break(f"dropped from {loss.path} {loss.when}", loss.commit, (loss.path,), is_weak=is_weak)
    replacement = _replacement(claim, successor)
    edits = (claim.edit(replacement),) if replacement else ()
    return Break(f"replaced by {successor.name} in {loss.path} {loss.when}", loss.commit, (loss.path,), edits)


def _replacement(claim: Claim, successor: Product) -> str | None:
    """The successor as the claim would write it.

    None where swapping the name would leave a falsehood: in a command, directive or link, or before a version.
    """
    text = claim.memory.text
    if successor.name.lower() in text.lower() or re.match(r"[*` v(@]*\d|\]", text[claim.end :]):
        return None
    code = next((span for span in mentions_in(claim.memory).code if span.start <= claim.start < span.end), None)
    if claim.text.lower() not in products() or (code and code.text != claim.text):
        return None
    return successor.packages[0] if code else successor.name


def _weigh_switch(claim: Claim, successor: str, broken: Break, context: Context) -> Iterator[Finding]:
    """The finding for a tool that the project has left, unless the memory names both and so is comparing them."""
    if successor not in words_of(" ".join([claim.memory.text, *claim.memory.lead[-1:]]).lower()):
        yield context.weigh(claim, broken)


def _switch(manager: str, snapshot: Snapshot) -> tuple[str, Break] | None:
    """The one rival whose file stands where the manager's did, and the change. None if it still has a file anywhere."""
    family = next(family for family in RIVALS if manager in family.values())
    kept, former = [], []
    for file, owner in family.items():
        if owner == manager:
            kept += snapshot.paths.named(file)
            former += snapshot.history.paths.named(file)
    if not former or any(not is_sample(path) and not is_test(path) and not path.startswith("Tuist/") for path in kept):
        return None
    old = min(former, key=len)
    rivals = {rival for file, rival in family.items() if posixpath.join(parent(old), file) in snapshot.paths}
    if len(rivals) != 1 or manager in rivals:
        return None
    (rival,) = rivals
    fate = snapshot.renames.fate(old)
    return rival, Break(f"the project uses {rival}: {old} was {fate.description}", fate.commit, (old,), is_weak=True)
