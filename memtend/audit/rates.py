"""Turns a table of trials into rates with intervals, counting each independent observation once."""

from collections.abc import Hashable, Iterable
from statistics import fmean
from typing import Any

import pandas as pd

from memtend.audit.intervals import Estimate
from memtend.audit.labels import AXES

# Each rate is the sum of one column of the trials over the sum of another.
RATES = {
    "retention": ("recalled", "items"),
    "omission_rate": ("omitted", "items"),
    "distortion_rate": ("distorted", "items"),
    "confabulation_rate": ("confabulated_answers", "answers"),
    "abstention_rate": ("abstained_answers", "answers"),
    "lapse_rate": ("lapses", "traps"),
}
# The same, with every unsure item counted against the subject, or for it.
EXTREMES = {
    "retention_at_worst": ("recalled_at_worst", "items"),
    "retention_at_best": ("recalled_at_best", "items"),
    "confabulation_rate_at_worst": ("confabulated_at_worst", "answers"),
    "confabulation_rate_at_best": ("confabulated_at_best", "answers"),
    "lapse_rate_at_worst": ("lapses_at_worst", "traps"),
}


def with_group_keys(trials: pd.DataFrame) -> pd.DataFrame:
    """Number each trial's `condition`, its `prompts`, and the independent `observation` that it belongs to."""
    condition = _number_distinct(trials[list(AXES)].itertuples(index=False, name=None))
    stimulus = _number_distinct(trials["stimulus"])
    # At temperature 0, the same prompts sent again are the same observation made again. Any other trial is one alone.
    alone = len(trials) + trials.index.to_series()
    observation = stimulus.where(trials["temperature"] == 0, alone)
    return trials.assign(condition=condition, prompts=stimulus, observation=observation)


def conditions_of(trials: pd.DataFrame) -> pd.DataFrame:
    """The axes of each condition, indexed by its number."""
    return trials.drop_duplicates("condition").set_index("condition")[list(AXES)]


def rate_with_interval(trials: pd.DataFrame, rate: str, by: list[str]) -> pd.DataFrame:
    estimates = estimates_of(trials, rate, by)
    rows = [(estimate.rate, *estimate.interval()) for estimate in estimates]
    return pd.DataFrame(rows, index=estimates.index, columns=[rate, f"{rate}_low", f"{rate}_high"], dtype="float64")


def estimates_of(trials: pd.DataFrame, rate: str, by: list[str]) -> "pd.Series[Any]":
    """An Estimate of the rate for each group that has a trial to measure it on."""
    numerator, denominator = (RATES | EXTREMES)[rate]
    counts = trials[[*by, "observation", numerator, denominator]].dropna().astype("int64")
    counts = counts.rename(columns={numerator: "hits", denominator: "size"})
    counts = counts[counts["size"] > 0]  # a trial whose questions are all unanswerable has no items
    counts["share"] = counts["hits"] / counts["size"]

    # The rate is over all trials, so that it agrees with the counts beside it.
    groups = counts.groupby(by).agg(hits=("hits", "sum"), total=("size", "sum"), size=("size", "mean"))
    groups["rate"] = groups["hits"] / groups["total"]
    # Its weight is from the observations, each of which counts once however often it was repeated.
    observations = counts.groupby([*by, "observation"], sort=False)["share"].agg(fmean)
    groups["shares"] = observations.groupby(by).agg(list)

    estimates = []
    for value, shares, size in zip(groups["rate"], groups["shares"], groups["size"], strict=True):
        estimates.append(Estimate(value, Estimate.of(shares, round(size)).weight))
    return pd.Series(estimates, index=groups.index, dtype=object)


def _number_distinct(values: Iterable[Hashable]) -> "pd.Series[int]":
    """Number the values in the order first seen. pandas' own grouping of text stops reading at a NUL."""
    numbers: dict[Hashable, int] = {}
    return pd.Series([numbers.setdefault(value, len(numbers)) for value in values], dtype="int64")
