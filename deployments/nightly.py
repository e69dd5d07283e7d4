"""The nightly garden, for a script that serves its own deployments. `memtend serve` does this and more."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from prefect.deployments.runner import RunnerDeployment
from prefect.settings import get_current_settings

from memtend.deployments.saved import GivenParameters
from memtend.deployments.schedules import deployment, run_deployments
from memtend.flows.environment import absolute
from memtend.flows.garden import garden
from memtend.home import Home

_CRON = "0 3 * * *"


def nightly(paths: Sequence[str], cron: str = _CRON) -> RunnerDeployment:
    """Return a deployment that gardens these paths on a schedule, in UTC."""
    return deployment(garden, "nightly", cron, "UTC", {"paths": [absolute(path) for path in paths]})


def main(paths: Sequence[str]) -> None:
    if not get_current_settings().api.url:  # Prefect would start a server that cannot schedule and is open to any page
        sys.exit("error: set PREFECT_API_URL to your Prefect server, or use `memtend serve`, which starts one")
    given = GivenParameters(parameters={"paths": [absolute(path) for path in paths]}, cron=_CRON, timezone="UTC")
    with suppress(KeyboardInterrupt):
        run_deployments(Home.open(), [(garden, "nightly", given)], on_ready=lambda: print("Serving garden/nightly"))


if __name__ == "__main__":
    main(sys.argv[1:] or ["."])
