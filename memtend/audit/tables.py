"""An audit's pandas tables: a row for each item, each trial, each condition, and each gap of the relay.

The tables of trials and of items come first. The summary and the relay's decay are aggregations of the trials.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean

import pandas as pd

from memtend.audit.labels import FILLER_AXES, FIRST_AXES, Row
from memtend.audit.probes import PROBES
from memtend.audit.rates import EXTREMES, RATES, conditions_of, rate_with_interval, with_group_keys
from memtend.audit.trials import STAGES, Trial
from memtend.scoring import Score

# Each table's columns and their types, in the order in which they are saved. A new column goes last, so that a script
# which counts columns still works. Text is held as objects, so that a missing value is None in every version of pandas.
_ITEM_COLUMNS = {
    **FIRST_AXES,
    "trial": "int64",
    **dict.fromkeys(("item", "verdict", "evidence", "lost_in"), "object"),
    **FILLER_AXES,
    "unsure": "boolean",
}
_TRIAL_COLUMNS = {
    **FIRST_AXES,
    "trial": "int64",
    **dict.fromkeys(("items", "recalled", "distorted", "omitted", "fabricated"), "Int64"),
    **dict.fromkeys(("lost_in_writing", "lost_in_reading"), "Int64"),
    **dict.fromkeys(("confabulated", "abstained"), "boolean"),
    **dict.fromkeys(("error", "answer"), "object"),
    **dict.fromkeys(("lost_in_storing", "lost_in_retrieval", "traps", "lapses"), "Int64"),
    **FILLER_AXES,
    **dict.fromkeys(("unsure", "prompt_tokens", "reply_tokens"), "Int64"),
    "tokens_estimated": "boolean",
    **dict.fromkeys(("seconds", "answer_seconds"), "float64"),
}
_SUMMARY_COLUMNS = {
    **FIRST_AXES,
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
    **FILLER_AXES,
    "unsure": "int64",
    **dict.fromkeys(("retention_at_worst", "retention_at_best"), "float64"),
    **dict.fromkeys(("confabulation_rate_at_worst", "confabulation_rate_at_best"), "float64"),
    **dict.fromkeys(("prompt_tokens", "reply_tokens"), "float64"),
    "tokens_estimated": "boolean",
    **dict.fromkeys(("seconds", "answer_seconds"), "float64"),
    "lapse_rate_at_worst": "float64",
}
_DECAY_COLUMNS = {
    **FIRST_AXES,
    "gap": "int64",
    **dict.fromkeys(("retention", "retention_low", "retention_high"), "float64"),
    **FILLER_AXES,
}

# The trials have these columns as well while they are aggregated.
_WORKING_COLUMNS = {
    "answers": "Int64",  # 1, or one for each question; null if the trial failed
    **dict.fromkeys(("confabulated_answers", "abstained_answers"), "Int64"),
    **dict.fromkeys(
        ("recalled_at_worst", "recalled_at_best", "confabulated_at_worst", "confabulated_at_best"), "Int64"
    ),
    "lapses_at_worst": "Int64",
    "stimulus": "object",
    "recalled_by_gap": "object",  # a list: how many of them each record had
}


class Tables:
    """One run's DataFrames. `harnesses` names the subjects that have a memory of their own."""

    def __init__(self, trials: Sequence[Trial], harnesses: Collection[str] = ()) -> None:
        self.items = make_frame(_item_rows(trials), _ITEM_COLUMNS)
        rows = [_trial_row(trial, trial.condition.subject in harnesses) for trial in trials]
        self.working = with_group_keys(make_frame(rows, _TRIAL_COLUMNS | _WORKING_COLUMNS))
        self.trials = select(self.working, _TRIAL_COLUMNS)
        self.summary = _summary(self.working)
        self.decay = _decay(self.working)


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


