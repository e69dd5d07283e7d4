"""The files in which task runners keep their tasks."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import filter as matching
from functools import cached_property

from memtend.checks.command.documents import parse, strings, table
from memtend.checks.command.makefile import read_makefile
from memtend.checks.command.targets import UNREADABLE, Targets
from memtend.repository import Snapshot
from memtend.repository.paths import parent

_RECIPE = re.compile(
    r"^@?([A-Za-z_][\w-]*)(?:[ \t](?:\"[^\"\n]*\"|'[^'\n]*'|[^:\n])*+)?:(?!=)(.*(?:\n+[ \t].*)*)", re.M
)
_JUST_ALIAS = re.compile(r"^alias +([\w-]+) *:= *(\S+)", re.MULTILINE)
_JUST_MODULE = re.compile(r"^mod\?? +([\w-]+)", re.MULTILINE)
_JUST_IMPORT = re.compile(r"^import\?? +['\"](.+?)['\"]", re.MULTILINE)


def _read_justfile(text: str) -> Targets:
    patterns = [pattern for module in _JUST_MODULE.findall(text) for pattern in (module, f"{module}::*")]
    if re.search(r"^set +fallback", text, re.MULTILINE):
        patterns.append("*")
    bodies = dict(_RECIPE.findall(text) + _JUST_ALIAS.findall(text))
    return Targets(bodies, tuple(patterns), tuple(_JUST_IMPORT.findall(text)))


def _read_package(text: str) -> Targets:
    if (package := parse("package.json", text)) is None or not isinstance(package.get("scripts", {}), dict):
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
        patterns += ["*"] if "flatten" in table(include) else [*prefixes, *(f"{prefix}:*" for prefix in prefixes)]
    return Targets(_with_aliases(tasks, "aliases", ("cmds", "cmd")), tuple(patterns))


def _read_mise(text: str) -> Targets:
    document = parse("mise.toml", text)
    if document is None or "includes" in table(document, "task_config"):
        return UNREADABLE
    return Targets(_with_aliases(table(document, "tasks"), "alias", ("run",)))


def _with_aliases(tasks: dict[str, object], alias_key: str, body_keys: tuple[str, ...]) -> dict[str, str]:
    bodies = {alias: name for name, task in tasks.items() for alias in strings(table(task).get(alias_key))}
    for name, task in tasks.items():
        bodies[name] = "\n".join(line for part in (task, *map(table(task).get, body_keys)) for line in strings(part))
    return bodies


@dataclass(frozen=True)
class Format:
    noun: str
    names: tuple[str, ...]  # from the folder that it governs
    read: Callable[[str], Targets]


FORMATS = {
    "make": Format("target", ("GNUmakefile", "makefile", "Makefile"), read_makefile),
    "just": Format("recipe", ("justfile", "Justfile", ".justfile", "JUSTFILE"), _read_justfile),
    "npm": Format("script", ("package.json",), _read_package),
    "task": Format(
        "task",
        tuple(
            f"{stem}{dist}.{end}"
            for dist in ("", ".dist")
            for stem in ("Taskfile", "taskfile")
            for end in ("yml", "yaml")
        ),
        _read_taskfile,
    ),
    "mise": Format(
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


class Manifests:
    """One runner's manifests in a repository, each read once."""

    def __init__(self, format: Format, snapshot: Snapshot) -> None:
        self.format = format
        self._snapshot = snapshot
        self._targets: dict[str, Targets] = {}

    @cached_property
    def files(self) -> list[str]:
        paths = self._snapshot.paths
        return [file for name in self.format.names for file in paths.ending_in(name) if file in paths.files]

    def possible_in(self, folder: str) -> list[str]:
        return [posixpath.join(folder, name) for name in self.format.names]

    def targets(self, file: str) -> Targets:
        """With those of the files that it includes."""
        if file not in self._targets:
            self._targets[file] = self._read(file, parent(file), set())
        return self._targets[file]

    def included_by(self, file: str) -> list[str]:
        seen: set[str] = set()
        self._read(file, parent(file), seen)
        return sorted(seen - {file})

    def _read(self, file: str, folder: str, seen: set[str]) -> Targets:
        seen.add(file)
        text = self._snapshot.read(file)
        targets = self.format.read(text) if text else UNREADABLE
        # make finds an include from where it runs; the others, from the including file.
        base = folder if self.format.read is read_makefile else parent(file)
        for include in targets.includes:
            path = posixpath.normpath(posixpath.join(base, include))
            for found in matching(self._snapshot.paths.children(parent(path)), path) or [path]:
                if found not in seen:
                    targets |= self._read(found, folder, seen)
        return targets
