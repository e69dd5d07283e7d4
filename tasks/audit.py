"""The steps of the audit flow."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any
from uuid import UUID

from prefect import get_run_logger, task
from prefect.client.schemas import State

from memtend.audit.models import Cell, Transcript
from memtend.audit.plan import Plan
from memtend.audit.results import Results, Thresholds
from memtend.audit.runner import Calls, CellRunner, RemoteCell, Sweep
from memtend.audit.runs import folders_of
from memtend.audit.scratch import Scratches
from memtend.clients.webhook import tell_of_audit
from memtend.errors import MemtendError
from memtend.settings import Settings
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.dask import Cluster, cluster_at
from memtend.tasks.policies import CACHED, FRESH, RETRIED, after_runs, result_or_fault
from memtend.tasks.progress import progress
from memtend.text import count

# Gives a finished cell's outcome, and its task run if it had one.
Ending = Callable[[], tuple[Transcript | MemtendError, UUID | None]]


@task(name="plan", task_run_name="plan", **FRESH)
def plan_sweep(plan: Plan, scratches: Scratches, settings: Settings) -> Sweep:
    for warning in plan.warnings:
        get_run_logger().warning("%s", warning)
    return Sweep(plan, CellRunner(plan, scratches), sends_errands=bool(settings.scheduler))


@task(name="probe", task_run_name="{title}", **CACHED, **RETRIED)
def probe_cell(title: str, probe: Callable[[], Transcript], key: str) -> Transcript:
    """The cell comes bound in `probe`, where Prefect does not search its items for futures."""
    return probe()


@task(name="probe", task_run_name="{title}", **FRESH, **RETRIED)
def probe_on_worker(title: str, errand: RemoteCell, is_stopping: Callable[[], bool]) -> tuple[Transcript, Calls]:
    try:
        return errand.probe(is_stopping), errand.calls
    except MemtendError as fault:
        vars(fault)["calls"] = errand.calls  # the exception is all that comes back from a failed task
        raise


def probe_cells(planned: State[Any], scheduler: str | None) -> list[Any]:
    """Gives what to wait for. A cell is submitted only when its server has room, so a slow one holds up no other."""
    sweep: Sweep = planned.result()
    done: SimpleQueue[tuple[Cell, Ending]] = SimpleQueue()
    task_runs = []

    def start(cell: Cell) -> None:
        if cluster and (errand := sweep.prober.errand(cell)):
            sent = cluster.start(partial(_send, sweep, errand, cluster, planned.state_details.task_run_id))
            sent.add_done_callback(lambda _: done.put((cell, sent.result)))
        else:
            probe = partial(sweep.prober.probe, cell)
            here = probe_cell.submit(cell.title, probe, sweep.prober.key(cell), wait_for=[sweep], return_state=False)
            here.add_done_callback(lambda _: done.put((cell, lambda: (result_or_fault(here.result), here.task_run_id))))

    with cluster_at(scheduler) as cluster, progress("Probing", len(sweep.cells)) as show:
        try:
            while True:
                for cell in sweep.startable():
                    start(cell)
                show(sweep.finished)
                if not sweep.is_running:
                    break
                cell, ending = done.get()
                outcome, task_run = ending()
                sweep.finish(cell, outcome)
                task_runs.append(task_run)
        finally:
            sweep.prober.stopping.set()
            if cluster and sweep.is_running:
                cluster.wind_down()
    return after_runs(task_runs)


def _send(
    sweep: Sweep, errand: RemoteCell, cluster: Cluster, after: UUID | None
) -> tuple[Transcript | MemtendError, UUID | None]:
    task_run = None
    try:
        state = cluster.run(
            probe_on_worker, after, title=errand.cell.title, errand=errand, is_stopping=cluster.is_stopping
        )
        task_run = state.state_details.task_run_id
        outcome, calls = state.result()
        sweep.prober.take_back(errand.cell, calls)
    except MemtendError as fault:
        sweep.prober.take_back(errand.cell, getattr(fault, "calls", errand.calls))
        return fault, task_run
    return outcome, task_run


@task(name="score", task_run_name="score", **FRESH)
def score(sweep: Sweep) -> Results:
    matrix = sweep.plan.matrix
    thresholds = Thresholds(min_retention=matrix.min_retention, max_confabulation=matrix.max_confabulation)
    results = Results.of(sweep.plan.id, sweep.transcripts, thresholds)
    results.notices += sweep.plan.notices
    results.problems += sweep.prober.scratches.clean_leftovers()
    results.planted = sweep.prober.planted.to_json()
    if results.planted:
        facts = count(len(results.planted), "made-up fact")
        results.notices.append(f"{facts} may still be in a subject's memory; {sweep.prober.planted.file} lists them")
    return results


@task(name="report", task_run_name="report", **FRESH)
def report(sweep: Sweep, results: Results, settings: Settings) -> Results:
    _save(results, sweep.plan)
    if failures := tell_of_audit(settings, results.run_id, results.problems, results.missed):
        results.problems += failures
        _save(results, sweep.plan)
    misses = [f"Missed: {message}" for message in results.missed]
    publish_report("audit", results.headline, results.problems, [*misses, *results.notices])
    for table in ("summary", "trials", "decay"):
        publish_table(f"audit-{table}", f"Audit {results.run_id}", results.records(table))
    return results


def _save(results: Results, plan: Plan) -> None:
    for folder in folders_of(plan):
        results.save(folder)
