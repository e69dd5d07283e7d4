"""The model's reviews."""

from functools import partial

from prefect import task

from memtend.errors import MemtendError
from memtend.garden import asking
from memtend.garden.run import Run
from memtend.garden.triage import Triage
from memtend.judge.case import Case, Judgement
from memtend.judge.review import review
from memtend.llm import Endpoint, ModelRefused, ModelUnreachable
from memtend.progress import progress
from memtend.tasks.policies import CACHED, RETRIED, result_or_fault


@task(name="review-memory", task_run_name="review {case.memory.place}", **CACHED, **RETRIED)
def review_memory(case: Case, endpoint: Endpoint, key: str) -> Judgement:
    return review(case, endpoint)


def review_memories(run: Run, triage: Triage) -> asking.Reviews:
    """One at a time, since a local model has one pair of hands."""
    cases = triage.for_model
    reviews: dict[str, Judgement | MemtendError] = {}
    if run.endpoint is None:
        return reviews
    with progress("Reviewing memories", len(cases)) as show:
        for case in cases:
            outcome = result_or_fault(partial(review_memory, case, run.endpoint, key=case.key(run.endpoint)))
            reviews[case.memory.id] = outcome
            show(len(reviews))
            if isinstance(outcome, ModelUnreachable | ModelRefused):  # the rest would fare no better
                return {case.memory.id: outcome for case in cases} | reviews
    return reviews
