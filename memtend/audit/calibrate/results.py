"""A calibration's results: its tables, the judge and `min_confidence` that they advise, and its report.

The tables say what the garden would have done with each judge's answers, at each `min_confidence`.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Literal, get_args

import pandas as pd

from memtend.audit.calibrate.known import BUILT_KINDS, MINED_KINDS
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.trials import CalibrationTrial, Grade
from memtend.audit.folder import INDEX, REPORT
from memtend.audit.intervals import Estimate
from memtend.audit.labels import Row, bounds, percent
from memtend.audit.report import render_page
from memtend.audit.results import csv_text, write_files
from memtend.audit.tables import make_frame, records_of
from memtend.garden.judge import CommandJudge, Judge, is_calibrated, record_calibration
from memtend.home import Home
from memtend.secrets import masked
from memtend.settings import Confidence, Settings
from memtend.text import count

Table = dict[str, list[dict[str, str]]]  # in words, for the terminal and the report: by subject, rows of cells

_FORMAT = 1
_LEVELS: tuple[Confidence, ...] = get_args(Confidence)

# A judge that does not read the diff asks as often about true memories as about false ones, whatever its habits.
# So it cannot be both above the first bar and below the second.
_MIN_RECALL = 0.6
_MAX_FALSE_ALARMS = 0.3
_MAX_WRONGLY_CONFIRMED = 0.2
_MAX_WRONG_EDITS = 0.2
_FEWEST_CASES = 32  # with fewer, even a faultless judge's intervals are too wide

RULE = (
    f"To pass, a judge must ask about at least {_MIN_RECALL:.0%} of the false built memories and at most "
    f"{_MAX_FALSE_ALARMS:.0%} of the true ones, and confirm at most {_MAX_WRONGLY_CONFIRMED:.0%} of the false ones, "
    f"each by its whole 95% interval. At most {_MAX_WRONG_EDITS:.0%} of its edits may be wrong. On your own "
    "corrections, it fails if its false alarms, wrong confirmations or wrong edits are over the bar by their whole "
    "interval."
)

# The columns of trials.csv. Text is held as objects, which are what `csv_text` escapes.
_TRIAL_COLUMNS = {
    "subject": "object",
    "case": "int64",
    "kind": "object",
    "true": "bool",
    **dict.fromkeys(("memory", "new_value", "repo", "file", "since", "commit"), "object"),
    **dict.fromkeys(("verdict", "confidence", "reason", "replacement"), "object"),
    **dict.fromkeys(("edit_valid", "edit_right"), "boolean"),
    "seconds": "float64",
    "error": "object",
    **dict.fromkeys(("grade", "quotes", "fix_commit", "fix_subject", "before", "after"), "object"),
    "line": "Int64",
}


@dataclass(frozen=True)
class Advice:
    """Which model and `min_confidence` to garden with, if any."""

    outcome: Literal["recommended", "none_good_enough", "too_few_cases"]
    message: str
    subject: str | None = None
    min_confidence: str | None = None
    settings: str | None = None  # lines for memtend.toml


class Calibration:
    """One calibration's results. `tables` has the rows of its `summary`, `mined`, `kinds` and `trials`.

    The summary is of the built cases, whose answers are certain. `mined` has the same rates for the user's corrections.
    """

    def __init__(self, plan: CalibrationPlan, trials: Sequence[CalibrationTrial], notices: Sequence[str]) -> None:
        self.plan = plan
        self.trials = trials
        self.cases = len(trials) // len(plan.judges)

        trial_table = _trial_table(trials)
        decisions = _decisions(trial_table, trials, list(plan.judges))
        is_mined = decisions["kind"].isin(MINED_KINDS)
        self.mined_cases = sum(trial.known.kind in MINED_KINDS for trial in trials) // len(plan.judges)
        summary, mined = _summary(decisions[~is_mined]), _summary(decisions[is_mined])
        mined["standing"] = [_mined_standing(row) for row in records_of(mined)]
        rows = zip(records_of(summary), mined["standing"], strict=True)
        summary["standing"] = ["fails" if on_mined == "fails" else _standing(row) for row, on_mined in rows]
        self._frames = {
            "summary": summary,
            "mined": mined if self.mined_cases else mined.iloc[:0],
            "kinds": _by_kind(decisions),
            "trials": trial_table,
        }
        self.tables = {name: records_of(frame) for name, frame in self._frames.items()}

        self.advice = _advise(self.tables["summary"], plan.judges)
        self.problems = _problems(trials)
        self.notices = list(notices)

    @property
    def extent(self) -> str:
        """How many cases there were of each sort, in words."""
        built = count(self.cases - self.mined_cases, "built case")
        mined = f" and {self.mined_cases:,} from your own corrections" if self.mined_cases else ""
        return f"{built}{mined}, half of them false, with seed {self.plan.seed}"

    @property
    def headline(self) -> str:
        """The calibration and its advice, in a line."""
        return f"Calibration {self.plan.id}: {count(self.cases, 'case')}, seed {self.plan.seed}. {self.advice.message}"

    def to_json(self) -> dict[str, object]:
        """Return the contents of results.json."""
        return {
            "format": _FORMAT,
            "kind": "calibration",
            "run_id": self.plan.id,
            "seed": self.plan.seed,
            "repositories": self.plan.repositories,
            "cases": self.cases,
            "mined_cases": self.mined_cases,
            "trials": len(self.trials),
            "advice": {
                "outcome": self.advice.outcome,
                "message": self.advice.message,
                "subject": self.advice.subject,
                "min_confidence": self.advice.min_confidence,
                "settings": self.advice.settings,
                "rule": RULE,
            },
            "summary": self.tables["summary"],
            "mined": self.tables["mined"],
            "kinds": self.tables["kinds"],
            "problems": self.problems,
            "notices": self.notices,
        }

    def record(self, home: Home, subject: str) -> None:
        """Tell the garden at which `min_confidence` to trust a judge. Where this run cannot tell, nothing changes."""
        judge = self.plan.judges[subject]
        standings = {
            row["min_confidence"]: row["standing"] for row in self.tables["summary"] if row["subject"] == subject
        }
        if set(standings.values()) == {"undecided"}:
            return
        earlier = [level for level in _LEVELS if is_calibrated(home, judge, level)]
        kept = [level for level in earlier if standings[level] != "fails"]
        trusted = [level for level in _LEVELS if standings[level] == "passes" or level in kept]
        record_calibration(home, judge, self.plan.id, trusted)
        if lost := [level for level in earlier if level not in kept]:
            self.notices.append(f"{subject} has lost its earlier pass at min_confidence {', '.join(lost)}")
        if trusted:
            self.notices.append(f"the garden trusts `still_true` from {subject} at min_confidence {', '.join(trusted)}")

    def save(self, folder: Path) -> None:
        """Write a CSV file for each table that has rows, the report and results.json."""
        files = {f"{name}.csv": csv_text(frame) for name, frame in self._frames.items() if not frame.empty}
        files[REPORT] = _render_report(self)
        # Last, so that a folder with an index is complete.
        files[INDEX] = json.dumps(self.to_json(), ensure_ascii=False, indent=2) + "\n"
        write_files(folder, files)


def confidence_table(summary: Sequence[Row]) -> Table:
    """Put the summary into words, with a row for each `min_confidence`."""
    table: Table = {}
    for row in summary:
        cells = {
            "min_confidence": row["min_confidence"],
            "precision": _with_bounds(row, "precision"),
            "recall": _with_bounds(row, "recall"),
            "false alarms": _as_fraction(row, "false_alarms"),
            "wrongly confirmed": _as_fraction(row, "wrongly_confirmed"),
            "wrong edits": _as_fraction(row, "wrong_edits"),
            "rule": row["standing"].replace("_", " "),
        }
        table.setdefault(row["subject"], []).append(cells)
    return table


def kinds_table(kinds: Sequence[Row]) -> Table:
    """Put the kinds of case into words, with a row for each kind and a column for each `min_confidence`."""
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in kinds:
        title = f"{row['kind'].replace('_', ' ')} ({row['cases']:,})"
        cells = lines.setdefault((row["subject"], row["kind"]), {"asked / confirmed": title})
        cells[row["min_confidence"]] = f"{row['asked_count']} / {row['confirmed_count']}"
    table: Table = {}
    for (subject, _), cells in lines.items():
        table.setdefault(subject, []).append(cells)
    return table


def remarks(trials: Sequence[CalibrationTrial]) -> dict[str, str]:
    """Say for each subject how its answers went, over all cases and whatever their confidence."""
    by_subject = {}
    for subject in dict.fromkeys(trial.subject for trial in trials):
        own = [trial for trial in trials if trial.subject == subject]
        grades = Counter(trial.grade for trial in own)
        answers = [trial.answer for trial in own if trial.answer]
        remark = ", ".join(f"{grade}: {grades[grade]:,}" for grade in get_args(Grade) if grades[grade]).capitalize()
        if offered := sum(answer.offered_edit for answer in answers):
            remark += f". Valid edits: {sum(bool(trial.replacement) for trial in own):,} of {offered:,}"
        if answers:
            remark += f". Seconds a memory: {median(answer.seconds for answer in answers):.2f}"
        by_subject[subject] = f"{remark}."
    return by_subject


def _with_bounds(row: Row, rate: str) -> str:
    return f"{percent(row[rate])} {bounds(row, rate)}".strip()


def _as_fraction(row: Row, rate: str) -> str:
    hits, total = row[f"{rate}_count"], row[f"{rate}_of"]
    return f"{hits:,} of {total:,}"


def _trial_table(trials: Sequence[CalibrationTrial]) -> pd.DataFrame:
    """A row for each trial, with any secret in it masked."""
    mask = cache(masked)  # every model has the same cases
    rows = []
    for trial in trials:
        row = _trial_row(trial)
        rows.append({name: mask(value) if isinstance(value, str) else value for name, value in row.items()})
    return make_frame(rows, _TRIAL_COLUMNS)


def _trial_row(trial: CalibrationTrial) -> Row:
    known, answer, judgement = trial.known, trial.answer, trial.judgement
    memory = known.case.memory
    above = (*memory.headings, *memory.lead)  # which may be all that says that it holds a secret
    row: Row = {
        "subject": trial.subject,
        "case": trial.number,
        "kind": known.kind,
        "true": known.holds,
        "memory": masked(memory.text, above=above),
        "repo": memory.repo,
        "commit": known.commit.sha,
        "replacement": trial.replacement and masked(trial.replacement, above=above),
        "edit_right": trial.edit_is_right,
        "grade": trial.grade,
        **known.details,
    }
    if answer:
        row |= {"reason": answer.fault, "seconds": answer.seconds}
        if answer.offered_edit:
            row["edit_valid"] = bool(trial.replacement)
    else:
        row["error"] = str(trial.outcome)
    if judgement:
        row |= {"verdict": judgement.verdict, "confidence": judgement.confidence, "reason": judgement.reason}
        row["quotes"] = "\n".join(f"{quote.place}: {quote.text}" for quote in judgement.quotes) or None
    return row


def _decisions(trial_table: pd.DataFrame, trials: Sequence[CalibrationTrial], subjects: list[str]) -> pd.DataFrame:
    """The trials once for each `min_confidence`, with whether the garden would have `asked` or `confirmed`."""
    at_each_level = []
    for level in _LEVELS:
        decisions = trial_table.assign(min_confidence=level)
        decisions["subject"] = [trial.subject for trial in trials]  # the table's own are masked
        decisions["asked"] = pd.array([trial.asks(level) for trial in trials], dtype="boolean")
        decisions["confirmed"] = pd.array([trial.confirms(level) for trial in trials], dtype="boolean")
        at_each_level.append(decisions)
    # As categories, the groups come in these orders.
    orders = {"subject": subjects, "min_confidence": _LEVELS, "kind": BUILT_KINDS + MINED_KINDS}
    dtypes = {column: pd.CategoricalDtype(pd.Index(order, dtype=object)) for column, order in orders.items()}
    return pd.concat(at_each_level, ignore_index=True).astype(dtypes)


def _summary(decisions: pd.DataFrame) -> pd.DataFrame:
    is_answered = decisions["error"].isna()
    is_true, is_false = is_answered & decisions["true"], is_answered & ~decisions["true"]
    asked, confirmed = decisions["asked"], decisions["confirmed"]
    counts = {
        "true_memories": is_true,
        "false_memories": is_false,
        "errors": ~is_answered,
        "no_verdict": is_answered & decisions["verdict"].isna(),
    }
    # Each is null for a trial that the rate is not about.
    rates = {
        "precision": is_false.astype("boolean").where(asked),
        "recall": asked.where(is_false),
        "false_alarms": asked.where(is_true),
        "wrongly_confirmed": confirmed.where(is_false),
        "rightly_confirmed": confirmed.where(is_true),
        "wrong_edits": (~decisions["edit_right"]).where(is_false & asked),
        # These two are of all the edits offered, whatever the confidence.
        "valid_edits": decisions["edit_valid"],
        "right_edits": decisions["edit_right"].where(decisions["edit_valid"].notna()),
    }
    groups = decisions.assign(**counts, **rates).groupby(["subject", "min_confidence"], observed=False)

    summary = groups[list(counts)].sum()
    for rate in rates:
        summary = summary.join(_rate_columns(rate, groups[rate].agg(["sum", "count"])))
    summary["seconds"] = groups["seconds"].median().map(lambda seconds: round(seconds, 3))
    return summary.reset_index().astype({"subject": object, "min_confidence": object})


def _by_kind(decisions: pd.DataFrame) -> pd.DataFrame:
    keys = ["subject", "min_confidence", "kind"]
    groups = decisions[decisions["error"].isna()].groupby(keys, observed=True)
    kinds = groups.size().to_frame("cases")
    for rate in ("asked", "confirmed"):
        kinds = kinds.join(_rate_columns(rate, groups[rate].agg(["sum", "count"])))
    return kinds.reset_index().astype(dict.fromkeys(keys, object))


def _rate_columns(name: str, totals: pd.DataFrame) -> pd.DataFrame:
    """A rate and its interval, from each group's `sum` and `count` of yes-or-no outcomes."""
    rows = []
    for hits, total in zip(totals["sum"].tolist(), totals["count"].tolist(), strict=True):
        rate = low = high = float("nan")
        if total:
            rate = hits / total
            low, high = Estimate(rate, total).interval()
        rows.append((rate, low, high, hits, total))
    columns = [name, f"{name}_low", f"{name}_high", f"{name}_count", f"{name}_of"]
    return pd.DataFrame(rows, index=totals.index, columns=columns)


