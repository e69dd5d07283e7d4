"""A run's folder: written for people, spreadsheets and scripts, and read back."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from memtend.audit.folder import INDEX as INDEX
from memtend.audit.folder import TRANSCRIPTS, planned_run
from memtend.audit.results.trials import Trial
from memtend.audit.transcript import Transcript
from memtend.errors import UsageError
from memtend.scoring import Score, Span
from memtend.text.atomic import write_atomically
from memtend.text.files import FileError
from memtend.text.wording import count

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
