"""The programs that a project installs or builds, now and in the past."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from memtend.code.languages import is_config, is_foreign, is_test
from memtend.code.manifests import canonical, parse, requirements, table
from memtend.code.runners import successor
from memtend.git import Snapshot
from memtend.git.past import Loss
from memtend.git.paths import name, parent

_MANIFESTS = {"pyproject.toml": "python", "package.json": "javascript", "Cargo.toml": "rust"}
_BY_LAYOUT = {
    "go": re.compile(r"(?P<home>(?:.*/)?cmd/(?P<name>[\w-]+))/main\.go"),
    "rust": re.compile(r"(?P<home>(?:.*/)?src/bin/(?P<name>[\w-]+)(?:\.rs|(?=/)))(?:/main\.rs)?"),
    "ruby": re.compile(r"(?P<home>(?:.*/)?exe/(?P<name>[\w-]+))"),
}
_MAX_CHANGES_READ = 4


class Program(NamedTuple):
    language: str
    root: str  # the folder that holds its code
    home: str = ""  # the file or folder that belongs to it alone


class RemovedProgram(NamedTuple):
    loss: Loss
    successor: str | None


class Programs:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def current(self) -> dict[str, Program]:
        found = {program: place for file in self._own_files for program, place in self._laid_out(file)}
        for file in self._manifests:
            found |= dict.fromkeys(self._declared_now(file), self._program_of(file))
        return found

    def only(self, language: str) -> Program | None:
        programs = {program for program in self.current.values() if program.language == language}
        return programs.pop() if len(programs) == 1 else None

    @cached_property
    def knows_all_crates(self) -> bool:
        crates = [file for file in self._manifests if name(file) == "Cargo.toml"]
        readable = all(parse(file, self._snapshot.read(file)) for file in crates)
        return "Cargo.toml" in crates and readable and ".gitmodules" not in self._snapshot.paths

    def removals(self, names: Collection[str]) -> dict[str, RemovedProgram]:
        """For names that no program has now. Ask for all at once."""
        found = dict(self._undeclared(names)) | dict(self._deleted(names)) if names else {}
        mentions = self._snapshot.sources.mentioning(found)
        return {
            program: RemovedProgram(loss, new if new in self.current else None)
            for program, (loss, new) in found.items()
            if not self._may_be_supplied(program, [file for file in mentions[program] if file != loss.path])
        }

    def _may_be_supplied(self, program: str, mentions: list[str]) -> bool:
        """By a script, a dependency or a build step that we cannot follow."""
        if any(path in self._snapshot.paths.files for path in self._snapshot.paths.named(program)):
            return True
        supplying = re.compile(
            rf"""(?:-o|install|binary:|name\s*[:=])[ \t]+\S*\b{program}(?![\w-])|["']{program}\s*[=><"']"""
        )
        builds = [file for file in mentions if is_config(file) or name(file) == "setup.py"]
        lines = (line for file in builds for line in self._snapshot.sources.code(file).splitlines())
        return any(supplying.search(line) and f"cmd/{program}" not in line for line in lines)

    def _deleted(self, names: Collection[str]) -> Iterator[tuple[str, RemovedProgram]]:
        history = self._snapshot.history
        for file in sorted(history.paths.named("main.go") + history.paths.under("src/bin")):
            for program, place in self._laid_out(file):
                if program in names and place.home not in self._snapshot.paths:
                    fate = self._snapshot.renames.fate(file)
                    new = next((new for new, _ in self._laid_out(fate.successor or "")), None)
                    if new or not fate.successor:
                        yield program, RemovedProgram(Loss(file, fate.commit), new)

    def _undeclared(self, names: Collection[str]) -> Iterator[tuple[str, RemovedProgram]]:
        for program, changes in self._snapshot.index.removals(names, self._manifests.__contains__).items():
            for loss in map(self._snapshot.past.around, changes[:_MAX_CHANGES_READ]):
                before, after = _declared(loss.path, loss.before), _declared(loss.path, loss.after)
                if program in before.keys() - after.keys() and not self._may_depend_on(program, loss.path):
                    yield program, RemovedProgram(loss, successor(program, before, after))
                    break

    def _may_depend_on(self, program: str, manifest: str) -> bool:
        required = requirements(manifest, self._snapshot.read(manifest))
        return required is None or any(requirement.name == canonical(program) for requirement in required)

    def _laid_out(self, file: str) -> Iterator[tuple[str, Program]]:
        """The program that a file is by its place alone."""
        for language, layout in _BY_LAYOUT.items():
            if match := layout.fullmatch(file):
                yield (
                    match["name"],
                    Program(language, re.sub(r"/?(cmd|src/bin|exe)/[^/]+$", "", match["home"]), match["home"]),
                )
        if name(file) == "go.mod" and posixpath.join(parent(file), "main.go") in self._snapshot.paths:
            for module in re.findall(r"^module +(\S+?)(?:/v\d+)?\s*$", self._snapshot.read(file), re.MULTILINE):
                yield name(module), Program("go", parent(file))

    def _declared_now(self, file: str) -> list[str]:
        text = self._snapshot.read(file)
        names = list(_declared(file, text))
        if name(file) == "Cargo.toml" and posixpath.join(parent(file), "src/main.rs") in self._snapshot.paths:
            package = table(parse(file, text), "package").get("name")
            names += [package] if package and "src/main.rs" not in _declared(file, text).values() else []
        return [program for program in names if isinstance(program, str)]

    def _program_of(self, manifest: str) -> Program:
        return Program(_MANIFESTS[name(manifest)], parent(manifest))

    @cached_property
    def _manifests(self) -> list[str]:
        files = (file for manifest in _MANIFESTS for file in self._snapshot.paths.named(manifest))
        return sorted((file for file in files if not is_foreign(file)), key=len)

    @cached_property
    def _own_files(self) -> list[str]:
        files = (
            f for f in self._snapshot.paths.files if f.endswith(("main.go", "go.mod")) or "bin/" in f or "exe/" in f
        )
        return sorted(file for file in files if not is_foreign(file) and not is_test(parent(file)))


def _declared(file: str, text: str) -> dict[str, str]:
    """Each program that a manifest names, with its entry point."""
    if not re.search(r'\[\[bin|"bin"' if name(file) != "pyproject.toml" else "scripts", text):
        return {}
    document = table(parse(file, text))
    binaries = document.get("bin")
    if isinstance(binaries, str):
        binaries = {name(str(document.get("name"))): binaries}
    elif isinstance(binaries, list):
        binaries = {str(table(entry).get("name")): table(entry).get("path", "") for entry in binaries}
    scripts = [
        ("project", "scripts"),
        ("project", "gui-scripts"),
        ("tool", "poetry", "scripts"),
        ("tool", "pdm", "scripts"),
    ]
    tables = [table(binaries), *(table(document, *keys) for keys in scripts)]
    return {program: str(entry) for entries in tables for program, entry in entries.items()}