def _standing(row: Row) -> Literal["passes", "fails", "undecided"]:
    """How a row of the summary stands by the RULE, on the built cases."""
    if _is_surely_over(row, "wrong_edits", _MAX_WRONG_EDITS):
        return "fails"
    if not (row["true_memories"] and row["false_memories"]):
        return "undecided"
    if _meets_rule(row["recall_low"], row["false_alarms_high"], row["wrongly_confirmed_high"]):
        # Edits are too few for their whole interval to clear a bar, and a judge need offer none.
        return "undecided" if (row["wrong_edits"] or 0) > _MAX_WRONG_EDITS else "passes"
    # With enough cases, only a judge whose own rates meet the rule is worth more. With few, any that might.
    if min(row["true_memories"], row["false_memories"]) >= _FEWEST_CASES // 2:
        could_pass = _meets_rule(row["recall"], row["false_alarms"], row["wrongly_confirmed"])
    else:
        could_pass = _meets_rule(row["recall_high"], row["false_alarms_low"], row["wrongly_confirmed_low"])
    return "undecided" if could_pass else "fails"


def _mined_standing(row: Row) -> Literal["fails", "no_objection"]:
    """A mined answer may be wrong, and the evidence may not settle it. So only many mistakes count, and no `unsure`."""
    bars = {
        "false_alarms": _MAX_FALSE_ALARMS,
        "wrongly_confirmed": _MAX_WRONGLY_CONFIRMED,
        "wrong_edits": _MAX_WRONG_EDITS,
    }
    is_over = any(_is_surely_over(row, rate, bar) and row[f"{rate}_count"] > 1 for rate, bar in bars.items())
    return "fails" if is_over else "no_objection"


