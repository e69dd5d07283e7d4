"""The programs that a project installs or builds, and whether each still takes a subcommand or a flag."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import chain, takewhile
from typing import NamedTuple

from memtend.checks.base import Context
from memtend.checks.invocations import CommandClaim
from memtend.code.languages import is_config, is_foreign, is_test, without_prose
from memtend.code.manifests import canonical, parse, requirements, table
from memtend.code.runners import successor
from memtend.code.shell import Word, Words
from memtend.code.subcommands import ANYWHERE, LANGUAGES, ROOT, CommandTree, Declaration
from memtend.code.words import spellings
from memtend.git import Snapshot
from memtend.git.past import Loss
from memtend.git.paths import name, parent
from memtend.models import Finding

_MANIFESTS = {"pyproject.toml": "python", "package.json": "javascript", "Cargo.toml": "rust"}
_BY_LAYOUT = {
    "go": re.compile(r"(?P<home>(?:.*/)?cmd/(?P<name>[\w-]+))/main\.go"),
    "rust": re.compile(r"(?P<home>(?:.*/)?src/bin/(?P<name>[\w-]+)(?:\.rs|(?=/)))(?:/main\.rs)?"),
    "ruby": re.compile(r"(?P<home>(?:.*/)?exe/(?P<name>[\w-]+))"),
}
_SCRIPT_TABLES = ("project.scripts", "project.gui-scripts", "tool.poetry.scripts", "tool.pdm.scripts")
_MAX_CHANGES_READ = 4

_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_:-]+")
_FLAG = re.compile(r"--?[a-z][a-z0-9_-]+(?==|$)")
_FROM_THE_LIBRARY = ("help", "version", "completion", "--help", "--version")
_MAX_SOURCE_CHANGES_READ = 30


class Program(NamedTuple):
    """Where the code of one of the project's programs is."""

    language: str
    root: str  # the folder that holds its code
    home: str = ""  # the file or folder that belongs to it alone


class RemovedProgram(NamedTuple):
    """The change that removed a program, and the name that it has now, if any."""

    loss: Loss
    successor: str | None


