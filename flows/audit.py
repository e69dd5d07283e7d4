"""The audit flow."""

import os
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from memtend.audit.judging import open_judge
from memtend.audit.plan import Plan, make_plan
from memtend.audit.results import Results
from memtend.audit.runs import save_plan, take_plan
from memtend.audit.scratch import Scratches
from memtend.errors import UsageError
from memtend.flows.lifecycle import FLOW, ending, running
from memtend.home import Home
from memtend.settings import load_settings
from memtend.tasks import audit as tasks
from memtend.tasks.housekeeping import prune
from memtend.tasks.rulings import settle_verdicts


def _run_name() -> str:
    given = flow_run.parameters
    return f"audit {Path(given.get('run') or given.get('matrix') or '').name}"


@flow(name="audit", flow_run_name=_run_name, **FLOW)
def audit(matrix: str | None = None, run: str | None = None, scheduler: str | None = None) -> Results:
    """Send the probes across a matrix file's models, or finish a run that has been started.

    Args:
        matrix: The path of a matrix file, from / or ~.
        run: The id of a run to finish. It takes the place of the matrix.
        scheduler: A Dask scheduler, whose workers call the models.
    """
    with running("audit"):
        settings = load_settings({"scheduler": scheduler})
        plan = _find_plan(matrix, run)
        judge = open_judge(plan.matrix.judge) if plan.matrix.judge else None
        save_plan(plan)
        with Home.open().audit_lock(plan.id), Scratches(Home.open(), settings) as scratches:
            sweep = tasks.plan_sweep(plan, scratches)
            transcripts = tasks.probe_cells(sweep, settings.scheduler)
            scored = tasks.score(sweep, settle_verdicts(transcripts, judge, settings.scheduler))
            results = tasks.report(sweep, scored, settings)
        prune(settings)
    return ending(results, results.headline, results.problems, results.missed)


def _find_plan(matrix: str | None, run: str | None) -> Plan:
    if run:  # a served deployment brings its matrix along
        return take_plan(run)
    if matrix:
        return make_plan(Path(os.path.expanduser(matrix)), {})  # no shell has seen the form
    raise UsageError("give a matrix file or a run")
