"""Claims that something of a name exists: a function, a type, a module, a setting, a variable, a flag or a model.

    Note:     Call `load_cart()` first.
    Change:   The function is renamed to `fetch_cart`.
    Finding:  stale: renamed to fetch_cart in cart.py in 1a2b3c4
    Repair:   Call `fetch_cart()` first.

The witness is the code that defined the name, and the claim holds while any code has it. "`load_cart` is in `cart.py`"
is also stale once the function has moved to another file. A module is checked as the path that it stands for. A name
that the project only ever used, such as a library's function, has no witness here.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from memtend.checks.base import Break, Claim, Context
from memtend.checks.lost_names import (
    QUALIFIER,
    Role,
    Witness,
    has_definition,
    is_distinctive,
    lost_names,
    present_names,
)
from memtend.checks.mentions import Mention, Mentions, TextKind, has_file_name, mentions_in
from memtend.checks.places import cited
from memtend.checks.skills import Origin
from memtend.code.languages import is_code, is_foreign, is_test, lines_with, without_prose, without_sentences
from memtend.code.manifests import manifests_among
from memtend.code.syntax import defines
from memtend.code.words import is_compound, whole, words_of
from memtend.git import Snapshot
from memtend.git.history import position_of
from memtend.git.past import Loss
from memtend.git.paths import PathSet, parent
from memtend.git.paths import name as file_name
from memtend.models import Edit, Finding, Form, Memory

_STRING = re.compile(r"[~.]?/?(?:[\w.:{}-]+/)*[\w.-]{4,}/?", re.ASCII)
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b|rspec|fixture|mock", re.IGNORECASE)
_TOOLING = re.compile(r"\.(sh|bash|ps1)$|(^|/)scripts/")  # whose short names are of no concern outside the file
# The language gives these their meaning, whether or not the project defines one.
_HOOK = re.compile(r"__\w+__|method_missing|(setUp|tearDown|component(Did|Will))\w*|toString|hashCode")
# The labels of code blocks that are not also their language's extension.
_EXTENSIONS = {
    "csharp": "cs",
    "elixir": "ex",
    "golang": "go",
    "javascript": "js",
    "kotlin": "kt",
    "python": "py",
    "ruby": "rb",
    "rust": "rs",
    "typescript": "ts",
}
_KIND_BY_ROLE = {Role.VARIABLE: "value", Role.STRING: "value", Role.FLAG: "command"}

# For each separator: what follows a module's path to make the path of its file.
_MODULE_ENDINGS = {
    "::": (".rs", "/mod.rs"),
    ":": ("/build.gradle.kts", "/build.gradle"),
    ".": (".py", "/__init__.py", ".java", ".kt", ".scala", ".lua"),
}
_MAX_PACKAGE_FOLDERS = 2  # a name that more folders have had is a convention, not one package


@dataclass(frozen=True)
class NameClaim(Claim):
    """A name in a memory, perhaps qualified, as in `Cart.total` or `shop::cart`."""

    text_kind: TextKind
    is_string: bool = False  # a route, or the name of a file that the code makes or reads

    @property
    def is_tentative(self) -> bool:
        return self.is_string or not is_compound(self.text)

    @property
    def is_called(self) -> bool:
        return self.memory.text.startswith("(", self.end)

    @cached_property
    def parts(self) -> list[str]:
        """The parts that are worth looking for. In `order.total` either word could be anyone's variable."""
        if self.is_string:
            last = file_name(self.text.rstrip("/"))
            return [last if is_distinctive(last) or "." in last else self.text.rstrip("/")]
        if re.search(r"^[-@]|\.\d", self.text):
            return [self.text]
        parts = QUALIFIER.split(self.text.lstrip(":"))
        is_namespace = len(parts) > 2 and all(part[:1].isupper() for part in parts)
        is_owned = len(parts) == 1 or parts[-2][:1].isupper()
        found = [self.text] if is_namespace else []
        for part in parts:
            if len(part) > 3 and not _HOOK.fullmatch(part) and (is_distinctive(part) or part[0].isupper() or is_owned):
                found.append(part)
        return found


