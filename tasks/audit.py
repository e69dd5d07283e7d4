"""The steps of the audit flow."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from prefect import task
from prefect.artifacts import create_table_artifact
from prefect.futures import PrefectFuture

from memtend.audit.results import Results
from memtend.audit.runs import folders_of
from memtend.audit.sweep import Sweep
from memtend.audit.transcript import Cell, Transcript
from memtend.progress import progress
from memtend.tasks.policies import CACHED, FRESH, RETRIED, result_or_fault

MAX_ARTIFACT_ROWS = 1000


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


@task(name="score", **FRESH)
def score(sweep: Sweep) -> Results:
    return Results.of(sweep.plan.id, sweep.transcripts)


@task(name="report", **FRESH)
def report(sweep: Sweep, results: Results) -> None:
    for folder in folders_of(sweep.plan):
        results.save(folder)
    for table in ("summary", "trials"):
        rows = results.records(table)
        shown = f" (the first {MAX_ARTIFACT_ROWS:,} rows)" if len(rows) > MAX_ARTIFACT_ROWS else ""
        create_table_artifact(
            rows[:MAX_ARTIFACT_ROWS], key=f"audit-{table}", description=f"Audit {results.run_id}{shown}"
        )
