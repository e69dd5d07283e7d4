"""Starts a flow from outside Prefect: on the user's server, on that of `memtend serve`, or on a temporary one."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError
from memtend.flows.environment import FOR_ONE_COMMAND, prefect_settings
from memtend.flows.server import temporary_server
from memtend.home import Home
from memtend.running import on_temporary_server, served_api

if TYPE_CHECKING:
    from memtend.audit.calibrate.plan import CalibrationPlan
    from memtend.audit.calibrate.results import Calibration
    from memtend.audit.results import Results
    from memtend.garden.report import GardenReport

_apis_we_set: set[str] = set()  # an address that we gave Prefect may be out of date by the next run


def run_garden(paths: list[str], repo: str | None, **options: Any) -> "GardenReport":
    """Run the garden flow on these absolute paths."""
    home = Home.open()
    # The lock comes first, so that a second run is refused before Prefect's slow start.
    with home.garden_lock(), prefect_in(home):
        from memtend.flows.garden import garden

        report: GardenReport = garden(paths, repo, **options)
        return report


def run_audit(run_id: str, scheduler: str | None = None) -> "Results":
    """Run the audit flow on a plan that has been saved."""
    with prefect_in(Home.open()):
        from memtend.flows.audit import audit

        return audit(run=run_id, scheduler=scheduler)


def run_calibration(plan: "CalibrationPlan", scheduler: str | None = None) -> "Calibration":
    """Run the calibrate flow."""
    with prefect_in(Home.open()):
        from memtend.flows.calibrate import calibrate

        return calibrate(plan, scheduler)


@contextmanager
def prefect_in(home: Home) -> Iterator[None]:
    """Set Prefect up to keep its state in this home, and connect it to a server, starting one if need be."""
    with prefect_settings(home, FOR_ONE_COMMAND), ExitStack() as stack:
        api, server = _chosen_api() or served_api(home), None
        if not api:
            server = temporary_server(home)
            api = server.api
        stack.enter_context(_pointed_at(api))  # imports Prefect, while the server starts
        if server:
            server.wait_until_ready()
            stack.enter_context(on_temporary_server())
        require_server()
        yield


def _chosen_api() -> str | None:
    """The user's server. A program that imported Prefect before it called us may have named one in other ways."""
    if api := os.environ.get("PREFECT_API_URL"):
        return api
    if "prefect" not in sys.modules:
        return None
    from prefect.settings import get_current_settings

    api = get_current_settings().api.url
    return None if api in _apis_we_set else api


@contextmanager
def _pointed_at(api: str) -> Iterator[None]:
    """Prefect reads the variable as it is imported, which it may have been already. Our children do not inherit it."""
    if not os.environ.get("PREFECT_API_URL") and "prefect" not in sys.modules:
        _apis_we_set.add(api)
        os.environ["PREFECT_API_URL"] = api
        try:
            import_module("prefect.context")
        finally:
            del os.environ["PREFECT_API_URL"]
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: api}):
        yield


def require_server() -> None:
    """Raise a clear error unless Prefect's server answers, and lets us in."""
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            failure = client.api_healthcheck()
            if not failure:
                client.api_version()  # unlike its health, this needs the password
    except httpx.HTTPStatusError as error:
        raise MemtendError(
            f"the Prefect server refuses us with HTTP {error.response.status_code}; "
            "set PREFECT_API_AUTH_STRING to its password, or PREFECT_API_KEY to your key"
        ) from None
    except RuntimeError as error:  # a server of another version
        failure = error
    if failure:
        where = "at PREFECT_API_URL" if os.environ.get("PREFECT_API_URL") else f"in {os.environ['PREFECT_HOME']}"
        raise MemtendError(f"the Prefect server {where} does not answer: {str(failure)[:300]}") from failure
