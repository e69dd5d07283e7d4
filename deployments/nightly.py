"""The nightly garden: `python -m memtend.deployments.nightly PATH...` serves it on a Prefect server."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from memtend.flows.garden import garden


def nightly(paths: Sequence[str], cron: str = "0 3 * * *") -> RunnerDeployment:
    deployment = garden.to_deployment(
        "nightly",
        schedule=Cron(cron, timezone="UTC"),
        parameters={"paths": [str(Path(path).resolve()) for path in paths]},  # runs start in another folder
        entrypoint_type=EntrypointType.MODULE_PATH,
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
    )
    return cast(RunnerDeployment, deployment)


if __name__ == "__main__":
    serve(nightly(sys.argv[1:] or ["."]))
