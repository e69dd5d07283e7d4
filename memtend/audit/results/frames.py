"""The tables: a row an item, a row a trial, a row a condition, and a row a gap of the relay."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from memtend.audit.probes import PROBES
from memtend.audit.results.intervals import Estimate
from memtend.audit.results.rates import RATES, estimate, observations, share_of
from memtend.audit.results.trials import STAGES, VERDICTS, Condition, Trial

Row = dict[str, Any]

# Text is held as objects, so that a missing value is None in every version of pandas.
AXES = dict.fromkeys(Condition._fields, "object") | {"item_count": "int64", "temperature": "float64"}
_COUNTS = ("items", *VERDICTS, "fabricated")
_LOSSES = dict.fromkeys(("lost_in_writing", "lost_in_reading"), "Int64")
# These come last in their tables, so that a script which counts columns still works.
_MORE_COUNTS = dict.fromkeys(("lost_in_storing", "lost_in_retrieval", "traps", "lapses"), "Int64")
_ITEMS = {**AXES, "trial": "int64", **dict.fromkeys(("item", "verdict", "evidence", "lost_in"), "object")}
_TRIALS = {
    **AXES,
    "trial": "int64",
    **dict.fromkeys(_COUNTS, "Int64"),
    **_LOSSES,
    **dict.fromkeys(("confabulated", "abstained"), "boolean"),
    **dict.fromkeys(("error", "answer"), "object"),
    **_MORE_COUNTS,
}
_SUMMARY = {
    **AXES,
    **dict.fromkeys(("trials", "errors", "independent_trials", *_COUNTS), "int64"),
    **_LOSSES,
    **{rate + end: "float64" for rate in RATES for end in ("", "_low", "_high")},
    **_MORE_COUNTS,
    "lapse": "object",
    **{f"lapse_rate{end}": "float64" for end in ("", "_low", "_high")},
}
_DECAY = {**AXES, "gap": "int64", **{f"retention{end}": "float64" for end in ("", "_low", "_high")}}


def items_frame(trials: Iterable[Trial]) -> pd.DataFrame:
    return frame_of([row for trial in trials for row in _item_rows(trial)], _ITEMS)


def trials_frame(trials: Iterable[Trial]) -> pd.DataFrame:
    return frame_of([_trial_row(trial) for trial in trials], _TRIALS)


def summary_frame(groups: Mapping[Condition, Sequence[Trial]]) -> pd.DataFrame:
    return frame_of([condition._asdict() | _summary_of(trials) for condition, trials in groups.items()], _SUMMARY)


def decay_frame(groups: Mapping[Condition, Sequence[Trial]]) -> pd.DataFrame:
    """For the relay: how much of the facts the note that crossed each gap still had."""
    rows = [
        condition._asdict() | {"gap": gap + 1} | _rate("retention", share_of(trials, partial(_in_record, gap)))
        for condition, trials in groups.items()
        if condition.probe == "relay"
        for gap in range(max(len(trial.records) for trial in trials))
    ]
    return frame_of(rows, _DECAY)


def _in_record(gap: int, trial: Trial) -> list[bool]:
    return [verdict == "recalled" for record in trial.records[gap : gap + 1] for verdict in record.per_item]


def _rate(name: str, estimated: Estimate | None) -> Row:
    if estimated is None:
        return {}
    low, high = estimated.interval()
    return {name: estimated.rate, f"{name}_low": low, f"{name}_high": high}


def frame_of(rows: Sequence[Row], columns: Mapping[str, str]) -> pd.DataFrame:
    """A table with these columns and types, even when it has no rows. What a row lacks is null."""
    return pd.DataFrame(
        {name: pd.Series([row.get(name) for row in rows], dtype=kind) for name, kind in columns.items()}
    )


def records_of(frame: pd.DataFrame) -> list[Row]:
    """The rows in Python's own types, with None for every kind of null."""
    cells = frame.astype(object).where(frame.notna(), None)
    return [dict(zip(frame.columns, row, strict=True)) for row in cells.to_numpy().tolist()]


def _place(trial: Trial) -> Row:
    return trial.condition._asdict() | {"trial": trial.transcript.cell.trial}


def _item_rows(trial: Trial) -> Iterator[Row]:
    if not trial.answer:
        return
    place = _place(trial)
    for item, scored, lost_in in zip(trial.transcript.cell.items, trial.answer.items, trial.losses, strict=True):
        evidence = scored.span.text if scored.span else None
        yield place | {"item": item, "verdict": str(scored.verdict), "evidence": evidence, "lost_in": lost_in}


def _trial_row(trial: Trial) -> Row:
    if not trial.answer:
        return _place(trial) | {"error": trial.error}
    return {
        **_place(trial),
        **_counts(trial),
        "confabulated": trial.answer.confabulated,
        "abstained": trial.answer.abstained,
        "answer": trial.transcript.turns[-1].reply,
    }


def _counts(trial: Trial) -> dict[str, int]:
    if not trial.answer:
        return {}
    verdicts = [str(verdict) for verdict in trial.answer.per_item]
    counts = {"items": len(verdicts), "fabricated": trial.answer.fabricated}
    counts |= {verdict: verdicts.count(verdict) for verdict in VERDICTS}
    losses = trial.losses
    counts |= {f"lost_in_{stage}": losses.count(stage) for stage in STAGES if stage in trial.held}
    if trial.lapses:
        counts |= {"traps": len(trial.lapses), "lapses": sum(trial.lapses)}
    return counts


def _summary_of(trials: Sequence[Trial]) -> Row:
    totals = Counter(dict.fromkeys(_COUNTS, 0))
    for trial in trials:
        totals.update(_counts(trial))
    observed = observations(trials)
    errors = sum(not trial.answer for trial in trials)
    row: Row = {"trials": len(trials), "errors": errors, "independent_trials": len(observed), **totals}
    for rate in RATES:
        row |= _rate(rate, estimate(rate, observed))
    probe = PROBES.get(trials[0].transcript.cell.probe)
    return row | {"lapse": probe and probe.lapse} | _rate("lapse_rate", share_of(trials, lambda trial: trial.lapses))
