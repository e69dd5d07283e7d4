"""The calibrate flow."""

from prefect import flow

from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.clients.webhook import told_of_failure
from memtend.flows.outcome import FLOW, ending
from memtend.settings import load_settings
from memtend.tasks import calibration as step
from memtend.tasks.history import recorded_history
from memtend.tasks.housekeeping import prune
from memtend.tasks.policies import after_runs


@flow(name="calibrate", flow_run_name="calibrate {plan.id}", **FLOW)
def calibrate(plan: CalibrationPlan, scheduler: str | None = None) -> Calibration:
    """Put memories with known answers to each model, as the garden would.

    Args:
        plan: The repositories, the models and the number of cases.
        scheduler: A Dask scheduler, whose workers call the models.
    """
    with recorded_history(), told_of_failure("calibrate"):
        settings = load_settings({"scheduler": scheduler})
        mined = step.build_cases(plan)
        trials, reviews = step.review_cases(plan, mined, settings.scheduler)
        results = step.report(Calibration(plan, trials, mined.notices), settings, wait_for=after_runs(reviews))
        prune(settings, after=results)
    return ending(results, results.headline, results.problems)
