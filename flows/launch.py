"""Starts a flow from outside Prefect: on the user's server, on that of `memtend serve`, or on a temporary one."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError
from memtend.flows.environment import FOR_ONE_COMMAND, prefect_settings
from memtend.home import Home
from memtend.served import served_api

if TYPE_CHECKING:
    from memtend.audit.results import Results
    from memtend.calibration.plan import Plan
    from memtend.calibration.results import Calibration
    from memtend.garden.report import GardenReport


def run_garden(paths: list[str], repo: str | None, **options: Any) -> "GardenReport":
    """The paths are absolute."""
    home = Home.open()
    # The lock comes first, so that a second run is refused before Prefect's slow start.
    with home.garden_lock(), prefect_in(home):
        from memtend.flows.garden import garden

        report: GardenReport = garden(paths, repo, **options)
        return report


def run_audit(run_id: str, scheduler: str | None = None) -> "Results":
    with prefect_in(Home.open()):
        from memtend.flows.audit import audit

        return audit(run=run_id, scheduler=scheduler)


def run_calibration(plan: "Plan", scheduler: str | None = None) -> "Calibration":
    with prefect_in(Home.open()):
        from memtend.flows.calibrate import calibrate

        return calibrate(plan, scheduler)


@contextmanager
def prefect_in(home: Home) -> Iterator[None]:
    served = {"PREFECT_API_URL": api} if (api := served_api(home)) else {}
    with prefect_settings(home, FOR_ONE_COMMAND | served):
        require_server()
        yield


def require_server() -> None:
    import httpx
    from prefect import get_client

    try:
        with _ctrl_c_held(), get_client(sync_client=True) as client:
            failure = client.api_healthcheck()
            if not failure:
                client.api_version()  # unlike its health, this needs the password
    except httpx.HTTPStatusError as error:
        raise MemtendError(
            f"the Prefect server refuses us with HTTP {error.response.status_code}; "
            "set PREFECT_API_AUTH_STRING to its password, or PREFECT_API_KEY to your key"
        ) from None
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
