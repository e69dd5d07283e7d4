"""The audit runs kept in our home."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from memtend.audit.folder import INDEX, REPORT
from memtend.home import Home

# The report holds models' replies. It gets an origin of its own, and no script, form or request.
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


class _Row(BaseModel):
    subject: str


class _Index(BaseModel):
    """As much of results.json as the list shows; its own reader would import pandas and score the run again."""

    trials: int
    summary: list[_Row] = []
    problems: list[str] = []
    missed: list[str] = []


@dataclass(frozen=True)
class AuditRun:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def report(self) -> Path | None:
        """Never a link to somewhere else."""
        path = self.folder / REPORT
        return path if path.is_file() and not path.is_symlink() else None

    @property
    def index(self) -> _Index | None:
        with suppress(OSError, ValidationError):
            return _Index.model_validate_json((self.folder / INDEX).read_bytes())
        return None


def audit_runs(home: Home) -> list[AuditRun]:
    """Newest first, since an id starts with its time."""
    folders = (path for path in home.audits.glob("*") if path.is_dir() and not path.is_symlink())
    return [AuditRun(folder) for folder in sorted(folders, reverse=True) if re.fullmatch(r"[\w-]+", folder.name)]
