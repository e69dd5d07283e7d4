"""Splits a line of shell into its commands, and tells what each asks for: a task from a manifest, or a program."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)|\\\r?\n|(?P<redirect>\d?>>?&?\s*[^\s;&|]+)|(?P<end>&&|\|\|?|[;&\n])"""
    r"""|(?P<word>(?:"[^"]*"|'[^']*'|<[^<>\n]*>|\[[^\[\]\n]*\]|\$\([^()]*\)|\w\|\w|[^\s;&|])+)"""
)
_PREAMBLE = re.compile(r"[$%❯]|[A-Za-z_]\w*=.*|sudo|time|env|exec", re.DOTALL)

_NAME = re.compile(r"[A-Za-z][\w-]*(:+[\w-]+)*")
_PLACEHOLDER = re.compile(
    r"(^|[-_:])(foo|bar|baz|x+|xyz|name|my|your|some(thing)?)($|[-_:])|^(target|recipe|script|task|command|cmd)s?$"
    r"|^[A-Z_]+$|[a-z]Name$"
)
_BUILT = re.compile(r"(?:\./)?(?:[\w.-]+/)*?(?:bin|build|dist|out|target/(?:debug|release))/([\w-]+)|\./([\w-]+)")
_NODE_BUILT_INS = frozenset(
    """add approve-builds audit bin cache ci config create dedupe deploy dlx doctor env exec explain fetch global help
    i import info init install licenses link list login ls node outdated pack patch plugin pm prune publish rebuild
    remove rm root self-update set setup store uninstall unlink up update upgrade version view why x""".split()
)
_BUILT_INS = {
    "pnpm": _NODE_BUILT_INS,
    "yarn": _NODE_BUILT_INS - {"deploy"} | {"check", "workspaces"},
    "bun": _NODE_BUILT_INS | {"build", "test", "repl"},
    "mise": _NODE_BUILT_INS | {"fmt", "generate", "lock", "sync", "tasks", "trust", "use", "watch"},
}
_EVERYDAY_TOOLS = frozenset(
    """apt awk bash brew cat chmod const cp curl def docker echo export find fn for from func gh git grep if import
    kubectl let ls mkdir mv pip pytest return rm ruff sed sh source ssh tail touch type var""".split()
)


class Word(NamedTuple):
    """One word of a command, and where it starts in the text that holds the command."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Words = tuple[Word, ...]


class Command(NamedTuple):
    """One command of a line, without its prompt, variables or `sudo`."""

    words: Words
    folders: tuple[str, ...]  # where each `cd` earlier on the line went


@dataclass(frozen=True)
class TaskCall:
    """A request for a task in a manifest: `make test`, `npm run build`."""

    runner: str  # a key of `runners.FORMATS`
    name: Word
    folder: str | None = None
    file: str | None = None
    package: str | None = None  # a workspace member
    has_fallback: bool = False  # the name may be something other than a task, so mere absence proves nothing


@dataclass(frozen=True)
class ProgramCall:
    """A run of a program that may be the project's own: `shop sync --all`, `./bin/shop`, `uv run shop`."""

    name: Word
    arguments: Words
    launcher: str = ""  # the tool that runs it, or `path` for a built file


@dataclass(frozen=True)
class ToolCall:
    """Any command, as a tool and its arguments: `rake seed`, `./scripts/dev.sh start`, `pnpm install`."""

    name: Word
    arguments: Words


Call = TaskCall | ProgramCall | ToolCall


def commands(line: str, start: int) -> Iterator[Command]:
    """Split a line of shell into its commands. `start` is the line's offset, from which each word's is counted."""
    folders: tuple[str, ...] = ()
    for words in _split(line, start):
        while words and _PREAMBLE.fullmatch(words[0].text):
            words = words[1:]
        if words and words[0].text in ("cd", "pushd"):
            folders += (words[1].text.strip("\"'") if words[1:] else "~",)
        elif words:
            yield Command(words, folders)


