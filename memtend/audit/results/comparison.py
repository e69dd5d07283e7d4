"""What moved between two runs by more than chance would move it."""

from collections.abc import Mapping, Sequence

import pandas as pd

from memtend.audit.results.frames import AXES, Row, frame_of
from memtend.audit.results.intervals import CONFIDENCE, Estimate, difference
from memtend.audit.results.rates import estimate, observations
from memtend.audit.results.results import Results
from memtend.audit.results.trials import Condition, Trial

_IS_BETTER_HIGH = {"retention": True, "confabulation_rate": False}
_COLUMNS = {
    **AXES,
    "rate": "object",
    **dict.fromkeys(("before", "after", "change", "change_low", "change_high"), "float64"),
    "outcome": "object",
}


def compare(before: Results, after: Results) -> pd.DataFrame:
    """A row for each condition and rate.

    Its `outcome` is `worse`, `better`, `within_noise`, `too_few_trials` (not even a move from none to all would
    show), `not_scored`, `only_before` or `only_after`. The intervals hold together at 95%, so that a large matrix
    raises no more false alarms than a small one.
    """
    old, new = _under_one_name(before.conditions, after.conditions), after.conditions
    comparable = sum(bool(observations(old[key]) and observations(new[key])) for key in old.keys() & new.keys())
    confidence = 1 - (1 - CONFIDENCE) / max(1, comparable * len(_IS_BETTER_HIGH))
    rows = [
        condition._asdict() | _compared(rate, old.get(condition, []), new.get(condition, []), confidence)
        for condition in {**new, **old}
        for rate in _IS_BETTER_HIGH
    ]
    return frame_of(rows, _COLUMNS)


def _under_one_name(
    old: Mapping[Condition, list[Trial]], new: Mapping[Condition, list[Trial]]
) -> Mapping[Condition, list[Trial]]:
    """Two runs of one subject each are about those two, whatever they are called."""
    old_names, new_names = ({condition.subject for condition in run} for run in (old, new))
    if len(old_names) != 1 or len(new_names) != 1:
        return old
    (name,) = new_names
    return {condition._replace(subject=name): trials for condition, trials in old.items()}


def _compared(rate: str, old: Sequence[Trial], new: Sequence[Trial], confidence: float) -> Row:
    # When both runs asked the same items, the only noise is from one asking to the next, and repeats do measure that.
    pool_repeats = _item_lists(old) != _item_lists(new)
    before, after = (estimate(rate, observations(trials, pool_repeats=pool_repeats)) for trials in (old, new))
    row = {"rate": rate, "before": before and before.rate, "after": after and after.rate}
    if not (before and after):
        return row | {"outcome": "only_after" if not old else "only_before" if not new else "not_scored"}
    low, high = difference(before, after, confidence)
    if low > 0 or high < 0:
        outcome = "better" if (low > 0) == _IS_BETTER_HIGH[rate] else "worse"
    else:
        outcome = "within_noise" if _could_show_a_move(before, after, confidence) else "too_few_trials"
    return row | {"change": after.rate - before.rate, "change_low": low, "change_high": high, "outcome": outcome}


def _item_lists(trials: Sequence[Trial]) -> set[tuple[str, ...]]:
    return {trial.transcript.cell.items for trial in trials}


def _could_show_a_move(before: Estimate, after: Estimate, confidence: float) -> bool:
    return difference(Estimate(0, before.weight), Estimate(1, after.weight), confidence).low > 0
