"""Claims that something of a name exists: a function, a type, a setting, a variable, a flag or a model.

    Call `load_cart()` first.           stale once the code that defined it is gone, and no code has the name
    Captions come from otter-3b.        stale once the line that gave that string gives another
    `load_cart` is in `cart.py`.        stale once it has moved to another file

A name that the project only ever used, such as a library's function, has no witness here.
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
from memtend.checks.mentions import CodeSpan, Mentions, TextKind, has_file_name, mentions_in
from memtend.checks.modules import moved_module, removed_package
from memtend.checks.places import cited
from memtend.checks.skills import Origin
from memtend.code.languages import is_code, is_test, lines_with, without_prose, without_sentences
from memtend.code.syntax import defines
from memtend.code.words import is_compound, whole, words_of
from memtend.git import Snapshot
from memtend.git.paths import name as file_name
from memtend.models import Edit, Finding, Form

_STRING = re.compile(r"[~.]?/?(?:[\w.:{}-]+/)*[\w.-]{4,}/?", re.ASCII)
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b|rspec|fixture|mock", re.IGNORECASE)
_TOOLING = re.compile(r"\.(sh|bash|ps1)$|(^|/)scripts/")  # whose short names are of no concern outside the file
# The language gives these their meaning, whether or not the project defines one.
_HOOK = re.compile(r"__\w+__|method_missing|(setUp|tearDown|component(Did|Will))\w*|toString|hashCode")
_LANGUAGES = {"python": "py", "ruby": "rb", "rust": "rs", "golang": "go", "javascript": "js", "typescript": "ts"}
_LANGUAGES |= {"kotlin": "kt", "csharp": "cs", "elixir": "ex"}
_KINDS = {Role.VARIABLE: "value", Role.STRING: "value", Role.FLAG: "command"}


@dataclass(frozen=True)
class NameClaim(Claim):
    """`text` is a name, perhaps qualified, as in `Cart.total` or `shop::cart`."""

    setting: TextKind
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
            return [last if is_distinctive(last) or "." in last else self.text.rstrip("/")]
        if re.search(r"^[-@]|\.\d", self.text):
            return [self.text]
        parts = QUALIFIER.split(self.text.lstrip(":"))
        namespace = [self.text] if len(parts) > 2 and all(part[:1].isupper() for part in parts) else []
        is_owned = len(parts) == 1 or parts[-2][:1].isupper()
        return namespace + [
            part
            for part in parts
            if len(part) > 3 and not _HOOK.fullmatch(part) and (is_distinctive(part) or part[0].isupper() or is_owned)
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
            if is_string and span.setting is TextKind.CODE and not is_code(word.text):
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
        witnesses, missing = lost_names(names, snapshot, called=names - mentioned)
        successors = present_names(witnesses, snapshot)
        context.anchors.prepare(claim.memory for claim in named if witnesses.keys() & claim.parts)
        for claim in named:
            name = next((part for part in claim.parts if _is_meant(claim, part, witnesses.get(part))), None)
            is_unwitnessed = not name or witnesses[name].role is not Role.DEFINITION
            if is_unwitnessed and claim.text in missing and (removed := removed_package(claim, snapshot)):
                yield context.weigh(claim, removed)
            elif name and (name in successors or _is_telling(name, witnesses[name].role)):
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


def _in_text(mentions: Mentions) -> Iterator[CodeSpan]:
    text = mentions.memory.text
    for span in mentions.names:
        before, after = text[max(0, span.start - 60) : span.start].rpartition("`"), text[span.end : span.end + 2]
        if span.setting is TextKind.PROSE:
            is_name = is_compound(span.text) or after == "()" or bool(re.search(r"^--|[a-z]-.*\d|^@", span.text))
        elif before[1] and not before[2]:  # it opens a code span, where even a plain word is meant as a name
            is_name = after[:1] in ("`", "(") or is_distinctive(span.text) or not span.text.isalpha()
        else:
            is_argument = before[2].count("(") > before[2].count(")") and span.text.isidentifier()
            is_own = is_argument and span.text[0].islower() and not after.startswith("(")
            is_declared = re.fullmatch(r"(?:type|class|struct|enum|interface|const|let|var) ", before[2])
            is_name = (is_distinctive(span.text) or not span.text.isalpha()) and not (is_own or is_declared)
        if is_name:
            yield span


def _in_source(mentions: Mentions) -> Iterator[CodeSpan]:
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


def _is_telling(name: str, role: Role) -> bool:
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
        language = memory.lead[-1].removeprefix("```")
        is_member = claim.text.startswith(("this.", "self."))
        is_own = is_member or defines(f"a.{_LANGUAGES.get(language, language)}", memory.text, name)
        if witness.role is Role.STRING or is_own:
            return False
    if witness.role is Role.STRING and (claim.text != name or (claim.setting is TextKind.PROSE and name.isalpha())):
        return claim.is_string
    if claim.is_string:
        return witness.role is Role.STRING
    # The project may have had a `spawn`, but `Process.spawn` was never its own.
    owners = QUALIFIER.split(claim.text.partition(name)[0])[-2:-1]
    return is_distinctive(name) or name[0].isupper() or all(defines(loss.path, loss.before, o) for o in owners)


def _finding(claim: NameClaim, name: str, witness: Witness, successor: str | None, context: Context) -> Finding:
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
    is_weak = role is Role.USE or (role is Role.STRING and not successor) or not is_distinctive(name)
    return context.weigh(
        replace(claim, kind=_KINDS.get(role, claim.kind)),
        Break(f"{subject}{change} {loss.path} {loss.when}", loss.commit, (loss.path,), edits, is_weak, name),
    )


def _moved(claims: Sequence[NameClaim], context: Context) -> Iterator[Finding]:
    """Names that still exist, but have left the file that the same sentence gives for them."""
    snapshot, suspects = context.snapshot, []
    for claim in claims:
        if (
            claim.setting is TextKind.CODE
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
            if not has_definition(name, file, loss.before):
                continue
            others = snapshot.sources.mentioning([name])[name]
            homes = [
                other for other in others if not is_test(other) and has_definition(name, other, snapshot.read(other))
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
