"""Claims that something of a name exists: a function, a type, a setting, a variable, a flag or a model.

    Call `load_cart()` first.           stale once the code that defined it is gone, and no code has the name
    Captions come from otter-3b.        stale once the line that gave that string gives another
    `load_cart` is in `cart.py`.        stale once it has moved to another file

A name that the project only ever used, such as a library's function, has no witness here.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import Mentions, Setting, Span, has_file_name, mentions_in
from memtend.checks.modules import moved_module
from memtend.checks.places import cited
from memtend.checks.skills import Origin
from memtend.checks.successors import renamed_definition, replacement_in_line
from memtend.code.languages import is_code, is_sample, is_test, lines_with, without_prose, without_sentences
from memtend.code.subcommands import declares_flag
from memtend.code.syntax import defines
from memtend.code.words import is_compound, spellings, whole, words_of
from memtend.findings import Finding
from memtend.git import Snapshot
from memtend.git.index import Change
from memtend.git.past import Loss
from memtend.git.paths import name as file_name
from memtend.memory import Edit, Form
from memtend.text.masking import names_a_secret

_MAX_RENAMES = 4
_MAX_CHANGES_READ = 5
_MAX_CONFIGURATION = 60_000  # characters; a longer file that is not code was written by a program
_ENOUGH_FILES = 6  # a name in so many files of code is not there by comments alone

_STRING = re.compile(r"[~.]?/?(?:[\w.:{}-]+/)*[\w.-]{4,}/?", re.ASCII)
_QUALIFIER = re.compile(r"::|->|[.#\\]")
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b|rspec|fixture|mock", re.IGNORECASE)
# The language gives these their meaning, whether or not the project defines one.
_HOOK = re.compile(r"__\w+__|method_missing|(setUp|tearDown|component(Did|Will))\w*|toString|hashCode")
# Other programs and libraries read these, whether or not the project's own code does.
_READ_BY_OTHERS = re.compile(
    r"(?:ANTHROPIC|AWS|AZURE|BUNDLE|CARGO|CGO|CLAUDE|DJANGO|DOCKER|GEMINI|GH|GIT|GITHUB|GOOGLE|HF|JAVA|LANGCHAIN|LC|LD"
    r"|NODE|NPM|OPENAI|OTEL|PIP|PLAYWRIGHT|PYTEST|RACK|RAILS|RUST|SENTRY|SSH|SSL|UV|XDG)_"
    r"|(?:NO|FORCE)_COLOR$|\w+_PROXY$|(?:DATABASE|REDIS)_URL$"
)
_LANGUAGES = {"python": "py", "ruby": "rb", "rust": "rs", "golang": "go", "javascript": "js", "typescript": "ts"}
_LANGUAGES |= {"kotlin": "kt", "csharp": "cs", "elixir": "ex"}
_MERE_USE = re.compile(r"^\s*(?:import|from|use|using|return|await|if|#|//|\*)\b|=|\bnew $")


class Role(Enum):
    """What a name was to the file that had it."""

    DEFINITION = auto()
    VARIABLE = auto()  # of the environment
    FLAG = auto()
    STRING = auto()  # a string or a key: a tool's name, a setting, a route, a model
    USE = auto()  # of a library's name, which counts only if the same lines now use another


_KINDS = {Role.VARIABLE: "value", Role.STRING: "value", Role.FLAG: "command"}


class _Witness(NamedTuple):
    role: Role
    loss: Loss


@dataclass(frozen=True)
class NameClaim(Claim):
    """`text` is a name, perhaps qualified, as in `Cart.total` or `shop::cart`."""

    setting: Setting
    is_string: bool = False  # a route, or the name of a file that the code makes or reads

    @property
    def is_tentative(self) -> bool:
        return self.is_string or not is_compound(self.text)

    @property
    def is_called(self) -> bool:
        return self.memory.text.startswith("(", self.end)

    @cached_property
    def parts(self) -> list[str]:
        """Those that could be looked for. In `order.total` either word could be anyone's variable."""
        if self.is_string:
            last = file_name(self.text.rstrip("/"))
            return [last if _is_distinctive(last) or "." in last else self.text.rstrip("/")]
        if re.search(r"^[-@]|\.\d", self.text):
            return [self.text]
        parts = _QUALIFIER.split(self.text.lstrip(":"))
        namespace = [self.text] if len(parts) > 2 and all(part[:1].isupper() for part in parts) else []
        is_owned = len(parts) == 1 or parts[-2][:1].isupper()
        return namespace + [
            part
            for part in parts
            if len(part) > 3 and not _HOOK.fullmatch(part) and (_is_distinctive(part) or part[0].isupper() or is_owned)
        ]


