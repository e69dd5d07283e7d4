"""The rates of one condition, and what counts as independent evidence for them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from memtend.audit.results.intervals import Estimate
from memtend.audit.results.trials import Trial
from memtend.scoring import Score

_OF_ITEMS = {"retention": "recalled", "omission_rate": "omitted", "distortion_rate": "distorted"}
_OF_TRIALS: dict[str, Callable[[Score], bool]] = {
    "confabulation_rate": lambda answer: answer.confabulated,
    "abstention_rate": lambda answer: answer.abstained,
}
RATES = (*_OF_ITEMS, *_OF_TRIALS)

Observation = list[Score]  # answers that count as one


def observations(trials: Sequence[Trial], *, pool_repeats: bool = True) -> list[Observation]:
    return [[trial.answer for trial in pool if trial.answer] for pool in _pools(trials, pool_repeats=pool_repeats)]


def estimate(rate: str, observed: Sequence[Observation]) -> Estimate | None:
    return _estimate([[_outcomes(rate, answer) for answer in answers] for answers in observed])


def share_of(trials: Sequence[Trial], outcomes: Callable[[Trial], Sequence[bool]]) -> Estimate | None:
    """The share that is true, of any yes-or-no outcomes that the trials have."""
    return _estimate([[outcomes(trial) for trial in pool] for pool in _pools([t for t in trials if outcomes(t)])])


def _pools(trials: Sequence[Trial], *, pool_repeats: bool = True) -> list[list[Trial]]:
    """At temperature 0, the same items asked again are the same observation made again."""
    pools = defaultdict(list)
    for position, trial in enumerate(trials):
        cell = trial.transcript.cell
        if trial.answer:
            pools[cell.items if pool_repeats and cell.temperature == 0 else position].append(trial)
    return list(pools.values())


def _estimate(pools: Sequence[Sequence[Sequence[bool]]]) -> Estimate | None:
    if not pools:
        return None
    weight = Estimate.of([fmean(map(fmean, repeats)) for repeats in pools], len(pools[0][0])).weight
    # The rate itself is over all trials, so that it agrees with the counts beside it.
    return Estimate(fmean(outcome for repeats in pools for outcomes in repeats for outcome in outcomes), weight)


def _outcomes(rate: str, answer: Score) -> list[bool]:
    if rate in _OF_TRIALS:
        return [_OF_TRIALS[rate](answer)]
    return [item.verdict == _OF_ITEMS[rate] for item in answer.items]