class Programs:
    """Finds the programs that a project installs or builds, now and in the past."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def current(self) -> dict[str, Program]:
        """The programs that the project has now, by name."""
        found: dict[str, Program] = {}
        for file in self._own_files:
            found.update(self._by_layout(file))
        for file in self._manifests:
            found |= dict.fromkeys(self._declared_now(file), self._program_of(file))
        return found

    def only(self, language: str) -> Program | None:
        """Return the project's program in that language, if it has exactly one."""
        programs = {program for program in self.current.values() if program.language == language}
        return programs.pop() if len(programs) == 1 else None

    @cached_property
    def knows_all_crates(self) -> bool:
        """Whether every crate can be read, so that a binary which none has does not exist."""
        crates = [file for file in self._manifests if name(file) == "Cargo.toml"]
        readable = all(parse(file, self._snapshot.read(file)) for file in crates)
        return "Cargo.toml" in crates and readable and ".gitmodules" not in self._snapshot.paths

    def removals(self, names: Collection[str]) -> dict[str, RemovedProgram]:
        """Return what became of those of the names that were programs once. Ask for all at once."""
        if not names:
            return {}
        found = dict(self._undeclared(names)) | dict(self._deleted(names))
        mentions = self._snapshot.sources.mentioning(found)
        removed = {}
        for program, (loss, new) in found.items():
            if not self._may_be_supplied(program, [file for file in mentions[program] if file != loss.path]):
                removed[program] = RemovedProgram(loss, new if new in self.current else None)
        return removed

    def _may_be_supplied(self, program: str, mentions: list[str]) -> bool:
        """Whether a script, a dependency or a build step that cannot be followed may still give the program."""
        if any(path in self._snapshot.paths.files for path in self._snapshot.paths.named(program)):
            return True
        supplying = re.compile(
            rf"""(?:-o|install|binary:|name\s*[:=])[ \t]+\S*\b{program}(?![\w-])|["']{program}\s*[=><"']"""
        )
        builds = [file for file in mentions if is_config(file) or name(file) == "setup.py"]
        for file in builds:
            lines = self._snapshot.sources.code(file).splitlines()
            if any(supplying.search(line) and f"cmd/{program}" not in line for line in lines):
                return True
        return False

    def _deleted(self, names: Collection[str]) -> Iterator[tuple[str, RemovedProgram]]:
        """The programs whose main file has gone."""
        history = self._snapshot.history
        for file in sorted(history.paths.named("main.go") + history.paths.under("src/bin")):
            for program, place in self._by_layout(file):
                if program in names and place.home not in self._snapshot.paths:
                    fate = self._snapshot.renames.fate(file)
                    new = next((new for new, _ in self._by_layout(fate.successor or "")), None)
                    if new or not fate.successor:
                        yield program, RemovedProgram(Loss(file, fate.commit), new)

    def _undeclared(self, names: Collection[str]) -> Iterator[tuple[str, RemovedProgram]]:
        """The programs that a manifest has stopped naming."""
        removals = self._snapshot.index.removals(names, among=lambda file: file in self._manifests)
        for program, changes in removals.items():
            for loss in map(self._snapshot.past.around, changes[:_MAX_CHANGES_READ]):
                before, after = _declared(loss.path, loss.before), _declared(loss.path, loss.after)
                if program in before.keys() - after.keys() and not self._may_depend_on(program, loss.path):
                    yield program, RemovedProgram(loss, successor(program, before, after))
                    break

    def _may_depend_on(self, program: str, manifest: str) -> bool:
        required = requirements(manifest, self._snapshot.read(manifest))
        return required is None or any(requirement.name == canonical(program) for requirement in required)

    def _by_layout(self, file: str) -> Iterator[tuple[str, Program]]:
        """The program that a file is by its place alone."""
        for language, layout in _BY_LAYOUT.items():
            if match := layout.fullmatch(file):
                root = re.sub(r"/?(cmd|src/bin|exe)/[^/]+$", "", match["home"])
                yield match["name"], Program(language, root, match["home"])
        if name(file) == "go.mod" and posixpath.join(parent(file), "main.go") in self._snapshot.paths:
            for module in re.findall(r"^module +(\S+?)(?:/v\d+)?\s*$", self._snapshot.read(file), re.MULTILINE):
                yield name(module), Program("go", parent(file))

    def _declared_now(self, file: str) -> list[str]:
        text = self._snapshot.read(file)
        names = list(_declared(file, text))
        if name(file) == "Cargo.toml" and posixpath.join(parent(file), "src/main.rs") in self._snapshot.paths:
            package = table(parse(file, text), "package").get("name")
            if package and "src/main.rs" not in _declared(file, text).values():
                names.append(package)
        return [program for program in names if isinstance(program, str)]

    def _program_of(self, manifest: str) -> Program:
        return Program(_MANIFESTS[name(manifest)], parent(manifest))

    @cached_property
    def _manifests(self) -> list[str]:
        files = chain.from_iterable(map(self._snapshot.paths.named, _MANIFESTS))
        return sorted((file for file in files if not is_foreign(file)), key=len)

    @cached_property
    def _own_files(self) -> list[str]:
        """The files that may be programs by their place alone."""
        paths = self._snapshot.paths
        files = [
            file for file in paths.files if file.endswith(("main.go", "go.mod")) or "bin/" in file or "exe/" in file
        ]
        return sorted(file for file in files if not is_foreign(file) and not is_test(parent(file)))


class _Missing(NamedTuple):
    """A subcommand at a place in the tree, or a `--flag`."""

    name: str
    place: str = ANYWHERE

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")


