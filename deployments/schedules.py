"""A flow as a deployment that runs from the installed package, one run at a time."""

from collections.abc import Mapping
from typing import Any, cast

from prefect import Flow
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType


def deployment(
    flow: Flow[..., Any], name: str, cron: str | None, timezone: str, parameters: Mapping[str, Any]
) -> RunnerDeployment:
    made = flow.to_deployment(
        name,
        schedule=Cron(cron, timezone=timezone) if cron else None,
        parameters=dict(parameters),
        entrypoint_type=EntrypointType.MODULE_PATH,
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
    )
    return cast(RunnerDeployment, made)
