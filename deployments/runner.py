"""Runs the deployments as they fall due. `memtend serve` runs this as a child, given a timetable as JSON."""

import asyncio
import sys

from memtend.deployments.children import Parent
from memtend.deployments.timetable import Timetable

POLL_SECONDS = 5


def main(timetable: Timetable) -> None:
    parent = Parent()
    from prefect.runner import Runner

    from memtend.deployments.schedules import deployment
    from memtend.flows.audit import audit
    from memtend.flows.garden import garden

    # One run at a time, of either flow: they share a local model.
    runner = Runner("memtend", query_seconds=POLL_SECONDS, limit=1, pause_on_shutdown=True)
    runner.add_deployment(deployment(garden, "nightly", timetable.garden_cron, timetable.timezone, timetable.garden))
    runner.add_deployment(deployment(audit, "sweep", timetable.audit_cron, timetable.timezone, timetable.audit))

    async def run() -> None:
        running = asyncio.create_task(runner.start())
        while not (running.done() or runner.last_polled):  # stopped any earlier, it would not pause the schedules
            await asyncio.sleep(0.05)
        if not running.done():
            parent.tell_ready()
        await running

    asyncio.run(run())


if __name__ == "__main__":
    main(Timetable.model_validate_json(sys.argv[1]))
