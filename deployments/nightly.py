"""The nightly garden, for a script that serves its own deployments. `memtend serve` does this and more."""

import sys
from collections.abc import Sequence

from prefect import serve
from prefect.deployments.runner import RunnerDeployment

from memtend.deployments.schedules import deployment
from memtend.flows.environment import absolute
from memtend.flows.garden import garden


def nightly(paths: Sequence[str], cron: str = "0 3 * * *") -> RunnerDeployment:
    return deployment(garden, "nightly", cron, "UTC", {"paths": [absolute(path) for path in paths]})


if __name__ == "__main__":
    serve(nightly(sys.argv[1:] or ["."]))