def _is_surely_over(row: Row, rate: str, bar: float) -> bool:
    return bool(row[f"{rate}_of"] and row[f"{rate}_low"] > bar)


def _meets_rule(recall: float, false_alarms: float, wrongly_confirmed: float) -> bool:
    return recall >= _MIN_RECALL and false_alarms <= _MAX_FALSE_ALARMS and wrongly_confirmed <= _MAX_WRONGLY_CONFIRMED


def _advise(summary: Sequence[Row], judges: Mapping[str, Judge]) -> Advice:
    passed = [row for row in summary if row["standing"] == "passes"]
    if passed:
        best = min(passed, key=_rank)
        subject, level = best["subject"], best["min_confidence"]
        message = f"Garden with {subject} at min_confidence {level}."
        return Advice("recommended", message, subject, level, _settings_toml(judges[subject], level))
    undecided = dict.fromkeys(row["subject"] for row in summary if row["standing"] == "undecided")
    if undecided:
        message = (
            f"Too few cases were answered to tell whether {' or '.join(undecided)} is good enough. A faultless judge "
            f"needs {_FEWEST_CASES} built cases, and others more."
        )
        return Advice("too_few_cases", message)
    return Advice("none_good_enough", "No judge is good enough at any min_confidence.")


def _rank(row: Row) -> tuple[float, ...]:
    """Lowest for the best row. A wrong confirmation weighs most, since nobody gets to see it."""
    return (
        row["wrongly_confirmed"],
        row["false_alarms"] - row["recall"],
        row["wrong_edits"] or 0,
        -row["rightly_confirmed"],
        -(row["right_edits"] or 0),
        -_LEVELS.index(row["min_confidence"]),
        row["seconds"],
    )