def calls(words: Words) -> Iterator[Call]:
    """Yield each way to read a command. The repository decides which of them, if any, it knows."""
    tool = words[0].text
    if tool not in _EVERYDAY_TOOLS and re.fullmatch(r"[\w./-]+", tool):
        yield ToolCall(words[0], words[1:])
    if tool in _READERS:
        yield from _READERS[tool](words)
    elif built := _BUILT.fullmatch(tool):
        name = built[1] or built[2]
        yield ProgramCall(Word(words[0].end - len(name), name), words[1:], "path")
    elif tool not in _EVERYDAY_TOOLS:
        yield from _program(words, "")


def has_reader(tool: str) -> bool:
    """Return whether `calls` knows this tool's own syntax."""
    return tool in _READERS


def _split(line: str, start: int) -> Iterator[Words]:
    if line.startswith("(") and line.endswith(")"):
        line, start = line[1:-1], start + 1
    words: list[Word] = []
    for token in _TOKEN.finditer(line, len("> ") if line.startswith("> ") else 0):
        if token["word"]:
            words.append(Word(start + token.start(), token["word"]))
        elif token["end"]:
            yield tuple(words)
            words = []
    yield tuple(words)


@dataclass(frozen=True)
class _Syntax:
    """A tool's options. Any other may swallow the next word or change its meaning, so nothing is read past it."""

    switches: str
    valued: dict[str, str] = field(default_factory=dict)  # each option, and what its value is

    def read(self, words: Words) -> tuple[dict[str, str], list[Word]]:
        """The options' values by meaning, and the other words."""
        values: dict[str, str] = {}
        operands: list[Word] = []
        rest = iter(words)
        for word in rest:
            option, equals, value = word.text.partition("=")
            if option in self.valued:
                values[self.valued[option]] = (value if equals else next(rest, word).text).strip("\"'")
            elif not option.startswith("-"):
                if not equals:  # `NAME=value` sets a variable
                    operands.append(word)
            elif not re.fullmatch(self.switches, option):
                break
        return values, operands


def _meaning(**options: str) -> dict[str, str]:
    """Turn `folder="-C --cd"` into `{"-C": "folder", "--cd": "folder"}`."""
    meanings: dict[str, str] = {}
    for meaning, names in options.items():
        meanings |= dict.fromkeys(names.split(), meaning)
    return meanings


_MAKE = _Syntax(r"-[Bkns]+|-j.*|--silent", _meaning(folder="-C --directory", file="-f --file"))
_JUST = _Syntax(r"-[nqv]|--(dry-run|quiet|yes)", _meaning(file="-f --justfile"))
_TASK = _Syntax(r"-[fpsvw]|--(force|silent|watch)", _meaning(folder="-d --dir", file="-t --taskfile"))
_MISE = _Syntax(r"-[fq]|--force", _meaning(folder="-C --cd"))
_NPM = _Syntax(r"-s|--silent", _meaning(folder="--prefix", package="-w --workspace"))
_NODE = _Syntax(r"-s|--(silent|bun|watch|hot)", _meaning(folder="-C --dir --cwd", package="-F --filter"))
_PYTHON = _Syntax(
    r"-[qy]|--(frozen|locked|no-sync|all-extras|dev|yes)", _meaning(other="--with --extra --group --python --package")
)


def _program(words: Words, launcher: str) -> Iterator[Call]:
    if words and re.fullmatch(r"[a-z][a-z0-9_-]*", words[0].text) and words[0].text not in _EVERYDAY_TOOLS:
        yield ProgramCall(words[0], words[1:], launcher)


def _task(runner: str, names: list[Word], values: dict[str, str], has_fallback: bool = False) -> Iterator[Call]:
    for name in names:
        if not _NAME.fullmatch(name.text) or _PLACEHOLDER.search(name.text):
            return
        yield TaskCall(runner, name, values.get("folder"), values.get("file"), values.get("package"), has_fallback)


def _may_be_english(operands: list[Word]) -> bool:
    """As in "make tests pass", or a target followed by its description."""
    return any(word.text.isalpha() for word in operands[1:2])


def _make(words: Words) -> Iterator[Call]:
    values, targets = _MAKE.read(words[1:])
    return _task("make", targets, values, _may_be_english(targets))


def _just(words: Words) -> Iterator[Call]:
    values, operands = _JUST.read(words[1:])
    return _task("just", operands[:1], values, _may_be_english(operands))  # the rest may be the recipe's arguments


