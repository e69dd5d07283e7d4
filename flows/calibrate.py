"""The calibrate flow."""

from prefect import flow

from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.flows.lifecycle import FLOW, ending, running
from memtend.settings import load_settings
from memtend.tasks import calibration as tasks
from memtend.tasks.housekeeping import prune


@flow(name="calibrate", flow_run_name="calibrate {plan.id}", **FLOW)
def calibrate(plan: CalibrationPlan, scheduler: str | None = None) -> Calibration:
    """Put memories with known answers to each model, as the garden would.

    Args:
        plan: The repositories, the models and the number of cases.
        scheduler: A Dask scheduler, whose workers call the models.
    """
    with running("calibrate"):
        settings = load_settings({"scheduler": scheduler})
        mined = tasks.build_cases(plan)
        trials = tasks.review_cases(plan, mined, settings.scheduler)
        results = tasks.report(Calibration(plan, trials, mined.notices), settings)
        prune(settings)
    return ending(results, results.headline, results.problems)