def _settings_toml(judge: Judge, level: str) -> str:
    """The settings that give the garden this very judge, since a pass holds for no other."""
    settings: dict[str, object]
    others: dict[str, object] = {"context_tokens": judge.context_tokens, "reply_tokens": judge.max_reply_tokens}
    if isinstance(judge, CommandJudge):
        settings = {"judge_command": judge.command}
        others["timeout_seconds"] = judge.timeout_seconds
    else:
        settings = {"base": judge.endpoint.base, "model": judge.endpoint.model}
        others |= {key: getattr(judge.endpoint, key) for key in ("api_key_env", "timeout_seconds", "reasoning_effort")}
    settings["min_confidence"] = level
    settings |= {key: value for key, value in others.items() if value and value != getattr(Settings, key)}
    return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())


def _problems(trials: Sequence[CalibrationTrial]) -> list[str]:
    failures = Counter((trial.subject, masked(str(trial.outcome))) for trial in trials if not trial.answer)
    return [f"{subject}: {count(times, 'call')} failed: {cause}" for (subject, cause), times in failures.items()]


def _render_report(results: Calibration) -> str:
    return render_page(
        "calibration.html",
        title="Judge calibration",
        run_id=results.plan.id,
        problems=results.problems,
        notices=results.notices,
        plan=results.plan,
        extent=results.extent,
        advice=results.advice,
        rule=RULE,
        confidences=confidence_table(results.tables["summary"]),
        kinds=kinds_table(results.tables["kinds"]),
        mined=confidence_table(results.tables["mined"]),
        remarks=remarks(results.trials),
        trials=list(zip(results.trials, results.tables["trials"], strict=True)),
        masked=masked,
    )
