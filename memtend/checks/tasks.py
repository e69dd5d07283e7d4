"""Decides whether the manifest that governs a command, such as `make seed`, has its task."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import filter as matching
from functools import cache, cached_property

from memtend.checks.base import Context
from memtend.checks.invocations import CommandClaim, working_folders
from memtend.code.manifests import parse, table
from memtend.code.runners import FORMATS, UNREADABLE, RunnerFormat, Targets, near_miss, read_makefile, successor
from memtend.code.shell import TaskCall
from memtend.git import Snapshot
from memtend.git.past import Loss
from memtend.git.paths import name, parent, upwards
from memtend.models import Finding, Status

_MAKEFILE_GENERATORS = ("CMakeLists.txt", "Makefile.am", "Makefile.in", "Makefile.PL", "configure", "configure.ac")


class _Manifests:
    """One runner's manifests in a repository, each read once."""

    def __init__(self, format: RunnerFormat, snapshot: Snapshot) -> None:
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


class Tasks:
    """The tasks of one runner."""

    def __init__(self, runner: str, context: Context) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._manifests = _Manifests(FORMATS[runner], context.snapshot)
        self._read = cache(self._manifests.format.read)
        self._loss = cache(self._find_loss)

    def check(self, claim: CommandClaim, call: TaskCall) -> Iterator[Finding]:
        files = self._governing(claim, call)
        present = [file for file in files if file in self._snapshot.paths.files]
        if not files or self._may_run(claim, call, present):
            return
        if loss := next(filter(None, (self._loss(file, call.name.text) for file in files)), None):
            if not self._is_installed(call, loss):
                yield self._removed(claim, call, loss, present)
        elif present and not self._is_file(call, present[0]):
            yield from self._never_defined(claim, call, present[0])

    def _governing(self, claim: CommandClaim, call: TaskCall) -> list[str]:
        """The manifests that the command may read or once read, nearest first."""
        if call.package:
            return self._members(call.package)
        folders = working_folders(claim, call.folder, self._snapshot)
        if call.file:
            files = [posixpath.normpath(posixpath.join(folder, call.file)) for folder in folders]
        else:
            if call.runner != "make":
                folders = [above for folder in folders for above in upwards(folder)]
            elif any(posixpath.join(f, n) in self._snapshot.paths for f in folders for n in _MAKEFILE_GENERATORS):
                return []
            files = [file for folder in folders for file in self._manifests.possible_in(folder)]
        known = [
            f for f in dict.fromkeys(files) if f in self._snapshot.paths.files or self._snapshot.history.touching(f)
        ]
        # npm and just stop at the first manifest that they meet.
        nearest = next((n for n, file in enumerate(known) if file in self._snapshot.paths.files), len(known))
        return known[: nearest + 1] if _is_pinned(claim, call) and call.runner != "mise" else known

    def _members(self, selector: str) -> list[str]:
        """The workspace member with that name or folder, if there is exactly one."""
        found = []
        for file in self._manifests.files:
            if (name(selector) in (text := self._snapshot.read(file)) or name(selector) in file) and parent(file):
                package = str(table(parse(file, text)).get("name"))
                if selector.removeprefix("./") in (package, name(package), parent(file)):
                    found.append(file)
        return found if len(found) == 1 else []

    def _may_run(self, claim: CommandClaim, call: TaskCall, present: list[str]) -> bool:
        task = call.name.text
        if any(self._manifests.targets(file).may_accept(task) for file in present):
            return True
        if call.runner == "mise" and self._is_mise_file_task(task):
            return True
        # People leave out the `cd`, so any manifest with the task may be the one meant.
        return not _is_pinned(claim, call) and any(
            task in self._manifests.targets(f).bodies for f in self._manifests.files
        )

    def _is_mise_file_task(self, task: str) -> bool:
        script = re.compile(rf"tasks/{re.escape(task.replace(':', '/'))}(\.\w+|/_default)?$")
        return any("mise" in file and script.search(file) for file in self._snapshot.paths.files)

    def _find_loss(self, manifest: str, task: str) -> Loss | None:
        def holds(text: str) -> bool:
            return task in text and task in self._read(text).bodies

        files = [manifest, *self._manifests.included_by(manifest)]
        loss = next(filter(None, (self._snapshot.past.loss(file, holds) for file in files)), None)
        # A manifest that git now ignores is generated or private, not gone.
        return None if loss and not loss.after and self._snapshot.ignored([loss.path]) else loss

    def _is_installed(self, call: TaskCall, loss: Loss) -> bool:
        """Whether a binary or a file answers to the name of a script that is gone, as in `pnpm eslint`."""
        if call.runner != "npm" or not call.has_fallback:
            return False
        task, package = call.name.text, parse(loss.path, self._snapshot.read(loss.path))
        named = [key for part in ("dependencies", "devDependencies", "bin") for key in table(package, part)]
        wraps_namesake = self._read(loss.before).bodies[task].split()[:1] == [task]
        is_default = task == "start" and posixpath.join(parent(loss.path), "server.js") in self._snapshot.paths
        return wraps_namesake or is_default or task in map(name, named) or self._is_file(call, loss.path)

    def _is_file(self, call: TaskCall, manifest: str) -> bool:
        """make builds, and Bun runs, a file of that name without being told how."""
        siblings = self._snapshot.paths.children(parent(manifest)) if call.runner == "make" or call.has_fallback else []
        return any(re.fullmatch(rf"{call.name.text}\.(c|cc|cpp|sh|[jt]sx?)", name(file)) for file in siblings)

    def _removed(self, claim: CommandClaim, call: TaskCall, loss: Loss, present: list[str]) -> Finding:
        new = successor(call.name.text, self._read(loss.before).bodies, self._read(loss.after).bodies)
        is_current = any(new in self._manifests.targets(file).bodies for file in present)
        return claim.removed(call.name, self._manifests.format.noun, loss, new if is_current else None, self._context)

    def _never_defined(self, claim: CommandClaim, call: TaskCall, manifest: str) -> Iterator[Finding]:
        detail = f"{manifest} has no {self._manifests.format.noun} {call.name.text}"
        if call.has_fallback:
            return
        if claim.is_guess:
            yield claim.finding(Status.UNVERIFIED, detail, paths=(manifest,))
            return
        real = near_miss(call.name.text, self._manifests.targets(manifest).bodies)
        detail += f"; it has {real}" if real else ""
        yield self._context.contradict(claim, detail, manifest, claim.respelling(call.name, real))


def _is_pinned(claim: CommandClaim, call: TaskCall) -> bool:
    """Whether the command itself says where it runs."""
    return bool(claim.folders or call.folder or call.file or call.package)
