"""The model's reviews."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from prefect import Task, task
from prefect.context import TaskRunContext

from memtend.clients.llm import Endpoint, Reply
from memtend.errors import MemtendError, ModelRefusedError, ModelUnreachableError
from memtend.garden import proposals
from memtend.garden.models import Case, Judgement
from memtend.garden.review import Ask, ask_model, review
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.tasks.dask import Cluster, cluster_at
from memtend.tasks.policies import CACHED, FRESH, RETRIED, result_or_fault, unlinked
from memtend.tasks.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@task(name="review-memory", task_run_name="review {case.memory.place} with {endpoint.model}", **CACHED, **RETRIED)
def review_memory(case: Case, endpoint: Endpoint, key: str, ask: Ask = ask_model) -> Judgement:
    """Always on this machine, which has the cache and the repositories. Only `ask` may go elsewhere."""
    return review(case, endpoint, ask)


@task(name="ask-model", task_run_name="ask {endpoint.model} on a worker", **FRESH)
def ask_on_worker(endpoint: Endpoint, question: str) -> Reply:
    return ask_model(endpoint, question)


def review_memories(run: GardenRun, triage: Triage) -> proposals.Reviews:
    cases, endpoint = triage.for_model, run.endpoint
    if endpoint is None:
        return {}

    def reviewed(case: Case, cluster: Cluster | None) -> Judgement:
        ask = partial(ask_on, cluster, ask_on_worker) if cluster else ask_model
        return review_memory(unlinked(case), unlinked(endpoint), case.key(endpoint), ask, wait_for=[triage])

    outcomes = each_review(cases, reviewed, run.settings.scheduler, "Reviewing memories")
    return {case.memory.id: outcome for case, outcome in zip(cases, outcomes, strict=True)}


def each_review(
    items: Sequence[Item], reviewed: Callable[[Item, Cluster | None], Result], scheduler: str | None, title: str
) -> list[Result | MemtendError]:
    """One at a time, since a local model has one pair of hands; on a cluster, one a worker."""
    hopeless: list[MemtendError] = []

    def outcome_of(item: Item) -> Result | MemtendError:
        if hopeless:
            return hopeless[0]
        outcome = result_or_fault(lambda: reviewed(item, cluster))
        if isinstance(outcome, ModelUnreachableError | ModelRefusedError):  # the rest would fare no better
            hopeless.append(outcome)
        return outcome

    outcomes: list[Result | MemtendError] = []
    with cluster_at(scheduler if items else None) as cluster, progress(title, len(items)) as show:
        for outcome in cluster.map(outcome_of, items) if cluster else map(outcome_of, items):
            outcomes.append(outcome)
            show(len(outcomes))
    return outcomes


def ask_on(cluster: Cluster, call: Task[..., Result], endpoint: Endpoint, question: str) -> Result:
    reviewing = TaskRunContext.get()
    state = cluster.run(call, reviewing.task_run.id if reviewing else None, endpoint=endpoint, question=question)
    result: Result = state.result()
    return result
