"""The steps of the calibrate flow: build the cases, have each judge review them, and report."""

from prefect import task
from prefect.utilities.annotations import quote

from memtend.audit.calibrate.cases import ChosenCases, choose_cases
from memtend.audit.calibrate.known import KnownCase
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.results import Calibration
from memtend.audit.calibrate.trials import (
    CalibrationTrial,
    JudgeLog,
    ModelAnswer,
    ModelCall,
    review_known_case,
    timed_call,
)
from memtend.audit.folder import INDEX
from memtend.clients.webhook import notify_of_audit
from memtend.garden.judge import CommandJudge, Judge, Query
from memtend.home import Home
from memtend.settings import Settings
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.dask import Cluster
from memtend.tasks.policies import FRESH, RETRIED, outcome_of
from memtend.tasks.reviews import run_reviews
from memtend.tasks.steps import step


@step("build-cases", "build cases", retried=True)
def build_cases(plan: CalibrationPlan) -> ChosenCases:
    """Search the repositories' history for memories whose right verdict is known."""
    chosen = choose_cases(plan)
    plan.save(plan.folders)  # not before, since this clears an earlier run out of the user's folder
    return chosen


@task(name="review-case", task_run_name="{title}", **FRESH, **RETRIED)
def review_case(
    title: str, subject: str, known: KnownCase, judge: Judge, log: JudgeLog, cluster: Cluster | None = None
) -> ModelAnswer:
    """Put one case to a judge. Only this run's own log spares a call: the judge may have changed since another."""
    send = cluster.remote(call_on_worker) if cluster else timed_call
    return review_known_case(known, judge, log.through(subject, send))


@task(name="ask-model", task_run_name="ask {judge.name} on a worker", **FRESH)
def call_on_worker(judge: Judge, query: Query) -> ModelCall:
    """Make and time one case's model call on a Dask worker."""
    return timed_call(judge, query)


def review_cases(
    plan: CalibrationPlan, chosen: ChosenCases, log: JudgeLog, scheduler: str | None
) -> list[CalibrationTrial]:
    """Put every case to every judge. Return the trials.

    The judges take turns, so that none is slowed by another on the same server.
    """
    trials = []
    numbered = list(enumerate(chosen.cases, 1))
    for subject, judge in plan.judges.items():
        # Quoted, so that the only edge in the graph is the one from the task that built the cases.
        shared = {"subject": subject, "judge": quote(judge), "log": log}
        calls = [
            {"title": f"review case {number} with {subject}", "known": quote(known), **shared}
            for number, known in numbered
        ]
        is_local = isinstance(judge, CommandJudge)  # a worker lacks the user's programs and logins
        states = run_reviews(review_case, calls, chosen, None if is_local else scheduler, "Reviewing cases")
        for (number, known), state in zip(numbered, states, strict=True):
            trials.append(CalibrationTrial(subject, number, known, outcome_of(state)))
    return trials


@step("report", "report")
def report(results: Calibration, log: JudgeLog, settings: Settings) -> Calibration:
    """Record who passed, save the results, call the webhook, and publish the tables in the Prefect UI."""
    was_reported = (results.plan.folders[0] / INDEX).exists()
    for subject in results.plan.judges:
        # Reading an old run's replies again must not undo what a later run found.
        if subject in log.called or not was_reported:
            results.record(Home.open(), subject)
    for folder in results.plan.folders:
        results.save(folder)
    results.problems += notify_of_audit(settings, results.plan.id, results.problems)
    publish_report("calibrate", results.headline, results.problems, results.notices)
    for name, rows in results.tables.items():
        publish_table(f"calibrate-{name}", f"Calibration {results.plan.id}", rows)
    return results
