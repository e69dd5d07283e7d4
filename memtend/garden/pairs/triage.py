"""Sorts the candidates: already asked or answered, certain, judged, or still for the judge."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memtend.garden.ledger import Ledger
from memtend.garden.models import PairJudgement, PairReview, State, pair_subject
from memtend.garden.pairs.candidates import Candidate, Pair
from memtend.garden.pairs.review import review_key
from memtend.garden.run import GardenRun
from memtend.garden.triage import RESERVED_SHARE, Triage, share_out
from memtend.models import Memory


@dataclass(frozen=True)
class PairCase:
    """A pair that nobody has been asked about."""

    pair: Pair
    key: str = ""  # of its review; empty if there is no judge, or if it needs none
    review: PairReview | None = None  # how the last try went

    @property
    def judgement(self) -> PairJudgement | None:
        return self.review.judgement if self.review else None

    @property
    def needs_judge(self) -> bool:
        return not self.pair.candidate.is_certain and self.judgement is None


class PairTriage:
    """The pairs that need attention. It is no dataclass, or Prefect would search it for futures."""

    def __init__(self, cases: list[PairCase], for_judge: list[PairCase]) -> None:
        self.cases = cases  # the likeliest first
        self.for_judge = for_judge  # this run's share of those


def triage_pairs(
    run: GardenRun, memories: Sequence[Memory], candidates: Sequence[Candidate], triaged: Triage
) -> PairTriage:
    """Return the pairs that are still open, and take their share of `max_judgements` from `triaged`.

    A pair waits while either memory has a question or a stale finding, since mending that may end the disagreement.
    """
    by_id = {memory.id: memory for memory in memories}
    with Ledger.open(run.ledger) as ledger:
        taken = asked_about(ledger) | {case.memory.id for case in triaged.cases if case.evident}
        settled, reviews, queue = ledger.settled(), ledger.pair_reviews(), ledger.waiting()
    cases = []
    for candidate in candidates:
        pair = Pair(candidate, by_id[candidate.first], by_id[candidate.second])
        if taken.isdisjoint((candidate.first, candidate.second)) and not _is_answered(pair, settled):
            cases.append(_case(pair, run, reviews))

    # One that was tried and failed goes to the back, so that it cannot hold up the rest for ever.
    unjudged = [case for case in cases if case.needs_judge and run.judge]
    unjudged.sort(key=lambda case: case.review.last_tried if case.review else 0)
    budget = run.settings.max_judgements
    for_judge = unjudged[: max(budget - len(triaged.for_model), budget // RESERVED_SHARE)]
    if for_judge:
        triaged.for_model = share_out(triaged.for_model, queue, time.time(), budget - len(for_judge))
    return PairTriage(cases, for_judge)


def asked_about(ledger: Ledger) -> set[str]:
    """Return the ids of the memories that are in a question that stands."""
    proposals = ledger.proposals(State.OPEN, State.DECIDED)
    return {memory.id for proposal in proposals if not proposal.suspended for memory in proposal.memories}


def _is_answered(pair: Pair, settled: set[tuple[str, str]]) -> bool:
    return any((one.id, pair_subject(other.text)) in settled for one, other in (pair.memories, pair.memories[::-1]))


def _case(pair: Pair, run: GardenRun, reviews: Mapping[str, PairReview]) -> PairCase:
    if run.judge is None or pair.candidate.is_certain:
        return PairCase(pair)
    key = review_key(pair, run.judge)
    return PairCase(pair, key, reviews.get(key))
