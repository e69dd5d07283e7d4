"""Flows as deployments that run from the installed package, one run at a time."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from memtend.deployments.saved import GivenParameters, merged, schedule_notes
from memtend.deployments.watchdog import Watchdog
from memtend.home import Home
from memtend.running import RunRecords
from memtend.tasks.recovery import TROUBLES
from memtend.text import plain

POLL_SECONDS = 5
_WATCH_SECONDS = 10


def deployment(
    flow: Flow[..., Any], name: str, cron: str | None, timezone: str, parameters: Mapping[str, Any]
) -> RunnerDeployment:
    """Make a deployment of the flow, which cancels a run that would overlap another."""
    made = flow.to_deployment(
        name,
        schedule=Cron(cron, timezone=timezone) if cron else None,
        parameters=dict(parameters),
        entrypoint_type=EntrypointType.MODULE_PATH,
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
    )
    return cast(RunnerDeployment, made)


def run_deployments(
    home: Home,
    wanted: Sequence[tuple[Flow[..., Any], str, GivenParameters]],
    *,
    is_our_server: bool = False,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Deploy the flows, and run them as they fall due, until SIGTERM or Ctrl-C."""
    # One run at a time, of either flow: they share a local model.
    runner = Runner("memtend", query_seconds=POLL_SECONDS, limit=1, pause_on_shutdown=True)

    async def run() -> None:
        running = asyncio.create_task(runner.start())
        while not (running.done() or runner.last_polled):  # stopped any earlier, it would not pause the schedules
            await asyncio.sleep(0.05)
        if not running.done():
            on_ready()
        await running

    with get_client(sync_client=True) as client:
        flows = {_deploy(runner, client, home, flow, name, given): flow.name for flow, name, given in wanted}
        watchdog = Watchdog(client, RunRecords.of(home), flows)
        watchdog.before_serving(is_only_runner=is_our_server)
        threading.Thread(target=_keep_watch, args=(watchdog, runner), daemon=True).start()
        asyncio.run(run())


def _deploy(
    runner: Runner, client: SyncPrefectClient, home: Home, flow: Flow[..., Any], name: str, given: GivenParameters
) -> UUID:
    file = home.path / f"served-{name}.json"
    try:
        existing = client.read_deployment_by_name(f"{flow.name}/{name}")
    except ObjectNotFound:
        parameters, notes = merged(flow, {}, given, None)
    else:
        last = GivenParameters.read(file, existing)
        parameters, notes = merged(flow, existing.parameters, given, last)
        notes += schedule_notes(existing, last)
    for note in notes:
        print(f"note: {name}: {plain(note)}", file=sys.stderr, flush=True)
    made = cast(UUID, runner.add_deployment(deployment(flow, name, given.cron, given.timezone, parameters)))
    given.model_copy(update={"deployment": str(made)}).write(file)
    return made


def _keep_watch(watchdog: Watchdog, runner: Runner) -> None:
    while True:
        time.sleep(_WATCH_SECONDS)
        if runner.stopping:
            return
        with suppress(*TROUBLES):  # the runner reports a server that stays away
            watchdog.look()
