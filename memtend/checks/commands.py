"""Claims that a command can be run.

    Note:     Run `make seed` first.
    Change:   The Makefile's target `seed` is renamed to `populate`.
    Finding:  stale: the target seed (Makefile) was renamed to populate in 1a2b3c4
    Repair:   Run `make populate` first.

The witness depends on what the command asks for:

    make seed           a task in the manifest of make, just, npm, Task or mise
    shop sync --all     the project's own program, and its subcommands and flags (see `programs`)
    yarn test           the file by which a package manager is known (see `dependencies`)
    rake seed           for any other tool, a word in the files that are named after it
"""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import product

from memtend.checks.base import Context
from memtend.checks.dependencies import check_managers
from memtend.checks.invocations import CommandClaim, command_claims, working_folders
from memtend.checks.lost_names import replacement_in_line
from memtend.checks.mentions import Mentions
from memtend.checks.programs import Program, ProgramInterface, Programs
from memtend.code.languages import is_source, is_test, lines_with, without_prose
from memtend.code.manifests import parse, table
from memtend.code.runners import FORMATS, UNREADABLE, RunnerFormat, Targets, near_miss, read_makefile, successor
from memtend.code.shell import ProgramCall, TaskCall, ToolCall, Word, Words, has_reader
from memtend.code.words import spellings, whole
from memtend.git import Snapshot
from memtend.git.past import Loss
from memtend.git.paths import name, parent, upwards
from memtend.models import Finding, Status

_ProgramUse = tuple[CommandClaim, ProgramCall]
_NOT_FROM_THE_BUILD = ("module", "npx", "bunx", "uvx")  # these run source files, or fetch what is missing
_ARGUMENT = re.compile(r"(?:--)?[A-Za-z][\w:-]{2,}")
_MAX_CHANGES_READ = 6

_MAKEFILE_GENERATORS = ("CMakeLists.txt", "Makefile.am", "Makefile.in", "Makefile.PL", "configure", "configure.ac")


class CommandChecker:
    kind = "command"

    def extract(self, mentions: Mentions) -> Iterator[CommandClaim]:
        return command_claims(mentions)

    def check(self, claims: Sequence[CommandClaim], context: Context) -> Iterator[Finding]:
        tasks = {runner: _TaskRunner(runner, context) for runner in FORMATS}
        programs: list[_ProgramUse] = []
        tools: list[tuple[CommandClaim, ToolCall]] = []
        for claim in claims:
            if isinstance(claim.call, TaskCall):
                yield from tasks[claim.call.runner].check(claim, claim.call)
            elif not working_folders(claim, None, context.snapshot):
                continue
            elif isinstance(claim.call, ToolCall):
                tools.append((claim, claim.call))
            else:
                programs.append((claim, claim.call))
        if programs:
            yield from _check_programs(programs, context)
        yield from check_managers(tools, context)
        yield from _check_tools([(claim, call) for claim, call in tools if not has_reader(call.name.text)], context)


class _TaskFiles:
    """One runner's manifests in a repository, each read once."""

    def __init__(self, format: RunnerFormat, snapshot: Snapshot) -> None:
        self.format = format
        self._snapshot = snapshot
        self._targets: dict[str, Targets] = {}

    @cached_property
    def files(self) -> list[str]:
        paths = self._snapshot.paths
        files = []
        for ending in self.format.names:
            files += [file for file in paths.ending_in(ending) if file in paths.files]
        return files

    def possible_in(self, folder: str) -> list[str]:
        return [posixpath.join(folder, name) for name in self.format.names]

    def targets(self, file: str) -> Targets:
        """A file's tasks, with those of the files that it includes."""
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
            for found in fnmatch.filter(self._snapshot.paths.children(parent(path)), path) or [path]:
                if found not in seen:
                    targets |= self._read(found, folder, seen)
        return targets


