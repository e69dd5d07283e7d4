"""One run's results."""

from collections.abc import Sequence
from pathlib import Path

from memtend.audit.folder import INDEX, REPORT, TRANSCRIPTS, clear_other_run
from memtend.audit.results import storage
from memtend.audit.results.frames import Row, decay_frame, items_frame, records_of, summary_frame, trials_frame
from memtend.audit.results.report import report_text
from memtend.audit.results.thresholds import missed_thresholds
from memtend.audit.results.trials import Trial, by_condition, score_trials
from memtend.audit.results.troubles import notices_of, problems_of
from memtend.audit.transcript import Transcript
from memtend.errors import UsageError
from memtend.text.wording import count


class Results:
    """The DataFrames `items`, `trials`, `summary` and `decay`, with the transcripts that they were scored from."""

    def __init__(self, run_id: str, scored: Sequence[Trial], thresholds: storage.Thresholds | None = None) -> None:
        self.run_id = run_id
        self.thresholds = thresholds or storage.Thresholds()
        self.transcripts = [trial.transcript for trial in scored]
        self.conditions = by_condition(scored)
        self.items = items_frame(scored)
        self.trials = trials_frame(scored)
        self.summary = summary_frame(self.conditions)
        self.decay = decay_frame(self.conditions)
        self.problems = problems_of(scored)
        self.notices = notices_of(self.conditions)
        self.planted: list[dict[str, str]] = []  # known only to the run itself
        self._scored = scored
        self._tables = {"items": self.items, "trials": self.trials, "summary": self.summary, "decay": self.decay}
        self.missed = missed_thresholds(self, self.thresholds.min_retention, self.thresholds.max_confabulation)

    def __repr__(self) -> str:
        return f"<Results of {self.run_id}: {len(self.trials)} trials, {len(self.summary)} conditions>"

    @property
    def headline(self) -> str:
        size = f"{count(len(self.trials), 'trial')} in {count(len(self.summary), 'condition')}"
        return f"Audit {self.run_id}: {size}" + (f"; {len(self.missed):,} missed a threshold." if self.missed else ".")

    @classmethod
    def of(
        cls, run_id: str, transcripts: Sequence[Transcript], thresholds: storage.Thresholds | None = None
    ) -> "Results":
        return cls(run_id, score_trials(transcripts), thresholds)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Reads a saved run and scores it again, so that old runs and new are judged by one scorer."""
        return cls.of(*storage.read_run(Path(folder)))

    def records(self, table_name: str) -> list[Row]:
        """A table's rows, ready for JSON."""
        if table_name not in self._tables:
            raise UsageError(f"there is no table {table_name!r}; choose from {', '.join(self._tables)}")
        return records_of(self._tables[table_name])

    def save(self, folder: Path) -> None:
        summary = self.records("summary")
        files = {
            TRANSCRIPTS: storage.transcripts_text(self._scored),
            **{
                f"{name}.csv": storage.csv_text(table)
                for name, table in self._tables.items()
                if name != "decay" or len(table)
            },
            REPORT: report_text(self),
            # Last, so that a folder with an index is complete.
            INDEX: storage.index_text(
                self.run_id,
                len(self._scored),
                summary=summary,
                problems=self.problems,
                notices=self.notices,
                planted=self.planted,
                thresholds=self.thresholds.model_dump(),
                missed=self.missed,
            ),
        }
        clear_other_run(Path(folder), self.run_id)
        storage.write_files(Path(folder), files)
