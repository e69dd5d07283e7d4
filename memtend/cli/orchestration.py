"""Sets Prefect up for a run from the command line. It reads its settings once, as it is imported."""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import click

from memtend.errors import MemtendError
from memtend.home import Home


@contextmanager
def prefect_in(home: Home, activity: str) -> Iterator[None]:
    """Import and run a flow inside this. Paths given to it must be absolute."""
    for name, value in _defaults(home).items():
        os.environ.setdefault(name, value)
    for name in ("MEMTEND_HOME", "MEMTEND_CONFIG", "CLAUDE_CONFIG_DIR", "PREFECT_HOME"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    if sys.stderr.isatty():
        wait = "" if os.environ.get("PREFECT_API_URL") else " (Prefect takes some seconds to start)"
        click.echo(f"{activity}{wait}...", err=True)
    for folder in (home.prefect, home.cache):
        folder.mkdir(mode=0o700, exist_ok=True)
    # Prefect also obeys .env, prefect.toml and pyproject.toml in the current folder, which may be a stranger's.
    with chdir(home.prefect):
        _require_server()
        yield


def _defaults(home: Home) -> dict[str, str]:
    return {
        "PREFECT_HOME": str(home.prefect),
        "PREFECT_LOCAL_STORAGE_PATH": str(home.cache),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
        # By default the server stores one task state a transaction, and is stopped with a backlog.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
        # The logs still reach the Prefect UI; the terminal gets our report.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    }


def _require_server() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            failure = client.api_healthcheck()
    except RuntimeError as error:  # the temporary server did not start
        failure = error
    if failure:
        where = "at PREFECT_API_URL" if os.environ.get("PREFECT_API_URL") else f"in {os.environ['PREFECT_HOME']}"
        raise MemtendError(f"the Prefect server {where} does not answer: {str(failure)[:300]}") from failure
