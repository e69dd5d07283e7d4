"""The audit flow."""

from pathlib import Path

from prefect import flow

from memtend.audit.plan import make_plan
from memtend.audit.results import Results
from memtend.audit.runs import load_plan, start_run
from memtend.audit.sweep import Sweep
from memtend.errors import UsageError
from memtend.home import Home
from memtend.tasks import audit as step
from memtend.tasks.history import recorded_history


@flow(name="audit", persist_result=False)
def audit(matrix: str | None = None, run: str | None = None) -> Results:
    """Send the probes across a matrix file's models, or finish a run that has been started."""
    if matrix and not run:
        plan = make_plan(Path(matrix), {})
    elif run and not matrix:
        plan = load_plan(run)
    else:
        raise UsageError("give either a matrix file or a run")
    start_run(plan)
    with recorded_history(), Home.open().audit_lock(plan.id):
        sweep = Sweep(plan)
        step.probe_cells(sweep)
        results = step.score(sweep)
        step.report(sweep, results)
    return results
