"""The names that a project had and has no more: what each was, the change that took it, and what it is called now."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from memtend.code.languages import is_code, is_sample, is_test, lines_with, without_prose, without_sentences
from memtend.code.subcommands import declares_flag
from memtend.code.syntax import Definition, defines, definitions
from memtend.code.words import is_compound, spellings, whole, words_of
from memtend.git import Snapshot
from memtend.git.index import Change
from memtend.git.past import Loss
from memtend.git.paths import name as file_name
from memtend.secrets import names_a_secret

_MAX_RENAMES = 4
_MAX_CHANGES_READ = 5
_NAMES_PER_BATCH = 20
_MAX_CONFIGURATION = 60_000  # characters; a longer file that is not code was written by a program
_ENOUGH_FILES = 6  # a name in so many files of code is not there by comments alone
QUALIFIER = re.compile(r"::|->|[.#\\]")
# Other programs and libraries read these, whether or not the project's own code does.
_READ_BY_OTHERS = re.compile(
    r"(?:ANTHROPIC|AWS|AZURE|BUNDLE|CARGO|CGO|CLAUDE|DJANGO|DOCKER|GEMINI|GH|GIT|GITHUB|GOOGLE|HF|JAVA|LANGCHAIN|LC|LD"
    r"|NODE|NPM|OPENAI|OTEL|PIP|PLAYWRIGHT|PYTEST|RACK|RAILS|RUST|SENTRY|SSH|SSL|UV|XDG)_"
    r"|(?:NO|FORCE)_COLOR$|\w+_PROXY$|(?:DATABASE|REDIS)_URL$"
)
_MERE_USE = re.compile(r"^\s*(?:import|from|use|using|return|await|if|#|//|\*)\b|=|\bnew $")

_SAME_CODE = 0.85
_COMPARED_TOKENS = 120
_LONG_BODY_TOKENS = 25  # shorter bodies are all much alike
_MAX_CANDIDATES = 200


class Role(Enum):
    """What a name was to the file that had it."""

    DEFINITION = auto()
    VARIABLE = auto()  # of the environment
    FLAG = auto()
    STRING = auto()  # a string or a key: a tool's name, a setting, a route, a model
    USE = auto()  # of a library's name, which counts only if the same lines now use another


class Witness(NamedTuple):
    """What a name was, and the change that took it away."""

    role: Role
    loss: Loss


def lost_names(
    names: set[str], snapshot: Snapshot, called: Collection[str] = ()
) -> tuple[dict[str, Witness], set[str]]:
    """Return the witness of each name that the project had and has no more, and all the names that no code has now.

    `called` are those of the names that are only ever given as functions.
    """
    files = snapshot.sources.mentioning(names)
    missing = {name for name in names if not _is_in_code(name, files[name], snapshot, is_called=name in called)}
    missing -= {file_name(path).partition(".")[0] for path in snapshot.paths.files | snapshot.paths.folders}
    witnesses = _witnesses(missing, snapshot)
    alive = {name for name in witnesses if _is_configured(name, witnesses[name].role, files[name], snapshot)}
    alive |= _spelt_otherwise([name for name in witnesses if witnesses[name].role is not Role.DEFINITION], snapshot)
    return {name: witness for name, witness in witnesses.items() if name not in alive}, missing - alive


def present_names(witnesses: dict[str, Witness], snapshot: Snapshot, hops: int = _MAX_RENAMES) -> dict[str, str]:
    """Return what each lost name is called now, through any chain of renames.

    Where more than one thing might have taken a name's place, it has no successor.
    """
    renamed = {}
    for name, (role, loss) in witnesses.items():
        moved = snapshot.past.through_rename(loss)
        new = (
            _renamed_definition(name, loss.path, moved) if role is Role.DEFINITION else replacement_in_line(name, moved)
        )
        if new:
            renamed[name] = new
    if not renamed:
        return {}
    new_names = set(renamed.values())
    lost, missing = lost_names(new_names, snapshot)
    further = present_names(lost, snapshot, hops - 1) if hops else {}
    files = snapshot.sources.mentioning(new_names)
    gone = {new for new in new_names if new in lost or (new in missing and not files[new])}
    return {name: further.get(new, new) for name, new in renamed.items() if new not in gone or new in further}


def replacement_in_line(word: str, loss: Loss) -> str | None:
    """Return the word that a change put where this one stood, on a line that is otherwise the same and unique."""
    old_lines = {line.strip() for line in loss.before.split("\n")}
    new_lines = {line.strip() for line in loss.after.split("\n")}
    found = set()
    for line in lines_with(word, loss.before):
        pieces = whole(word).split(line.strip(), maxsplit=1)
        if len(pieces) != 2 or not re.search(r"\w\w", "".join(pieces)):
            continue
        shape = re.compile(rf"{re.escape(pieces[0])}([\w@./:-]+){re.escape(pieces[1])}")
        if len(_words_in_gap(shape, old_lines - new_lines)) == 1 and not _words_in_gap(shape, old_lines & new_lines):
            found.update(_words_in_gap(shape, new_lines - old_lines))
    return found.pop() if len(found) == 1 else None


def has_definition(name: str, path: str, text: str) -> bool:
    """Return whether a file defines the name.

    Parsing is slow, so a file whose every line plainly only uses the name is passed over.
    """
    for line in lines_with(name, text):
        before = line[: line.index(name)]
        if not _MERE_USE.search(before) and (not before.endswith((".", "(", '"', "'")) or "def" in before):
            return defines(path, text, name)
    return False


def is_distinctive(name: str) -> bool:
    """Return whether a name is spelt unlike a plain word: `load_cart`, `dry-run`, `utf8`."""
    return is_compound(name) or bool(re.search(r"\w[-:]\w|[A-Za-z]\d", name))


def _witnesses(names: set[str], snapshot: Snapshot) -> dict[str, Witness]:
    words = set(names)
    for name in names:
        if name.startswith("--"):
            words |= spellings(name)
    removals = snapshot.index.removals(words)
    leading = snapshot.index.removals(removals.keys(), leading=True)
    changes = {name: _likeliest(name, removals, leading) for name in names}
    suspects = sorted(name for name in names if changes[name])
    witnesses = {}
    for start in range(0, len(suspects), _NAMES_PER_BATCH):
        batch = suspects[start : start + _NAMES_PER_BATCH]
        snapshot.past.prefetch_around(chain.from_iterable(changes[name] for name in batch))
        for name in batch:
            if witness := _witness(name, changes[name], snapshot):
                witnesses[name] = witness
    return witnesses


def _spelt_otherwise(names: list[str], snapshot: Snapshot) -> set[str]:
    """Those of the names that the code still has in another spelling."""
    others = {name: _other_spellings(name) for name in names}
    files = snapshot.sources.mentioning(set().union(*others.values()))
    return {name for name in names if any(_is_in_code(word, files[word], snapshot) for word in others[name])}


def _is_in_code(name: str, files: list[str], snapshot: Snapshot, *, is_called: bool = False) -> bool:
    """Whether the name is still in use.

    Dead names live on in tests, comments and messages. Any other use needs a definition, here or in a library.
    """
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
    is_namespace = bool(tests and QUALIFIER.search(name) and name[0].isupper())
    return (
        is_namespace
        or len(tests) >= 4 * _ENOUGH_FILES
        or any(has_definition(name, file, snapshot.read(file)) for file in tests)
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
    """The names from which this one may be made.

    A flag, key or variable is often derived from a field: `SHOP_POOL_SIZE` from `pool_size`.
    """
    found = spellings(name.removeprefix("--no-"))
    if name.isupper() and name.count("_") > 1:
        found |= spellings(name.partition("_")[2])
    return {word for word in found - {name} if name.startswith("--") or is_distinctive(word)}


def _likeliest(name: str, removals: dict[str, list[Change]], leading: dict[str, list[Change]]) -> list[Change]:
    """The few changes worth reading: those that may have removed a definition, and then any others."""

    def rank(change: Change) -> tuple[bool, bool, int, bool, str]:
        return is_test(change.path), not is_code(change.path), change.position, name not in change.path, change.path

    words = spellings(name) if name.startswith("--") else [name]
    chosen: list[Change] = []
    for found in (leading, removals):
        changes: set[Change] = set()
        for word in words:
            changes.update(change for change in found.get(word, ()) if not is_sample(change.path))
        ranked = sorted(changes, key=rank)
        chosen += [change for change in ranked if change not in chosen][:_MAX_CHANGES_READ]
    return chosen


def _witness(name: str, changes: list[Change], snapshot: Snapshot) -> Witness | None:
    """The first change that ended the name's role in a file. A definition beats a string, and a string a use."""
    weaker = None
    for loss in map(snapshot.past.around, changes):
        role = _role(name, loss.path, loss.before)
        if role is None or (role is _role(name, loss.path, loss.after)):
            continue
        if role not in (Role.STRING, Role.USE):
            return Witness(role, loss)
        if weaker is None or (weaker.role is Role.USE and role is Role.STRING):
            weaker = Witness(role, loss)
    return weaker


