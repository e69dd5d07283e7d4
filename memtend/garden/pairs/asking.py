"""Turns the pairs that are certain, and those that the judge holds to clash or repeat, into questions."""

import time
from collections.abc import Mapping
from dataclasses import replace

from memtend.errors import MemtendError
from memtend.garden.ledger import Ledger
from memtend.garden.models import PairJudgement, PairReview, Proposal, State
from memtend.garden.pairs.findings import propose_pair, without_lapsed_proof
from memtend.garden.pairs.triage import PairCase, PairTriage, asked_about
from memtend.garden.proposals import AskResult, Proposer, room_for_questions
from memtend.garden.run import GardenRun
from memtend.stores.base import LoadResult
from memtend.text import count

# By the review's key: the judge's verdict, or why there is none.
PairReviews = Mapping[str, PairJudgement | MemtendError]


def ask_about_pairs(
    run: GardenRun, loaded: LoadResult, triage: PairTriage, reviews: PairReviews, earlier: AskResult
) -> AskResult:
    """Open questions about pairs in the room that the `earlier` ones have left. Return what became of both."""
    result = replace(earlier, problems=[*earlier.problems], notices=[*earlier.notices])
    with Ledger.open(run.ledger) as ledger:
        cases = [_reviewed(case, reviews.get(case.key), result) for case in triage.cases]
        with run.home.write_lock(), ledger.transaction():
            for case in cases:
                if case.review and case.key in reviews:
                    ledger.remember_pair(case.key, case.pair.first.id, case.review)
        _drop_lapsed_proofs(run, loaded, ledger)

        proposer, taken, room = Proposer(run, ledger), asked_about(ledger), room_for_questions(run, ledger, loaded)
        proposed: list[Proposal] = []
        behind_cap = 0
        for case in cases:
            ids = {memory.id for memory in case.pair.memories}
            if not _is_worth_asking(case, run) or ids & taken:
                continue
            taken |= ids
            if len(proposed) < room:
                proposed.append(propose_pair(case.pair, case.judgement, proposer))
            else:
                behind_cap += 1
        with run.home.write_lock(), ledger.transaction():
            for proposal in proposed:
                ledger.save(proposal)

    result.proposed = [*earlier.proposed, *proposed]
    result.behind_cap += behind_cap
    result.waiting += behind_cap
    if behind_cap:
        cap = f"max_open_questions is {run.settings.max_open_questions}"
        result.notices.append(f"{count(behind_cap, 'pair')} will be asked about as others are answered ({cap})")
    if unjudged := sum(case.needs_judge for case in cases):
        pairs = count(unjudged, "pair of similar memories waits", "pairs of similar memories wait")
        if run.judge:
            result.notices.append(f"{pairs} to be compared in a later run")
        else:
            result.notices.append(f"{pairs} for a judge to compare them; name one with --model or --judge-command")
    return result


def _reviewed(case: PairCase, outcome: PairJudgement | MemtendError | None, result: AskResult) -> PairCase:
    """The case after this run's try at it, which is counted or reported in `result`."""
    now = time.time()
    if outcome is None:
        return case
    if isinstance(outcome, PairJudgement):
        result.judged += 1
        result.unsure += outcome.verdict == "unsure"
        return replace(case, review=PairReview(outcome, now))
    down_since = result.note_failure(
        outcome, case.pair.name, case.review.model_down_since if case.review else None, now
    )
    return replace(case, review=PairReview(None, now, down_since))


def _is_worth_asking(case: PairCase, run: GardenRun) -> bool:
    candidate, judgement = case.pair.candidate, case.judgement
    if judgement is None:
        return candidate.is_certain
    is_wrong = judgement.verdict == "conflict" or (judgement.verdict == "duplicate" and candidate.may_repeat)
    return is_wrong and judgement.is_as_sure_as(run.settings.min_confidence)


def _drop_lapsed_proofs(run: GardenRun, loaded: LoadResult, ledger: Ledger) -> None:
    for proposal in ledger.proposals(State.OPEN):
        if proposal.counterpart and not proposal.suspended and loaded.covers(proposal.memory):
            if (updated := without_lapsed_proof(proposal)) is proposal:
                continue
            with run.home.write_lock():
                if ledger.proposal(proposal.id) == proposal:  # a person may have answered meanwhile
                    ledger.save(updated)
