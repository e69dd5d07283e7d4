"""How tasks are retried and cached."""

import time
from collections.abc import Sequence
from typing import Any, TypeVar
from uuid import UUID

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.client.schemas.objects import StateDetails
from prefect.context import TaskRunContext
from prefect.futures import PrefectFuture
from prefect.states import Completed

from memtend.errors import MemtendError, TransientError

Result = TypeVar("Result")

_MAX_EDGES = 2000  # a task's edges travel in one event, and the server refuses a large one


def _should_retry(task: Task[..., Any], run: TaskRun, state: State[Any]) -> bool:
    fault = state.data
    if not isinstance(fault, TransientError):
        return False
    time.sleep(fault.requested_wait)
    return True


def _key(context: TaskRunContext, parameters: dict[str, Any]) -> str:
    return f"{context.task.name}-{parameters['key']}"


RETRIED: dict[str, Any] = {
    "retries": len(TransientError.RETRY_DELAYS),
    "retry_delay_seconds": list(TransientError.RETRY_DELAYS),
    "retry_condition_fn": _should_retry,
}

# For writes, DNS answers and whatever reads the ledger: these must happen afresh on every run.
FRESH: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}

# The task takes a `key`, a digest of all that its result depends on. Prefect's own keys see a file's
# name and not its contents. JSON, unlike pickle, recomputes a result whose shape has since changed.
CACHED: dict[str, Any] = {"cache_key_fn": _key, "persist_result": True, "result_serializer": "json"}


def after_runs(task_runs: Sequence[UUID | None]) -> list[Any]:
    """Return a `wait_for` that draws edges from task runs that have ended, whether or not they succeeded."""
    return [Completed(data=True, state_details=StateDetails(task_run_id=run)) for run in task_runs[-_MAX_EDGES:]]


def outcome_of(task_run: State[Result] | PrefectFuture[Result]) -> Result | MemtendError:
    """Return a task's result, or its error if that is one of ours. A task raises to be retried, but a flow goes on."""
    try:
        return task_run.result()
    except MemtendError as error:
        return error
