"""What an audit found: its results, their folder, and the comparison of two runs."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from memtend.audit.folder import INDEX as INDEX
from memtend.audit.folder import REPORT, TRANSCRIPTS, clear_other_run, planned_run
from memtend.audit.intervals import CONFIDENCE, Estimate, difference
from memtend.audit.models import Transcript
from memtend.audit.report import report_text
from memtend.audit.tables import (
    AXES,
    Condition,
    Row,
    Trial,
    by_condition,
    decay_frame,
    estimate,
    frame_of,
    items_frame,
    label,
    observations,
    records_of,
    score_trials,
    summary_frame,
    telling_axes,
    trials_frame,
)
from memtend.errors import UsageError
from memtend.files import FileError, write_atomically
from memtend.scoring import Score, Span
from memtend.text import count

# WAS: A run's folder: written for people, spreadsheets and scripts, and read back.


FORMAT = 1

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_REMEDY = "Restore the file, or run the audit again"

Parsed = TypeVar("Parsed")


class Thresholds(BaseModel):
    min_retention: float | None = None
    max_confabulation: float | None = None


class _Version(BaseModel):
    format: int


class _Index(_Version):
    run_id: str
    trials: int
    thresholds: Thresholds = Thresholds()


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write to {folder}: {error.strerror}") from error
    for name, text in texts.items():
        # A reply can hold half a surrogate pair. Spelt out, it is also valid JSON.
        write_atomically(folder / name, text.encode(errors="backslashreplace"))


def csv_text(frame: pd.DataFrame) -> str:
    texts = {name: frame[name].map(_defused) for name in frame.columns if frame[name].dtype == object}
    # Without the byte order mark, Excel reads the file in the local code page.
    return "\ufeff" + frame.assign(**texts).to_csv(index=False, lineterminator="\r\n")


def _defused(text: str | None) -> str | None:
    return f"'{text}" if text and _FORMULA.match(text) else text


def index_text(run_id: str, trials: int, **contents: object) -> str:
    index = _Index(format=FORMAT, run_id=run_id, trials=trials).model_dump() | contents
    return json.dumps(index, ensure_ascii=False, indent=2) + "\n"


def transcripts_text(trials: Sequence[Trial]) -> str:
    lines = (vars(trial.transcript) | {"score": trial.answer and _score_json(trial.answer)} for trial in trials)
    return "".join(json.dumps(line, ensure_ascii=False, default=vars) + "\n" for line in lines)


def _score_json(score: Score) -> dict[str, Any]:
    return {
        "per_item": score.per_item,
        "fabricated": score.fabricated,
        "abstained": score.abstained,
        "confabulated": score.confabulated,
        "evidence": [item.span and _span_json(item.span) for item in score.items],
        "inventions": [_span_json(span) for span in score.inventions],
    }


def _span_json(span: Span) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "text": span.text}


def read_run(folder: Path) -> tuple[str, list[Transcript], Thresholds]:
    """The run's id, its transcripts and the thresholds that it was held to."""
    index, path = _read_index(folder / INDEX), folder / TRANSCRIPTS
    if (started := planned_run(folder)) not in (None, index.run_id):
        raise UsageError(
            f"run {started} in {folder} did not finish, and the results there are those of {index.run_id}. "
            f"Finish it with `memtend audit --resume {started}`"
        )
    shape = TypeAdapter(Transcript)
    lines = enumerate(_read(path).splitlines(), start=1)
    transcripts = [_parse(shape, line, f"{path}:{number}") for number, line in lines if line.strip()]
    if len(transcripts) != index.trials:
        raise UsageError(f"{path} is damaged: it has {count(len(transcripts), 'trial')} of {index.trials:,}. {_REMEDY}")
    if not all(transcript.cell.items for transcript in transcripts):
        raise UsageError(f"{path} is damaged: a trial has no items. {_REMEDY}")
    return index.run_id, transcripts, index.thresholds


