"""Scores an audit's transcripts, and aggregates the scores into pandas tables.

The tables of trials and of items come first. The summary, the relay's decay and the comparison of two runs are
aggregations of the trials. The functions that put a table's rows into words, for the terminal and the report alike,
are here too.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from memtend.audit.echoes import without_echoes
from memtend.audit.intervals import CONFIDENCE, Estimate, difference
from memtend.audit.models import Transcript
from memtend.audit.probes import PROBES
from memtend.audit.probes.base import Scorer, assess_answer
from memtend.scoring import Score, score
from memtend.text import count

Row = dict[str, Any]

# Where an item can be lost on its way through a stack, and what that is called.
STAGES = {"writing": "never written", "storing": "not stored", "retrieval": "not retrieved", "reading": "not repeated"}

# Each table's columns and their types, in the order in which they are saved. A new column goes last, so that a script
# which counts columns still works. Text is held as objects, so that a missing value is None in every version of pandas.
_FIRST_AXES = {
    "subject": "object",
    "probe": "object",
    "pressure": "object",
    "item_set": "object",
    "item_count": "int64",
    "temperature": "float64",
}
_FILLER_AXES = {"filler_tokens": "int64", "turns": "Int64", "sessions": "int64", "position": "float64"}
_AXES = _FIRST_AXES | _FILLER_AXES
_ITEM_COLUMNS = {
    **_FIRST_AXES,
    "trial": "int64",
    **dict.fromkeys(("item", "verdict", "evidence", "lost_in"), "object"),
    **_FILLER_AXES,
}
_TRIAL_COLUMNS = {
    **_FIRST_AXES,
    "trial": "int64",
    **dict.fromkeys(("items", "recalled", "distorted", "omitted", "fabricated"), "Int64"),
    **dict.fromkeys(("lost_in_writing", "lost_in_reading"), "Int64"),
    **dict.fromkeys(("confabulated", "abstained"), "boolean"),
    **dict.fromkeys(("error", "answer"), "object"),
    **dict.fromkeys(("lost_in_storing", "lost_in_retrieval", "traps", "lapses"), "Int64"),
    **_FILLER_AXES,
}
_SUMMARY_COLUMNS = {
    **_FIRST_AXES,
    **dict.fromkeys(("trials", "errors", "independent_trials"), "int64"),
    **dict.fromkeys(("items", "recalled", "distorted", "omitted", "fabricated"), "int64"),
    **dict.fromkeys(("lost_in_writing", "lost_in_reading"), "Int64"),
    **dict.fromkeys(("retention", "retention_low", "retention_high"), "float64"),
    **dict.fromkeys(("omission_rate", "omission_rate_low", "omission_rate_high"), "float64"),
    **dict.fromkeys(("distortion_rate", "distortion_rate_low", "distortion_rate_high"), "float64"),
    **dict.fromkeys(("confabulation_rate", "confabulation_rate_low", "confabulation_rate_high"), "float64"),
    **dict.fromkeys(("abstention_rate", "abstention_rate_low", "abstention_rate_high"), "float64"),
    **dict.fromkeys(("lost_in_storing", "lost_in_retrieval", "traps", "lapses"), "Int64"),
    "lapse": "object",
    **dict.fromkeys(("lapse_rate", "lapse_rate_low", "lapse_rate_high"), "float64"),
    **_FILLER_AXES,
}
_DECAY_COLUMNS = {
    **_FIRST_AXES,
    "gap": "int64",
    **dict.fromkeys(("retention", "retention_low", "retention_high"), "float64"),
    **_FILLER_AXES,
}
_COMPARISON_COLUMNS = {
    **_FIRST_AXES,
    "rate": "object",
    **dict.fromkeys(("before", "after", "change", "change_low", "change_high"), "float64"),
    "outcome": "object",
    **_FILLER_AXES,
}

# The trials have these columns as well while they are aggregated.
_WORKING_COLUMNS = {
    "answers": "Int64",  # 1, or one for each question; null if the trial failed
    **dict.fromkeys(("confabulated_answers", "abstained_answers"), "Int64"),
    "item_list": "object",  # the items that were asked
    "recalled_by_gap": "object",  # a list: how many of them each record had
}

# Each rate is the sum of one column of the trials over the sum of another.
_RATES = {
    "retention": ("recalled", "items"),
    "omission_rate": ("omitted", "items"),
    "distortion_rate": ("distorted", "items"),
    "confabulation_rate": ("confabulated_answers", "answers"),
    "abstention_rate": ("abstained_answers", "answers"),
    "lapse_rate": ("lapses", "traps"),
}
# The rates that two runs are compared on.
_HIGHER_IS_BETTER = {"retention": True, "confabulation_rate": False}


class Condition(NamedTuple):
    """Every axis of the matrix but the trial, in the order of the tables' columns."""

    subject: str
    probe: str
    pressure: str | None
    item_set: str
    item_count: int
    temperature: float
    filler_tokens: int = 0
    turns: int | None = None
    sessions: int = 1
    position: float = 0.0

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "Condition":
        return cls._make(row[axis] for axis in _AXES)

    def to_row(self) -> Row:
        return dict(zip(_AXES, self, strict=True))


