"""Prefect's settings. It reads them once, as it is imported, so they are put in the environment first."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

from memtend.home import Home
from memtend.stores.agents import HOME_VARIABLES

_PATH_VARIABLES = ("MEMTEND_HOME", "MEMTEND_CONFIG", "PREFECT_HOME", *HOME_VARIABLES)

# The logs still reach the Prefect UI; the terminal gets our report.
FOR_ONE_COMMAND = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}


@contextmanager
def prefect_settings(home: Home, more: Mapping[str, str]) -> Iterator[None]:
    """Put our settings for Prefect in the environment, except where the user has set their own."""
    for name, value in {**_defaults(home), **more}.items():
        os.environ.setdefault(name, value)
    if password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        os.environ.setdefault("PREFECT_API_AUTH_STRING", password)
    _bypass_proxy_for_loopback()
    for name in _PATH_VARIABLES:
        if os.environ.get(name):
            os.environ[name] = absolute(os.environ[name])
    for folder in (home.prefect, home.cache):
        folder.mkdir(mode=0o700, exist_ok=True)
    # Prefect also obeys .env, prefect.toml and pyproject.toml in the current folder, which may be a stranger's.
    with chdir(home.prefect):
        yield


def absolute(path: str) -> str:
    """Return a path that still holds once the current folder has changed."""
    return str(Path(path).expanduser().resolve())


def _bypass_proxy_for_loopback() -> None:
    """Prefect's client would send a proxy all that is meant for a server on this machine, its password too."""
    if not any(value and name.lower() in ("http_proxy", "all_proxy") for name, value in os.environ.items()):
        return
    either = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    for name in ("no_proxy", "NO_PROXY"):
        hosts = [host for host in (os.environ.get(name) or either).split(",") if host]
        if hosts != ["*"]:
            hosts += ["127.0.0.1", "localhost"]
        os.environ[name] = ",".join(dict.fromkeys(hosts))


def _defaults(home: Home) -> dict[str, str]:
    return {
        "PREFECT_HOME": str(home.prefect),
        "PREFECT_LOCAL_STORAGE_PATH": str(home.cache),
        # By default the server stores one task state a transaction, and is stopped with a backlog.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        # A task's state is stored anyway, and a log line that repeats it doubles the writes.
        "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
        # Prefect's own temporary server answers any web page, and outlives a killed parent.
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
    }
