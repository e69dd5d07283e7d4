"""The programs that a project installs or builds, and whether each still takes a subcommand or a flag."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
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

# WAS: The programs that a project installs or builds, now and in the past.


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


# WAS: Decides whether one of the project's own programs still takes a subcommand or a flag.


_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_:-]+")
_FLAG = re.compile(r"--?[a-z][a-z0-9_-]+(?==|$)")
_FROM_THE_LIBRARY = ("help", "version", "completion", "--help", "--version")
_MAX_SOURCE_CHANGES_READ = 30


class _Missing(NamedTuple):
    """A subcommand at a place in the tree, or a `--flag`."""

    name: str
    place: str = ANYWHERE

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")


class Interface:
    """Only a removal counts as proof: plugins, wrappers and generated code can add what no source declares."""

    def __init__(self, program: Program, others: Collection[Program], context: Context) -> None:
        self._program = program
        self._language = LANGUAGES[program.language]
        self._foreign_homes = tuple(f"{other.home}/" for other in others if other.home and other != program)
        self._context = context
        self._snapshot = context.snapshot
        self._declarations = cache(self._parse)
        self._is_spelt_out = cache(self._search)

    def check(self, uses: Sequence[tuple[CommandClaim, Words]]) -> Iterator[Finding]:
        suspects = [(claim, *found) for claim, arguments in uses for found in self._missing(arguments)]
        losses = self._losses({missing for _, _, missing in suspects})
        reported = set()
        for claim, word, missing in suspects:
            if (loss := losses.get(missing)) and claim not in reported:
                reported.add(claim)
                noun = "flag" if word.text.startswith("-") else "subcommand"
                yield claim.removed(word, noun, loss, self._successor(word, missing, loss), self._context)

    def _missing(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        yield from self._missing_subcommand(arguments)
        for word in takewhile(lambda word: word.text != "--", arguments):
            if (match := _FLAG.match(word.text)) and (word.text.startswith("--") or self._program.language == "go"):
                flag = "--" + match[0].lstrip("-")
                if flag not in _FROM_THE_LIBRARY and not self._is_spelt_out(flag):
                    yield Word(word.start, match[0]), _Missing(flag)

    def _missing_subcommand(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        place = ROOT
        for word in takewhile(lambda word: _SUBCOMMAND.fullmatch(word.text), arguments):
            if self._tree.is_leaf(place) or word.text in _FROM_THE_LIBRARY:
                return
            if (reached := self._tree.step(place, word.text)) is None:
                if self._tree.is_complete(place) or not self._is_spelt_out(word.text):
                    yield word, _Missing(word.text, place)
                return
            place = reached

    def _search(self, name: str) -> bool:
        """Whether the name may live on in an idiom that we do not know: as any string, or as an identifier nearby."""
        stem = _longest_part(name).encode()
        derives_names = self._program.language != "go" or any(b"kong" in self._sources[f] for f in self._declaring)
        nearby = (file for file in self._declaring if derives_names and stem in self._sources[file].lower())
        anywhere = (file for file, content in self._sources.items() if stem in content)
        return any(_is_identifier_in(name, self._code(file)) for file in nearby) or any(
            _is_string_in(name, self._snapshot.read(file)) and _is_string_in(name, self._code(file))
            for file in anywhere
        )

    def _losses(self, wanted: set[_Missing]) -> dict[_Missing, Loss]:
        losses = {missing: self._loss(missing) for missing in wanted}
        return {missing: loss for missing, loss in losses.items() if loss and not self._has_moved_out(missing.name)}

    def _loss(self, missing: _Missing) -> Loss | None:
        """The newest change after which a file no longer declared it."""
        past = self._snapshot.past
        found = self._snapshot.index.removals(spellings(missing.name), self._is_own).values()
        changes = sorted({change for changes in found for change in changes}, key=lambda change: change.position)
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
        before, after = (
            {d.name: d.body for d in self._declarations(loss.path, text) if d.name and d.is_flag == missing.is_flag}
            for text in (loss.before, loss.after)
        )
        new = successor(missing.name, before, after)
        if new and missing.is_flag:
            return new.removeprefix("" if word.text.startswith("--") else "-") if self._is_spelt_out(new) else None
        return new if new and self._tree.step(missing.place, new) else None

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
        return CommandTree(found for file in self._declaring for found in self._language.declarations(self._code(file)))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        return dict(self._snapshot.contents(sorted(filter(self._is_own, self._snapshot.paths.files))))

    @cached_property
    def _declaring(self) -> list[str]:
        return [file for file, content in self._sources.items() if self._language.marker.search(content)]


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