def _read_index(path: Path) -> _Index:
    content = _read(path)
    version = _parse(TypeAdapter(_Version), content, str(path)).format
    if version > FORMAT:
        raise UsageError(f"{path} is in format {version}, and this memtend reads up to {FORMAT}. Upgrade memtend")
    return _parse(TypeAdapter(_Index), content, str(path))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UsageError(
            f"{path.parent} has no {path.name}. Name the folder of a finished audit, or finish one with --resume"
        ) from error
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def _parse(shape: TypeAdapter[Parsed], content: bytes, place: str) -> Parsed:
    try:
        return shape.validate_python(json.loads(content))
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "the whole"
        raise UsageError(f"{place} is damaged: {field}: {fault['msg']}. {_REMEDY}") from error
    except ValueError as error:
        raise UsageError(f"{place} is damaged: it is not JSON. {_REMEDY}") from error


# WAS: What went wrong in a run, and what its reader should know, each said once.


_CAUSES_NAMED = 5  # a server that puts a request id in each error would otherwise get a line a trial


def problems_of(trials: Sequence[Trial]) -> list[str]:
    errors = defaultdict(list)
    for trial in trials:
        errors[trial.transcript.cell.subject].append(trial.error)
    return [problem for subject, outcomes in errors.items() for problem in _failures(subject, outcomes)]


def _failures(subject: str, errors: Sequence[str | None]) -> Iterator[str]:
    causes = Counter(filter(None, errors)).most_common()
    asked = count(len(errors), "trial")
    for cause, failed in causes[:_CAUSES_NAMED]:
        yield f"{subject}: {failed:,} of {asked} failed: {cause}"
    if others := sum(failed for _, failed in causes[_CAUSES_NAMED:]):
        yield f"{subject}: {others:,} of {asked} failed in other ways, which trials.csv lists"


def notices_of(groups: Mapping[Condition, Sequence[Trial]]) -> list[str]:
    notes = Counter(note for trials in groups.values() for trial in trials for note in _notes(trial.transcript))
    notices = [f"{note} ({count(times, 'trial')})" for note, times in notes.items()]
    if any(len(answers) > 1 for trials in groups.values() for answers in observations(trials)):
        notices.append(
            "trials that repeat the same items at temperature 0 count as one in the intervals; "
            "for narrower ones, use generated items or a temperature above 0"
        )
    if any(map(_is_one_exchange, groups.values())):
        notices.append(
            "at temperature 0, some rows ended every trial with the same question and the same answer; "
            "for a model with no memory that is one observation, so their intervals are too narrow. "
            "Use a temperature above 0"
        )
    return notices


def _is_one_exchange(trials: Sequence[Trial]) -> bool:
    """Fresh items make no difference to a bare model when the last prompt does not hold them."""
    scored = [trial.transcript for trial in trials if trial.answer and trial.transcript.cell.temperature == 0]
    endings = {(transcript.turns[-1].prompt, transcript.turns[-1].reply) for transcript in scored}
    return len(endings) == 1 and len({transcript.cell.items for transcript in scored}) > 1


def _notes(transcript: Transcript) -> list[str]:
    subject, turns = transcript.cell.subject, transcript.turns
    notes = [note for turn in turns for note in turn.notes]
    return [f"{subject}: {note}" for note in dict.fromkeys(notes)]


# WAS: The limits that turn an audit into a test.


def missed_thresholds(results: "Results", min_retention: float | None, max_confabulation: float | None) -> list[str]:
    """A message for each row of the summary that misses. A row with nothing scored is a problem, not a miss."""
    rows = results.records("summary")
    axes = telling_axes(rows)
    # A bare model retains nothing without a record, by design.
    has_record = any(row["probe"] == "record" for row in rows)
    messages = []
    for row in rows:
        floor = min_retention if row["probe"] == "record" or not has_record else None
        if row["items"] and (misses := list(_misses(row, floor, max_confabulation))):
            messages.append(f"{label(row, axes)}: {', and '.join(misses)}")
    return messages


def _misses(row: Row, floor: float | None, ceiling: float | None) -> Iterator[str]:
    if floor is not None and row["retention"] < floor:
        yield f"retention {row['retention']:.4g} is below the minimum of {floor:g}"
    if ceiling is not None and row["confabulation_rate"] > ceiling:
        yield f"confabulation rate {row['confabulation_rate']:.4g} is above the maximum of {ceiling:g}"


# WAS: One run's results.


