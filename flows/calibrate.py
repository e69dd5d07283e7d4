"""The calibrate flow."""

from prefect import flow

from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import JudgeLog
from memtend.flows.lifecycle import FLOW, ending, running
from memtend.settings import load_settings
from memtend.tasks import calibration as tasks
from memtend.tasks.housekeeping import prune


@flow(name="calibrate", flow_run_name="calibrate {plan.id}", **FLOW)
def calibrate(plan: CalibrationPlan, scheduler: str | None = None) -> Calibration:
    """Put memories with known answers to each judge, as the garden would.

    Args:
        plan: The repositories, the judges and the number of cases.
        scheduler: A Dask scheduler, whose workers call the models.
    """
    with running("calibrate"):
        settings = load_settings({"scheduler": scheduler})
        chosen, log = tasks.build_cases(plan), JudgeLog(plan.folders[0])
        trials = tasks.review_cases(plan, chosen, log, settings.scheduler)
        results = tasks.report(Calibration(plan, trials, chosen.notices), log, settings)
        prune(settings)
    return ending(results, results.headline, results.problems)
