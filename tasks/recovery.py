"""Marks the runs whose process has died as Crashed, which frees their deployment's slot, and tells the webhook."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, StateType, filters
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.states import Crashed

from memtend.clients.webhook import notify_of_failure
from memtend.errors import MemtendError
from memtend.home import Home
from memtend.running import RunRecord, RunRecords
from memtend.text import DAY

ACTIVE = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
TROUBLES = (httpx.HTTPError, PrefectException, MemtendError, OSError)
_ENDING_SECONDS = 600  # for a run that has left its flow to tell Prefect so
_ELSEWHERE_DAYS = 30


@contextmanager
def tracked_run() -> Iterator[None]:
    """Keep a record of this run while it lasts, and first clear up after any that died. It never fails the run."""
    context = FlowRunContext.get()
    with ExitStack() as stack:
        if context and context.flow and context.flow_run:
            with suppress(*TROUBLES):
                records = RunRecords.of(Home.open())
                run_id, is_dry = str(context.flow_run.id), bool((context.parameters or {}).get("dry_run"))
                record = RunRecord(id=run_id, flow=context.flow.name, started=time.time(), is_quiet=is_dry)
                stack.enter_context(records.held(record))
                with get_client(sync_client=True) as client:
                    recover_runs(client, records)
        yield


def recover_runs(client: SyncPrefectClient, records: RunRecords) -> None:
    """Settle each recorded run whose process has gone. Only this home's have a record, so a shared server is safe."""
    for listed in records.all():
        with records.claimed(listed.id) as record:
            if record and _settle(client, records, record):
                records.remove(record.id)


def mark_crashed(client: SyncPrefectClient, run_id: UUID) -> None:
    """Set a flow run, and its unfinished tasks, to Crashed."""
    message = "Its process ended without a word, as when it is killed or the machine stops."
    client.set_flow_run_state(run_id, Crashed(message=message), force=True)
    unfinished = client.read_task_runs(
        flow_run_filter=filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run_id])),
        task_run_filter=filters.TaskRunFilter(
            state=filters.TaskRunFilterState(type=filters.TaskRunFilterStateType(any_=ACTIVE))
        ),
    )
    for task_run in unfinished:
        client.set_task_run_state(task_run.id, Crashed(message=message), force=True)


def report_failure(records: RunRecords, flow: str, news: str) -> None:
    """Tell the webhook, and note the failure for `doctor`."""
    notify_of_failure(flow, news)
    records.note_failure(flow, news)


def _settle(client: SyncPrefectClient, records: RunRecords, record: RunRecord) -> bool:
    """Mark the run as crashed and report it if need be. Return whether its record can go."""
    try:
        run = client.read_flow_run(UUID(record.id))
    except ObjectNotFound:
        run = None
    if run and run.state_type in ACTIVE:
        if record.ended and time.time() - record.ended < _ENDING_SECONDS:
            return False
        mark_crashed(client, run.id)
        run.state_type = StateType.CRASHED
    if not (record.is_quiet or record.is_elsewhere) and (ending := _how_it_ended(record, run)):
        report_failure(records, record.flow, f"{record.title} {ending}")
    if run or record.ended or time.time() - record.started > _ELSEWHERE_DAYS * DAY:
        return True
    # It ran on another server, where it is still Running. A later run there can put that right.
    record.is_elsewhere = True
    records.save(record)
    return False


def _how_it_ended(record: RunRecord, run: FlowRun | None) -> str | None:
    """A run that ended by itself has told the webhook already, and whoever cancels one in the UI knows of it."""
    if run is None:
        return "crashed" if record.was_stopped or not record.ended else None
    if run.state_type == StateType.CRASHED:
        return "crashed"
    if run.state_type == StateType.CANCELLED and run.state and "shutting down" in (run.state.message or ""):
        return "was cancelled, because `memtend serve` was stopped"
    return None
