"""Intervals for a rate, and for the difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, hypot, log, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

CONFIDENCE = 0.95

# A few trials that agree do not rule out a rare one that loses everything, so the spread that was seen is pooled
# with this many imagined all-or-nothing trials.
_IMAGINED_TRIALS = 3


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A measured rate, and how much evidence is behind it."""

    rate: float
    weight: float  # how many independent yes-or-no observations the evidence is worth

    @classmethod
    def of(cls, shares: Sequence[float], size: int = 1) -> "Estimate":
        """Estimate a rate from independent trials, each a share of `size` outcomes that may stand or fall together."""
        rate = fmean(shares)
        return cls(rate, len(shares) / max(_relative_variance(shares, rate), 1 / size))

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """Return Wilson's score interval."""
        z = NormalDist().inv_cdf((1 + confidence) / 2)
        pull = z * z / self.weight
        centre = (self.rate + pull / 2) / (1 + pull)
        reach = sqrt(pull * self.rate * (1 - self.rate) + pull * pull / 4) / (1 + pull)
        low = centre - reach if self.rate > 0 else 0.0
        high = centre + reach if self.rate < 1 else 1.0
        return Interval(low, high)

    def chance_if_at_most(self, limit: float) -> float:
        """Return Chernoff's bound on the chance of a rate this high, if the true one is at most `limit`.

        Unlike the interval it holds for a handful of trials, where one unlucky trial would seem to prove something.
        """
        if self.rate <= limit:
            return 1.0
        divergence = self.rate * log(self.rate / limit)
        if self.rate < 1:
            divergence += (1 - self.rate) * log((1 - self.rate) / (1 - limit))
        return exp(-self.weight * divergence)


def difference(before: Estimate, after: Estimate, confidence: float) -> Interval:
    """Return Newcombe's interval for `after` less `before`."""
    old, new = before.interval(confidence), after.interval(confidence)
    change = after.rate - before.rate
    return Interval(
        change - hypot(after.rate - new.low, old.high - before.rate),
        change + hypot(new.high - after.rate, before.rate - old.low),
    )


def _relative_variance(shares: Sequence[float], rate: float) -> float:
    """How much the trials vary, where 1 is as much as all-or-nothing trials would."""
    if not 0 < rate < 1:
        return 1.0
    seen = sum((share - rate) ** 2 for share in shares) / (rate * (1 - rate))
    return min(1.0, (seen + _IMAGINED_TRIALS) / (len(shares) - 1 + _IMAGINED_TRIALS))