class Results:
    """The DataFrames `items`, `trials`, `summary` and `decay`, with the transcripts that they were scored from."""

    def __init__(self, run_id: str, scored: Sequence[Trial], thresholds: Thresholds | None = None) -> None:
        self.run_id = run_id
        self.thresholds = thresholds or Thresholds()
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
    def of(cls, run_id: str, transcripts: Sequence[Transcript], thresholds: Thresholds | None = None) -> "Results":
        return cls(run_id, score_trials(transcripts), thresholds)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Reads a saved run and scores it again, so that old runs and new are judged by one scorer."""
        return cls.of(*read_run(Path(folder)))

    def records(self, table_name: str) -> list[Row]:
        """A table's rows, ready for JSON."""
        if table_name not in self._tables:
            raise UsageError(f"there is no table {table_name!r}; choose from {', '.join(self._tables)}")
        return records_of(self._tables[table_name])

    def save(self, folder: Path) -> None:
        summary = self.records("summary")
        files = {
            TRANSCRIPTS: transcripts_text(self._scored),
            **{f"{name}.csv": csv_text(table) for name, table in self._tables.items() if name != "decay" or len(table)},
            REPORT: report_text(self),
            # Last, so that a folder with an index is complete.
            INDEX: index_text(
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
        write_files(Path(folder), files)


# WAS: What moved between two runs by more than chance would move it.


_IS_BETTER_HIGH = {"retention": True, "confabulation_rate": False}
_COLUMNS = {
    **AXES,
    "rate": "object",
    **dict.fromkeys(("before", "after", "change", "change_low", "change_high"), "float64"),
    "outcome": "object",
}


def compare(before: Results, after: Results) -> pd.DataFrame:
    """A row for each condition and rate.

    Its `outcome` is `worse`, `better`, `within_noise`, `too_few_trials` (not even a move from none to all would
    show), `not_scored`, `only_before` or `only_after`. The intervals hold together at 95%, so that a large matrix
    raises no more false alarms than a small one.
    """
    old, new = _under_one_name(before.conditions, after.conditions), after.conditions
    comparable = sum(bool(observations(old[key]) and observations(new[key])) for key in old.keys() & new.keys())
    confidence = 1 - (1 - CONFIDENCE) / max(1, comparable * len(_IS_BETTER_HIGH))
    rows = [
        condition._asdict() | _compared(rate, old.get(condition, []), new.get(condition, []), confidence)
        for condition in {**new, **old}
        for rate in _IS_BETTER_HIGH
    ]
    return frame_of(rows, _COLUMNS)


def _under_one_name(
    old: Mapping[Condition, list[Trial]], new: Mapping[Condition, list[Trial]]
) -> Mapping[Condition, list[Trial]]:
    """Two runs of one subject each are about those two, whatever they are called."""
    old_names, new_names = ({condition.subject for condition in run} for run in (old, new))
    if len(old_names) != 1 or len(new_names) != 1:
        return old
    (name,) = new_names
    return {condition._replace(subject=name): trials for condition, trials in old.items()}


def _compared(rate: str, old: Sequence[Trial], new: Sequence[Trial], confidence: float) -> Row:
    # When both runs asked the same items, the only noise is from one asking to the next, and repeats do measure that.
    pool_repeats = _item_lists(old) != _item_lists(new)
    before, after = (estimate(rate, observations(trials, pool_repeats=pool_repeats)) for trials in (old, new))
    row = {"rate": rate, "before": before and before.rate, "after": after and after.rate}
    if not (before and after):
        return row | {"outcome": "only_after" if not old else "only_before" if not new else "not_scored"}
    low, high = difference(before, after, confidence)
    if low > 0 or high < 0:
        outcome = "better" if (low > 0) == _IS_BETTER_HIGH[rate] else "worse"
    else:
        outcome = "within_noise" if _could_show_a_move(before, after, confidence) else "too_few_trials"
    return row | {"change": after.rate - before.rate, "change_low": low, "change_high": high, "outcome": outcome}


def _item_lists(trials: Sequence[Trial]) -> set[tuple[str, ...]]:
    return {trial.transcript.cell.items for trial in trials}


def _could_show_a_move(before: Estimate, after: Estimate, confidence: float) -> bool:
    return difference(Estimate(0, before.weight), Estimate(1, after.weight), confidence).low > 0
