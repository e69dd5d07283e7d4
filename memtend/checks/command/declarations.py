"""Finds where source code declares subcommands and flags, in the idioms of the common libraries."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memtend.checks.command.spellings import kebab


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
    extensions: tuple[str, ...]
    marker: re.Pattern[bytes]  # found in every file that declares anything
    commands: tuple[str, ...]  # patterns whose group is a name
    flags: tuple[str, ...]
    structured: Callable[[str], Iterator[Declaration]]

    def declarations(self, code: str) -> list[Declaration]:
        found = list(self.structured(code))
        for prefix, patterns in (("", self.commands), ("--", self.flags)):
            for match in (match for pattern in patterns for match in re.finditer(pattern, code)):
                found += [Declaration(prefix + name, body=_body(match)) for name in _names(match[1])]
        return found


def _names(text: str) -> list[str]:
    """One bare name, or each quoted one."""
    return [text] if re.fullmatch(r"[\w:-]+", text) else re.findall(r"""["']([a-z][\w:-]*)["']""", text)


def _body(match: re.Match[str]) -> str:
    """The rest of the line, and the next."""
    return "\n".join(match.string[match.end() : match.end() + 300].split("\n")[:2])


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


def _python(code: str) -> Iterator[Declaration]:
    yield from _click(code) if re.search(r"\.(command|group|add_typer|add_command)\b|Typer\(", code) else ()
    if "Typer(" in code:
        yield from (Declaration(name, handle=handle) for handle, name in _TYPER.findall(code))
    if "typer.Option" in code:
        yield from (Declaration(f"--{kebab(m[1])}", body=_body(m)) for m in _TYPER_OPTION.finditer(code))
    if ".add_parser(" in code:
        owners = dict(_SUBPARSERS.findall(code))
        for match in _PARSER.finditer(code):
            # Parsers are local variables that files reuse, so only one with its owner in sight is placed.
            yield Declaration(
                match[3] or "", owners.get(match[2], ""), match[1] or "" if match[3] else "", _body(match)
            )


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
    for parent, handle, options in _MOUNT.findall(code) if ".add_" in code else ():
        given = _GIVEN_NAME.search(options)
        yield Declaration(given[1] if given else "", parent, handle, handle)
    yield from (Declaration("", called or custom) for called, custom in _UNFOLLOWED.findall(code))


_COBRA = re.compile(r"(?:(\w+)\s*(:?=)\s*)?&?cobra\.Command\{[^{}]*?\bUse:\s*[\"`]([\w:-]+)")
_ADD_COMMAND = re.compile(r"(\w+)\.AddCommand\(((?:[^()]|\([^()]*\))*+)")


def _go(code: str) -> Iterator[Declaration]:
    """Cobra. A command in a local variable goes by the name of the function that makes it."""
    for block in re.split(r"^(?=func |var )", code, flags=re.MULTILINE) if "Command" in code else ():
        function = match[1] if (match := re.match(r"func (\w+)", block)) else ""
        made = list(_COBRA.finditer(block))
        local = {made[0][1]: function} if len(made) == 1 and made[0][2] != "=" else {}
        for command in made:
            yield Declaration(command[3], "", local.get(command[1], command[1] or ""), _body(command))
        for parent, children in _ADD_COMMAND.findall(block):
            for child in filter(str.strip, re.sub(r"\([^()]*\)", "", children).split(",")):
                yield Declaration("", local.get(parent, parent), child.strip().rpartition(".")[2])


_CLAP_ITEM = re.compile(
    r"derive\([^)]*\b(?:Parser|Subcommand|Args|StructOpt)\b.*?\b(enum|struct) \w+[^{;]*\{(.*?)^\}", re.S | re.M
)
_CLAP_VARIANT = re.compile(r"^ {4}([A-Z]\w*)(?=\s*[{(,])", re.MULTILINE)
_CLAP_FIELD = re.compile(r"\blong\s*[,)](?:(?!\n\s*(?:pub\S* )?\w+:).){0,600}\n\s*(?:pub\S* )?(\w+):", re.DOTALL)


def _rust(code: str) -> Iterator[Declaration]:
    for kind, members in _CLAP_ITEM.findall(code):
        for variant in _CLAP_VARIANT.finditer(members) if kind == "enum" else ():
            yield Declaration(kebab(variant[1]), body=_body(variant))
        yield from (Declaration(f"--{kebab(field[1])}") for field in _CLAP_FIELD.finditer(members))


def _thor(code: str) -> Iterator[Declaration]:
    for match in re.finditer(r"^\s*(?:method_|class_)?option[ (]+[:\"']+([\w-]+)", code, re.MULTILINE):
        yield Declaration(f"--{kebab(match[1])}", body=_body(match))


def _yargs(code: str) -> Iterator[Declaration]:
    for match in re.finditer(r"\.option\(\s*[\"']([a-z][\w-]+)[\"']\s*,\s*\{", code):
        yield Declaration(f"--{kebab(match[1])}", body=_body(match))


_ALIASES = r"[aA]lias(?:es)?\s*[=:(]\s*(?:\[\]string)?([\[{(][^\]})]*|[\"'][\w-]+[\"'])"
_DASHED = r"""\(\s*(?:["']-\w["'],\s*)?["'](?:-\w,? )?--([a-z][\w-]+)"""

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