def select(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """These columns with these types, and rows numbered from 0."""
    return frame[list(columns)].astype(columns).reset_index(drop=True)


def _item_rows(trials: Iterable[Trial]) -> list[Row]:
    rows = []
    for trial in trials:
        if not trial.answer:
            continue
        cell = trial.transcript.cell
        place = trial.condition.to_row() | {"trial": cell.trial}
        for item, scored, lost_in in zip(cell.items, trial.answer.items, trial.losses, strict=True):
            evidence = scored.span.text if scored.span else None
            verdict = {"verdict": scored.verdict, "evidence": evidence, "unsure": scored.is_unsure}
            rows.append(place | verdict | {"item": item, "lost_in": lost_in})
    return rows


def _trial_row(trial: Trial, has_own_memory: bool) -> Row:
    cell = trial.transcript.cell
    row = trial.condition.to_row() | {
        "trial": cell.trial,
        "error": trial.error,
        "stimulus": trial.stimulus(has_own_memory),
    }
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
    row |= _doubt(trial.answer, answers) | _cost(trial)
    losses = trial.losses
    for stage in trial.held:
        row[f"lost_in_{stage}"] = losses.count(stage)
    if trial.lapses:
        row |= {"traps": len(trial.lapses), "lapses": sum(trial.lapses)}
        row["lapses_at_worst"] = sum(trial.lapses) + _doubtful_refusals(trial)
    return row


def _doubt(whole: Score, answers: Sequence[Score]) -> Row:
    """The trial's counts if every unsure verdict went against the subject, and if every one went for it."""
    row = {
        "unsure": 0,
        "recalled_at_worst": sum(item.verdict == "recalled" and not item.is_unsure for item in whole.items),
        "recalled_at_best": sum(item.verdict == "recalled" or item.is_unsure for item in whole.items),
        "confabulated_at_worst": 0,
        "confabulated_at_best": 0,
    }
    for answer in answers:
        unsure = sum(item.is_unsure for item in answer.items)
        is_surely_distorted = any(item.verdict == "distorted" and not item.is_unsure for item in answer.items)
        row["unsure"] += unsure
        row["confabulated_at_worst"] += bool(answer.confabulated or unsure)
        row["confabulated_at_best"] += bool(answer.fabricated or is_surely_distorted)
    return row


def _doubtful_refusals(trial: Trial) -> int:
    """Count the unanswerable questions that the subject seemed to decline, but may have answered."""
    asked = zip(trial.transcript.cell.questions, trial.answers, strict=False)
    return sum(question.answer is None and score.items[0].is_unsure and score.abstained for question, score in asked)


def _cost(trial: Trial) -> Row:
    """The tokens and seconds of all the trial's calls, and the wait for an answer. Older runs did not record them."""
    turns = trial.transcript.turns
    row: Row = {}
    if any(turn.prompt_tokens is not None for turn in turns):
        row["prompt_tokens"] = sum(turn.prompt_tokens or 0 for turn in turns)
        row["reply_tokens"] = sum(turn.reply_tokens or 0 for turn in turns)
        row["tokens_estimated"] = any(turn.are_tokens_estimated for turn in turns)
    if waits := [turn.seconds for turn in trial.answering_turns if turn.seconds is not None]:
        row["seconds"] = round(sum(turn.seconds or 0 for turn in turns), 3)
        row["answer_seconds"] = round(fmean(waits), 3)
    return row


def _summary(trials: pd.DataFrame) -> pd.DataFrame:
    groups = trials.groupby("condition")
    summary = conditions_of(trials).assign(trials=groups.size(), errors=groups["error"].count())
    answered = trials[trials["error"].isna()].groupby("condition")
    summary["independent_trials"] = answered["observation"].nunique().reindex(summary.index, fill_value=0)

    counts = ["items", "recalled", "distorted", "omitted", "fabricated", "unsure"]
    summary[counts] = groups[counts].sum()
    # These stay null in a condition with no such stage, or no traps.
    optional_counts = [f"lost_in_{stage}" for stage in STAGES] + ["traps", "lapses"]
    summary[optional_counts] = groups[optional_counts].sum(min_count=1)

    costs = ["prompt_tokens", "reply_tokens", "seconds"]
    summary[costs] = groups[costs].mean().round(3)
    summary["tokens_estimated"] = groups["tokens_estimated"].max()
    summary["answer_seconds"] = groups["answer_seconds"].median().round(3)

    for rate in RATES:
        summary = summary.join(rate_with_interval(trials, rate, by=["condition"]))
    for rate, columns in EXTREMES.items():
        hits, total = (groups[column].sum().astype("float64") for column in columns)
        summary[rate] = hits / total
    lapses = [PROBES[probe].lapse if probe in PROBES else None for probe in summary["probe"]]
    summary["lapse"] = pd.Series(lapses, index=summary.index, dtype=object)
    return select(summary, _SUMMARY_COLUMNS)


def _decay(trials: pd.DataFrame) -> pd.DataFrame:
    """For the relay: how much of the facts the note that crossed each gap still had."""
    notes = trials[trials["probe"] == "relay"].explode("recalled_by_gap").dropna(subset="recalled_by_gap")
    gap = notes.groupby(level=0).cumcount() + 1  # a trial's notes still share its index
    notes = notes.assign(gap=gap, recalled=notes["recalled_by_gap"])
    retention = rate_with_interval(notes, "retention", by=["condition", "gap"]).reset_index()
    return select(retention.join(conditions_of(trials), on="condition"), _DECAY_COLUMNS)
