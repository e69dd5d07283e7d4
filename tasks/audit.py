"""The steps of the audit flow."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from prefect import task
from prefect.futures import PrefectFuture

from memtend.audit.results import Results
from memtend.audit.runs import folders_of
from memtend.audit.sweep import Sweep
from memtend.audit.transcript import Cell, Transcript
from memtend.progress import progress
from memtend.settings import Settings
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.policies import CACHED, FRESH, RETRIED, result_or_fault
from memtend.webhook import tell_of_audit


@task(name="probe", task_run_name="{title}", **CACHED, **RETRIED)
def probe_cell(title: str, probe: Callable[[], Transcript], key: str) -> Transcript:
    """The cell comes bound in `probe`, where Prefect does not search its items for futures."""
    return probe()


def probe_cells(sweep: Sweep) -> None:
    """A cell is submitted only when its server has room, so a slow server holds up no other."""
    done: SimpleQueue[tuple[Cell, PrefectFuture[Transcript]]] = SimpleQueue()

    def report(cell: Cell) -> Callable[[PrefectFuture[Transcript]], None]:
        return lambda future: done.put((cell, future))

    try:
        with progress("Probing", len(sweep.cells)) as show:
            while True:
                for cell in sweep.startable():
                    future = probe_cell.submit(cell.title, partial(sweep.probe, cell), key=sweep.key(cell))
                    future.add_done_callback(report(cell))
                show(sweep.finished)
                if not sweep.is_running:
                    return
                cell, future = done.get()
                sweep.finish(cell, result_or_fault(future.result))
    finally:
        sweep.stopping.set()


@task(name="score", task_run_name="score", **FRESH)
def score(sweep: Sweep) -> Results:
    return Results.of(sweep.plan.id, sweep.transcripts)


@task(name="report", task_run_name="report", **FRESH)
def report(sweep: Sweep, results: Results, settings: Settings) -> Results:
    for folder in folders_of(sweep.plan):
        results.save(folder)
    results.problems += tell_of_audit(settings, results.run_id, results.problems)
    publish_report("audit", results.headline, results.problems, results.notices)
    for table in ("summary", "trials"):
        publish_table(f"audit-{table}", f"Audit {results.run_id}", results.records(table))
    return results
