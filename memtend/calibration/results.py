"""One calibration's results, and its folder."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from memtend.audit.results.storage import INDEX, csv_text, write_files
from memtend.calibration.advice import RULE, advise, standing
from memtend.calibration.answers import CalibrationTrial
from memtend.calibration.plan import CalibrationPlan
from memtend.calibration.rates import Row, kind_rows, summary_rows, trial_row
from memtend.calibration.report import report_text
from memtend.text.masking import masked
from memtend.text.wording import count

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