class _TaskRunner:
    """Decides whether the manifest that governs a command, such as `make seed`, has its task."""

    def __init__(self, runner: str, context: Context) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._task_files = _TaskFiles(FORMATS[runner], context.snapshot)
        self._read = cache(self._task_files.format.read)
        self._loss = cache(self._find_loss)

    def check(self, claim: CommandClaim, call: TaskCall) -> Iterator[Finding]:
        files = self._governing(claim, call)
        present = [file for file in files if file in self._snapshot.paths.files]
        if not files or self._may_run(claim, call, present):
            return
        losses = (self._loss(file, call.name.text) for file in files)
        if loss := next(filter(None, losses), None):
            if not self._is_installed(call, loss):
                yield self._removed(claim, call, loss, present)
        elif present and not self._is_file(call, present[0]):
            yield from self._never_defined(claim, call, present[0])

    def _governing(self, claim: CommandClaim, call: TaskCall) -> list[str]:
        """The manifests that the command may read or once read, nearest first."""
        if call.package:
            return self._members(call.package)
        paths, history = self._snapshot.paths, self._snapshot.history
        possible = dict.fromkeys(self._possible_files(claim, call))
        known = [file for file in possible if file in paths.files or history.touching(file)]
        if _is_pinned(claim, call) and call.runner != "mise":
            # npm and just stop at the first manifest that they meet.
            for index, file in enumerate(known):
                if file in paths.files:
                    return known[: index + 1]
        return known

    def _possible_files(self, claim: CommandClaim, call: TaskCall) -> list[str]:
        folders = working_folders(claim, call.folder, self._snapshot)
        if call.file:
            return [posixpath.normpath(posixpath.join(folder, call.file)) for folder in folders]
        if call.runner == "make" and any(map(self._generates_makefile, folders)):
            return []
        files = []
        for folder in folders:
            searched = [folder] if call.runner == "make" else upwards(folder)
            for place in searched:
                files += self._task_files.possible_in(place)
        return files

    def _generates_makefile(self, folder: str) -> bool:
        return any(posixpath.join(folder, generator) in self._snapshot.paths for generator in _MAKEFILE_GENERATORS)

    def _members(self, selector: str) -> list[str]:
        """The workspace member with that name or folder, if there is exactly one."""
        found = []
        for file in self._task_files.files:
            text = self._snapshot.read(file)
            if (name(selector) in text or name(selector) in file) and parent(file):
                package = str(table(parse(file, text)).get("name"))
                if selector.removeprefix("./") in (package, name(package), parent(file)):
                    found.append(file)
        return found if len(found) == 1 else []

    def _may_run(self, claim: CommandClaim, call: TaskCall, present: list[str]) -> bool:
        task = call.name.text
        if any(self._task_files.targets(file).may_accept(task) for file in present):
            return True
        if call.runner == "mise" and self._is_mise_file_task(task):
            return True
        if _is_pinned(claim, call):
            return False
        # People leave out the `cd`, so any manifest with the task may be the one meant.
        return any(task in self._task_files.targets(file).bodies for file in self._task_files.files)

    def _is_mise_file_task(self, task: str) -> bool:
        script = re.compile(rf"tasks/{re.escape(task.replace(':', '/'))}(\.\w+|/_default)?$")
        return any("mise" in file and script.search(file) for file in self._snapshot.paths.files)

    def _find_loss(self, manifest: str, task: str) -> Loss | None:
        def holds(text: str) -> bool:
            return task in text and task in self._read(text).bodies

        for file in [manifest, *self._task_files.included_by(manifest)]:
            if loss := self._snapshot.past.loss(file, holds):
                # A manifest that git now ignores is generated or private, not gone.
                is_ignored = not loss.after and self._snapshot.ignored([loss.path])
                return None if is_ignored else loss
        return None

    def _is_installed(self, call: TaskCall, loss: Loss) -> bool:
        """Whether a binary or a file answers to the name of a script that is gone, as in `pnpm eslint`."""
        if call.runner != "npm" or not call.has_fallback:
            return False
        task, package = call.name.text, parse(loss.path, self._snapshot.read(loss.path))
        named = table(package, "dependencies") | table(package, "devDependencies") | table(package, "bin")
        wraps_namesake = self._read(loss.before).bodies[task].split()[:1] == [task]
        is_default = task == "start" and posixpath.join(parent(loss.path), "server.js") in self._snapshot.paths
        return wraps_namesake or is_default or task in map(name, named) or self._is_file(call, loss.path)

    def _is_file(self, call: TaskCall, manifest: str) -> bool:
        """Whether a source file has the task's name. make builds it, and Bun runs it, without being told how."""
        siblings = self._snapshot.paths.children(parent(manifest)) if call.runner == "make" or call.has_fallback else []
        return any(re.fullmatch(rf"{call.name.text}\.(c|cc|cpp|sh|[jt]sx?)", name(file)) for file in siblings)

    def _removed(self, claim: CommandClaim, call: TaskCall, loss: Loss, present: list[str]) -> Finding:
        new = successor(call.name.text, self._read(loss.before).bodies, self._read(loss.after).bodies)
        is_current = any(new in self._task_files.targets(file).bodies for file in present)
        return claim.removed(call.name, self._task_files.format.noun, loss, new if is_current else None, self._context)

    def _never_defined(self, claim: CommandClaim, call: TaskCall, manifest: str) -> Iterator[Finding]:
        detail = f"{manifest} has no {self._task_files.format.noun} {call.name.text}"
        if call.has_fallback:
            return
        if claim.is_guess:
            yield claim.finding(Status.UNVERIFIED, detail, paths=(manifest,))
            return
        real = near_miss(call.name.text, self._task_files.targets(manifest).bodies)
        detail += f"; it has {real}" if real else ""
        yield self._context.contradict(claim, detail, manifest, claim.repair(call.name, real))


