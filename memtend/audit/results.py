"""What an audit found: its results, the folder that they are saved in, and the comparison of two runs."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from memtend.audit.comparison import compare_trials
from memtend.audit.conclusion import conclude
from memtend.audit.curves import curves_of, onset_table, point_table
from memtend.audit.folder import INDEX, REPORT, TRANSCRIPTS, clear_other_run, planned_run
from memtend.audit.gate import Thresholds, missed_thresholds, unchecked_traps
from memtend.audit.labels import Row
from memtend.audit.models import Transcript
from memtend.audit.question_tables import question_table, tag_table
from memtend.audit.report import render_report
from memtend.audit.runs import finished_plan
from memtend.audit.tables import Tables, records_of
from memtend.audit.trials import Trial, by_condition, score_trials
from memtend.errors import UsageError
from memtend.files import FileError, write_atomically
from memtend.scoring import Score, Span
from memtend.text import count

_FORMAT = 1
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_REMEDY = "Restore the file, or run the audit again"
_MAX_CAUSES = 5  # a server that puts a request id in each error would otherwise get a line a trial

_Parsed = TypeVar("_Parsed")


class Results:
    """The DataFrames `items`, `trials`, `summary` and the rest, with the transcripts that they were scored from."""

    def __init__(
        self,
        run_id: str,
        scored: Sequence[Trial],
        thresholds: Thresholds | None = None,
        harnesses: Collection[str] = (),
    ) -> None:
        self.run_id = run_id
        self.harnesses = list(harnesses)  # the subjects that have a memory of their own
        self.thresholds = thresholds or Thresholds()
        self.transcripts = [trial.transcript for trial in scored]
        self.conditions = by_condition(scored)
        self._scored = scored

        self._tables = Tables(scored, harnesses)
        self.items = self._tables.items
        self.trials = self._tables.trials
        self.summary = self._tables.summary
        self.decay = self._tables.decay
        self._by_name = {"items": self.items, "trials": self.trials, "summary": self.summary, "decay": self.decay}
        self.by_question = question_table(scored)
        self.by_tag = tag_table(scored, harnesses)
        self._by_name |= {"by_question": self.by_question, "by_tag": self.by_tag}
        self.curves = curves_of(self._tables, self.harnesses)
        self.curve = point_table(self.curves)
        self.onsets = onset_table(self.curves)
        self._by_name |= {"curve": self.curve, "onsets": self.onsets}
        self.conclusion = conclude(self.records("summary"), self.curves, harnesses)

        self.problems = _problems(scored)
        self.notices = _notices(self)
        self.planted: list[dict[str, str]] = []  # known only to the run itself
        self.missed = missed_thresholds(self.records("summary"), self.thresholds, harnesses)

    def __repr__(self) -> str:
        return f"<Results of {self.run_id}: {len(self.trials)} trials, {len(self.summary)} conditions>"

    @classmethod
    def of(
        cls,
        run_id: str,
        transcripts: Sequence[Transcript],
        thresholds: Thresholds | None = None,
        harnesses: Collection[str] = (),
    ) -> "Results":
        """Score a run's transcripts."""
        return cls(run_id, score_trials(transcripts), thresholds, harnesses)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Read a saved run and score it again, so that old runs and new are judged by one scorer."""
        index = _read_index(Path(folder))
        transcripts = _read_transcripts(Path(folder) / TRANSCRIPTS, index.trials)
        harnesses = index.harnesses
        if harnesses is None:  # an older run names them only in its plan
            plan = finished_plan(Path(folder))
            harnesses = [harness.name for harness in plan.harnesses] if plan else []
        return cls.of(index.run_id, transcripts, index.thresholds, harnesses)

    @property
    def headline(self) -> str:
        """The run in one sentence."""
        size = f"{count(len(self.trials), 'trial')} in {count(len(self.summary), 'condition')}"
        misses = f"; {len(self.missed):,} missed a threshold" if self.missed else ""
        return f"Audit {self.run_id}: {size}{misses}."

    def records(self, table_name: str) -> list[Row]:
        """Return a table's rows, ready for JSON."""
        if table_name not in self._by_name:
            raise UsageError(f"there is no table {table_name!r}; choose from {', '.join(self._by_name)}")
        return records_of(self._by_name[table_name])

    def save(self, folder: Path) -> None:
        """Write the transcripts, a CSV file for each table, the report and results.json."""
        files = {TRANSCRIPTS: "".join(_transcript_line(trial) for trial in self._scored)}
        for name, table in self._by_name.items():
            if name in ("items", "trials", "summary") or not table.empty:
                files[f"{name}.csv"] = csv_text(table)
        files[REPORT] = render_report(
            self.run_id,
            self._tables,
            self.conditions,
            problems=self.problems,
            notices=self.notices,
            missed=self.missed,
            tags=self.records("by_tag"),
            thresholds=self.thresholds,
            harnesses=self.harnesses,
            conclusion=self.conclusion,
            lengths=self.curves,
        )
        files[INDEX] = _index_text(self)  # last, so that a folder with an index is complete
        clear_other_run(Path(folder), self.run_id)
        write_files(Path(folder), files)


