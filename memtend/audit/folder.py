"""The files in a run's folder, which must all be of one run."""

import json
from contextlib import suppress
from pathlib import Path

from memtend.files import writing

PLAN_FILE = "run.json"
INDEX = "results.json"
TRANSCRIPTS = "transcripts.jsonl"
REPORT = "report.html"
_TABLE_FILES = (
    "summary.csv",
    "trials.csv",
    "items.csv",
    "decay.csv",
    "curve.csv",
    "onsets.csv",
    "by_question.csv",
    "by_tag.csv",
)
# The index comes first, so that a folder which is half cleared does not look complete.
RUN_FILES = (INDEX, REPORT, TRANSCRIPTS, *_TABLE_FILES, PLAN_FILE)
_CALIBRATION_FILES = ("kinds.csv", "mined.csv")


def planned_run(folder: Path) -> str | None:
    """Return the id of the run that was last started in a folder."""
    return _field(folder / PLAN_FILE, "id")


def is_calibration(folder: Path) -> bool:
    """Return whether the run in a folder, finished or not, is a calibration."""
    return any(_field(folder / name, "kind") == "calibration" for name in (PLAN_FILE, INDEX))


def clear_other_run(folder: Path, run_id: str) -> None:
    """Delete another run's files, which would pass for this one's if this one were killed."""
    found = (planned_run(folder), _field(folder / INDEX, "run_id"))
    if any(other not in (None, run_id) for other in found):
        for name in RUN_FILES + (_CALIBRATION_FILES if is_calibration(folder) else ()):
            with writing(folder / name):
                (folder / name).unlink(missing_ok=True)


def _field(file: Path, key: str) -> str | None:
    """Return the text under a key in a file, or None if the file is not ours."""
    with suppress(OSError, ValueError, RecursionError):
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and "format" in content and isinstance(content.get(key), str):
            return str(content[key])
    return None
