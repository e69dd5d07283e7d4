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
    parent.tell_ready()
    asyncio.run(runner.start())


if __name__ == "__main__":
    main(Timetable.model_validate_json(sys.argv[1]))
