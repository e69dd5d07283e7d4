"""The garden's steps for contradictions and duplicates between memories."""

from collections.abc import Mapping

from prefect import task
from prefect.utilities.annotations import quote

from memtend.errors import ModelRefusedError, ModelUnreachableError
from memtend.garden.judge import Judge, ask_here
from memtend.garden.models import PairJudgement
from memtend.garden.pairs import review, search_version
from memtend.garden.pairs.asking import PairReviews
from memtend.garden.pairs.candidates import Candidate, Pair, find_candidates
from memtend.garden.pairs.reach import Reach, reaches
from memtend.garden.pairs.triage import PairTriage, triage_pairs
from memtend.garden.proposals import Reviews
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.models import Memory, digest
from memtend.stores.base import LoadResult
from memtend.tasks.dask import Cluster
from memtend.tasks.policies import CACHED, RETRIED, outcome_of
from memtend.tasks.reviews import ask_on_worker, count_tried, run_reviews
from memtend.tasks.steps import step


def choose_pairs(run: GardenRun, loaded: LoadResult, triaged: Triage) -> PairTriage:
    """Find the pairs that may disagree, and choose those that the judge sees in this run."""
    if not run.settings.compare_memories:
        return PairTriage([], [])
    found = _find_pairs(loaded.memories, reaches(loaded.memories, [target.path for target in run.targets]))
    return _triage_pairs(run, loaded, found, triaged)


def _pairs_key(memories: list[Memory], reach: Mapping[str, Reach]) -> str:
    return digest(search_version(), memories, reach)


@step("find-pairs", "find pairs", key=_pairs_key, serializer="pickle")
def _find_pairs(memories: list[Memory], reach: Mapping[str, Reach]) -> list[Candidate]:
    """Find the pairs of memories that may contradict or repeat each other."""
    return find_candidates(memories, reach)


@step("triage-pairs", "triage pairs", retried=True)
def _triage_pairs(run: GardenRun, loaded: LoadResult, found: list[Candidate], triaged: Triage) -> PairTriage:
    """Leave out the pairs that have been asked about, and share the judge's budget with the memories."""
    return triage_pairs(run, loaded.memories, found, triaged)


@task(name="review-pair", task_run_name="compare {pair.name} with {judge.name}", **CACHED, **RETRIED)
def review_pair(pair: Pair, judge: Judge, key: str, cluster: Cluster | None = None) -> PairJudgement:
    """Have the judge compare two memories."""
    return review.review_pair(pair, judge, cluster.remote(ask_on_worker) if cluster else ask_here)


def review_pairs(run: GardenRun, triage: PairTriage, earlier: Reviews) -> PairReviews:
    """Review the pairs that triage left for the judge, unless the `earlier` reviews found that it cannot be used."""
    cases = triage.for_judge
    if not cases:
        return {}
    for outcome in earlier.values():
        if isinstance(outcome, ModelUnreachableError | ModelRefusedError):
            return {case.key: outcome for case in cases}
    calls = [{"pair": quote(case.pair), "judge": quote(run.judge), "key": case.key} for case in cases]
    states = run_reviews(review_pair, calls, triage, run.settings.scheduler, "Comparing memories")
    return {case.key: outcome_of(state) for case, state in zip(cases[: count_tried(states)], states, strict=False)}