def _taskfile(words: Words) -> Iterator[Call]:
    values, operands = _TASK.read(words[1:])
    return _task("task", operands[:1], values, _may_be_english(operands))


def _mise(words: Words) -> Iterator[Call]:
    values, operands = _MISE.read(words[1:])
    is_run = bool(operands) and operands[0].text in ("run", "r")
    names = operands[1:2] if is_run else [word for word in operands[:1] if word.text not in _BUILT_INS["mise"]]
    return _task("mise", names, values, has_fallback=True)  # to the user's global tasks


def _npm(words: Words) -> Iterator[Call]:
    values, operands = _NPM.read(words[1:])
    if not operands or any(word.text in ("--if-present", "--workspaces", "-ws") for word in words):
        return
    if operands[0].text in ("run", "run-script"):
        yield from _task("npm", operands[1:2], values)
    elif operands[0].text in ("test", "start"):
        yield from _task("npm", operands[:1], values, has_fallback=operands[0].text == "start")


def _node(words: Words) -> Iterator[Call]:
    """pnpm, Yarn and Bun, which run an installed binary when no script has the name."""
    tool = words[0].text
    values, operands = _NODE.read(words[1:])
    if operands[2:] and operands[0].text == "workspace":
        values, operands = {"package": operands[1].text}, operands[2:]
    if not operands or any(word.text == "--if-present" for word in words):
        return
    is_run = operands[0].text == "run"
    if operands[0].text in ("exec", "dlx", "x"):
        yield from _program(words[words.index(operands[0]) + 1 :], tool)
    elif is_run or operands[0].text not in _BUILT_INS[tool]:
        names = operands[1:2] if is_run else operands[:1]
        for name in names:
            is_script = ":" in name.text or (is_run and tool == "pnpm")  # no binary has a colon in its name
            yield from _task("npm", [name], values, has_fallback=not is_script)


def _environment(words: Words) -> Iterator[Call]:
    """`uv run shop`, `bundle exec shop`."""
    if words[1:] and words[1].text in ("run", "exec"):
        yield from _launched(words[1:], words[0].text)


def _launched(words: Words, launcher: str = "") -> Iterator[Call]:
    """`uvx shop`, `npx shop`: the first operand is a command of its own."""
    _, operands = _PYTHON.read(words[1:])
    if not operands:
        return
    name = operands[0]
    command = words[words.index(name) :]
    if name.text in _READERS:
        yield from calls(command)
    else:
        yield ToolCall(name, command[1:])
        yield from _program(command, launcher or words[0].text)


def _python(words: Words) -> Iterator[Call]:
    if words[1:] and words[1].text == "-m":
        yield from _program(words[2:], "module")


def _cargo(words: Words) -> Iterator[Call]:
    texts = [word.text for word in words]
    end = texts.index("--") if "--" in texts else len(texts)
    if "--bin" in texts[: end - 1] and texts[1] in ("run", "build", "test", "check"):
        name = words[texts.index("--bin") + 1]
        if not _PLACEHOLDER.search(name.text):
            arguments = words[end + 1 :] if texts[1] == "run" else ()
            yield from _program((name, *arguments), "cargo")
    elif texts[1:end] in (["run"], ["run", "--release"], ["run", "-q"], ["run", "--quiet"]) and words[end + 1 :]:
        yield ProgramCall(Word(words[0].start, ""), words[end + 1 :], "cargo")


def _go(words: Words) -> Iterator[Call]:
    if len(words) < 3 or words[1].text != "run":
        return
    if found := re.fullmatch(r"\./cmd/([\w-]+)(/|/main\.go)?", words[2].text):
        yield ProgramCall(Word(words[2].start + found.start(1), found[1]), words[3:], "module")


_READERS: dict[str, Callable[[Words], Iterator[Call]]] = {
    "make": _make,
    "just": _just,
    "task": _taskfile,
    "mise": _mise,
    "npm": _npm,
    "cargo": _cargo,
    "go": _go,
    **dict.fromkeys(("pnpm", "yarn", "bun"), _node),
    **dict.fromkeys(("uv", "poetry", "pdm", "pipenv", "bundle"), _environment),
    **dict.fromkeys(("uvx", "npx", "bunx"), _launched),
    **dict.fromkeys(("python", "python3"), _python),
}