class NameChecker:
    kind = "symbol"

    def extract(self, mentions: Mentions) -> Iterator[NameClaim]:
        memory = mentions.memory
        for span in _in_source(mentions) if memory.form is Form.CODE else _in_text(mentions):
            is_file = has_file_name(span.text) and ("." not in span.text or span.text.rpartition(".")[2].islower())
            if not is_file or re.search(r"(from|import|-m) $", memory.text[max(0, span.start - 10) : span.start]):
                yield NameClaim(self.kind, memory, span.start, span.text, span.setting)
        for word, span in mentions.words:
            is_string = _STRING.fullmatch(word.text) and ("/" in word.text.strip("/") or has_file_name(word.text))
            if is_string and span.setting is Setting.CODE and not is_code(word.text):
                yield NameClaim(self.kind, memory, word.start, word.text, span.setting, is_string=True)

    def check(self, claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
        snapshot, named = context.snapshot, []
        for claim in claims:
            if context.stale_only and context.skills.origin(claim.memory) is Origin.INSTALLED:
                continue
            if claim.is_string:
                # What git has known as a path is checked as one.
                named += [] if snapshot.history.paths.named(file_name(claim.text.rstrip("/"))) else [claim]
                continue
            if moved := moved_module(claim, snapshot):
                yield context.weigh(claim, moved)
            else:
                named.append(claim)
        names = {part for claim in named for part in claim.parts}
        mentioned = {
            part for claim in named for part in claim.parts if not (claim.is_called and part == claim.parts[-1])
        }
        witnesses, missing = _lost(names, snapshot, called=names - mentioned)
        successors = _successors(witnesses, snapshot)
        context.anchors.prepare(claim.memory for claim in named if witnesses.keys() & claim.parts)
        for claim in named:
            name = next((part for part in claim.parts if _is_meant(claim, part, witnesses.get(part))), None)
            if name and (name in successors or _is_telling(name, witnesses[name].role)):
                yield _finding(claim, name, witnesses[name], successors.get(name), context)
            elif (
                not context.stale_only
                and not claim.is_tentative
                and any(is_compound(part) for part in missing.intersection(claim.parts))
            ):
                yield from context.unverified(
                    claim, "not in the code, and no definition of it was found in the history"
                )
        yield from _moved([claim for claim in named if missing.isdisjoint(claim.parts)], context)


def _is_distinctive(name: str) -> bool:
    return is_compound(name) or bool(re.search(r"\w[-:]\w|[A-Za-z]\d", name))


def _in_text(mentions: Mentions) -> Iterator[Span]:
    text = mentions.memory.text
    for span in mentions.names:
        before, after = text[max(0, span.start - 60) : span.start].rpartition("`"), text[span.end : span.end + 2]
        if span.setting is Setting.PROSE:
            is_name = is_compound(span.text) or after == "()" or bool(re.search(r"^--|[a-z]-.*\d|^@", span.text))
        elif before[1] and not before[2]:  # it opens a code span, where even a plain word is meant as a name
            is_name = after[:1] in ("`", "(") or _is_distinctive(span.text) or not span.text.isalpha()
        else:
            is_argument = before[2].count("(") > before[2].count(")") and span.text.isidentifier()
            is_own = is_argument and span.text[0].islower() and not after.startswith("(")
            is_declared = re.fullmatch(r"(?:type|class|struct|enum|interface|const|let|var) ", before[2])
            is_name = (_is_distinctive(span.text) or not span.text.isalpha()) and not (is_own or is_declared)
        if is_name:
            yield span


def _in_source(mentions: Mentions) -> Iterator[Span]:
    """What an example uses of the project. What it defines itself, and its plain variables, are its own."""
    text, language = mentions.memory.text, mentions.memory.lead[-1].removeprefix("```")
    path = f"example.{_LANGUAGES.get(language, language)}"
    if not is_code(path):
        return
    code = without_sentences(without_prose(path, text))
    for span in mentions.names:
        line = text[text.rfind("\n", 0, span.start) + 1 : span.start]
        is_import = re.match(r"\s*(from|import|use)\b", line)
        is_used = is_import or not span.text.isidentifier() or span.text[0].isupper() or text.startswith("(", span.end)
        is_telling = is_compound(span.text) or (is_import and not span.text.isidentifier())
        if is_used and is_telling and span.text in code and not line.endswith(("'", '"')):
            yield span


def _lost(names: set[str], snapshot: Snapshot, called: Collection[str] = ()) -> tuple[dict[str, _Witness], set[str]]:
    """The witness of each name that the project had and has no more, and all the names that no code has now."""
    files = snapshot.sources.mentioning(names)
    missing = {name for name in names if not _is_in_code(name, files[name], snapshot, is_called=name in called)}
    missing -= {file_name(path).partition(".")[0] for path in snapshot.paths.files | snapshot.paths.folders}
    flags = [name for name in missing if name.startswith("--")]
    removals = snapshot.index.removals(missing.union(*map(spellings, flags)))
    leading = snapshot.index.removals(removals.keys(), leading=True)
    changes = {name: _likeliest(name, removals, leading) for name in missing}
    witnesses: dict[str, _Witness] = {}
    suspects = sorted(name for name in missing if changes[name])
    for batch in (suspects[start : start + 20] for start in range(0, len(suspects), 20)):
        snapshot.past.prepare_around(change for name in batch for change in changes[name])
        witnesses |= {name: witness for name in batch if (witness := _witness(name, changes[name], snapshot))}
    others = {name: _other_spellings(name) for name, found in witnesses.items() if found.role is not Role.DEFINITION}
    files |= snapshot.sources.mentioning({word for words in others.values() for word in words})
    kept = {name for name in witnesses if _is_configured(name, witnesses[name].role, files[name], snapshot)}
    for name, words in others.items():
        if any(_is_in_code(word, files[word], snapshot) for word in words):
            kept.add(name)
    return {name: witness for name, witness in witnesses.items() if name not in kept}, missing - kept


def _is_in_code(name: str, files: list[str], snapshot: Snapshot, *, is_called: bool = False) -> bool:
    """Dead names live on in tests, comments and messages. Any other use needs a definition, here or in a library."""
    code = [file for file in files if is_code(file) and not is_test(file)]
    if len(code) >= _ENOUGH_FILES:
        return True
    word = whole(name)
    if is_called:  # a variable of the same name is not the function
        used = (
            rf"""(?:\b(?:def|import|use)\b.*|["':.]){word.pattern}|{word.pattern}(?:\s*[(<,}}!]|\s*[:=].*(?:\(|=>)|$)"""
        )
        word = re.compile(used, re.MULTILINE)
    for file in code:
        lines = "\n".join(lines_with(name, snapshot.sources.code(file)))
        # A flag, a variable or a model is often named inside a longer string.
        if word.search(without_sentences(lines) if name.isidentifier() and not name.isupper() else lines):
            return True
    tests = [file for file in files if is_code(file) and is_test(file)]
    is_namespace = bool(tests and _QUALIFIER.search(name) and name[0].isupper())
    return (
        is_namespace
        or len(tests) >= 4 * _ENOUGH_FILES
        or any(_has_definition(name, file, snapshot.read(file)) for file in tests)
    )


def _is_configured(name: str, role: Role, files: list[str], snapshot: Snapshot) -> bool:
    """Whether configuration still has it. A string in a data file does not keep a definition alive."""
    for file in files:
        if is_code(file):
            if role is not Role.DEFINITION and whole(name).search(snapshot.sources.code(file)):
                return True
        elif role is not Role.DEFINITION or not file.endswith((".json", ".jsonc", ".yaml", ".yml")):
            if whole(name).search(snapshot.sources.code(file)):
                return True
        elif re.search(rf"""(?m)^[\s-]*["']?{re.escape(name)}["']?[:=]""", snapshot.read(file)):
            return True
    return False


def _other_spellings(name: str) -> set[str]:
    """A flag, key or variable is often derived from a field: `SHOP_POOL_SIZE` from `pool_size`."""
    found = spellings(name.removeprefix("--no-"))
    if name.isupper() and name.count("_") > 1:
        found |= spellings(name.partition("_")[2])
    return {word for word in found - {name} if name.startswith("--") or _is_distinctive(word)}


def _likeliest(name: str, removals: dict[str, list[Change]], leading: dict[str, list[Change]]) -> list[Change]:
    """The few changes worth reading: those that may have removed a definition, and then any others."""
    words = spellings(name) if name.startswith("--") else [name]
    chosen: list[Change] = []
    for found in (leading, removals):
        changes = {change for word in words for change in found.get(word, ()) if not is_sample(change.path)}
        ranked = sorted(
            changes, key=lambda c: (is_test(c.path), not is_code(c.path), c.position, name not in c.path, c.path)
        )
        chosen += [change for change in ranked if change not in chosen][:_MAX_CHANGES_READ]
    return chosen


def _witness(name: str, changes: list[Change], snapshot: Snapshot) -> _Witness | None:
    weaker = None
    for loss in map(snapshot.past.around, changes):
        role = _role(name, loss.path, loss.before)
        if role is None or (role is _role(name, loss.path, loss.after)):
            continue
        if role not in (Role.STRING, Role.USE):
            return _Witness(role, loss)
        if weaker is None or (weaker.role is Role.USE and role is Role.STRING):
            weaker = _Witness(role, loss)
    return weaker


def _role(name: str, path: str, text: str) -> Role | None:
    if name.startswith("--"):
        fields = spellings(name) - {name} if name.count("-") > 3 and is_code(path) else ()
        is_declared = declares_flag(name, path, text) or any(_has_definition(field, path, text) for field in fields)
        return Role.FLAG if is_declared and not is_test(path) else None
    if name not in text or (len(text) > _MAX_CONFIGURATION and not is_code(path)):
        return None
    word = re.escape(name)
    lines = "\n".join(lines_with(name, without_prose(path, text)))
    if name.isupper() and re.search(rf"""(?i:env)\w*(?:\.\w+|::var\w*)?!?[(\[.=: ]+["']?{word}\b""", lines):
        return None if is_test(path) or _READ_BY_OTHERS.match(name) else Role.VARIABLE
    if re.search(rf"(?m)^(?:namespace|defmodule) {word}(?![\w.\\])", lines) and _QUALIFIER.search(name):
        return Role.DEFINITION
    if is_code(path) and _has_definition(name, path, text):
        is_script_variable = path.endswith((".sh", ".bash")) and name.isupper()
        # A test's stand-in for a library's `fetch` or `Client` is not the project's definition of it.
        is_stand_in = is_test(path) and (not is_compound(name) or name.lower().startswith(("mock", "fake", "stub")))
        return None if is_script_variable or is_stand_in else Role.DEFINITION
    if is_test(path) or _is_data(path) or _READ_BY_OTHERS.match(name):
        return None
    if names_a_secret(lines):  # it would be shown, and so would its successor
        return None
    is_given = re.search(rf"""["'`>/]{word}["'`</]""", lines) or (
        not is_code(path) and re.search(rf"(?m)^[\s-]*{word} *[:=]|[:=] *{word}\s*$", lines)
    )
    if is_given:
        return Role.STRING
    return (
        Role.USE if is_code(path) and len(words_of(name)) > 2 and whole(name).search(without_sentences(lines)) else None
    )


def _is_data(path: str) -> bool:
    """JSON far down the tree is mostly what some program wrote, unless it is called configuration."""
    return (
        path.endswith(".json")
        and path.count("/") > 1
        and not re.search(r"config|settings|package|manifest|schema", path)
    )


def _has_definition(name: str, path: str, text: str) -> bool:
    """Parsing is slow, so a file whose every line plainly only uses the name is passed over."""
    for line in lines_with(name, text):
        before = line[: line.index(name)]
        if not _MERE_USE.search(before) and (not before.endswith((".", "(", '"', "'")) or "def" in before):
            return defines(path, text, name)
    return False


def _is_telling(name: str, role: Role) -> bool:
    """Whether its loss says anything when nothing is seen to take its place."""
    return role is not Role.USE and (role is not Role.STRING or _is_distinctive(name) or "/" in name or "." in name[1:])


def _is_meant(claim: NameClaim, name: str, witness: _Witness | None) -> bool:
    """Whether the memory speaks of what was lost, and not of another thing of that name."""
    if witness is None:
        return False
    memory, loss = claim.memory, witness.loss
    above = " ".join([*memory.headings[-1:], name if memory.form is Form.LINE else memory.text])
    if is_test(loss.path) and not (_ABOUT_TESTS.search(above) and (len(words_of(name)) > 2 or "_" in name)):
        return False
    if memory.form is Form.CODE:
        language = memory.lead[-1].removeprefix("```")
        if witness.role is Role.STRING or defines(f"a.{_LANGUAGES.get(language, language)}", memory.text, name):
            return False
    if witness.role is Role.STRING and (claim.text != name or (claim.setting is Setting.PROSE and name.isalpha())):
        return claim.is_string
    if claim.is_string:
        return witness.role is Role.STRING
    # The project may have had a `spawn`, but `Process.spawn` was never its own.
    owners = _QUALIFIER.split(claim.text.partition(name)[0])[-2:-1]
    return _is_distinctive(name) or name[0].isupper() or all(defines(loss.path, loss.before, o) for o in owners)


def _successors(witnesses: dict[str, _Witness], snapshot: Snapshot, hops: int = _MAX_RENAMES) -> dict[str, str]:
    """The name that each has now, through any chain of renames."""
    renamed = {}
    for name, (role, loss) in witnesses.items():
        moved = snapshot.past.through_rename(loss)
        is_definition = role is Role.DEFINITION
        if new := renamed_definition(name, loss.path, moved) if is_definition else replacement_in_line(name, moved):
            renamed[name] = new
    lost, missing = _lost(set(renamed.values()), snapshot) if renamed else ({}, set())
    further = _successors(lost, snapshot, hops - 1) if lost and hops else {}
    files = snapshot.sources.mentioning(set(renamed.values()))
    gone = {new for new in renamed.values() if new in lost or (new in missing and not files[new])}
    return {name: further.get(new, new) for name, new in renamed.items() if new not in gone or new in further}


def _finding(claim: NameClaim, name: str, witness: _Witness, successor: str | None, context: Context) -> Finding:
    role, loss = witness
    subject = "" if name == claim.text else f"{name} was "
    verb = "replaced by" if role is Role.STRING else "renamed to"
    change = f"{verb} {successor} in" if successor else "removed from"
    is_said = successor and whole(successor).search(claim.memory.text)
    edits = (
        (Edit(claim.start + claim.text.index(name), name, successor),)
        if successor and not is_said and role is not Role.USE
        else ()
    )
    is_weak = role in (Role.STRING, Role.USE) or not _is_distinctive(name)
    return context.weigh(
        replace(claim, kind=_KINDS.get(role, claim.kind)),
        Break(f"{subject}{change} {loss.path} {loss.when}", loss.commit, (loss.path,), edits, is_weak, name),
    )


def _moved(claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
    """Names that still exist, but have left the file that the same sentence gives for them."""
    snapshot, suspects = context.snapshot, []
    for claim in claims:
        if (
            claim.setting is Setting.CODE
            and claim.parts
            and not claim.is_tentative
            and is_compound(name := claim.parts[-1])
        ):
            files = _files_beside(claim, snapshot)
            if len(files) == 1 and _is_only_imported(name, snapshot.read(files[0])):
                suspects.append((claim, name, files[0]))
    removals = snapshot.index.removals({name for _, name, _ in suspects})
    for claim, name, file in suspects:
        for change in [change for change in removals.get(name, ()) if change.path == file][:3]:
            loss = snapshot.past.around(change)
            if not _has_definition(name, file, loss.before):
                continue
            others = snapshot.sources.mentioning([name])[name]
            homes = [
                other for other in others if not is_test(other) and _has_definition(name, other, snapshot.read(other))
            ]
            now = f"; it is in {homes[0]} now" if len(homes) == 1 else ""
            broken = Break(f"removed from {file} {loss.when}{now}", loss.commit, (file, *homes[:1]), is_weak=True)
            yield context.weigh(claim, broken)
            break


def _is_only_imported(name: str, text: str) -> bool:
    """Or not there at all."""
    return all(re.match(r"\s*(?:from|import|use|pub use|export \{)\s", line) for line in lines_with(name, text))


def _files_beside(claim: NameClaim, snapshot: Snapshot) -> list[str]:
    """The files of code that the name's own sentence cites."""
    memory = claim.memory
    if not mentions_in(memory).words:
        return []
    files = []
    for path_claim, path in cited(memory, snapshot):
        start, end = sorted((path_claim.start, claim.start))
        if not re.search(r"[.;]\s|[。；]", mentions_in(memory).prose[start:end]):
            files.append(path)
    return [file for file in dict.fromkeys(files) if is_code(file)] if len(set(files)) == 1 else []
