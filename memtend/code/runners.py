"""The tasks that make, just, npm, Task and mise can run, read from their files without running them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from memtend.code.manifests import parse, strings, table

_SIMILAR = 0.8

_ASSIGNMENT = re.compile(r"^ *(?:(?:export|override) +)?([\w.-]+)[ \t]*[:?+]{0,2}=[ \t]*(.*)", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include[ \t]+(.+)", re.MULTILINE)
_RULE = re.compile(r"^(?!\t)((?:\$\([^()\n]*\)|[^:=\n])++)::?(?![:=])(.*(?:\n+\t.*)*)", re.MULTILINE)
_GENERATOR = re.compile(r"^(?!\t).*\$[({]eval\b|^\.DEFAULT *:|^\.RECIPEPREFIX", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({]([^(){}]*)[)}]")
_SETTINGS = re.compile(r"(^|[/.])env\b")
_MAX_NESTING = 6
_MAX_EXPANSION = 5000

_RECIPE = re.compile(
    r"^@?([A-Za-z_][\w-]*)(?:[ \t](?:\"[^\"\n]*\"|'[^'\n]*'|[^:\n])*+)?:(?!=)(.*(?:\n+[ \t].*)*)", re.M
)
_JUST_ALIAS = re.compile(r"^alias +([\w-]+) *:= *(\S+)", re.MULTILINE)
_JUST_MODULE = re.compile(r"^mod\?? +([\w-]+)", re.MULTILINE)
_JUST_IMPORT = re.compile(r"^import\?? +['\"](.+?)['\"]", re.MULTILINE)


@dataclass(frozen=True)
class Targets:
    """The tasks that one file defines. `a | b` gives those of both."""

    bodies: Mapping[str, str] = field(default_factory=dict)  # each name, and what it runs
    patterns: tuple[str, ...] = ()  # globs for the names that it may accept besides
    includes: tuple[str, ...] = ()

    def may_accept(self, name: str) -> bool:
        """Return whether the runner might run a task of that name."""
        return name in self.bodies or any(fnmatchcase(name, pattern) for pattern in self.patterns)

    def __or__(self, other: "Targets") -> "Targets":
        return Targets({**other.bodies, **self.bodies}, self.patterns + other.patterns)


UNREADABLE = Targets(patterns=("*",))


@dataclass(frozen=True)
class RunnerFormat:
    """Where one runner keeps its tasks, what it calls them, and how they are read."""

    noun: str
    names: tuple[str, ...]  # from the folder that it governs
    read: Callable[[str], Targets]


def successor(name: str, before: Mapping[str, str], after: Mapping[str, str]) -> str | None:
    """Return what one change renamed a task to, given the bodies of the tasks before and after it.

    That is the new name with the same body, or with a similar one if no other name came or went.
    """
    added = after.keys() - before.keys()
    body = before.get(name, "").strip()
    same = [new for new in added if body and after[new].strip() == body]
    if len(same) == 1:
        return same[0]
    if body and len(added) == 1 == len(before.keys() - after.keys()):
        (new,) = added
        if SequenceMatcher(None, body[:500], after[new].strip()[:500], autojunk=False).ratio() >= _SIMILAR:
            return new
    return None


def near_miss(name: str, names: Collection[str]) -> str | None:
    """Return the only name that differs by punctuation, word order, or one letter added, dropped or transposed."""
    near = [real for real in names if _is_typo(name.lower(), real.lower())]
    return near[0] if len(near) == 1 else None


def _is_typo(written: str, real: str) -> bool:
    ours, theirs = re.split(r"[-_:]", written), re.split(r"[-_:]", real)
    if "".join(ours) == "".join(theirs) or sorted(ours) == sorted(theirs):
        return True
    shorter, longer = sorted((written, real), key=len)
    if len(shorter) < 4 or re.findall(r"\d", written) != re.findall(r"\d", real):
        return False
    dropped = (longer[:n] + longer[n + 1 :] for n in range(len(longer)))
    swapped = (longer[:n] + longer[n + 1] + longer[n] + longer[n + 2 :] for n in range(len(longer) - 1))
    return shorter in (*dropped, *swapped)


def read_makefile(text: str) -> Targets:
    """Return a Makefile's targets, with its variables expanded as far as they can be without make."""
    text = re.sub(r"(?<!\\)#.*", "", re.sub(r"\\\r?\n", " ", text))
    variables: dict[str, str] = defaultdict(str)
    for name, value in _ASSIGNMENT.findall(text):
        variables[name] = f"{variables[name]} {value}".strip()
    bodies: dict[str, str] = {}
    patterns = ["*"] if _GENERATOR.search(text) else []
    for names, body in _RULE.findall(text):
        for name in _expanded(names, variables).replace("%", "*").split():
            if "*" in name:
                patterns.append(name)
            elif not name.startswith("."):
                bodies[name] = bodies.get(name, "") + body
    includes = []
    for line in _INCLUDE.findall(text):
        includes += _expanded(line, variables).split()
    return Targets(bodies, tuple(patterns), tuple(file for file in includes if not _SETTINGS.search(file)))