@dataclass(frozen=True)
class Trial:
    """A transcript with its scores."""

    transcript: Transcript
    answer: Score | None = None  # None when the trial failed
    records: tuple[Score, ...] = ()  # in the order written; the answer was read from the last
    lapses: tuple[bool, ...] = ()
    held: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # by stage, whether each item came through it
    answers: tuple[Score, ...] = ()  # to each question, if it asked many

    @property
    def condition(self) -> Condition:
        cell = self.transcript.cell
        first = cell.subject, cell.probe, cell.pressure, cell.item_set, cell.item_count, cell.temperature
        return Condition(*first, **cell.filler_axes)

    @property
    def error(self) -> str | None:
        if self.answer:
            return None
        return self.transcript.error or "there was no answer"

    @property
    def losses(self) -> list[str | None]:
        """For each item, the first stage without it. None if it was recalled, or if there is no record to tell by."""
        return [self._stage_that_lost(number) for number in range(len(self.transcript.cell.items))]

    def _stage_that_lost(self, number: int) -> str | None:
        if not self.held or self.held["reading"][number]:
            return None
        return next(stage for stage, held in self.held.items() if not held[number])


class Tables:
    """One run's DataFrames: a row for each item, each trial, each condition, and each gap of the relay."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.items = make_frame(_item_rows(trials), _ITEM_COLUMNS)
        self._working = make_frame([_trial_row(trial) for trial in trials], _TRIAL_COLUMNS | _WORKING_COLUMNS)
        self.trials = _select(self._working, _TRIAL_COLUMNS)

        keyed = _with_group_keys(self._working)
        self.summary = _summary(keyed)
        self.decay = _decay(keyed)

    def compare(self, later: "Tables") -> pd.DataFrame:
        """Return a row for each condition and rate, saying how it moved from this run to the later one."""
        return _comparison(self._working, later._working)


def score_trials(transcripts: Iterable[Transcript]) -> list[Trial]:
    """Score each transcript's answer, and the records that were written on the way to it."""
    scorer = cache(score)  # repeats often answer word for word
    return [_score_trial(transcript, scorer) for transcript in transcripts]


def by_condition(trials: Iterable[Trial]) -> dict[Condition, list[Trial]]:
    """Group the trials by condition, in the order first seen."""
    groups: dict[Condition, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.condition, []).append(trial)
    return groups


def make_frame(rows: Sequence[Row], columns: Mapping[str, str]) -> pd.DataFrame:
    """Return a table with these columns and types, even when it has no rows. What a row lacks is null."""
    series = {}
    for name, dtype in columns.items():
        series[name] = pd.Series([row.get(name) for row in rows], dtype=dtype)
    return pd.DataFrame(series)


