"""What moved between two runs, and whether they asked the same thing."""

import pandas as pd

from memtend.audit.intervals import CONFIDENCE, Estimate, difference
from memtend.audit.labels import FILLER_AXES, FIRST_AXES, Row
from memtend.audit.rates import conditions_of, estimates_of, with_group_keys
from memtend.audit.tables import make_frame, records_of

_COMPARISON_COLUMNS = {
    **FIRST_AXES,
    "rate": "object",
    **dict.fromkeys(("before", "after", "change", "change_low", "change_high"), "float64"),
    "outcome": "object",
    **FILLER_AXES,
}

# The rates that two runs are compared on.
_HIGHER_IS_BETTER = {"retention": True, "confabulation_rate": False}


def compare_trials(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each condition and rate, saying how it moved from one run's trials to the other's."""
    trials = _paired_trials(before, after)
    old, new = trials[~trials["is_after"]], trials[trials["is_after"]]
    old_estimates = {rate: estimates_of(old, rate, by=["condition"]) for rate in _HIGHER_IS_BETTER}
    new_estimates = {rate: estimates_of(new, rate, by=["condition"]) for rate in _HIGHER_IS_BETTER}

    # The intervals must hold together, so the more there are, the surer each one is.
    comparable = old_estimates["retention"].index.intersection(new_estimates["retention"].index)
    confidence = 1 - (1 - CONFIDENCE) / max(1, len(comparable) * len(_HIGHER_IS_BETTER))

    conditions = conditions_of(trials)
    in_old, in_new = set(old["condition"]), set(new["condition"])
    rows = []
    for condition, axes in zip(conditions.index, records_of(conditions), strict=True):
        for rate in _HIGHER_IS_BETTER:
            earlier, later = old_estimates[rate].get(condition), new_estimates[rate].get(condition)
            row = axes | {"rate": rate, "before": earlier and earlier.rate, "after": later and later.rate}
            if condition not in in_old:
                row["outcome"] = "only_after"
            elif condition not in in_new:
                row["outcome"] = "only_before"
            elif earlier is None or later is None:
                row["outcome"] = "not_scored"
            else:
                row |= _change(rate, earlier, later, confidence)
            rows.append(row)
    return make_frame(rows, _COMPARISON_COLUMNS)


def _paired_trials(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Both runs' trials, the later run's first, numbered so that a condition is the same in both."""
    trials = pd.concat([after.assign(is_after=True), before.assign(is_after=False)], ignore_index=True)
    # Two runs of one subject each are about those two, whatever they are called.
    if len(set(before["subject"])) == len(set(after["subject"])) == 1:
        trials.loc[:, "subject"] = after["subject"].iloc[0]
    trials = with_group_keys(trials)

    # When both runs sent the same prompts, the only noise is from one asking to the next, and repeats do measure that.
    asked_in_both = trials.groupby(["condition", "prompts"])["is_after"].transform("nunique") == 2
    has_same_prompts = asked_in_both.groupby(trials["condition"]).transform("all")
    trials["observation"] = trials["observation"].mask(has_same_prompts, trials.index.to_series())
    return trials


def _change(rate: str, before: Estimate, after: Estimate, confidence: float) -> Row:
    low, high = difference(before, after, confidence)
    greatest_move = difference(Estimate(0, before.weight), Estimate(1, after.weight), confidence)
    if low > 0 or high < 0:
        has_risen = low > 0
        outcome = "better" if has_risen == _HIGHER_IS_BETTER[rate] else "worse"
    elif greatest_move.low > 0:
        outcome = "within_noise"
    else:
        outcome = "too_few_trials"
    return {"change": after.rate - before.rate, "change_low": low, "change_high": high, "outcome": outcome}
