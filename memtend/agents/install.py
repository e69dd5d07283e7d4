"""Adds memtend's hooks and MCP server to an agent's settings, and takes them out again."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from memtend.agents.documents import Document, Keys
from memtend.agents.settings_file import SettingsFile
from memtend.agents.setups import Setup
from memtend.errors import UsageError

NAME = "memtend"  # of the program and of the server
AS_MODULE = ["-P", "-m", NAME]  # without -P, a repository's own folder of that name would be run
HOOK_WORDS = ["agent", "hook"]
SERVER_WORDS = ["mcp"]

_SHELL_OPERATOR = re.compile(r"[;&|\n]")


@dataclass(frozen=True)
class Hook:
    """One of memtend's hooks, as it is found in the settings."""

    event: str
    keys: Keys
    program: list[str]


class Installation:
    """memtend's place in one agent's settings: those of the repository at `root`, or with none, the user's.

    `add` and `remove` only plan their edits, and `save` makes them.
    """

    def __init__(self, setup: Setup, root: Path | None) -> None:
        self.setup, self.root = setup, root
        self.hooks_file = SettingsFile(setup.hooks, root)
        self.servers_file = self.hooks_file if setup.servers is setup.hooks else SettingsFile(setup.servers, root)
        self._server_keys = (setup.servers_key, NAME)
        self._files_with_us = set(filter(self._is_in, [self.hooks_file, self.servers_file]))

    @property
    def is_present(self) -> bool:
        """Whether the settings had any of our hooks, or our server, when they were read."""
        return bool(self._files_with_us)

    @property
    def changed_files(self) -> list[SettingsFile]:
        return [file for file in dict.fromkeys([self.hooks_file, self.servers_file]) if file.is_changed]

    def hooks(self) -> list[Hook]:
        """Return our hooks, in the order of the file."""
        found = []
        for event in self.hooks_file.expect(("hooks",), dict):
            for keys in self._handlers(event):
                if program := _program_of_hook(self.hooks_file.document.get(*keys, "command")):
                    found.append(Hook(event, keys, program))
        return found

    def server_program(self) -> list[str] | None:
        """Return the words that start memtend for our MCP server, if that is registered."""
        server = self.servers_file.expect(self._server_keys[:1], dict).get(NAME)
        if not isinstance(server, dict) or not isinstance(server.get("args"), list):
            return None
        return _program_before(SERVER_WORDS, [str(word) for word in (server.get("command"), *server["args"])])

    def add(self, program: Sequence[str]) -> None:
        """Add what is missing, and point what is there at this program. The user's other changes to it are kept."""
        self._add_hooks(program)
        self._add_server(program)

    def remove(self) -> None:
        """Remove our hooks and our server."""
        if self.server_program():
            self.servers_file.remove(self._server_keys)
        file, hooks = self.hooks_file, self.hooks()
        for hook in reversed(hooks):
            is_alone_in_group = self.setup.has_groups and len(file.document.get(*hook.keys[:-1])) == 1
            file.remove(hook.keys[:-2] if is_alone_in_group else hook.keys)
        if hooks and file.document.value == self.setup.required:
            for key in self.setup.required:
                if not file.was_there((key,)):
                    file.remove((key,))

    def save(self) -> None:
        """Write the changed files, or none of them if one cannot be written."""
        for file in self.changed_files:
            file.require_writable()
        for file in self.changed_files:
            file.save()
            if file not in self._files_with_us or not self._is_in(file):  # a repair keeps the first one
                file.save_receipt()

    def _is_in(self, file: SettingsFile) -> bool:
        return bool((file is self.hooks_file and self.hooks()) or (file is self.servers_file and self.server_program()))

    def _handlers(self, event: str) -> Iterator[Keys]:
        document = self.hooks_file.document
        for entry in _entries(document, ("hooks", event)):
            yield from _entries(document, (*entry, "hooks")) if self.setup.has_groups else [entry]

    def _add_hooks(self, program: Sequence[str]) -> None:
        file, hooks = self.hooks_file, self.hooks()
        command = shlex.join([*program, *HOOK_WORDS])
        for key, value in self.setup.required.items():
            file.add((key,), value)
        for hook in hooks:
            if _needs_updating(hook.program, program):
                file.document.set((*hook.keys, "command"), command)
        for event, tools in self.setup.events.items():
            if any(hook.event == event for hook in hooks):
                continue
            handler = {"command": command, **self.setup.handler}
            entry = {"matcher": tools} if tools else {}
            position = len(file.expect(("hooks", event), list))
            file.add(("hooks", event, position), entry | ({"hooks": [handler]} if self.setup.has_groups else handler))

    def _add_server(self, program: Sequence[str]) -> None:
        file, found = self.servers_file, self.server_program()
        server = {"command": program[0], "args": [*program[1:], *SERVER_WORDS]}
        if found is None and NAME in file.expect(self._server_keys[:1], dict):
            raise UsageError(f"{file.path} has a server called {NAME} that does not run `memtend mcp`; rename it")
        if found is None:
            file.add(self._server_keys, {**server, **self.setup.server})
        elif _needs_updating(found, program):
            for key, value in server.items():
                if file.document.get(*self._server_keys, key) != value:
                    file.document.set((*self._server_keys, key), value)


def own_program(*, is_shared: bool) -> list[str]:
    """Return the words that start this installation of memtend.

    A bare name works on a teammate's machine too, so it is used if it leads here. The user's own settings outlive an
    active virtual environment, so they do not count on its PATH.
    """
    scripts = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    script = shutil.which(NAME, path=os.pathsep.join(scripts))
    if script is None:
        return [Path(sys.executable).as_posix(), *AS_MODULE]
    on_path = shutil.which(NAME)
    if on_path and Path(on_path).samefile(script) and (is_shared or not is_in_active_environment()):
        return [NAME]
    return [Path(script).as_posix()]


def is_in_active_environment() -> bool:
    """Whether memtend is in a virtual environment that this shell has activated."""
    return sys.prefix in (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))


def _entries(document: Document, keys: Keys) -> list[Keys]:
    value = document.get(*keys)
    return [(*keys, index) for index in range(len(value))] if isinstance(value, list) else []


def _program_of_hook(command: object) -> list[str] | None:
    """A command that also does something else is the user's own, and is left alone."""
    if not isinstance(command, str):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    is_compound = _SHELL_OPERATOR.search(command) and shlex.join(words) != command
    return None if is_compound else _program_before(HOOK_WORDS, words)


def _program_before(arguments: list[str], words: list[str]) -> list[str] | None:
    program = words[: -len(arguments)]
    is_ours = program and words[len(program) :] == arguments and PurePath(program[-1]).stem == NAME
    return program if is_ours else None


def _needs_updating(found: Sequence[str], program: Sequence[str]) -> bool:
    """Whether it is another command of the kind that we write. One such as `uv run memtend` is the user's choice."""
    return found != program and found[1:] in ([], AS_MODULE) and not found[0].startswith("$")