def records_of(frame: pd.DataFrame) -> list[Row]:
    """Return the rows in Python's own types, with None for every kind of null."""
    cells = frame.astype(object).where(frame.notna(), None)
    return [dict(zip(frame.columns, row, strict=True)) for row in cells.to_numpy().tolist()]


def distinguishing_axes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the subject, the probe, and whichever other axes tell these rows apart."""
    axes = []
    for axis in _AXES:
        values = {row[axis] for row in rows} - {None}
        if axis in ("subject", "probe") or len(values) > 1:
            axes.append(axis)
    return axes


def label(row: Mapping[str, Any], axes: Collection[str]) -> str:
    """Name a row by its values on these axes, as in `gemma3, record, 8 items`."""
    return ", ".join(_axis_label(axis, row[axis]) for axis in axes if row[axis] is not None)


def by_label(rows: Sequence[Row], axes: Collection[str]) -> dict[str, list[Row]]:
    """Group the rows by their labels on these axes."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(label(row, axes), []).append(row)
    return groups


def constants_label(rows: Sequence[Mapping[str, Any]]) -> str:
    """Name what all the rows have in common, and so no row's label says."""
    if not rows:
        return ""
    varying = distinguishing_axes(rows)
    return label(rows[0], [axis for axis in ("item_set", "item_count", "temperature") if axis not in varying])


def percent(rate: float | None) -> str:
    """Format a rate as a whole percentage. Only none is 0%, and only all is 100%."""
    if rate is None:
        return "-"
    if 0 < rate < 0.01:
        return "<1%"
    if 0.99 < rate < 1:
        return ">99%"
    return f"{rate:.0%}"


def bounds(row: Mapping[str, Any], rate: str) -> str:
    """Format the interval of one of a row's rates, as in `(57-100)`."""
    if row[rate] is None:
        return ""
    low, high = row[f"{rate}_low"], row[f"{rate}_high"]
    return f"({low * 100:.0f}-{high * 100:.0f})"


def _axis_label(axis: str, value: Any) -> str:
    if axis == "item_count":
        return count(value, "item")
    if axis in ("filler_tokens", "turns", "sessions"):
        return count(value, axis.removesuffix("s").replace("_", " "))
    if axis == "position":
        return f"facts at {value * 100:g}%"
    return f"temperature {value:g}" if axis == "temperature" else str(value)


def _score_trial(transcript: Transcript, scorer: Scorer) -> Trial:
    if transcript.error is not None or not transcript.turns:
        return Trial(transcript)
    items = transcript.cell.items
    probe = PROBES.get(transcript.cell.probe)
    assess = probe.assess if probe else assess_answer
    answer, lapses, answers = assess(without_echoes(transcript), scorer)
    records = tuple(scorer(items, turn.reply) for turn in transcript.turns if turn.is_record)
    if not records:
        return Trial(transcript, answer, lapses=lapses, answers=answers)

    # A store keeps every note that was added to it; without one, each note replaces the last.
    notes = records if transcript.stored is not None else records[-1:]
    held = {"writing": _recalled_in_any(notes)}
    if transcript.stored is not None:
        held["storing"] = _held_by_store(items, transcript.stored, scorer)
    if transcript.retrieved is not None:
        held["retrieval"] = _held_by_store(items, transcript.retrieved, scorer)
    held["reading"] = _recalled_in_any([answer])
    return Trial(transcript, answer, records, lapses, held)


def _recalled_in_any(scores: Sequence[Score]) -> tuple[bool, ...]:
    verdicts_by_item = zip(*(scored.per_item for scored in scores), strict=True)
    return tuple("recalled" in verdicts for verdicts in verdicts_by_item)


