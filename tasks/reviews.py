"""The model's reviews, for the garden and for calibration."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from prefect import Task, task
from prefect.client.schemas import State
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from memtend.clients.llm import Reply
from memtend.errors import JudgeCommandError, ModelRefusedError, ModelUnreachableError
from memtend.garden import proposals
from memtend.garden.judge import Judge, Query, ask_here
from memtend.garden.models import Case, Judgement
from memtend.garden.review import review
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.tasks.dask import Cluster, cluster_at
from memtend.tasks.policies import CACHED, FRESH, RETRIED, outcome_of
from memtend.tasks.progress import progress
from memtend.tasks.steps import place_in_order

Result = TypeVar("Result")

_TRIES_OF_A_COMMAND = 3  # one that hangs or is logged out would otherwise fail every review in turn


@task(name="review-memory", task_run_name="review {case.memory.place} with {judge.name}", **CACHED, **RETRIED)
def review_memory(case: Case, judge: Judge, key: str, cluster: Cluster | None = None) -> Judgement:
    """Have the model review one memory. Only the prompt goes to the cluster: the cache and the repository are here."""
    return review(case, judge, cluster.remote(ask_on_worker) if cluster else ask_here)


@task(name="ask-model", task_run_name="ask {judge.name} on a worker", **FRESH)
def ask_on_worker(judge: Judge, query: Query) -> Reply:
    """Make one review's model call on a Dask worker."""
    return judge.ask(query)


def review_memories(run: GardenRun, triage: Triage) -> proposals.Reviews:
    """Review the memories that triage left for the model. Return each one's judgement or error, by its id."""
    cases, judge = triage.for_model, run.judge
    if judge is None:
        return {}
    # Quoted, so that the only edge in the graph is the one from triage.
    calls = [{"case": quote(case), "judge": quote(judge), "key": case.key(judge)} for case in cases]
    states = run_reviews(review_memory, calls, triage, run.settings.scheduler, "Reviewing memories")
    reviews, tried = {}, count_tried(states)
    for number, (case, state) in enumerate(zip(cases, states, strict=True)):
        if number < tried or case.stale:  # which is then asked about without the judge's help
            reviews[case.memory.id] = outcome_of(state)
    return reviews


def run_reviews(
    review_task: Task[..., Result], calls: Sequence[dict[str, Any]], upstream: object, scheduler: str | None, title: str
) -> list[State[Result]]:
    """Run a task once for each set of parameters in `calls`, to which `cluster` is added. Return the states in order.

    Once the model is unreachable or refuses us, or a command has failed its first few calls, the rest are not tried,
    and are given that same failed state.
    """
    states: list[State[Result]] = []
    with cluster_at(scheduler if calls else None) as cluster, progress(title, len(calls)) as show:
        if cluster:
            finished = _run_on_cluster(review_task, calls, upstream, cluster)
        else:  # one at a time, as a local model works, and in this thread, where Ctrl-C can end a call
            finished = (review_task(**call, wait_for=[upstream], return_state=True) for call in calls)
        with closing(finished):
            for state in finished:
                states.append(state)
                show(len(states))
                if isinstance(outcome_of(state), ModelUnreachableError | ModelRefusedError):
                    break
                if _is_broken_command(states):
                    break
    place_in_order(state.state_details.task_run_id for state in states)
    return states + states[-1:] * (len(calls) - len(states))


def count_tried(states: Sequence[State[Result]]) -> int:
    """Return how many of the states count as a try. A command may have failed only on its first few prompts."""
    return _TRIES_OF_A_COMMAND if _is_broken_command(states) else len(states)


def _is_broken_command(states: Sequence[State[Result]]) -> bool:
    first = states[:_TRIES_OF_A_COMMAND]
    return len(first) == _TRIES_OF_A_COMMAND and all(isinstance(outcome_of(each), JudgeCommandError) for each in first)


def _run_on_cluster(
    review_task: Task[..., Result], calls: Sequence[dict[str, Any]], upstream: Any, cluster: Cluster
) -> Generator[State[Result], None, None]:
    """Run as many reviews at once as there are workers, and yield their states in order."""
    with ThreadPoolTaskRunner[Result](cluster.workers or 1) as runner:
        try:
            futures = [runner.submit(review_task, call | {"cluster": cluster}, [upstream]) for call in calls]
            for future in futures:
                future.wait()
                yield future.state
        finally:
            cluster.abandon()  # if this ends early, the runner need not wait for the workers