def _role(name: str, path: str, text: str) -> Role | None:
    """What the name is to this version of a file; None if it is nothing that could be a witness."""
    if name.startswith("--"):
        fields = spellings(name) - {name} if name.count("-") > 3 and is_code(path) else ()
        is_declared = declares_flag(name, path, text) or any(has_definition(field, path, text) for field in fields)
        return Role.FLAG if is_declared and not is_test(path) else None
    if name not in text or (len(text) > _MAX_CONFIGURATION and not is_code(path)):
        return None
    word = re.escape(name)
    lines = "\n".join(lines_with(name, without_prose(path, text)))
    if name.isupper() and re.search(rf"""(?i:env)\w*(?:\.\w+|::var\w*)?!?[(\[.=: ]+["']?{word}\b""", lines):
        return None if is_test(path) or _READ_BY_OTHERS.match(name) else Role.VARIABLE
    if re.search(rf"(?m)^(?:namespace|defmodule) {word}(?![\w.\\])", lines) and QUALIFIER.search(name):
        return Role.DEFINITION
    if is_code(path) and has_definition(name, path, text):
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
    is_used = is_code(path) and len(words_of(name)) > 2 and whole(name).search(without_sentences(lines))
    return Role.USE if is_used else None


def _is_data(path: str) -> bool:
    """A web page, or JSON far down the tree that is not called configuration: mostly what some program wrote."""
    return path.endswith(".html") or (
        path.endswith(".json")
        and path.count("/") > 1
        and not re.search(r"config|settings|package|manifest|schema", path)
    )


