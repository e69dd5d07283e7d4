"""The coding agents: which have memtend in their settings, and whether its hook would run and answer.

A command from the settings is only looked up. The one that is run is this installation's own.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memtend.agents.install import AS_MODULE, HOOK_WORDS, NAME, Installation
from memtend.agents.settings_file import SettingsFile
from memtend.agents.setups import CLAUDE, CODEX, GEMINI, HOOK_SECONDS, SETUPS, Place, Setup
from memtend.doctor.result import Diagnosis, Observation, diagnose
from memtend.errors import MemtendError
from memtend.git import Git

_CLAUDE_LOCAL = Place(".claude/settings.local.json", "")

# Each is a setting, the value or the list's entry that switches us off, and what it switches off.
_SWITCHES: dict[str, list[tuple[tuple[str, ...], bool | str, str]]] = {
    CLAUDE.name: [(("disableAllHooks",), True, "hooks are"), (("disabledMcpjsonServers",), NAME, "the server is")],
    CODEX.name: [
        (("features", "hooks"), False, "hooks are"),
        (("mcp_servers", NAME, "enabled"), False, "the server is"),
    ],
    GEMINI.name: [
        (("hooksConfig", "enabled"), False, "hooks are"),
        (("hooksConfig", "disabled"), NAME, "hooks are"),
        (("mcp", "excluded"), NAME, "the server is"),
    ],
}


def check_agents(repositories: Sequence[Path]) -> Iterator[Diagnosis]:
    """Check the user's settings for each agent, and those of each repository."""
    roots = [root for root in dict.fromkeys(repositories) if not Git(root).is_bare]
    is_installed = False
    for setup in SETUPS.values():
        for root in (None, *roots):
            try:
                installation = Installation(setup, root)
            except MemtendError as error:  # no garden depends on it
                yield from diagnose(f"agent {setup.name}", [("warning", str(error))])
                continue
            if installation.is_present:
                is_installed = True
                yield from diagnose(f"agent {setup.name}", _check_installation(installation, roots))
    if is_installed:
        yield from diagnose("agent hook", _check_hook(roots[0] if roots else Path.cwd()))
    else:
        yield Diagnosis("agent hook", "skipped", "no agent has it (`memtend agent install`)")


def _check_installation(installation: Installation, roots: Sequence[Path]) -> Iterator[Observation]:
    setup, root, hooks = installation.setup, installation.root, installation.hooks()
    server = installation.server_program()
    where = f"in {root}" if root else "in your own settings"
    fix = f"run `memtend agent install {setup.name}{'' if root else ' --user'}`"
    observations: list[Observation] = []
    missing = [f"the {event} hook" for event in setup.events if all(hook.event != event for hook in hooks)]
    if server is None:
        missing.append("the MCP server")
    if missing:
        observations.append(("warning", f"half installed {where}, without {', '.join(missing)}; {fix}"))
    for program in dict.fromkeys(words[0] for words in (*(hook.program for hook in hooks), server) if words):
        if not _resolves(program, root):
            observations.append(("fault", f"the command {where} is {program}, which cannot be found; {fix}"))
    projects: Sequence[Path | None] = [root] if root or not roots else roots
    for project in projects:
        observations += _switched_off(setup, project)
    if setup is CODEX:
        observations += _unapproved_in_codex(installation)
    if not observations:
        yield "ok", f"the hooks and the MCP server are {where}"
    yield from dict.fromkeys(observations)


def _resolves(program: str, root: Path | None) -> bool:
    if re.search(r"[$=]", program):  # only the agent's shell can tell
        return True
    program = os.path.expanduser(program)
    return shutil.which(str((root or Path.home()) / program) if "/" in program else program) is not None


def _switched_off(setup: Setup, root: Path | None) -> Iterator[Observation]:
    """Read the agent's own switches. An administrator's managed settings are not read."""
    places = [(setup.servers if setup is CODEX else setup.hooks, scope) for scope in dict.fromkeys([root, None])]
    if setup is CLAUDE and root:
        places.insert(0, (_CLAUDE_LOCAL, root))
    files = list(filter(None, (_readable(place, scope) for place, scope in places)))
    for keys, off, subject in _SWITCHES.get(setup.name, ()):
        file = next((file for file in files if file.document.get(*keys) is not None), None)  # the nearest one wins
        if file and _is_off(file.document.get(*keys), off):
            yield "warning", f"{subject} switched off by `{'.'.join(keys)}` in {file.path}"


def _is_off(value: Any, off: bool | str) -> bool:
    return value is off or (isinstance(value, list) and off in value)


def _unapproved_in_codex(installation: Installation) -> Iterator[Observation]:
    """Codex records an approval under the hook's place in its file. Whether it is still current, only Codex knows."""
    user = _readable(CODEX.servers, None)
    if user is None:
        return
    for hook in installation.hooks():
        event = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", hook.event).lower()
        key = f"{installation.hooks_file.path}:{event}:{hook.keys[2]}:{hook.keys[4]}"
        state = ("hooks", "state", key)
        if not user.document.get(*state, "trusted_hash") or user.document.get(*state, "enabled") is False:
            yield "warning", f"Codex skips the hooks in {installation.hooks_file.path} until you approve them in /hooks"


def _readable(place: Place, root: Path | None) -> SettingsFile | None:
    try:
        return SettingsFile(place, root)
    except MemtendError:
        return None


def _check_hook(folder: Path) -> Iterator[Observation]:
    """Send the hook the event with which a session starts."""
    event = {"hook_event_name": "SessionStart", "session_id": f"doctor-{secrets.token_hex(8)}", "cwd": str(folder)}
    command = [sys.executable, *AS_MODULE, *HOOK_WORDS]
    try:
        result = subprocess.run(
            command, input=json.dumps(event), capture_output=True, text=True, timeout=HOOK_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise MemtendError(f"it gave no answer in {HOOK_SECONDS} seconds, which is all that an agent waits") from None
    if result.returncode or "error:" in result.stderr:
        yield "fault", f"it failed in {folder}: {result.stderr[-400:]}"
    elif not result.stdout:
        yield "ok", f"it answers in {folder}, and has nothing to tell an agent"
    elif "incomplete" in json.loads(result.stdout)["systemMessage"]:
        yield "warning", f"it answers in {folder}, but its check is incomplete; run `memtend check` there"
    else:
        yield "ok", f"it answers in {folder}, and would warn an agent; `memtend check` shows of what"
