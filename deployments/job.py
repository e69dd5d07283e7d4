"""The nightly garden as a job for the system's own scheduler: its command, its environment and its time."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import time
from pathlib import Path

from memtend.clients.keys import without_keys
from memtend.errors import UsageError
from memtend.home import Home
from memtend.secrets import without_credentials
from memtend.settings import Settings, user_file
from memtend.settings.keys import VARIABLE_PREFIX
from memtend.stores.agents import AGENTS
from memtend.text import plain

_SEARCH_PATHS = ("PATH", "PYTHONPATH")
_PLACES = ("MEMTEND_CONFIG", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "PREFECT_HOME", "MEM0_DIR", "SSL_CERT_FILE")
_ADDRESSES = ("PREFECT_API_URL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_USUAL_SECRETS = (
    *("MEMTEND_WEBHOOK", "TASKBOARD_TOKEN", "WAYMINDER_TOKEN"),
    *("PREFECT_API_KEY", "PREFECT_API_AUTH_STRING", "PREFECT_SERVER_API_AUTH_STRING"),
)

# For a scheduler that cannot read a file of variables itself. Its arguments are that file and then the command.
_LOAD_SECRETS = 'set -a; if [ -r "$1" ]; then . "$1"; fi; shift; exec "$@"'


@dataclass(frozen=True)
class Job:
    """What to run each night. Nothing in it is secret, since other users can often read a scheduler's files."""

    command: list[str]
    variables: dict[str, str]
    at: time
    home: Path
    secrets_file: Path
    missing_secrets: list[str]  # the names of those that are set here, and that the job would lack

    @classmethod
    def of(cls, arguments: Sequence[str], at: time, settings: Settings) -> "Job":
        """Return the job that runs memtend with these arguments, with the home and settings that it has now."""
        home, secrets_file = Home.open(), user_file().absolute().with_name("environment")
        variables, withheld = _carried_variables()
        variables = {"MEMTEND_HOME": str(home.path), **variables}
        # Not the `memtend` on the PATH, which may be another. Without -P, Python imports from the current folder.
        command = [sys.executable, "-P", "-m", "memtend", *arguments]
        for word in arguments:
            if "://" in word and _is_secret(word):
                raise UsageError(f"{without_credentials(word)} holds a credential; give that address in {user_file()}")
        for text in (*command, *variables.values(), str(secrets_file)):
            if plain(text) != text or "\n" in text:
                raise UsageError(f"a scheduler cannot be given {text!r}, which has a control character or is not UTF-8")
        secrets = {name for name in _secret_names(settings) if os.environ.get(name)} | withheld
        return cls(command, variables, at, home.path, secrets_file, sorted(secrets - _names_in(secrets_file)))

    @property
    def command_with_secrets(self) -> list[str]:
        """The command, behind a shell that first reads the file of secrets."""
        return ["/bin/sh", "-c", _LOAD_SECRETS, "memtend", str(self.secrets_file), *self.command]


def _carried_variables() -> tuple[dict[str, str], set[str]]:
    """Return the variables that the job gets from this environment, and the names of those too secret for that."""
    present = {name: value for name, value in os.environ.items() if value}
    carried, withheld = {}, set()
    for name in _SEARCH_PATHS:
        if folders := [folder for folder in present.get(name, "").split(os.pathsep) if os.path.isabs(folder)]:  # noqa: PTH117
            carried[name] = os.pathsep.join(dict.fromkeys(folders))
    agents_homes = re.findall(r"\$(\w+)", " ".join(agent.home for agent in AGENTS))
    for name in (*_PLACES, *agents_homes):
        if name in present:
            carried[name] = str(Path(present[name]).expanduser().absolute())
    of_settings = [f"{VARIABLE_PREFIX}{key.name}".upper() for key in fields(Settings)]
    for name in (*of_settings, *_ADDRESSES):
        if name not in present:
            continue
        if name in _USUAL_SECRETS or _is_secret(present[name]):
            withheld.add(name)
        else:
            carried[name] = present[name]
    return carried, withheld


def _is_secret(value: str) -> bool:
    return without_keys(value) != value or without_credentials(value) != value


def _secret_names(settings: Settings) -> set[str]:
    """The variables from which a garden may read a key or a token."""
    names = {*_USUAL_SECRETS, settings.api_key_env}
    for table in (settings.inbox, *settings.stores.values()):
        names |= {str(value) for key, value in table.items() if key.endswith("_env")}
    return names


def _names_in(secrets_file: Path) -> set[str]:
    try:
        return set(re.findall(r"(?m)^[ \t]*(\w+)=", secrets_file.read_text("utf-8", "replace")))
    except OSError:
        return set()
