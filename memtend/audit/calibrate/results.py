"""A calibration's results: its tables, the model and `min_confidence` that they advise, and its report."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any, Literal, get_args

import pandas as pd

from memtend.audit.calibrate.cases import KINDS
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.audit.calibrate.trials import CalibrationTrial
from memtend.audit.intervals import Estimate
from memtend.audit.report import templates
from memtend.audit.results import INDEX, csv_text, write_files
from memtend.audit.tables import bounds, percent
from memtend.clients.llm import Endpoint
from memtend.secrets import masked
from memtend.settings import Confidence, Settings
from memtend.text import count

# WAS: The tables: what the garden would have done with each model's answers, at each `min_confidence`.


Row = dict[str, Any]

LEVELS: tuple[Confidence, ...] = get_args(Confidence)


def summary_rows(subject: str, trials: Sequence[CalibrationTrial]) -> list[Row]:
    answered = [trial for trial in trials if trial.answer]
    true, false = ([trial for trial in answered if trial.known.holds is holds] for holds in (True, False))
    seconds = [trial.answer.seconds for trial in trials if trial.answer and trial.answer.seconds is not None]
    return [
        {
            "subject": subject,
            "min_confidence": level,
            "true_memories": len(true),
            "false_memories": len(false),
            "errors": len(trials) - len(answered),
            "no_verdict": sum(trial.judgement is None for trial in answered),
            **_rate("precision", (not trial.known.holds for trial in answered if trial.asks(level))),
            **_rate("recall", (trial.asks(level) for trial in false)),
            **_rate("false_alarms", (trial.asks(level) for trial in true)),
            **_rate("wrongly_confirmed", (trial.confirms(level) for trial in false)),
            **_rate("rightly_confirmed", (trial.confirms(level) for trial in true)),
            **_edit_rates(answered),
            "seconds": round(median(seconds), 3) if seconds else None,
        }
        for level in LEVELS
    ]


def kind_rows(subject: str, trials: Sequence[CalibrationTrial]) -> list[Row]:
    groups = {kind: [trial for trial in trials if trial.answer and trial.known.kind == kind] for kind in KINDS}
    return [
        {"subject": subject, "min_confidence": level, "kind": kind, "cases": len(group)}
        | _rate("asked", (trial.asks(level) for trial in group))
        | _rate("confirmed", (trial.confirms(level) for trial in group))
        for level in LEVELS
        for kind, group in groups.items()
        if group
    ]


def trial_row(trial: CalibrationTrial) -> Row:
    known, answer, judgement = trial.known, trial.answer, trial.judgement
    memory, finding = known.case.memory, known.case.findings[0]
    row = {
        "subject": trial.subject,
        "case": trial.number,
        "kind": known.kind,
        "true": known.holds,
        "memory": memory.text,
        "new_value": known.new_value,
        "repo": memory.repo,
        "file": finding.claim,
        "since": finding.since,
        "commit": finding.commit,
        "verdict": judgement and judgement.verdict,
        "confidence": judgement and judgement.confidence,
        "reason": judgement.reason if judgement else answer and answer.fault,
        "replacement": trial.replacement,
        "edit_valid": bool(trial.replacement) if answer and answer.offered_edit else None,
        "edit_right": trial.edit_is_right,
        "seconds": answer and answer.seconds,
        "error": None if answer else str(trial.outcome),
    }
    return {name: masked(value) if isinstance(value, str) else value for name, value in row.items()}


def _edit_rates(trials: Sequence[CalibrationTrial]) -> Row:
    """Of all the edits offered, whatever the confidence."""
    offered = [trial for trial in trials if trial.answer and trial.answer.offered_edit]
    checked = (trial.edit_is_right for trial in offered)
    return _rate("valid_edits", (bool(trial.replacement) for trial in offered)) | _rate(
        "right_edits", (is_right for is_right in checked if is_right is not None)
    )


def _rate(name: str, outcomes: Iterable[bool]) -> Row:
    seen = list(outcomes)
    rate = sum(seen) / len(seen) if seen else None
    low, high = (None, None) if rate is None else Estimate(rate, len(seen)).interval()
    return {name: rate, f"{name}_low": low, f"{name}_high": high, f"{name}_count": sum(seen), f"{name}_of": len(seen)}


# WAS: Which model and `min_confidence` to garden with, if any.


# A judge that does not read the diff asks as often about true memories as about false ones, whatever its habits.
# So it cannot be both above the first bar and below the second.
MIN_RECALL = 0.6
MAX_FALSE_ALARMS = 0.3
MAX_WRONGLY_CONFIRMED = 0.2
FEWEST_CASES = 32  # with fewer, even a faultless judge's intervals are too wide

RULE = (
    f"To pass, a model must ask about at least {MIN_RECALL:.0%} of the false memories and at most "
    f"{MAX_FALSE_ALARMS:.0%} of the true ones, and confirm at most {MAX_WRONGLY_CONFIRMED:.0%} of the false ones, "
    "each by its whole 95% interval."
)


@dataclass(frozen=True)
class Advice:
    outcome: Literal["recommended", "none_good_enough", "too_few_cases"]
    message: str
    subject: str | None = None
    min_confidence: str | None = None
    settings: str | None = None  # lines for memtend.toml


def standing(row: Row) -> Literal["passes", "fails", "undecided"]:
    if not (row["true_memories"] and row["false_memories"]):
        return "undecided"
    if _clears(row, "_low", "_high"):
        return "passes"
    is_enough = min(row["true_memories"], row["false_memories"]) >= FEWEST_CASES // 2
    could_pass = _clears(row, "", "") if is_enough else _clears(row, "_high", "_low")
    return "undecided" if could_pass else "fails"


def advise(rows: Sequence[Row], judges: Mapping[str, Endpoint]) -> Advice:
    if passing := [row for row in rows if row["standing"] == "passes"]:
        best = min(passing, key=_demerits)
        subject, level = best["subject"], best["min_confidence"]
        message = f"Garden with {subject} at min_confidence {level}."
        return Advice("recommended", message, subject, level, _settings(judges[subject], level))
    if undecided := dict.fromkeys(row["subject"] for row in rows if row["standing"] == "undecided"):
        message = (
            f"Too few cases were answered to tell whether {' or '.join(undecided)} is good enough. A faultless model "
            f"needs {FEWEST_CASES}, and others more."
        )
        return Advice("too_few_cases", message)
    return Advice("none_good_enough", "No model is good enough at any min_confidence.")


def _clears(row: Row, recall_end: str, fault_end: str) -> bool:
    return bool(
        row[f"recall{recall_end}"] >= MIN_RECALL
        and row[f"false_alarms{fault_end}"] <= MAX_FALSE_ALARMS
        and row[f"wrongly_confirmed{fault_end}"] <= MAX_WRONGLY_CONFIRMED
    )


def _demerits(row: Row) -> tuple[float, ...]:
    """A wrong confirmation comes first, since nobody gets to see it."""
    return (
        row["wrongly_confirmed"],
        row["false_alarms"] - row["recall"],
        -row["rightly_confirmed"],
        -(row["right_edits"] or 0),
        -LEVELS.index(row["min_confidence"]),
        row["seconds"],
    )


def _settings(endpoint: Endpoint, level: str) -> str:
    lines: dict[str, object] = {"base": endpoint.base, "model": endpoint.model, "min_confidence": level}
    for key in ("api_key_env", "timeout_seconds", "context_tokens"):
        if (value := getattr(endpoint, key)) and value != getattr(Settings, key):
            lines[key] = value
    return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines.items())


# WAS: How the tables are put into words, in the terminal and in the report alike.


Table = dict[str, list[dict[str, str]]]  # by subject: rows of cells, by column


def confidence_table(summary: Sequence[Row]) -> Table:
    table: Table = {}
    for row in summary:
        table.setdefault(row["subject"], []).append(
            {
                "min_confidence": row["min_confidence"],
                "precision": _with_bounds(row, "precision"),
                "recall": _with_bounds(row, "recall"),
                "false alarms": _share(row, "false_alarms"),
                "wrongly confirmed": _share(row, "wrongly_confirmed"),
                "rule": row["standing"],
            }
        )
    return table


def kinds_table(kinds: Sequence[Row]) -> Table:
    table: dict[str, dict[str, dict[str, str]]] = {}
    for row in kinds:
        title = {"asked / confirmed": f"{row['kind'].replace('_', ' ')} ({row['cases']:,})"}
        cells = table.setdefault(row["subject"], {}).setdefault(row["kind"], title)
        cells[row["min_confidence"]] = f"{row['asked_count']} / {row['confirmed_count']}"
    return {subject: list(rows.values()) for subject, rows in table.items()}


def remarks(summary: Sequence[Row]) -> dict[str, str]:
    """By subject, what is the same at every confidence."""
    return {
        row["subject"]: (
            f"Valid edits: {_share(row, 'valid_edits')}. Right, where the answer is known: "
            f"{_share(row, 'right_edits')}. No verdict: {row['no_verdict']:,}. Failed calls: {row['errors']:,}. "
            f"Seconds a memory: {'-' if row['seconds'] is None else format(row['seconds'], '.2f')}."
        )
        for row in summary
    }


def _with_bounds(row: Row, rate: str) -> str:
    return f"{percent(row[rate])} {bounds(row, rate)}".strip()


def _share(row: Row, rate: str) -> str:
    return f"{row[f'{rate}_count']:,} of {row[f'{rate}_of']:,}"


# WAS: The report: one HTML file with no script and nothing to fetch.


def report_text(results: "Calibration") -> str:
    page = templates().get_template("calibration.html")
    return page.render(
        title="Judge calibration",
        run_id=results.plan.id,
        results=results,
        rule=RULE,
        confidences=confidence_table(results.tables["summary"]),
        kinds=kinds_table(results.tables["kinds"]),
        remarks=remarks(results.tables["summary"]),
        trials=list(zip(results.trials, results.tables["trials"], strict=True)),
        masked=masked,
    )


# WAS: One calibration's results, and its folder.


FORMAT = 1


class Calibration:
    def __init__(self, plan: CalibrationPlan, trials: Sequence[CalibrationTrial], notices: Sequence[str]) -> None:
        self.plan = plan
        self.trials = trials
        groups = {subject: [trial for trial in trials if trial.subject == subject] for subject in plan.judges}
        summary = [row | {"standing": standing(row)} for group in groups.items() for row in summary_rows(*group)]
        self.tables: dict[str, list[Row]] = {
            "summary": summary,
            "kinds": [row for group in groups.items() for row in kind_rows(*group)],
            "trials": [trial_row(trial) for trial in trials],
        }
        self.advice = advise(summary, plan.judges)
        self.cases = len(trials) // len(groups)
        failures = Counter((trial.subject, masked(str(trial.outcome))) for trial in trials if not trial.answer)
        self.problems = [f"{name}: {count(times, 'call')} failed: {why}" for (name, why), times in failures.items()]
        self.notices = list(notices)

    @property
    def headline(self) -> str:
        return f"Calibration {self.plan.id}: {count(self.cases, 'case')}, seed {self.plan.seed}. {self.advice.message}"

    def to_json(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "kind": "calibration",
            "run_id": self.plan.id,
            "seed": self.plan.seed,
            "repositories": self.plan.repositories,
            "cases": self.cases,
            "trials": len(self.trials),
            "advice": asdict(self.advice) | {"rule": RULE},
            "summary": self.tables["summary"],
            "kinds": self.tables["kinds"],
            "problems": self.problems,
            "notices": self.notices,
        }

    def save(self, folder: Path) -> None:
        files = {f"{name}.csv": csv_text(_frame(rows)) for name, rows in self.tables.items() if rows}
        files["report.html"] = report_text(self)
        # Last, so that a folder with an index is complete.
        files[INDEX] = json.dumps(self.to_json(), ensure_ascii=False, indent=2) + "\n"
        write_files(folder, files)


def _frame(rows: Sequence[Row]) -> pd.DataFrame:
    """Text is held as objects, which are what `csv_text` defuses."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object) if any(isinstance(v, str) for v in values) else pd.array(values)
            for name, values in columns.items()
        }
    )