def _is_pinned(claim: CommandClaim, call: TaskCall) -> bool:
    """Whether the command itself says where it runs."""
    return bool(claim.folders or call.folder or call.file or call.package)


def _check_programs(uses: list[_ProgramUse], context: Context) -> Iterator[Finding]:
    programs = Programs(context.snapshot)
    known: dict[Program, list[tuple[CommandClaim, Words]]] = defaultdict(list)
    unknown: list[_ProgramUse] = []
    for claim, call in uses:
        # `cargo run` names no program, and runs the only one.
        program = programs.current.get(call.name.text) if call.name.text else programs.only("rust")
        if program:
            known[program].append((claim, call.arguments))
        elif call.name.text and call.launcher not in _NOT_FROM_THE_BUILD:
            unknown.append((claim, call))
    for program, arguments in known.items():
        yield from ProgramInterface(program, programs.current.values(), context).check(arguments)
    removals = programs.removals({call.name.text for _, call in unknown})
    for claim, call in unknown:
        if removal := removals.get(call.name.text):
            if removal.successor or _is_unmistakable(call):
                yield claim.removed(call.name, "program", removal.loss, removal.successor, context)
        elif call.launcher == "cargo" and programs.knows_all_crates and not claim.is_guess:
            real = near_miss(call.name.text, programs.current)
            detail = f"no crate has a binary {call.name.text}" + (f"; there is {real}" if real else "")
            yield context.contradict(claim, detail, "Cargo.toml", claim.repair(call.name, real))


def _is_unmistakable(call: ProgramCall) -> bool:
    """Whether the words can only be a command. A program called `server` is gone, but "server started" never ran it."""
    return bool(call.launcher) or "-" in call.name.text or any(word.text.startswith("-") for word in call.arguments)


def _check_tools(uses: list[tuple[CommandClaim, ToolCall]], context: Context) -> Iterator[Finding]:
    """For tools with no reader: the arguments that a tool's own files once declared, and no longer mention."""
    if not uses:
        return
    own = [file for file in context.snapshot.history.paths.files if is_source(file) and not is_test(file)]
    files_of = cache(partial(_files_of, known=own))
    for claim, call in uses:
        for word in _arguments(call):
            yield from _check_argument(claim, word, files_of(call.name.text), context)


def _check_argument(claim: CommandClaim, word: Word, files: frozenset[str], context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    bare = word.text.rpartition(":")[2]  # without its namespace
    texts = [snapshot.read(file) for file in files if file in snapshot.paths.files]
    if not texts or any(spelling in text for text, spelling in product(texts, spellings(bare))):
        return
    changes = snapshot.index.removals([bare], among=lambda file: file in files).get(bare, [])
    for loss in map(snapshot.past.around, changes[:_MAX_CHANGES_READ]):
        if _declares(word.text, loss.path, loss.before) or _declares(bare, loss.path, loss.before):
            new = replacement_in_line(word.text, loss)
            is_current = new and any(whole(new).search(text) for text in texts)
            noun = "flag" if bare.startswith("-") else "task"
            yield claim.removed(word, noun, loss, new if is_current else None, context)
            return


def _arguments(call: ToolCall) -> list[Word]:
    """Its first word that could name a task and, for a script, its flags."""
    words = [word for word in call.arguments if _ARGUMENT.fullmatch(word.text)]
    tasks = [word for word in words if not word.text.startswith("-") and word.text != "run"]
    return tasks[:1] + [word for word in words if word.text.startswith("-") and "/" in call.name.text]


def _files_of(tool: str, known: list[str]) -> frozenset[str]:
    """The files, past or present, that are named after a tool: `Rakefile`, `build.gradle`, `tox.ini`, or a script."""
    if "/" in tool and not tool.endswith("w"):
        return frozenset(file for file in known if f"/{file}".endswith(f"/{tool.removeprefix('./')}"))
    stem = name(tool).removesuffix("w")  # a wrapper, such as `gradlew`
    word = re.escape(stem)
    own = rf"(?:^|/)\.?{word}(?:file(?:\.\w+)?|\.(?:jsonc?|toml|ini|exs)|/Fastfile)$"
    named = rf"(?i){own}|\.{word}(?:\.kts)?$|^\.?{word}(?:-config)?\.ya?ml$"  # deeper YAML is mostly workflows
    return frozenset(file for file in known if stem[1:] in file and re.search(named, file))


def _declares(word: str, path: str, text: str) -> bool:
    """Whether a line gives the word as a key, a label, a function or the first argument of a call."""
    word = re.escape(word)
    declaring = re.compile(
        rf"""^\s*(?:[\w-]+\|)*["']?{word}["']?(?:\|[\w-]+)*\s*(?:[:=)]|\(\))"""
        rf"""|(?:task|lane|def|function|register\S*?|\[\w+)[ (:.]+["']?{word}(?![\w-])"""
    )
    return any(declaring.search(line) for line in lines_with(word.replace("\\", ""), without_prose(path, text)))