class NameChecker:
    kind = "symbol"

    def extract(self, mentions: Mentions) -> Iterator[NameClaim]:
        memory = mentions.memory
        names = _names_in_source(mentions) if memory.form is Form.CODE else _names_in_text(mentions)
        for span in names:
            is_file = has_file_name(span.text) and ("." not in span.text or span.text.rpartition(".")[2].islower())
            if not is_file or re.search(r"(from|import|-m) $", memory.text[max(0, span.start - 10) : span.start]):
                yield NameClaim(self.kind, memory, span.start, span.text, span.text_kind)
        for word, span in mentions.words:
            is_string = _STRING.fullmatch(word.text) and ("/" in word.text.strip("/") or has_file_name(word.text))
            if is_string and span.text_kind is TextKind.CODE and not is_code(word.text):
                yield NameClaim(self.kind, memory, word.start, word.text, span.text_kind, is_string=True)

    def check(self, claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        named = []
        for claim in claims:
            if context.stale_only and context.skills.origin(claim.memory) is Origin.INSTALLED:
                continue
            if claim.is_string:
                # What git has known as a path is checked as one.
                if not snapshot.history.paths.named(file_name(claim.text.rstrip("/"))):
                    named.append(claim)
            elif moved := _moved_module(claim, snapshot):
                yield context.weigh(claim, moved)
            else:
                named.append(claim)
        yield from _check_names(named, context)


def _names_in_text(mentions: Mentions) -> Iterator[Mention]:
    """The words of a sentence, or of its code spans, that are written as names."""
    text = mentions.memory.text
    for span in mentions.names:
        _, backtick, before = text[max(0, span.start - 60) : span.start].rpartition("`")
        after = text[span.end : span.end + 2]
        if span.text_kind is TextKind.PROSE:
            is_name = is_compound(span.text) or after == "()" or bool(re.search(r"^--|[a-z]-.*\d|^@", span.text))
        elif backtick and not before:  # it opens a code span, where even a plain word is meant as a name
            is_name = after[:1] in ("`", "(") or is_distinctive(span.text) or not span.text.isalpha()
        else:
            is_argument = before.count("(") > before.count(")") and span.text.isidentifier()
            is_own = is_argument and span.text[0].islower() and not after.startswith("(")
            is_declared = re.fullmatch(r"(?:type|class|struct|enum|interface|const|let|var) ", before)
            is_name = (is_distinctive(span.text) or not span.text.isalpha()) and not (is_own or is_declared)
        if is_name:
            yield span


def _names_in_source(mentions: Mentions) -> Iterator[Mention]:
    """What an example uses of the project. What it defines itself, and its plain variables, are its own."""
    text, path = mentions.memory.text, _example_path(mentions.memory)
    if not is_code(path):
        return
    code = without_sentences(without_prose(path, text))
    for span in mentions.names:
        line = text[text.rfind("\n", 0, span.start) + 1 : span.start]
        is_import = re.match(r"\s*(from|import|use)\b", line)
        is_used = is_import or not span.text.isidentifier() or span.text[0].isupper() or text.startswith("(", span.end)
        is_specific = is_compound(span.text) or (is_import and not span.text.isidentifier())
        if is_used and is_specific and span.text in code and not line.endswith(("'", '"')):
            yield span


def _example_path(memory: Memory) -> str:
    """A file name under which a block of code is read in its own language."""
    language = memory.lead[-1].removeprefix("```")
    return f"example.{_EXTENSIONS.get(language, language)}"


def _check_names(claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    names: set[str] = set()
    not_called: set[str] = set()
    for claim in claims:
        names.update(claim.parts)
        not_called.update(part for part in claim.parts if not (claim.is_called and part == claim.parts[-1]))
    witnesses, missing = lost_names(names, snapshot, called=names - not_called)
    successors = present_names(witnesses, snapshot)
    context.anchors.prefetch(claim.memory for claim in claims if witnesses.keys() & claim.parts)
    for claim in claims:
        name = next((part for part in claim.parts if _is_meant(claim, part, witnesses.get(part))), None)
        was_defined = name and witnesses[name].role is Role.DEFINITION
        package = _removed_package(claim, snapshot) if claim.text in missing and not was_defined else None
        is_unknown = not claim.is_tentative and any(map(is_compound, missing.intersection(claim.parts)))
        if package:
            yield context.weigh(claim, package)
        elif name and (name in successors or _is_loss_alone_proof(name, witnesses[name].role)):
            yield _finding(claim, name, witnesses[name], successors.get(name), context)
        elif is_unknown and not context.stale_only:
            yield from context.unverified(claim, "not in the code, and no definition of it was found in the history")
    yield from _check_moves([claim for claim in claims if missing.isdisjoint(claim.parts)], context)


def _is_loss_alone_proof(name: str, role: Role) -> bool:
    """Whether its loss says anything when nothing is seen to take its place."""
    return role is not Role.USE and (role is not Role.STRING or is_distinctive(name) or "/" in name or "." in name[1:])


def _is_meant(claim: NameClaim, name: str, witness: Witness | None) -> bool:
    """Whether the memory speaks of what was lost, and not of another thing of that name."""
    if witness is None:
        return False
    memory, loss = claim.memory, witness.loss
    above = " ".join([*memory.headings[-1:], name if memory.form is Form.LINE else memory.text])
    if is_test(loss.path) and not (_ABOUT_TESTS.search(above) and (len(words_of(name)) > 2 or "_" in name)):
        return False
    if witness.role in (Role.DEFINITION, Role.STRING) and _TOOLING.search(loss.path):
        is_function = f"{name}(" in loss.before or f"function {name}" in loss.before
        is_slight = witness.role is Role.STRING or (not is_function and len(words_of(name)) < 3)
        if is_slight and file_name(loss.path) not in memory.text:
            return False
    if memory.text[: claim.start].endswith(("npx ", "bunx ", "uvx ", "dlx ")):  # these fetch what is missing
        return False
    if memory.form is Form.CODE:
        is_member = claim.text.startswith(("this.", "self."))
        is_own = is_member or defines(_example_path(memory), memory.text, name)
        if witness.role is Role.STRING or is_own:
            return False
    if witness.role is Role.STRING and (claim.text != name or (claim.text_kind is TextKind.PROSE and name.isalpha())):
        return claim.is_string
    if claim.is_string:
        return witness.role is Role.STRING
    # The project may have had a `spawn`, but `Process.spawn` was never its own.
    owners = QUALIFIER.split(claim.text.partition(name)[0])[-2:-1]
    return is_distinctive(name) or name[0].isupper() or all(defines(loss.path, loss.before, owner) for owner in owners)


def _finding(claim: NameClaim, name: str, witness: Witness, successor: str | None, context: Context) -> Finding:
    role, loss = witness
    subject = "" if name == claim.text else f"{name} was "
    verb = "replaced by" if role is Role.STRING else "renamed to"
    change = f"{verb} {successor} in" if successor else "removed from"
    edits: tuple[Edit, ...] = ()
    if successor and role is not Role.USE and not whole(successor).search(claim.memory.text):
        edits = (Edit(claim.start + claim.text.index(name), name, successor),)
    is_weak = role is Role.USE or (role is Role.STRING and not successor) or not is_distinctive(name)
    return context.weigh(
        replace(claim, kind=_KIND_BY_ROLE.get(role, claim.kind)),
        Break(f"{subject}{change} {loss.path} {loss.when}", loss.commit, (loss.path,), edits, is_weak, name),
    )


def _check_moves(claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
    """Findings for names that still exist, but have left the file that the same sentence gives for them."""
    snapshot = context.snapshot
    suspects = []
    for claim in claims:
        if claim.text_kind is not TextKind.CODE or not claim.parts or claim.is_tentative:
            continue
        name = claim.parts[-1]
        file = _file_beside(claim, snapshot) if is_compound(name) else None
        if file and _is_only_imported(name, snapshot.read(file)):
            suspects.append((claim, name, file))
    removals = snapshot.index.removals({name for _, name, _ in suspects})
    for claim, name, file in suspects:
        changes = [change for change in removals.get(name, ()) if change.path == file]
        for loss in map(snapshot.past.around, changes[:3]):
            if has_definition(name, file, loss.before):
                yield context.weigh(claim, _moved_out(name, loss, snapshot))
                break


def _moved_out(name: str, loss: Loss, snapshot: Snapshot) -> Break:
    files = snapshot.sources.mentioning([name])[name]
    homes = [file for file in files if not is_test(file) and has_definition(name, file, snapshot.read(file))]
    now = f"; it is in {homes[0]} now" if len(homes) == 1 else ""
    return Break(f"removed from {loss.path} {loss.when}{now}", loss.commit, (loss.path, *homes[:1]), is_weak=True)


def _is_only_imported(name: str, text: str) -> bool:
    """Whether a file has the name in its imports alone, or not at all."""
    return all(re.match(r"\s*(?:from|import|use|pub use|export \{)\s", line) for line in lines_with(name, text))


def _file_beside(claim: NameClaim, snapshot: Snapshot) -> str | None:
    """The path that the name's own sentence cites, if there is just one and it is a file of code."""
    mentions = mentions_in(claim.memory)
    if not mentions.words:
        return None
    paths = set()
    for path_claim, path in cited(claim.memory, snapshot):
        start, end = sorted((path_claim.start, claim.start))
        if not re.search(r"[.;]\s|[。；]", mentions.prose[start:end]):
            paths.add(path)
    if len(paths) != 1:
        return None
    (path,) = paths
    return path if is_code(path) else None


def _moved_module(claim: Claim, snapshot: Snapshot) -> Break | None:
    """For a module such as `shop.storage.db`, `crate::cli::list` or `:lib:cart`: what became of its file.

    The module is the longest start of the name that was ever one. None if it still is, or if there never was one.
    """
    separator = next((separator for separator in _MODULE_ENDINGS if separator in claim.text), None)
    if separator is None:
        return None
    parts = claim.text.removeprefix(":").split(separator)
    shortest = 1 if claim.text.startswith(":") else 2  # only Gradle's modules are plain from one part
    for length in reversed(range(shortest, len(parts) + 1)):
        tail = re.sub(r"^crate/", "src/", "/".join(parts[:length]))
        if snapshot.paths.ending_in(tail) or any(_module_files(tail, separator, snapshot.paths)):
            return None
        for file, root in _module_files(tail, separator, snapshot.history.paths):
            if _is_importable(root, tail, snapshot) and not _lives_in_parent(file, parts[length - 1], snapshot):
                return _module_break(claim, separator.join(parts[:length]), separator, file, root, snapshot)
    return None


def _module_files(tail: str, separator: str, paths: PathSet) -> Iterator[tuple[str, str]]:
    """Each file that the name could mean, and the folder that the name starts from."""
    for ending in _MODULE_ENDINGS[separator]:
        for file in paths.ending_in(tail + ending):
            if not is_foreign(file) and (not is_test(file) or is_test(tail + ending)):
                yield file, file.removesuffix(tail + ending)


def _is_importable(root: str, tail: str, snapshot: Snapshot) -> bool:
    """Whether the name could be imported as it stands.

    `utils.cache` is as likely a variable's attribute as the end of `shop.utils.cache`.
    """
    return f"{root}__init__.py" not in snapshot.history.paths or tail.count("/") >= 2


def _lives_in_parent(file: str, name: str, snapshot: Snapshot) -> bool:
    """Whether its package now has that name. A module that became a name in its package is imported as before."""
    package = parent(file.removesuffix("/__init__.py").removesuffix("/mod.rs"))
    homes = (f"{package}/__init__.py", f"{package}.py", f"{package}/mod.rs", f"{package}.rs", f"{package}/lib.rs")
    for home in homes:
        text = snapshot.read(home)
        if defines(home, text, name) or f"import {name}" in text:
            return True
    return False


def _module_break(claim: Claim, module: str, separator: str, file: str, root: str, snapshot: Snapshot) -> Break:
    fate = snapshot.renames.fate(file)
    detail = f"{file} was {fate.description}"
    if fate.successor is None:
        return Break(detail, fate.commit, (file,), is_of_path=True)
    edits: tuple[Edit, ...] = ()
    endings = [ending for ending in _MODULE_ENDINGS[separator] if fate.successor.endswith(ending)]
    if endings and fate.successor.startswith(root):
        path = fate.successor.removeprefix(root).removesuffix(max(endings, key=len))
        if module.startswith("crate::"):
            path = path.replace("src/", "crate/", 1)
        edits = (Edit(claim.start + claim.text.index(module), module, path.replace("/", separator)),)
    return Break(detail, fate.commit, (file, fate.successor), edits, is_of_path=True)


def _removed_package(claim: Claim, snapshot: Snapshot) -> Break | None:
    """For a name that no code has: the folder that was called exactly that, as a crate, a project or a skill is."""
    folders = [path for path in snapshot.history.paths.named(claim.text) if path in snapshot.history.paths.folders]
    text = claim.memory.text
    is_set_off = text[: claim.start].endswith(("`", "**")) and not text.startswith("/", claim.end)
    if not (is_set_off and re.search(r"\w[-._]\w", claim.text) and 0 < len(folders) <= _MAX_PACKAGE_FOLDERS):
        return None
    if snapshot.paths.named(claim.text) or any(is_foreign(f"{path}/") or is_test(f"{path}/") for path in folders):
        return None
    if manifests_among(snapshot.sources.mentioning([claim.text])[claim.text]):  # it is a dependency now
        return None
    fates = {path: snapshot.renames.fate(path) for path in folders}
    path = min(folders, key=lambda path: position_of(fates[path].commit))
    return Break(f"{path} was {fates[path].description}", fates[path].commit, (path,), is_weak=True)
