"""Finds where source code declares subcommands and flags, in the idioms of the common libraries."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memtend.code.languages import lines_with
from memtend.code.words import kebab

ROOT = "<root>"
ANYWHERE = "<anywhere>"

# Python
_DECORATOR = re.compile(r"@(?:\w+\.)*(\w+)\.(command|group)\b(?=([^@]{0,1500}?)(?:@.{0,4000}?)?\bdef (\w+))", re.DOTALL)
_MOUNT = re.compile(r"\b(\w+)\.(?:add_typer|add_command)\(\s*(?:\w+\.)*(\w*)([^)]*)")
_UNFOLLOWED = re.compile(
    r"^[ \t]*(?:\w+ = )?(\w+)\.(?:command|group)\(|^(\w+) = [\w.]*Typer\([^)]*\bcls=", re.MULTILINE
)
_TYPER = re.compile(r"\b(\w+)(?:: [\w.]+)? = [\w.]*Typer\([^)]*?\bname=[\"']([\w-]+)")
_SUBPARSERS = re.compile(r"\b(\w+) = (\w+)\.add_subparsers\(")
_PARSER = re.compile(r"(?:\b(\w+) = )?\b(\w+)\.add_parser\(\s*(?:[\"']([\w:-]+)[\"'])?")
_GIVEN_NAME = re.compile(r"""(?:^[(,]\s*|\bname=)["']([\w:-]+)["']""")
_TYPER_OPTION = re.compile(
    r"^[ \t]*(\w+): (?:[^\n]*|Annotated\[\s+[^\n]*\s+)(?:typer\.)Option\((?![^)]*[\"']--)", re.MULTILINE
)
# Go
_COBRA = re.compile(r"(?:(\w+)\s*(:?=)\s*)?&?cobra\.Command\{[^{}]*?\bUse:\s*[\"`]([\w:-]+)")
_ADD_COMMAND = re.compile(r"(\w+)\.AddCommand\(((?:[^()]|\([^()]*\))*+)")
# Rust
_CLAP_ITEM = re.compile(
    r"derive\([^)]*\b(?:Parser|Subcommand|Args|StructOpt)\b.*?\b(enum|struct) \w+[^{;]*\{(.*?)^\}", re.S | re.M
)
_CLAP_VARIANT = re.compile(r"^ {4}([A-Z]\w*)(?=\s*[{(,])", re.MULTILINE)
_CLAP_FIELD = re.compile(r"\blong\s*[,)](?:(?!\n\s*(?:pub\S* )?\w+:).){0,600}\n\s*(?:pub\S* )?(\w+):", re.DOTALL)
# Several languages
_ALIASES = r"[aA]lias(?:es)?\s*[=:(]\s*(?:\[\]string)?([\[{(][^\]})]*|[\"'][\w-]+[\"'])"
_DASHED = r"""\(\s*(?:["']-\w["'],\s*)?["'](?:-\w,? )?--([a-z][\w-]+)"""


class Declaration(NamedTuple):
    """A subcommand or a `--flag`. One without a name attaches `handle`, or something unknown, to `parent`."""

    name: str
    parent: str = ""  # the variable or function that stands for its parent command, if that can be told
    handle: str = ""  # the one that stands for it
    body: str = ""  # the code that follows, by which it is recognised under a new name

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")


@dataclass(frozen=True)
class Language:
    """How the command-line libraries of one language declare subcommands and flags."""

    extensions: tuple[str, ...]
    marker: re.Pattern[bytes]  # found in every file that declares anything
    commands: tuple[str, ...]  # patterns whose group is a name
    flags: tuple[str, ...]
    structured: Callable[[str], Iterator[Declaration]]

    def declarations(self, code: str) -> list[Declaration]:
        """Return the subcommands and flags that a file's code declares."""
        return [*self.structured(code), *_matches(self.commands, code, ""), *_matches(self.flags, code, "--")]


class CommandTree:
    """Which subcommand belongs to which. A place in it is ROOT, a command's handle, or ANYWHERE if that is unknown."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        commands = [found for found in declarations if not found.is_flag]
        self._names: dict[str, set[str]] = defaultdict(set)
        for command in commands:
            if command.name and command.handle:
                self._names[command.handle].add(command.name)
        edges = {(command.parent, command.handle) for command in commands if command.parent and command.handle}
        mounts = Counter(handle for _, handle in edges)
        self._mounted = mounts.keys()
        # A handle that several commands share, such as `app` or `cmd`, places nothing.
        self._shared = {handle for handle, count in mounts.items() if count > 1}
        self._shared |= {handle for handle, names in self._names.items() if len(names) > 2}
        self._shared |= {command.handle for command in commands if command.handle == command.parent}
        self._roots = {command.parent for command in commands if command.parent and command.parent not in mounts}
        self._children: dict[str, dict[str, str]] = defaultdict(dict)
        self._open: set[str] = set()
        for command in commands:
            self._add(command)

    def step(self, place: str, word: str) -> str | None:
        """Return where a word leads; None if no command of that name can be there."""
        places = self._children if place == ANYWHERE else (place, ANYWHERE)
        for searched in places:
            if found := self._children.get(searched, {}).get(kebab(word)):
                return found if searched == place else ANYWHERE
        return None

    def is_leaf(self, place: str) -> bool:
        """Return whether the command there has no subcommands, so that what follows is an argument."""
        return place not in (ROOT, ANYWHERE) and place not in self._children and place not in self._open

    def is_complete(self, place: str) -> bool:
        """Return whether every subcommand at that place is known."""
        return place != ANYWHERE and place in self._children and not self._open & {place, ANYWHERE}

    def declares(self, declaration: Declaration, place: str, word: str) -> bool:
        """Return whether a declaration, perhaps an old one, would put the word at that place."""
        if kebab(word) not in map(kebab, self._names_of(declaration)):
            return False
        return place == ANYWHERE or self._place(declaration.parent) in (place, ANYWHERE)

    def _add(self, command: Declaration) -> None:
        if not command.parent and command.handle in self._mounted:
            return  # the declaration that attaches it places it
        place, names = self._place(command.parent), self._names_of(command)
        if not names:
            self._open.add(place)
        for name in names:
            is_known = command.handle and command.handle not in self._shared
            self._children[place][kebab(name)] = command.handle if is_known else ANYWHERE

    def _names_of(self, declaration: Declaration) -> set[str]:
        return {declaration.name} if declaration.name else self._names.get(declaration.handle, set())

    def _place(self, handle: str) -> str:
        if self._roots == {handle}:
            return ROOT
        return handle if handle in self._mounted and handle not in self._shared else ANYWHERE


def declares_flag(flag: str, path: str, text: str) -> bool:
    """Return whether the file takes the flag itself, and does not merely pass it to another program."""
    if max(flag.split("-"), key=len) not in text.lower():
        return False
    word = re.escape(flag)
    case = rf"^\s*(?:-\S+\|)*{word}(?:=\*|\|\S+)*\)"
    comparison = rf"""(?:==|case|includes\(|[oO]ption\S*\() *["']{word}["' ]"""
    if any(re.search(f"{case}|{comparison}", line[:300]) for line in lines_with(flag, text)):
        return True
    for language in LANGUAGES.values():
        if path.endswith(language.extensions) and language.marker.search(text.encode()):
            return any(found.name == flag for found in language.declarations(text))
    return False


def _matches(patterns: tuple[str, ...], code: str, prefix: str) -> Iterator[Declaration]:
    for pattern in patterns:
        for match in re.finditer(pattern, code):
            for name in _names(match[1]):
                yield Declaration(prefix + name, body=_body(match))


def _names(text: str) -> list[str]:
    """One bare name, or each quoted one."""
    return [text] if re.fullmatch(r"[\w:-]+", text) else re.findall(r"""["']([a-z][\w:-]*)["']""", text)


def _body(match: re.Match[str]) -> str:
    """The rest of the line, and the next."""
    return "\n".join(match.string[match.end() : match.end() + 300].split("\n")[:2])


def _python(code: str) -> Iterator[Declaration]:
    if re.search(r"\.(command|group|add_typer|add_command)\b|Typer\(", code):
        yield from _click(code)
    if "Typer(" in code:
        yield from (Declaration(name, handle=handle) for handle, name in _TYPER.findall(code))
    if "typer.Option" in code:
        yield from (Declaration(f"--{kebab(m[1])}", body=_body(m)) for m in _TYPER_OPTION.finditer(code))
    if ".add_parser(" in code:
        owners = dict(_SUBPARSERS.findall(code))
        for match in _PARSER.finditer(code):
            # Parsers are local variables that files reuse, so only one with its owner in sight is placed.
            variable, subparsers, name = match.groups("")
            yield Declaration(name, owners.get(subparsers, ""), variable if name else "", _body(match))


def _click(code: str) -> Iterator[Declaration]:
    """Click and Typer."""
    for owner, _, options, function in _DECORATOR.findall(code):
        given = _GIVEN_NAME.search(options)
        name = given[1] if given else re.sub(r"-(command|cmd|group|grp)$", "", kebab(function))
        parent = "" if owner in ("click", "cloup", "rich_click") else owner
        for spelling in dict.fromkeys([name] if given else [name, kebab(function)]):
            yield Declaration(spelling, parent, function, function if given else "")
        if "cls=" in options or ("name=" in options and not given):
            yield Declaration("", function if given or "name=" not in options else parent)
    if ".add_" in code:
        for parent, handle, options in _MOUNT.findall(code):
            given = _GIVEN_NAME.search(options)
            yield Declaration(given[1] if given else "", parent, handle, handle)
    yield from (Declaration("", called or custom) for called, custom in _UNFOLLOWED.findall(code))


def _go(code: str) -> Iterator[Declaration]:
    """Cobra. A command in a local variable goes by the name of the function that makes it."""
    if "Command" not in code:
        return
    for block in re.split(r"^(?=func |var )", code, flags=re.MULTILINE):
        opening = re.match(r"func (\w+)", block)
        function = opening[1] if opening else ""
        made = list(_COBRA.finditer(block))
        local = {made[0][1]: function} if len(made) == 1 and made[0][2] != "=" else {}
        for command in made:
            yield Declaration(command[3], "", local.get(command[1], command[1] or ""), _body(command))
        for parent, children in _ADD_COMMAND.findall(block):
            for child in filter(str.strip, re.sub(r"\([^()]*\)", "", children).split(",")):
                yield Declaration("", local.get(parent, parent), child.strip().rpartition(".")[2])


def _rust(code: str) -> Iterator[Declaration]:
    for kind, members in _CLAP_ITEM.findall(code):
        if kind == "enum":
            for variant in _CLAP_VARIANT.finditer(members):
                yield Declaration(kebab(variant[1]), body=_body(variant))
        yield from (Declaration(f"--{kebab(field[1])}") for field in _CLAP_FIELD.finditer(members))


def _thor(code: str) -> Iterator[Declaration]:
    for match in re.finditer(r"^\s*(?:method_|class_)?option[ (]+[:\"']+([\w-]+)", code, re.MULTILINE):
        yield Declaration(f"--{kebab(match[1])}", body=_body(match))


def _yargs(code: str) -> Iterator[Declaration]:
    for match in re.finditer(r"\.option\(\s*[\"']([a-z][\w-]+)[\"']\s*,\s*\{", code):
        yield Declaration(f"--{kebab(match[1])}", body=_body(match))


LANGUAGES = {
    "python": Language(
        (".py",),
        re.compile(rb"argparse|click|typer|\.command\(|add_argument|add_parser"),
        (_ALIASES, r"argv\[1\] (?:==|in) ([^:\n]+)"),
        (rf"(?:add_argument|option){_DASHED}", r"""Option\([^()]*?["']--([a-z][\w-]+)"""),
        _python,
    ),
    "go": Language(
        (".go",),
        re.compile(rb'cobra|flag"|Flags\(\)|os\.Args|urfave/cli|kong'),
        (
            _ALIASES,
            r"\bNewFlagSet\(\"([\w-]+)\"",
            r"\bcase (\"[^:\n]+):\s+(?:\w+ :?= |return |if err :?= )?(?:cmd|run)[A-Z]",
        ),
        (
            r"(?:[fF]lag\w*|fs|Flags\(\))\.(?:Bool|String|U?[iI]nt|Float|Duration|Count|Var)\w*"
            r"\((?:&?[\w.]+, *)?\"([\w-]+)\",",
        ),
        _go,
    ),
    "rust": Language(
        (".rs",),
        re.compile(rb"clap|structopt|#\[(?:arg|command)\("),
        (r"(?:#\[(?:command|clap)\([^\]]*?\b(?:name|\w*alias) = |subcommand\(\s*\w+::new\()\"([\w-]+)\"",),
        (r"\blong(?: = |\()\"([\w-]+)\"",),
        _rust,
    ),
    "javascript": Language(
        (".js", ".ts", ".mjs", ".cjs", ".mts", ".tsx"),
        re.compile(rb"commander|yargs|\.command\(|\.option\(|oclif|citty|gunshi"),
        (_ALIASES, r"(?:\.command\(|new Command\(|subCommands\.set\()\s*[\"'`]([a-z][\w:-]*)"),
        (rf"[oO]ption{_DASHED}",),
        _yargs,
    ),
    "ruby": Language(
        (".rb",),
        re.compile(rb"Thor|OptionParser|method_option"),
        (r"(?m)^\s*(?:desc[ (]+(?=[\"'][^\"'\n]*[\"'],)|subcommand[ (]+)[\"']([a-z][\w:-]*)",),
        (rf"\.on{_DASHED}",),
        _thor,
    ),
}
