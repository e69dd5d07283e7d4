"""The steps of the audit flow: plan, probe each cell, score and report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from typing import cast

from prefect import get_run_logger, task, unmapped
from prefect.futures import PrefectConcurrentFuture, as_completed
from prefect.runtime import task_run
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from memtend.audit.folder import REPORT
from memtend.audit.gate import Thresholds
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.plan import Plan
from memtend.audit.results import Results
from memtend.audit.runner import Sweep
from memtend.audit.runs import folders_of
from memtend.audit.scratch import Scratches
from memtend.audit.subjects import ModelSubject
from memtend.clients.llm import Message
from memtend.clients.webhook import notify_of_audit
from memtend.errors import MemtendError, TransientError
from memtend.settings import Settings
from memtend.tasks.audit_artifacts import publish_audit
from memtend.tasks.dask import Cluster, ClusterDownError, cluster_at
from memtend.tasks.policies import FRESH, RETRIED
from memtend.tasks.progress import progress
from memtend.tasks.rulings import Judged
from memtend.tasks.steps import place_in_order, step
from memtend.text import count

_ProbeFuture = PrefectConcurrentFuture[Transcript]


@step("plan", "plan")
def plan_sweep(plan: Plan, scratches: Scratches) -> Sweep:
    """List the plan's cells, and read the calls that an earlier try at this run finished."""
    for warning in plan.warnings:
        get_run_logger().warning("%s", warning)
    return Sweep(plan, scratches)


@task(name="probe", task_run_name="{cell.title}", **FRESH, **RETRIED)
def probe_cell(sweep: Sweep, cell: Cell, cluster: Cluster | None) -> Transcript:
    """Run one cell's probe. Prefect caches nothing here: the sweep's log keeps each call, even of a cell that fails."""
    call_model = cluster.remote(converse_on_worker) if cluster else ModelSubject.converse
    try:
        return sweep.probe(cell, call_model)
    except ClusterDownError as error:
        sweep.give_up_on(cell.subject, str(error))
        raise
    except MemtendError as error:
        will_be_retried = isinstance(error, TransientError) and task_run.run_count <= RETRIED["retries"]
        if not will_be_retried:
            sweep.record_failure(cell, error)
        raise


@task(name="ask-model", task_run_name="ask {subject.name} on a worker", **FRESH)
def converse_on_worker(
    subject: ModelSubject, cell: Cell, step_name: str, prompt: str, earlier: Sequence[Message]
) -> Turn:
    """Make one model call on a Dask worker."""
    return subject.converse(cell, step_name, prompt, earlier)


def probe_cells(sweep: Sweep, scheduler: str | None) -> list[Transcript]:
    """Map `probe_cell` over the cells, and return their transcripts in the plan's order."""
    # A function expects the folder that its program was in, which we left while Prefect read its settings.
    in_folder = chdir(sweep.plan.folder) if sweep.plan.matrix.functions else nullcontext()
    with cluster_at(scheduler) as cluster, in_folder, _mapped(sweep, cluster) as futures:
        _wait_for_probes(sweep, futures)
    place_in_order(future.task_run_id for future in futures.values() if not future.wrapped_future.cancelled())
    return [_transcript(sweep, cell, futures[cell]) for cell in sweep.cells]


@step("score", "score")
def score(sweep: Sweep, judged: Judged) -> Results:
    """Score the transcripts, and note whatever the audit has left behind in a store or a subject."""
    matrix = sweep.plan.matrix
    thresholds = Thresholds(
        min_retention=matrix.min_retention, max_confabulation=matrix.max_confabulation, max_lapse=matrix.max_lapse
    )
    harnesses = [name for name, subject in sweep.plan.subjects.items() if subject.has_own_memory]
    results = Results.of(sweep.plan.id, judged.transcripts, thresholds, harnesses)
    results.notices += sweep.plan.notices + judged.notices
    results.problems += judged.problems + sweep.scratches.clean_leftovers()
    results.planted = sweep.planted.to_json()
    if results.planted:
        facts = count(len(results.planted), "made-up fact")
        results.notices.append(f"{facts} may still be in a subject's memory; {sweep.planted.file} lists them")
    return results


@step("report", "report")
def report(sweep: Sweep, results: Results, settings: Settings) -> Results:
    """Save the results, call the webhook, and publish the tables in the Prefect UI."""
    _save(results, sweep.plan)
    if failures := notify_of_audit(settings, results.run_id, results.problems, results.missed):
        results.problems += failures
        _save(results, sweep.plan)
    publish_audit(results, folders_of(sweep.plan)[-1] / REPORT)
    return results


@contextmanager
def _mapped(sweep: Sweep, cluster: Cluster | None) -> Iterator[dict[Cell, _ProbeFuture]]:
    """Submit every cell, and yield its future. On the way out, wait only for the calls that are in flight.

    Each server has a task runner of its own, as wide as its concurrency, so a slow server holds up no other.
    """
    subjects = sweep.plan.subjects
    cells_by_server: dict[str, list[Cell]] = defaultdict(list)
    servers = {name: subject.server for name, subject in subjects.items()}
    for cell in sweep.cells:
        cells_by_server[servers[cell.subject]].append(cell)
    futures: dict[Cell, _ProbeFuture] = {}
    with ExitStack() as runners:
        try:
            for server, cells in cells_by_server.items():
                runner = runners.enter_context(ThreadPoolTaskRunner[Transcript](sweep.plan.limits[server]))
                # Quoted, or Prefect would search every item of every cell for futures.
                parameters = {"sweep": unmapped(sweep), "cell": quote(cells), "cluster": unmapped(cluster)}
                mapped = cast(list[_ProbeFuture], runner.map(probe_cell, parameters))
                futures.update(zip(cells, mapped, strict=True))
            yield futures
        finally:
            sweep.stop()
            for future in futures.values():
                future.wrapped_future.cancel()


def _wait_for_probes(sweep: Sweep, futures: dict[Cell, _ProbeFuture]) -> None:
    """Wait for every cell, and cancel those of a subject as soon as it is given up on."""
    active = set(sweep.plan.subjects)
    with progress("Probing", len(futures)) as show:
        for done, _ in enumerate(as_completed(list(futures.values())), 1):
            show(done)
            given_up = set(filter(sweep.has_given_up_on, active))
            if given_up:
                active -= given_up
                for cell, future in futures.items():
                    if cell.subject in given_up:
                        future.wrapped_future.cancel()


def _transcript(sweep: Sweep, cell: Cell, future: _ProbeFuture) -> Transcript:
    try:
        if future.wrapped_future.cancelled():
            return sweep.probe(cell)  # makes no call, but an earlier try at this run may have finished the cell
        return future.result()
    except MemtendError as error:
        return sweep.failed_transcript(cell, error)


def _save(results: Results, plan: Plan) -> None:
    for folder in folders_of(plan):
        results.save(folder)
