"""The steps of the calibrate flow."""

from collections.abc import Callable
from functools import partial
from uuid import UUID

from prefect import task
from prefect.context import TaskRunContext

from memtend.audit.calibrate.cases import KnownCase, MinedCases, mine
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import CalibrationTrial, ModelAnswer, ModelCall, answer_to, timed_exchange
from memtend.clients.llm import Endpoint
from memtend.clients.webhook import tell_of_audit
from memtend.settings import Settings
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.dask import Cluster
from memtend.tasks.policies import FRESH, RETRIED
from memtend.tasks.reviews import ask_on, each_review


@task(name="build-cases", task_run_name="build cases", **FRESH, **RETRIED)
def build_cases(plan: CalibrationPlan) -> MinedCases:
    return mine(plan)


@task(name="review-case", task_run_name="{title}", **FRESH, **RETRIED)
def review_case(title: str, review: Callable[[], ModelAnswer]) -> ModelAnswer:
    """Never cached: the model behind a name may have changed, and its time is being measured."""
    return review()


@task(name="ask-model", task_run_name="ask {endpoint.model} on a worker", **FRESH)
def exchange_on_worker(endpoint: Endpoint, question: str) -> ModelCall:
    return timed_exchange(endpoint, question)


def try_judge(
    subject: str, endpoint: Endpoint, mined: MinedCases, scheduler: str | None
) -> tuple[list[CalibrationTrial], list[UUID]]:
    """Gives its trials, and their task runs."""
    numbered, task_runs = list(enumerate(mined.cases, 1)), []

    def reviewed(entry: tuple[int, KnownCase], cluster: Cluster | None) -> ModelAnswer:
        def review() -> ModelAnswer:
            if running := TaskRunContext.get():
                task_runs.append(running.task_run.id)
            send = partial(ask_on, cluster, exchange_on_worker) if cluster else timed_exchange
            return answer_to(entry[1].case, endpoint, send)

        return review_case(f"review case {entry[0]} with {subject}", review, wait_for=[mined])

    outcomes = each_review(numbered, reviewed, scheduler, "Reviewing cases")
    trials = [CalibrationTrial(subject, *entry, outcome) for entry, outcome in zip(numbered, outcomes, strict=True)]
    return trials, list(dict.fromkeys(task_runs))


@task(name="report", task_run_name="report", **FRESH)
def report(results: Calibration, settings: Settings) -> Calibration:
    for folder in results.plan.folders:
        results.save(folder)
    results.problems += tell_of_audit(settings, results.plan.id, results.problems)
    publish_report("calibrate", results.headline, results.problems, results.notices)
    for name, rows in results.tables.items():
        publish_table(f"calibrate-{name}", f"Calibration {results.plan.id}", rows)
    return results
