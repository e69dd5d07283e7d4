"""Keeps Prefect's history true: a run's tasks reach it before a temporary server stops, and no dead run is Running."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prefect import get_client, task
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings

from memtend.running import is_on_temporary_server
from memtend.tasks.policies import FRESH
from memtend.tasks.recovery import tracked_run

_PATIENCE_SECONDS = 60


@task(name="record-history", **FRESH)
def _marker() -> None:
    """Task states reach the server as a queue of events, so once this one is stored, all are."""


@contextmanager
def recorded_history() -> Iterator[None]:
    """Wrap a flow's work, and wait at its end until the server has stored its tasks, unless it was interrupted."""
    with tracked_run():
        try:
            yield
        except Exception:
            _wait_for_marker()
            raise
        _wait_for_marker()


def _wait_for_marker() -> None:
    if get_current_settings().api.url and not is_on_temporary_server():  # a lasting server catches up by itself
        return
    run_id = _marker(return_state=True).state_details.task_run_id
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with get_client(sync_client=True) as client:
        while run_id and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if client.read_task_run(run_id).state_type == "COMPLETED":
                    return
            time.sleep(0.1)
