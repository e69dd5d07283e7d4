"""Starts a flow from outside Prefect. Prefect reads its settings once, as it is imported, so they are set first."""

import os
import signal
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError
from memtend.home import Home

if TYPE_CHECKING:
    from memtend.audit.results import Results
    from memtend.garden.report import GardenReport

_IDLE_SERVICES = ("EVENT_PERSISTER", "TRIGGERS", "SCHEDULER", "LATE_RUNS", "FOREMAN", "PAUSE_EXPIRATIONS")


def run_garden(paths: list[str], repo: str | None, **options: Any) -> "GardenReport":
    home = Home.open()
    paths, repo = [_absolute(path) for path in paths], repo and _absolute(repo)
    # The lock comes first, so that a second run is refused before Prefect's slow start.
    with home.garden_lock(), _prefect_in(home):
        from memtend.flows.garden import garden

        report: GardenReport = garden(paths, repo, **options)
        return report


def run_audit(run_id: str) -> "Results":
    with _prefect_in(Home.open()):
        from memtend.flows.audit import audit

        return audit(run=run_id)


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().resolve())


@contextmanager
def _prefect_in(home: Home) -> Iterator[None]:
    for name, value in _defaults(home).items():
        os.environ.setdefault(name, value)
    for name in ("MEMTEND_HOME", "MEMTEND_CONFIG", "CLAUDE_CONFIG_DIR", "PREFECT_HOME"):
        if os.environ.get(name):
            os.environ[name] = _absolute(os.environ[name])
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
        # A temporary server has only to record runs; the rest of its work would slow a sweep.
        **{f"PREFECT_SERVER_SERVICES_{service}_ENABLED": "false" for service in _IDLE_SERVICES},
        # A task's state is stored anyway, and a log line that repeats it doubles the writes.
        "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
        # The logs still reach the Prefect UI; the terminal gets our report.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    }


def _require_server() -> None:
    from prefect import get_client

    try:
        with _ctrl_c_held(), get_client(sync_client=True) as client:
            failure = client.api_healthcheck()
    except RuntimeError as error:  # the temporary server did not start
        failure = error
    if failure:
        where = "at PREFECT_API_URL" if os.environ.get("PREFECT_API_URL") else f"in {os.environ['PREFECT_HOME']}"
        raise MemtendError(f"the Prefect server {where} does not answer: {str(failure)[:300]}") from failure


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A terminal sends Ctrl-C to the temporary server too, and a flow that has lost it retries for minutes.

    A server started in this block inherits the mask, so it lasts until Prefect stops it at our exit.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