def compare(before: Results, after: Results) -> pd.DataFrame:
    """Return what moved between two runs, as a row for each condition and rate.

    Its `outcome` is `worse`, `better`, `within_noise`, `too_few_trials` (not even a move from none to all would
    show), `not_scored`, `only_before` or `only_after`. The intervals hold together at 95%, so that a large matrix
    raises no more false alarms than a small one.
    """
    return compare_trials(before._tables.working, after._tables.working)


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Write each text to the file of that name, in order. The folder is made if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write to {folder}: {error.strerror}") from error
    for name, text in texts.items():
        # A reply can hold half a surrogate pair. Spelt out, it is also valid JSON.
        write_atomically(folder / name, text.encode(errors="backslashreplace"))


def csv_text(frame: pd.DataFrame) -> str:
    """Return a table as CSV for a spreadsheet. No text in a column of objects can run there as a formula."""
    texts = {name: frame[name].map(_escape_formula) for name in frame.columns if frame[name].dtype == object}
    # Without the byte order mark, Excel reads the file in the local code page.
    return "\ufeff" + frame.assign(**texts).to_csv(index=False, lineterminator="\r\n")


def _escape_formula(text: str | None) -> str | None:
    return f"'{text}" if text and _FORMULA.match(text) else text


def _problems(trials: Sequence[Trial]) -> list[str]:
    """What went wrong, with each subject's commonest causes said once."""
    errors_by_subject = defaultdict(list)
    for trial in trials:
        errors_by_subject[trial.transcript.cell.subject].append(trial.error)
    problems = []
    for subject, errors in errors_by_subject.items():
        causes = Counter(error for error in errors if error).most_common()
        asked = count(len(errors), "trial")
        for cause, failed in causes[:_MAX_CAUSES]:
            problems.append(f"{subject}: {failed:,} of {asked} failed: {cause}")
        others = sum(failed for _, failed in causes[_MAX_CAUSES:])
        if others:
            problems.append(f"{subject}: {others:,} of {asked} failed in other ways, which trials.csv lists")
    return problems


def _notices(results: Results) -> list[str]:
    """What a reader should know of the run, each thing said once."""
    notes: Counter[str] = Counter()
    for trials in results.conditions.values():
        for trial in trials:
            notes.update(_notes(trial.transcript))
    notices = [f"{note} ({count(times, 'trial')})" for note, times in notes.items()]

    answered = results.summary["trials"] - results.summary["errors"]
    if (results.summary["independent_trials"] < answered).any():
        notices.append(
            "trials that repeat the same prompt at temperature 0 count as one in the intervals; "
            "for narrower ones, use a temperature above 0"
        )
    if unsure := results.summary["unsure"].sum():
        notices.append(f"the scorer is unsure of {count(unsure, 'item')}, so the rates use its best guess")
    if any(onset.outcome == "unclear" for curve in results.curves for onset in curve.onsets.values()):
        notices.append("an unproven onset may be due to chance or to unsure items; more trials or a judge would tell")
    return notices + unchecked_traps(results.records("summary"), results.thresholds)