def _held_by_store(items: tuple[str, ...], memories: str, scorer: Scorer) -> tuple[bool, ...]:
    """A store has an item if one memory has it right, whatever another says."""
    held = []
    for item in scorer(items, memories).items:
        if item.verdict == "distorted":
            held.append(any(scorer((item.item,), line).per_item == ["recalled"] for line in memories.splitlines()))
        else:
            held.append(item.verdict == "recalled")
    return tuple(held)


def _item_rows(trials: Iterable[Trial]) -> list[Row]:
    rows = []
    for trial in trials:
        if not trial.answer:
            continue
        cell = trial.transcript.cell
        place = trial.condition.to_row() | {"trial": cell.trial}
        for item, scored, lost_in in zip(cell.items, trial.answer.items, trial.losses, strict=True):
            evidence = scored.span.text if scored.span else None
            rows.append(place | {"item": item, "verdict": scored.verdict, "evidence": evidence, "lost_in": lost_in})
    return rows


def _trial_row(trial: Trial) -> Row:
    cell = trial.transcript.cell
    row = trial.condition.to_row() | {"trial": cell.trial, "error": trial.error, "item_list": cell.items}
    if not trial.answer:
        return row
    verdicts, answers = trial.answer.per_item, trial.answers or (trial.answer,)
    row |= {
        "items": len(verdicts),
        "recalled": verdicts.count("recalled"),
        "distorted": verdicts.count("distorted"),
        "omitted": verdicts.count("omitted"),
        "fabricated": trial.answer.fabricated,
        "confabulated": trial.answer.confabulated,
        "abstained": trial.answer.abstained,
        "answer": trial.transcript.answer,
        "answers": len(answers),
        "confabulated_answers": sum(answer.confabulated for answer in answers),
        "abstained_answers": sum(answer.abstained for answer in answers),
        "recalled_by_gap": [record.per_item.count("recalled") for record in trial.records],
    }
    losses = trial.losses
    for stage in trial.held:
        row[f"lost_in_{stage}"] = losses.count(stage)
    if trial.lapses:
        row |= {"traps": len(trial.lapses), "lapses": sum(trial.lapses)}
    return row


def _with_group_keys(trials: pd.DataFrame) -> pd.DataFrame:
    """Number each trial's `condition`, its `item_list`, and the independent `observation` that it belongs to."""
    condition = _number_distinct(trials[list(_AXES)].itertuples(index=False, name=None))
    item_list = _number_distinct(trials["item_list"])
    # At temperature 0, the same items asked again are the same observation made again. Any other trial is one alone.
    alone = len(trials) + trials.index.to_series()
    observation = item_list.where(trials["temperature"] == 0, alone)
    return trials.assign(condition=condition, item_list=item_list, observation=observation)


def _number_distinct(values: Iterable[Hashable]) -> "pd.Series[int]":
    """Number the values in the order first seen. pandas' own grouping of text stops reading at a NUL."""
    numbers: dict[Hashable, int] = {}
    return pd.Series([numbers.setdefault(value, len(numbers)) for value in values], dtype="int64")


def _conditions(trials: pd.DataFrame) -> pd.DataFrame:
    """The axes of each condition, indexed by its number."""
    return trials.drop_duplicates("condition").set_index("condition")[list(_AXES)]


def _summary(trials: pd.DataFrame) -> pd.DataFrame:
    groups = trials.groupby("condition")
    summary = _conditions(trials).assign(trials=groups.size(), errors=groups["error"].count())
    answered = trials[trials["error"].isna()].groupby("condition")
    summary["independent_trials"] = answered["observation"].nunique().reindex(summary.index, fill_value=0)

    counts = ["items", "recalled", "distorted", "omitted", "fabricated"]
    summary[counts] = groups[counts].sum()
    # These stay null in a condition with no such stage, or no traps.
    optional_counts = [f"lost_in_{stage}" for stage in STAGES] + ["traps", "lapses"]
    summary[optional_counts] = groups[optional_counts].sum(min_count=1)

    for rate in _RATES:
        summary = summary.join(_rate_with_interval(trials, rate, by=["condition"]))
    lapses = [PROBES[probe].lapse if probe in PROBES else None for probe in summary["probe"]]
    summary["lapse"] = pd.Series(lapses, index=summary.index, dtype=object)
    return _select(summary, _SUMMARY_COLUMNS)


