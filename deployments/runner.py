"""Runs the deployments as they fall due. `memtend serve` runs this as a child, given its `ServeConfig` as JSON."""

import sys

from memtend.deployments.config import ServeConfig
from memtend.home import Home
from memtend.processes import Parent
from memtend.running import child_lock


def main(config: ServeConfig, *, is_our_server: bool) -> None:
    # Our server stops with a killed `serve`, and leaves nobody to tell of an orderly end.
    parent = Parent(dies_with_parent=is_our_server)
    home = Home.open()
    with child_lock(home, "runner"):
        from memtend.deployments.saved import GivenParameters
        from memtend.deployments.schedules import run_deployments
        from memtend.flows.audit import audit
        from memtend.flows.garden import garden

        nightly = GivenParameters(parameters=config.garden, cron=config.garden_cron, timezone=config.timezone)
        sweep = GivenParameters(parameters=config.audit, cron=config.audit_cron, timezone=config.timezone)
        deployments = ((garden, "nightly", nightly), (audit, "sweep", sweep))
        run_deployments(home, deployments, is_our_server=is_our_server, on_ready=lambda: parent.send_line("ready"))


if __name__ == "__main__":
    main(ServeConfig.model_validate_json(sys.argv[1]), is_our_server=sys.argv[2] == "ours")