def _renamed_definition(name: str, old_path: str, loss: Loss) -> str | None:
    """The one new definition that is plainly the same code."""
    originals = definitions(old_path, loss.before, [name])
    newcomers = set(re.findall(r"\w+", loss.after)) - set(re.findall(r"\w+", loss.before))
    if not originals or len(newcomers) > _MAX_CANDIDATES:
        return None
    likeness: dict[str, float] = {}
    for new in definitions(loss.path, loss.after, newcomers):
        likeness[new.name] = max(likeness.get(new.name, 0), _likeness(originals[0], new))
    alike = sorted((score, candidate) for candidate, score in likeness.items() if score >= _SAME_CODE)
    is_clear = len(alike) == 1 or (len(alike) > 1 and alike[-1][0] - alike[-2][0] > 0.1)
    return alike[-1][1] if is_clear else None


def _words_in_gap(shape: re.Pattern[str], lines: set[str]) -> list[str]:
    return [match[1] for match in map(shape.fullmatch, lines) if match]


def _likeness(old: Definition, new: Definition) -> float:
    """How alike two definitions are, from 0 to 1. Short bodies must be the same, or have names that are alike too."""
    old_body, new_body = _tokens(old), _tokens(new)
    bodies = SequenceMatcher(None, old_body, new_body, autojunk=False).ratio()
    names = SequenceMatcher(None, old.name.lower(), new.name.lower()).ratio()
    is_signature = old.text.rstrip("; \n").endswith(")") and not re.search(r"\{|:\s*\n|=>", old.text)
    is_body_enough = (len(old_body) >= _LONG_BODY_TOKENS and not is_signature) or (bodies == 1 and len(old_body) > 4)
    return bodies if is_body_enough or names >= 0.6 else 0


def _tokens(definition: Definition) -> list[str]:
    return re.findall(r"\w+|\S", whole(definition.name).sub("", definition.text))[:_COMPARED_TOKENS]
