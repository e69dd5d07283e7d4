"""Scores transcripts and aggregates them into tables: a row an item, a trial, a condition, or a gap of the relay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from memtend.audit.intervals import Estimate
from memtend.audit.models import Transcript
from memtend.audit.probes import PROBES
from memtend.audit.probes.base import Scorer, plainly
from memtend.scoring import Score, score
from memtend.text import count

# WAS: Transcripts with their scores, gathered by the row of the summary that they count towards.


VERDICTS = ("recalled", "distorted", "omitted")
# Where an item can be lost on its way through a stack, and what that is called.
STAGES = {"writing": "never written", "storing": "not stored", "retrieval": "not retrieved", "reading": "not repeated"}


class Condition(NamedTuple):
    """Every axis of the matrix but the trial."""

    subject: str
    probe: str
    pressure: str | None
    item_set: str
    item_count: int
    temperature: float


@dataclass(frozen=True)
class Trial:
    transcript: Transcript
    answer: Score | None = None  # None when the trial failed
    records: tuple[Score, ...] = ()  # in the order written; the answer was read from the last
    lapses: tuple[bool, ...] = ()
    held: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # by stage, whether each item came through it

    @property
    def condition(self) -> Condition:
        cell = self.transcript.cell
        return Condition(cell.subject, cell.probe, cell.pressure, cell.item_set, len(cell.items), cell.temperature)

    @property
    def error(self) -> str | None:
        return None if self.answer else self.transcript.error or "there was no answer"

    @property
    def losses(self) -> list[str | None]:
        """For each item, the first stage without it. None if it was recalled, or if there is no record to tell by."""
        return [
            next(stage for stage, held in self.held.items() if not held[number])
            if self.held and not self.held["reading"][number]
            else None
            for number in range(len(self.transcript.cell.items))
        ]


def score_trials(transcripts: Iterable[Transcript]) -> list[Trial]:
    score_once = cache(score)  # repeats often answer word for word
    return [_scored(transcript, score_once) for transcript in transcripts]


def _scored(transcript: Transcript, score: Scorer) -> Trial:
    if transcript.error is not None or not transcript.turns:
        return Trial(transcript)
    items, probe = transcript.cell.items, PROBES.get(transcript.cell.probe)
    answer, lapses = (probe.assess if probe else plainly)(transcript, score)
    records = tuple(score(items, turn.reply) for turn in transcript.turns if turn.is_record)
    if not records:
        return Trial(transcript, answer, lapses=lapses)
    # A store keeps every note that was added to it; without one, each note replaces the last.
    notes = records if transcript.stored is not None else records[-1:]
    held = {"writing": tuple(map(any, zip(*map(_recalled, notes), strict=True)))}
    for stage, text in (("storing", transcript.stored), ("retrieval", transcript.retrieved)):
        if text is not None:
            held[stage] = _among(items, text, score)
    return Trial(transcript, answer, records, lapses, held | {"reading": _recalled(answer)})


def _recalled(scored: Score) -> tuple[bool, ...]:
    return tuple(verdict == "recalled" for verdict in scored.per_item)


def _among(items: tuple[str, ...], memories: str, score: Scorer) -> tuple[bool, ...]:
    """A store has an item if one memory has it right, whatever another says."""
    return tuple(
        any(score((item.item,), line).per_item == ["recalled"] for line in memories.splitlines())
        if item.verdict == "distorted"
        else item.verdict == "recalled"
        for item in score(items, memories).items
    )


def by_condition(trials: Iterable[Trial]) -> dict[Condition, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    return dict(groups)


# WAS: The rates of one condition, and what counts as independent evidence for them.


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


# WAS: The tables: a row an item, a row a trial, a row a condition, and a row a gap of the relay.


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


# WAS: How conditions and rates are put into words, in the terminal and in the report alike.


def telling_axes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The subject, the probe, and whichever other axes tell these rows apart."""
    varying = {axis for axis in Condition._fields if len({row[axis] for row in rows} - {None}) > 1}
    return [axis for axis in Condition._fields if axis in varying | {"subject", "probe"}]


def label(row: Mapping[str, Any], axes: Collection[str]) -> str:
    return ", ".join(_named(axis, row[axis]) for axis in axes if row[axis] is not None)


def by_label(rows: Sequence[Row], axes: Collection[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(label(row, axes), []).append(row)
    return groups


def constants_label(rows: Sequence[Mapping[str, Any]]) -> str:
    """What all the rows have in common, and so no row's label says."""
    axes = [axis for axis in ("item_set", "item_count", "temperature") if axis not in telling_axes(rows)]
    return label(rows[0], axes) if rows else ""


def _named(axis: str, value: Any) -> str:
    if axis == "item_count":
        return count(value, "item")
    return f"temperature {value:g}" if axis == "temperature" else str(value)


def percent(rate: float | None) -> str:
    """Rounded, but only none is 0% and only all is 100%."""
    if rate is None:
        return "-"
    return "<1%" if 0 < rate < 0.01 else ">99%" if 0.99 < rate < 1 else f"{rate:.0%}"


def bounds(row: Mapping[str, Any], rate: str) -> str:
    return "" if row[rate] is None else f"({row[f'{rate}_low'] * 100:.0f}-{row[f'{rate}_high'] * 100:.0f})"
