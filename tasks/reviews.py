"""The model's reviews."""

from functools import partial

from prefect import task
from prefect.context import TaskRunContext

from memtend.errors import MemtendError
from memtend.garden import asking
from memtend.garden.run import Run
from memtend.garden.triage import Triage
from memtend.judge.case import Case, Judgement
from memtend.judge.review import Ask, ask_model, review
from memtend.llm import Endpoint, ModelRefused, ModelUnreachable, Reply
from memtend.progress import progress
from memtend.tasks.dask import Cluster, cluster_at
from memtend.tasks.policies import CACHED, FRESH, RETRIED, result_or_fault, unlinked


@task(name="review-memory", task_run_name="review {case.memory.place} with {endpoint.model}", **CACHED, **RETRIED)
def review_memory(case: Case, endpoint: Endpoint, key: str, ask: Ask = ask_model) -> Judgement:
    """Always on this machine, which has the cache and the repositories. Only `ask` may go elsewhere."""
    return review(case, endpoint, ask)


@task(name="ask-model", task_run_name="ask {endpoint.model} on a worker", **FRESH)
def ask_on_worker(endpoint: Endpoint, question: str) -> Reply:
    return ask_model(endpoint, question)


def review_memories(run: Run, triage: Triage) -> asking.Reviews:
    if run.endpoint is None:
        return {}
    return review_cases(triage.for_model, run.endpoint, run.settings.scheduler, after=triage)


def review_cases(cases: list[Case], endpoint: Endpoint, scheduler: str | None, after: object) -> asking.Reviews:
    """One at a time, since a local model has one pair of hands; on a cluster, one a worker."""
    hopeless: list[MemtendError] = []

    def outcome_of(case: Case) -> Judgement | MemtendError:
        if hopeless:
            return hopeless[0]
        ask = partial(_ask_on, cluster) if cluster else ask_model
        given = unlinked(case), unlinked(endpoint), case.key(endpoint), ask
        outcome = result_or_fault(lambda: review_memory(*given, wait_for=[after]))
        if isinstance(outcome, ModelUnreachable | ModelRefused):  # the rest would fare no better
            hopeless.append(outcome)
        return outcome

    reviews: dict[str, Judgement | MemtendError] = {}
    with cluster_at(scheduler if cases else None) as cluster, progress("Reviewing memories", len(cases)) as show:
        outcomes = cluster.map(outcome_of, cases) if cluster else map(outcome_of, cases)
        for case, outcome in zip(cases, outcomes, strict=True):
            reviews[case.memory.id] = outcome
            show(len(reviews))
    return reviews


def _ask_on(cluster: Cluster, endpoint: Endpoint, question: str) -> Reply:
    reviewing = TaskRunContext.get()
    state = cluster.run(
        ask_on_worker, reviewing.task_run.id if reviewing else None, endpoint=endpoint, question=question
    )
    reply: Reply = state.result()
    return reply