class ProgramInterface:
    """Decides whether one of the project's programs still takes a subcommand or a flag.

    Only a removal counts as proof: plugins, wrappers and generated code can add what no source declares.
    """

    def __init__(self, program: Program, others: Collection[Program], context: Context) -> None:
        self._program = program
        self._language = LANGUAGES[program.language]
        self._foreign_homes = tuple(f"{other.home}/" for other in others if other.home and other != program)
        self._context = context
        self._snapshot = context.snapshot
        self._declarations = cache(self._parse)
        self._may_live_on = cache(self._find_in_code)

    def check(self, uses: Sequence[tuple[CommandClaim, Words]]) -> Iterator[Finding]:
        """Yield a finding for the first argument of each command that the program has dropped."""
        suspects = []
        for claim, arguments in uses:
            suspects += [(claim, word, missing) for word, missing in self._missing(arguments)]
        losses = self._losses({missing for _, _, missing in suspects})
        reported = set()
        for claim, word, missing in suspects:
            loss = losses.get(missing)
            if loss and claim not in reported:
                reported.add(claim)
                noun = "flag" if word.text.startswith("-") else "subcommand"
                yield claim.removed(word, noun, loss, self._successor(word, missing, loss), self._context)

    def _missing(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        yield from self._missing_subcommand(arguments)
        for word in takewhile(lambda word: word.text != "--", arguments):
            match = _FLAG.match(word.text)
            if match and (word.text.startswith("--") or self._program.language == "go"):  # Go's take one dash
                flag = "--" + match[0].lstrip("-")
                if flag not in _FROM_THE_LIBRARY and not self._may_live_on(flag):
                    yield Word(word.start, match[0]), _Missing(flag)

    def _missing_subcommand(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        place = ROOT
        for word in takewhile(lambda word: _SUBCOMMAND.fullmatch(word.text), arguments):
            if self._tree.is_leaf(place) or word.text in _FROM_THE_LIBRARY:
                return
            reached = self._tree.step(place, word.text)
            if reached is None:
                if self._tree.is_complete(place) or not self._may_live_on(word.text):
                    yield word, _Missing(word.text, place)
                return
            place = reached

    def _find_in_code(self, name: str) -> bool:
        """Whether the name may live on in an unknown idiom: as any string, or as an identifier among declarations."""
        stem = _longest_part(name).encode()
        uses_kong = any(b"kong" in self._sources[file] for file in self._declaring)
        if self._program.language != "go" or uses_kong:  # Go's other libraries make no names from identifiers
            for file in self._declaring:
                if stem in self._sources[file].lower() and _is_identifier_in(name, self._code(file)):
                    return True
        files = (file for file, content in self._sources.items() if stem in content)
        # The text is tried first, since taking out its comments is slow.
        return any(
            _is_string_in(name, self._snapshot.read(file)) and _is_string_in(name, self._code(file)) for file in files
        )

    def _losses(self, wanted: set[_Missing]) -> dict[_Missing, Loss]:
        losses = {missing: self._loss(missing) for missing in wanted}
        return {missing: loss for missing, loss in losses.items() if loss and not self._has_moved_out(missing.name)}

    def _loss(self, missing: _Missing) -> Loss | None:
        """The newest change after which a file no longer declared it."""
        past = self._snapshot.past
        found = self._snapshot.index.removals(spellings(missing.name), self._is_own).values()
        changes = sorted(set().union(*found), key=lambda change: change.position)
        # One that moved to another parent is still spelt out in its file, so no word was dropped.
        present = [file for file in self._declaring if self._declares(file, self._code(file), _Missing(missing.name))]
        past.prefetch_around(changes[:_MAX_SOURCE_CHANGES_READ])
        for loss in map(past.around, changes[:_MAX_SOURCE_CHANGES_READ]):
            if self._declares(loss.path, loss.before, missing):
                loss = past.through_rename(loss)
                if not self._declares(loss.path, loss.after, missing):
                    return loss
        moves = (past.loss(file, partial(self._declares, file, missing=missing)) for file in present)
        return next(filter(None, moves), None)

    def _declares(self, path: str, text: str, missing: _Missing) -> bool:
        if _longest_part(missing.name) not in text.lower() or not self._language.marker.search(text.encode()):
            return False
        return any(self._is_match(found, missing) for found in self._declarations(path, text))

    def _is_match(self, found: Declaration, missing: _Missing) -> bool:
        if found.is_flag or missing.is_flag:
            return found.name == missing.name
        return self._tree.declares(found, missing.place, missing.name)

    def _has_moved_out(self, name: str) -> bool:
        """Whether another package of the repository, which the program may draw on, declares it."""
        files = self._snapshot.paths.files if self._program.root else ()
        outside = sorted(file for file in files if self._is_source(file) and not self._is_own(file))
        return any(
            self._declares(file, content.decode(errors="replace"), _Missing(name))
            for file, content in self._snapshot.contents(outside)
            if self._language.marker.search(content)
        )

    def _successor(self, word: Word, missing: _Missing, loss: Loss) -> str | None:
        def bodies(text: str) -> dict[str, str]:
            declared = self._declarations(loss.path, text)
            return {found.name: found.body for found in declared if found.name and found.is_flag == missing.is_flag}

        new = successor(missing.name, bodies(loss.before), bodies(loss.after))
        if not new:
            return None
        if missing.is_flag:
            as_written = new if word.text.startswith("--") else new.removeprefix("-")
            return as_written if self._may_live_on(new) else None
        return new if self._tree.step(missing.place, new) else None

    def _parse(self, path: str, text: str) -> list[Declaration]:
        return self._language.declarations(without_prose(path, text))

    def _code(self, file: str) -> str:
        return self._snapshot.sources.code(file)

    def _is_source(self, file: str) -> bool:
        if not file.endswith(self._language.extensions) or f"{file}/".startswith(self._foreign_homes):
            return False
        return not is_test(file) and not is_foreign(file)

    def _is_own(self, file: str) -> bool:
        return file.startswith(posixpath.join(self._program.root, "")) and self._is_source(file)

    @cached_property
    def _tree(self) -> CommandTree:
        declarations = []
        for file in self._declaring:
            declarations += self._language.declarations(self._code(file))
        return CommandTree(declarations)

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        return dict(self._snapshot.contents(sorted(filter(self._is_own, self._snapshot.paths.files))))

    @cached_property
    def _declaring(self) -> list[str]:
        """The program's files that use a command-line library."""
        return [file for file, content in self._sources.items() if self._language.marker.search(content)]


def _declared(file: str, text: str) -> dict[str, str]:
    """Each program that a manifest names, with its entry point."""
    marker = "scripts" if name(file) == "pyproject.toml" else r'\[\[bin|"bin"'
    if not re.search(marker, text):  # much quicker than parsing
        return {}
    document = table(parse(file, text))
    binaries = document.get("bin")
    if isinstance(binaries, str):
        binaries = {name(str(document.get("name"))): binaries}
    elif isinstance(binaries, list):
        binaries = {str(table(entry).get("name")): table(entry).get("path", "") for entry in binaries}
    entries = dict(table(binaries))
    for keys in _SCRIPT_TABLES:
        entries |= table(document, *keys.split("."))
    return {program: str(entry) for program, entry in entries.items()}


def _longest_part(name: str) -> str:
    """What every spelling contains, case aside."""
    return max(_parts(name), key=len)


def _is_identifier_in(name: str, code: str) -> bool:
    unquoted = re.sub(r""""[^"\n]*"|'[^'\n]*'""", "", code).lower()
    return bool(re.search(rf"(?<![a-z0-9]){'[-_]?'.join(_parts(name))}(?![a-z0-9])", unquoted))


def _is_string_in(name: str, code: str) -> bool:
    opening, closing = r"""(?:["'`](?:no-)?|--(?:no-|\[no-\])?)""", r"""(?:["'`=/,]| [<\[A-Z])"""
    return bool(re.search(opening + "[-_]".join(_parts(name)) + closing, code))


def _parts(name: str) -> list[str]:
    return re.split(r"[-_]", name.removeprefix("--").removeprefix("no-"))
