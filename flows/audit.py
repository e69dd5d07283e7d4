"""The audit flow."""

import os
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run
from prefect.utilities.annotations import quote

from memtend.audit.plan import Plan, make_plan
from memtend.audit.results import Results
from memtend.audit.runs import save_plan, take_plan
from memtend.audit.scratch import Scratches
from memtend.clients.webhook import told_of_failure
from memtend.errors import UsageError
from memtend.flows.outcome import FLOW, ending
from memtend.home import Home
from memtend.settings import load_settings
from memtend.tasks import audit as step
from memtend.tasks.history import recorded_history
from memtend.tasks.housekeeping import prune
from memtend.tasks.policies import after_runs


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
    with recorded_history(), told_of_failure("audit"):
        settings = load_settings({"scheduler": scheduler})
        plan = _find_plan(matrix, run)
        save_plan(plan)
        with Home.open().audit_lock(plan.id), Scratches(Home.open(), settings) as scratches:
            sweep = step.plan_sweep(plan, scratches)
            transcripts, probes = step.probe_cells(sweep, settings.scheduler)
            scored = step.score(sweep, quote(transcripts), wait_for=after_runs(probes))
            results = step.report(sweep, scored, settings)
        prune(settings, after=results)
    return ending(results, results.headline, results.problems, results.missed)


def _find_plan(matrix: str | None, run: str | None) -> Plan:
    if run:  # a served deployment brings its matrix along
        return take_plan(run)
    if matrix:
        return make_plan(Path(os.path.expanduser(matrix)), {})  # no shell has seen the form
    raise UsageError("give a matrix file or a run")
