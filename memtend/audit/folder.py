"""The files in a run's folder, which must all be of one run."""

import json
from contextlib import suppress
from pathlib import Path

from memtend.files import writing

PLAN_FILE = "run.json"
INDEX = "results.json"
TRANSCRIPTS = "transcripts.jsonl"
REPORT = "report.html"
# The index comes first, so that a folder which is half cleared does not look complete.
RUN_FILES = (INDEX, REPORT, TRANSCRIPTS, "summary.csv", "trials.csv", "items.csv", "decay.csv", PLAN_FILE)


def planned_run(folder: Path) -> str | None:
    """Return the id of the run that was last started in a folder."""
    return _run_id(folder / PLAN_FILE, "id")


def clear_other_run(folder: Path, run_id: str) -> None:
    """Delete another run's files, which would pass for this one's if this one were killed."""
    found = (planned_run(folder), _run_id(folder / INDEX, "run_id"))
    if any(other not in (None, run_id) for other in found):
        for name in RUN_FILES:
            with writing(folder / name):
                (folder / name).unlink(missing_ok=True)


def _run_id(file: Path, key: str) -> str | None:
    """Return the run id in a file, or None if the file is not ours."""
    with suppress(OSError, ValueError, RecursionError):
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and "format" in content and isinstance(content.get(key), str):
            return str(content[key])
    return None