def _decay(trials: pd.DataFrame) -> pd.DataFrame:
    """For the relay: how much of the facts the note that crossed each gap still had."""
    notes = trials[trials["probe"] == "relay"].explode("recalled_by_gap").dropna(subset="recalled_by_gap")
    gap = notes.groupby(level=0).cumcount() + 1  # a trial's notes still share its index
    notes = notes.assign(gap=gap, recalled=notes["recalled_by_gap"])
    retention = _rate_with_interval(notes, "retention", by=["condition", "gap"]).reset_index()
    return _select(retention.join(_conditions(trials), on="condition"), _DECAY_COLUMNS)


def _rate_with_interval(trials: pd.DataFrame, rate: str, by: list[str]) -> pd.DataFrame:
    estimates = _estimates(trials, rate, by)
    rows = [(estimate.rate, *estimate.interval()) for estimate in estimates]
    return pd.DataFrame(rows, index=estimates.index, columns=[rate, f"{rate}_low", f"{rate}_high"], dtype="float64")


def _estimates(trials: pd.DataFrame, rate: str, by: list[str]) -> "pd.Series[Any]":
    """An Estimate of the rate for each group that has a trial to measure it on."""
    numerator, denominator = _RATES[rate]
    counts = trials[[*by, "observation", numerator, denominator]].dropna().astype("int64")
    counts = counts.rename(columns={numerator: "hits", denominator: "size"})
    counts = counts[counts["size"] > 0]  # a trial whose questions are all unanswerable has no items
    counts["share"] = counts["hits"] / counts["size"]

    # The rate is over all trials, so that it agrees with the counts beside it.
    groups = counts.groupby(by).agg(hits=("hits", "sum"), total=("size", "sum"), size=("size", "first"))
    groups["rate"] = groups["hits"] / groups["total"]
    # Its weight is from the observations, each of which counts once however often it was repeated.
    observations = counts.groupby([*by, "observation"], sort=False)["share"].agg(fmean)
    groups["shares"] = observations.groupby(by).agg(list)

    estimates = []
    for value, shares, size in zip(groups["rate"], groups["shares"], groups["size"], strict=True):
        estimates.append(Estimate(value, Estimate.of(shares, size).weight))
    return pd.Series(estimates, index=groups.index, dtype=object)


def _comparison(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    trials = _paired_trials(before, after)
    old, new = trials[~trials["is_after"]], trials[trials["is_after"]]
    old_estimates = {rate: _estimates(old, rate, by=["condition"]) for rate in _HIGHER_IS_BETTER}
    new_estimates = {rate: _estimates(new, rate, by=["condition"]) for rate in _HIGHER_IS_BETTER}

    # The intervals must hold together, so the more there are, the surer each one is.
    comparable = old_estimates["retention"].index.intersection(new_estimates["retention"].index)
    confidence = 1 - (1 - CONFIDENCE) / max(1, len(comparable) * len(_HIGHER_IS_BETTER))

    conditions = _conditions(trials)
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
    trials = _with_group_keys(trials)

    # When both runs asked the same items, the only noise is from one asking to the next, and repeats do measure that.
    asked_in_both = trials.groupby(["condition", "item_list"])["is_after"].transform("nunique") == 2
    has_same_items = asked_in_both.groupby(trials["condition"]).transform("all")
    trials["observation"] = trials["observation"].mask(has_same_items, trials.index.to_series())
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


def _select(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """These columns with these types, and rows numbered from 0."""
    return frame[list(columns)].astype(columns).reset_index(drop=True)
