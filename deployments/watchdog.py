"""Looks after the served deployments: no dead run keeps their slot, and no run is lost without a word."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, StateType, filters
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.sorting import FlowRunSort

from memtend.clients.webhook import notify_of_failure
from memtend.running import LONG_RUN_HOURS, RunRecord, RunRecords
from memtend.tasks.recovery import ACTIVE, recover_runs, report_failure
from memtend.text import count

_PENDING_SECONDS = 600  # twice as long as Prefect keeps a slot for a run to start in
_UNFINISHED = [StateType.CRASHED, StateType.FAILED, StateType.CANCELLED]


@dataclass
class Watchdog:
    client: SyncPrefectClient
    records: RunRecords
    deployments: Mapping[UUID, str]  # each with its flow's name
    _known: set[str] = field(default_factory=set)  # runs that need no more telling

    def before_serving(self, *, is_only_runner: bool) -> None:
        """Clear up after the last `serve`. On a server that we have just started, no run can have a runner."""
        for deployment in self.deployments:
            self._known.update(str(run.id) for run in self._never_started(deployment))
        self._recover(is_only_runner=is_only_runner)

    def look(self) -> None:
        """Recover dead runs, and report those that never started or have gone on too long."""
        self._recover(is_only_runner=False)
        for deployment, flow in self.deployments.items():
            self._tell_of_lost_runs(deployment, flow)
        for record in self.records.all():
            if record.is_long and not (record.ended or record.is_elsewhere or record.id in self._known):
                self._known.add(record.id)
                notify_of_failure(record.flow, f"{record.title} has not ended after {LONG_RUN_HOURS} hours")

    def _recover(self, is_only_runner: bool) -> None:
        recorded = {record.id for record in self.records.all()}
        for deployment, flow in self.deployments.items():
            for run in self._runs(deployment, ACTIVE):
                if str(run.id) in recorded:
                    if is_only_runner:
                        self._stop_waiting_for(str(run.id))
                elif _is_abandoned(run, is_only_runner):
                    self._adopt(run, flow)
        recover_runs(self.client, self.records)
        for deployment in self.deployments:
            self._free_slot(deployment)

    def _adopt(self, run: FlowRun, flow: str) -> None:
        """A run that died before its flow began has no record. With one, it is recovered like the others."""
        self._known.add(str(run.id))
        started = run.state.timestamp.timestamp() if run.state else time.time()
        self.records.save(RunRecord(id=str(run.id), flow=flow, started=started))

    def _stop_waiting_for(self, run_id: str) -> None:
        """It left its flow, but lost its server before it could say so."""
        with self.records.claimed(run_id) as record:
            if record:
                record.ended = None
                self.records.save(record)

    def _free_slot(self, deployment: UUID) -> None:
        """A server forgets its leases when it restarts, so a slot can stay taken with no run to give it back."""
        limit = self.client.read_deployment(deployment).global_concurrency_limit
        if limit and limit.active_slots and not self._runs(deployment, [*ACTIVE, StateType.PAUSED]):
            self.client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))

    def _tell_of_lost_runs(self, deployment: UUID, flow: str) -> None:
        """These never reached the flow, which tells of its own failures."""
        lost: dict[str, int] = {}
        for run in self._never_started(deployment):
            if str(run.id) not in self._known and (reason := _why_not_started(run)):
                self._known.add(str(run.id))
                lost[reason] = lost.get(reason, 0) + 1
        for reason, number in lost.items():
            report_failure(self.records, flow, f"{count(number, f'{flow} run')} did not start: {reason}")

    def _never_started(self, deployment: UUID) -> list[FlowRun]:
        return [run for run in self._runs(deployment, _UNFINISHED) if not run.run_count]

    def _runs(self, deployment: UUID, states: list[StateType]) -> list[FlowRun]:
        wanted = filters.FlowRunFilter(
            deployment_id=filters.FlowRunFilterDeploymentId(any_=[deployment]),
            state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=states)),
        )
        return self.client.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.EXPECTED_START_TIME_DESC, limit=50)


def _is_abandoned(run: FlowRun, is_only_runner: bool) -> bool:
    """On a shared server a Running run with no record here may be another machine's, and alive."""
    if run.work_pool_name:  # a worker answers for it
        return False
    if is_only_runner:
        return True
    waited = time.time() - run.state.timestamp.timestamp() if run.state else 0
    return run.state_type == StateType.PENDING and waited > _PENDING_SECONDS


def _why_not_started(run: FlowRun) -> str | None:
    """In our own words, since Prefect's may quote a parameter."""
    if run.state_type == StateType.CRASHED:
        return "the process crashed"
    if run.state_type == StateType.FAILED:
        return "the flow or its parameters could not be loaded"
    if run.state and "concurrency" in (run.state.message or ""):
        return "cancelled, because another run holds the deployment's slot"
    return None