def _expanded(text: str, variables: dict[str, str]) -> str:
    """The text with its variables expanded, and a star for whatever only make could work out."""
    for _ in range(_MAX_NESTING):
        if "$" not in text:
            return text
        if len(text) > _MAX_EXPANSION:
            break
        text = _REFERENCE.sub(lambda match: variables.get(match[1], "*")[:_MAX_EXPANSION], text)
    return "*"


def _read_justfile(text: str) -> Targets:
    patterns = []
    for module in _JUST_MODULE.findall(text):
        patterns += [module, f"{module}::*"]
    if re.search(r"^set +fallback", text, re.MULTILINE):
        patterns.append("*")
    bodies = dict(_RECIPE.findall(text) + _JUST_ALIAS.findall(text))
    return Targets(bodies, tuple(patterns), tuple(_JUST_IMPORT.findall(text)))


def _read_package(text: str) -> Targets:
    package = parse("package.json", text)
    if package is None or not isinstance(package.get("scripts", {}), dict):
        return UNREADABLE
    return Targets({name: " ".join(strings(body)) for name, body in table(package, "scripts").items()})


def _read_taskfile(text: str) -> Targets:
    document = parse("Taskfile.yml", text)
    tasks = table(document, "tasks")
    if not tasks or "<<" in tasks:
        return UNREADABLE
    patterns = [name for name in tasks if "*" in name]
    for namespace, include in table(document, "includes").items():
        prefixes = [namespace, *strings(table(include).get("aliases"))]
        if "flatten" in table(include):
            patterns.append("*")
        else:
            patterns += prefixes + [f"{prefix}:*" for prefix in prefixes]
    return Targets(_with_aliases(tasks, "aliases", ("cmds", "cmd")), tuple(patterns))


def _read_mise(text: str) -> Targets:
    document = parse("mise.toml", text)
    if document is None or "includes" in table(document, "task_config"):
        return UNREADABLE
    return Targets(_with_aliases(table(document, "tasks"), "alias", ("run",)))


def _with_aliases(tasks: dict[str, object], alias_key: str, body_keys: tuple[str, ...]) -> dict[str, str]:
    """What each task runs. An alias runs the name of its task."""
    bodies = {}
    for name, task in tasks.items():
        for alias in strings(table(task).get(alias_key)):
            bodies[alias] = name
    for name, task in tasks.items():
        lines = strings(task)
        for key in body_keys:
            lines += strings(table(task).get(key))
        bodies[name] = "\n".join(lines)
    return bodies


FORMATS = {
    "make": RunnerFormat("target", ("GNUmakefile", "makefile", "Makefile"), read_makefile),
    "just": RunnerFormat("recipe", ("justfile", "Justfile", ".justfile", "JUSTFILE"), _read_justfile),
    "npm": RunnerFormat("script", ("package.json",), _read_package),
    "task": RunnerFormat(
        "task",
        tuple(
            """Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml
            Taskfile.dist.yml Taskfile.dist.yaml taskfile.dist.yml taskfile.dist.yaml""".split()
        ),
        _read_taskfile,
    ),
    "mise": RunnerFormat(
        "task",
        (
            "mise.toml",
            ".mise.toml",
            "mise/config.toml",
            ".mise/config.toml",
            ".config/mise/config.toml",
            ".config/mise.toml",
        ),
        _read_mise,
    ),
}
