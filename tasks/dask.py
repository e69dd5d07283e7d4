"""Runs tasks on a Dask cluster. Dask is an optional extra, so it is imported only once a scheduler is named."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar
from uuid import UUID, uuid4

import httpx
from prefect import Task, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import State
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
_MAX_WAITING_THREADS = 1024

Item = TypeVar("Item")
Result = TypeVar("Result")


class ClusterDownError(MemtendError):
    """Nothing more can be run on the cluster in this run."""


def require_dask() -> None:
    if find_spec("prefect_dask") is None:
        raise UsageError("a scheduler needs the extra `dask`: install memtend[dask], here and on every worker")
    if not get_current_settings().api.url or is_on_temporary_server():
        raise UsageError(
            "Dask workers cannot reach the temporary Prefect server: "
            "set PREFECT_API_URL to a Prefect server that every worker can reach"
        )


@contextmanager
def cluster_at(address: str | None) -> Iterator["Cluster | None"]:
    """A cluster that cannot be reached is given all the same, and says so to each task that is sent."""
    if not address:
        yield None
        return
    require_dask()
    with ExitStack() as closing:
        yield Cluster(address, closing)


class Cluster:
    def __init__(self, address: str, closing: ExitStack) -> None:
        self._name = f"the Dask scheduler at {masked(address)}"
        self._closing = closing
        # Prefect sends a task's context along, and inside another task that would hold that one's parameters.
        self._flow_context = copy_context()
        self._stop_signal = f"memtend-stop-{uuid4().hex}"
        self._down: str | None = None
        self._empty_since: float | None = None
        self._workers = 0
        with suppress(ClusterDownError), self._translated():
            self._connect(address)
        self._threads = self._pool(_MAX_WAITING_THREADS)

    @property
    def is_stopping(self) -> Callable[[], bool]:
        """For a task to call on its worker."""
        return partial(_is_set, self._stop_signal)

    def run(self, task: Task[..., Any], after: UUID | None, **parameters: Any) -> State[Any]:
        """Waits for the task's last state. Dask runs it again elsewhere if its worker dies."""
        with self._translated():
            submit = partial(self._client.submit, task, parameters=parameters, wait_for=after_runs([after]))
            future = self._flow_context.copy().run(submit, return_type="state", pure=False)
        try:
            return self._awaited(future)
        except MemtendError as fault:
            _record_crash(future.task_run_id, fault)
            raise

    def start(self, waiter: Callable[[], Result]) -> Future[Result]:
        """Calls, in a thread of this machine, a function that waits for the cluster."""
        return self._threads.submit(self._flow_context.copy().run, waiter)

    def map(self, waiter: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Likewise, and as many at once as there are workers."""
        return self._pool(self._workers or 1).map(lambda item: self._flow_context.copy().run(waiter, item), items)

    def wind_down(self) -> None:
        """Asks the tasks that were started to stop, and waits for what they have to bring back."""
        threading.Thread(target=self._signal_stop, daemon=True).start()  # a silent scheduler would block it
        self._threads.shutdown()

    def _connect(self, address: str) -> None:
        from prefect_dask.client import PrefectDaskClient

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults reach the user as our problems
        try:
            self._client: Any = PrefectDaskClient(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"cannot use {self._name} ({masked(str(error))}); give one like tcp://HOST:PORT") from None
        self._closing.callback(self._close)
        while not (workers := self._count_workers()):
            time.sleep(0.2)
        self._workers = workers
        self._check_workers()

    def _check_workers(self) -> None:
        api = get_current_settings().api.url
        found = self._client.run(_unfitness, api, __version__, on_error="return", callback_timeout=_IMPORT_SECONDS)
        for worker, fault in found.items():
            if isinstance(fault, str):
                raise self._give_up(f"the Dask worker at {worker} {fault}")
            if fault and not isinstance(fault, OSError):  # one that has just died is no matter
                raise self._give_up(f"the Dask worker at {worker} needs memtend[dask] {__version__}: {fault!r}")

    def _awaited(self, future: Any) -> State[Any]:
        from distributed import wait

        while True:
            with self._translated():
                with suppress(TimeoutError), self._client.as_current():
                    wait([future], timeout=1)  # type: ignore[no-untyped-call]
                    state: State[Any] = future.result(timeout=PATIENCE_SECONDS)
                    return state
                self._count_workers()

    def _count_workers(self) -> int:
        workers = len(self._client.nthreads(callback_timeout=PATIENCE_SECONDS))
        since = self._empty_since = None if workers else self._empty_since or time.monotonic()
        if since and time.monotonic() - since > PATIENCE_SECONDS:
            raise self._give_up(
                f"{self._name} has had no worker for {PATIENCE_SECONDS} s; start one with `dask worker`"
            )
        return workers

    @contextmanager
    def _translated(self) -> Iterator[None]:
        from distributed import KilledWorker

        if self._down:
            raise ClusterDownError(self._down)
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
        self._down = self._down or cause
        return ClusterDownError(self._down)

    def _pool(self, size: int) -> ThreadPoolExecutor:
        pool = ThreadPoolExecutor(size, "memtend-dask")
        self._closing.callback(pool.shutdown, cancel_futures=True)
        self._closing.callback(self._give_up, "the run was interrupted")  # done first, which ends every wait
        return pool

    def _signal_stop(self) -> None:
        from distributed import Event

        with suppress(MemtendError), self._translated():
            Event(self._stop_signal, self._client).set()  # type: ignore[no-untyped-call]

    def _close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)


def _record_crash(task_run: UUID, fault: MemtendError) -> None:
    """A dead worker leaves its task running for ever in the history."""
    with suppress(PrefectException, httpx.HTTPError), get_client(sync_client=True) as client:
        client.set_task_run_state(task_run, Crashed(message=str(fault)), force=True)


def _is_set(signal: str) -> bool:
    from distributed import Event

    return bool(Event(signal).is_set())  # type: ignore[no-untyped-call]


async def _unfitness(api: str, version: str) -> str | None:
    """Runs on each worker, beside whatever it is busy with."""
    if version != __version__:
        return f"has memtend {__version__}; install {version} there"
    with suppress(TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS), PrefectClient(api) as client:
            if not isinstance(await client.api_healthcheck(), httpx.TransportError):
                return None
    return "cannot reach the Prefect server; set PREFECT_API_URL to an address that every worker can reach"
