"""Runs model calls on a Dask cluster, through prefect-dask.

What is here is what prefect-dask leaves out: it checks the workers, gives up on a cluster that has died where Dask
would wait for ever, and turns Dask's errors into ours. Dask is an optional extra, so it is imported only once a
scheduler is named.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import copy_context
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

import httpx
from prefect import Task, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import State
from prefect.context import TaskRunContext
from prefect.exceptions import PrefectException
from prefect.settings import get_current_settings
from prefect.states import Crashed

from memtend import __version__
from memtend.errors import MemtendError, UsageError
from memtend.running import is_on_temporary_server
from memtend.secrets import masked
from memtend.tasks.policies import after_runs

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 30  # for a worker to turn up, or for the scheduler to answer
_IMPORT_SECONDS = 90  # a fresh worker has yet to import Prefect

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class ClusterDownError(MemtendError):
    """Nothing more can be run on the cluster in this run."""


def require_dask() -> None:
    """Raise UsageError unless Dask is installed and its workers could reach the Prefect server."""
    if find_spec("prefect_dask") is None:
        raise UsageError("a scheduler needs the extra `dask`: install memtend[dask], here and on every worker")
    if not get_current_settings().api.url or is_on_temporary_server():
        raise UsageError(
            "Dask workers cannot reach the temporary Prefect server: "
            "set PREFECT_API_URL to a Prefect server that every worker can reach"
        )


@contextmanager
def cluster_at(address: str | None) -> Iterator["Cluster | None"]:
    """Connect to the scheduler at that address, or yield None if there is no address.

    A cluster that cannot be reached is yielded all the same, and fails each task that is sent to it. Work that
    needs no call, because it is cached, can then still be done.
    """
    if not address:
        yield None
        return
    require_dask()
    cluster = Cluster(address)
    try:
        cluster.connect()
        yield cluster
    finally:
        cluster.close()


class Cluster:
    """A Dask scheduler and its workers. Many threads may run tasks on it at once."""

    def __init__(self, address: str) -> None:
        self.workers = 0  # when it was connected to
        self._address = address
        self._name = f"the Dask scheduler at {masked(address)}"
        self._client: Any = None
        # Prefect sends a task's context along, and inside another task that would hold that one's parameters.
        self._flow_context = copy_context()
        self._down_cause: str | None = None
        self._empty_since: float | None = None

    def connect(self) -> None:
        """Connect, wait for a worker, and check that all can run our tasks. Only a bad address raises."""
        # DaskTaskRunner would ignore the address if the calling program had a Dask client of its own.
        from prefect_dask.client import PrefectDaskClient

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults reach the user as our problems
        with suppress(ClusterDownError), self._translated_errors():
            try:
                self._client = PrefectDaskClient(self._address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            except (ValueError, TypeError, RuntimeError) as error:
                cause = masked(str(error))
                raise UsageError(f"cannot use {self._name} ({cause}); give one like tcp://HOST:PORT") from None
            while not (workers := self._count_workers()):
                time.sleep(0.2)
            self.workers = workers
            self._check_workers()

    def remote(self, task: Task[Arguments, Result]) -> Callable[Arguments, Result]:
        """Return a function that runs the task on a worker, and returns its result or raises its error.

        If the worker dies, another takes the task. In Prefect's graph it follows the task that calls the function.
        """
        return lambda *args, **kwargs: self._run(task, *args, **kwargs)

    def abandon(self) -> None:
        """Make every remote call fail, those that are waiting too."""
        self._give_up("the run was interrupted")

    def close(self) -> None:
        self.abandon()
        if self._client:
            with suppress(OSError):
                self._client.close(timeout=CONNECT_SECONDS)

    def _run(self, task: Task[..., Result], *args: Any, **kwargs: Any) -> Result:
        caller = TaskRunContext.get()
        upstream = after_runs([caller.task_run.id] if caller else [])
        with self._translated_errors():
            future = self._flow_context.copy().run(
                self._client.submit, task, *args, **kwargs, wait_for=upstream, return_type="state", pure=False
            )
        try:
            state = self._wait(future)
        except MemtendError as error:
            _record_crash(future.task_run_id, error)
            raise
        result: Result = state.result()
        return result

    def _wait(self, future: Any) -> State[Any]:
        """Return the task's last state, and check each second that the cluster is alive."""
        from distributed import wait

        while True:
            with self._translated_errors():
                with suppress(TimeoutError), self._client.as_current():
                    wait([future], timeout=1)  # type: ignore[no-untyped-call]
                    state: State[Any] = future.result(timeout=PATIENCE_SECONDS)
                    return state
                self._count_workers()

    def _count_workers(self) -> int:
        """Return the number of workers, and give up if there has been none for too long."""
        workers = len(self._client.nthreads(callback_timeout=PATIENCE_SECONDS))
        if workers:
            self._empty_since = None
            return workers
        since = self._empty_since = self._empty_since or time.monotonic()
        if time.monotonic() - since > PATIENCE_SECONDS:
            cause = f"{self._name} has had no worker for {PATIENCE_SECONDS} s; start one with `dask worker`"
            raise self._give_up(cause)
        return 0

    def _check_workers(self) -> None:
        api = get_current_settings().api.url
        found = self._client.run(_worker_problem, api, __version__, on_error="return", callback_timeout=_IMPORT_SECONDS)
        for worker, problem in found.items():
            if isinstance(problem, str):
                raise self._give_up(f"the Dask worker at {worker} {problem}")
            if problem and not isinstance(problem, OSError):  # one that has just died does not matter
                raise self._give_up(f"the Dask worker at {worker} needs memtend[dask] {__version__}: {problem!r}")

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        if self._down_cause:
            raise ClusterDownError(self._down_cause)
        try:
            yield
        except MemtendError:
            raise
        except KilledWorker as error:
            raise MemtendError("every Dask worker that took this task died; see the workers' logs") from error
        except (OSError, CancelledError) as error:
            raise self._give_up(f"{self._name} does not answer; start it, or check the address") from error
        except Exception as error:  # a task's own failure comes as a state, so this is Dask's or a worker's
            raise self._give_up(f"{self._name} could not run a task: {masked(repr(error))[:300]}") from error

    def _give_up(self, cause: str) -> ClusterDownError:
        self._down_cause = self._down_cause or cause
        return ClusterDownError(self._down_cause)


def _record_crash(task_run: UUID, error: MemtendError) -> None:
    """Mark a task run as crashed. A dead worker would leave it running for ever in the history."""
    with suppress(PrefectException, httpx.HTTPError), get_client(sync_client=True) as client:
        client.set_task_run_state(task_run, Crashed(message=str(error)), force=True)


async def _worker_problem(api: str, version: str) -> str | None:
    """Return why this worker cannot run our tasks, or None. It runs beside whatever the worker is busy with."""
    if version != __version__:
        return f"has memtend {__version__}; install {version} there"
    with suppress(TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS), PrefectClient(api) as client:
            if not isinstance(await client.api_healthcheck(), httpx.TransportError):
                return None
    return "cannot reach the Prefect server; set PREFECT_API_URL to an address that every worker can reach"