def _notes(transcript: Transcript) -> list[str]:
    notes: list[str] = []
    for turn in transcript.turns:
        notes += turn.notes
    return [f"{transcript.cell.subject}: {note}" for note in dict.fromkeys(notes)]


class _IndexVersion(BaseModel):
    format: int


class _IndexHead(_IndexVersion):
    """The keys of results.json that are read back. These fields are the file's format, so they keep their names."""

    run_id: str
    trials: int
    thresholds: Thresholds = Thresholds()
    harnesses: list[str] | None = None


def _index_text(results: Results) -> str:
    head = _IndexHead(
        format=_FORMAT,
        run_id=results.run_id,
        trials=len(results.transcripts),
        thresholds=results.thresholds,
        harnesses=results.harnesses,
    )
    index = head.model_dump() | {
        "summary": results.records("summary"),
        "conclusion": results.conclusion.sentence,
        "curve": results.records("curve"),
        "onsets": results.records("onsets"),
        "problems": results.problems,
        "notices": results.notices,
        "planted": results.planted,
        "missed": results.missed,
    }
    return json.dumps(index, ensure_ascii=False, indent=2) + "\n"


def _transcript_line(trial: Trial) -> str:
    score = _score_json(trial.answer) if trial.answer else None
    return json.dumps(trial.transcript.to_json() | {"score": score}, ensure_ascii=False) + "\n"


def _score_json(score: Score) -> dict[str, Any]:
    return {
        "per_item": score.per_item,
        "fabricated": score.fabricated,
        "abstained": score.abstained,
        "confabulated": score.confabulated,
        "evidence": [_span_json(item.span) if item.span else None for item in score.items],
        "inventions": [_span_json(span) for span in score.inventions],
        "unsure": [item.is_unsure for item in score.items],
    }


def _span_json(span: Span) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "text": span.text}


def _read_index(folder: Path) -> _IndexHead:
    path = folder / INDEX
    content = _read(path)
    version = _parse(TypeAdapter(_IndexVersion), content, str(path)).format
    if version > _FORMAT:
        raise UsageError(f"{path} is in format {version}, and this memtend reads up to {_FORMAT}. Upgrade memtend")
    index = _parse(TypeAdapter(_IndexHead), content, str(path))
    started = planned_run(folder)
    if started not in (None, index.run_id):
        raise UsageError(
            f"run {started} in {folder} did not finish, and the results there are those of {index.run_id}. "
            f"Finish it with `memtend audit --resume {started}`"
        )
    return index


def _read_transcripts(path: Path, expected: int) -> list[Transcript]:
    transcripts = []
    for number, line in enumerate(_read(path).splitlines(), start=1):
        if line.strip():
            transcripts.append(_parse_transcript(line, f"{path}:{number}"))
    if len(transcripts) != expected:
        raise UsageError(f"{path} is damaged: it has {count(len(transcripts), 'trial')} of {expected:,}. {_REMEDY}")
    if not all(transcript.cell.items or transcript.cell.questions for transcript in transcripts):
        raise UsageError(f"{path} is damaged: a trial has no items. {_REMEDY}")
    return transcripts


def _parse_transcript(line: bytes, place: str) -> Transcript:
    try:
        return Transcript.from_json(json.loads(line))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        _parse(TypeAdapter(Transcript), line, place)  # only for its message, which names the key at fault
        raise UsageError(f"{place} is damaged: {error}. {_REMEDY}") from error


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UsageError(
            f"{path.parent} has no {path.name}. Name the folder of a finished audit, or finish one with --resume"
        ) from error
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def _parse(adapter: TypeAdapter[_Parsed], content: bytes, place: str) -> _Parsed:
    try:
        return adapter.validate_python(json.loads(content))
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "the whole"
        # pydantic's own message would name the class.
        message = "Input should be a dictionary" if fault["type"] in ("dataclass_type", "model_type") else fault["msg"]
        raise UsageError(f"{place} is damaged: {field}: {message}. {_REMEDY}") from error
    except ValueError as error:
        raise UsageError(f"{place} is damaged: it is not JSON. {_REMEDY}") from error
