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
    """At temperature 0, the same items asked again are the same observation made again."""
    pools = defaultdict(list)
    for position, trial in enumerate(trials):
        cell = trial.transcript.cell
        if trial.answer:
            pools[cell.items if pool_repeats and cell.temperature == 0 else position].append(trial.answer)
    return list(pools.values())


def estimate(rate: str, observed: Sequence[Observation]) -> Estimate | None:
    if not observed:
        return None
    shares = [[_share(rate, answer) for answer in answers] for answers in observed]
    size = len(observed[0][0].items) if rate in _OF_ITEMS else 1
    weight = Estimate.of([fmean(repeats) for repeats in shares], size).weight
    # The rate itself is over all trials, so that it agrees with the counts beside it.
    hits = sum(round(share * size) for repeats in shares for share in repeats)
    return Estimate(hits / (size * sum(map(len, shares))), weight)


def _share(rate: str, answer: Score) -> float:
    if rate in _OF_TRIALS:
        return _OF_TRIALS[rate](answer)
    return sum(item.verdict == _OF_ITEMS[rate] for item in answer.items) / len(answer.items)
