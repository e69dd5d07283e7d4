"""The steps of the calibrate flow: build the cases, have each model review them, and report."""

from prefect import task
from prefect.utilities.annotations import quote

from memtend.audit.calibrate.cases import KnownCase, MinedCases, mine_cases
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import CalibrationTrial, ModelAnswer, ModelCall, review_known_case, timed_call
from memtend.clients.webhook import notify_of_audit
from memtend.garden.judge import Judge, ModelJudge, Query
from memtend.settings import Settings
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.dask import Cluster
from memtend.tasks.policies import FRESH, RETRIED, outcome_of
from memtend.tasks.reviews import run_reviews
from memtend.tasks.steps import step


@step("build-cases", "build cases", retried=True)
def build_cases(plan: CalibrationPlan) -> MinedCases:
    """Mine the repositories' history for memories whose right verdict is known."""
    return mine_cases(plan)


@task(name="review-case", task_run_name="{title}", **FRESH, **RETRIED)
def review_case(title: str, known: KnownCase, judge: Judge, cluster: Cluster | None = None) -> ModelAnswer:
    """Put one case to a model. It is never cached: the model may have changed, and its time is being measured."""
    return review_known_case(known.case, judge, cluster.remote(call_on_worker) if cluster else timed_call)


@task(name="ask-model", task_run_name="ask {judge.name} on a worker", **FRESH)
def call_on_worker(judge: Judge, query: Query) -> ModelCall:
    """Make and time one case's model call on a Dask worker."""
    return timed_call(judge, query)


def review_cases(plan: CalibrationPlan, mined: MinedCases, scheduler: str | None) -> list[CalibrationTrial]:
    """Put every case to every model. Return the trials.

    The models take turns, so that none is slowed by another on the same server.
    """
    trials = []
    numbered = list(enumerate(mined.cases, 1))
    for subject, endpoint in plan.judges.items():
        judge = ModelJudge(endpoint)
        # Quoted, so that the only edge in the graph is the one from the task that built the cases.
        calls = [
            {"title": f"review case {number} with {subject}", "known": quote(known), "judge": quote(judge)}
            for number, known in numbered
        ]
        states = run_reviews(review_case, calls, mined, scheduler, "Reviewing cases")
        for (number, known), state in zip(numbered, states, strict=True):
            trials.append(CalibrationTrial(subject, number, known, outcome_of(state)))
    return trials


@step("report", "report")
def report(results: Calibration, settings: Settings) -> Calibration:
    """Save the results, call the webhook, and publish the tables in the Prefect UI."""
    for folder in results.plan.folders:
        results.save(folder)
    results.problems += notify_of_audit(settings, results.plan.id, results.problems)
    publish_report("calibrate", results.headline, results.problems, results.notices)
    for name, rows in results.tables.items():
        publish_table(f"calibrate-{name}", f"Calibration {results.plan.id}", rows)
    return results
