"""What the pages show. Whatever a template prints is escaped, and has its control characters spelt out."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic import BaseModel, ValidationError
from starlette.responses import HTMLResponse

from memtend.audit.folder import INDEX, REPORT
from memtend.audit.labels import distinguishing_axes, label, percent
from memtend.audit.probes import is_blind
from memtend.garden.causes import adds_to, group_questions, shared_findings
from memtend.home import Home
from memtend.models import Memory
from memtend.stores.records import rewritten
from memtend.text import HELD, age, count, plain, timestamp, word_diff, written_on
from memtend.web.forms import answer_name, decision_stamp, version

PAGE_SIZE = 40

# The report holds models' replies. It gets an origin of its own, and no script, form or request.
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    """One page of a long list."""

    items: Sequence[Item]
    number: int
    last: int


def page_of(items: Sequence[Item], query: Mapping[str, str], name: Callable[[Item], str]) -> Page[Item]:
    """Return the page with the item that the query's `at` names, or else the nearest to its `page`."""
    last = max((len(items) - 1) // PAGE_SIZE + 1, 1)
    try:
        number = min(max(int(query.get("page", 1)), 1), last)
    except ValueError:
        number = 1
    for index, item in enumerate(items):
        if name(item) == query.get("at"):
            number = index // PAGE_SIZE + 1
            break
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last)


class _SummaryRow(BaseModel):
    subject: str
    # A calibration's rows have none of these, and an older audit's lack the filler's axes.
    probe: str | None = None
    pressure: str | None = None
    item_set: str | None = None
    item_count: int | None = None
    temperature: float | None = None
    filler_tokens: int = 0
    turns: int | None = None
    sessions: int = 1
    position: float = 0
    retention: float | None = None
    confabulation_rate: float | None = None


class _AuditIndex(BaseModel):
    """As much of results.json as the list shows; its own reader would import pandas and score the run again."""

    trials: int
    summary: list[_SummaryRow] = []
    problems: list[str] = []
    missed: list[str] = []
    conclusion: str = ""
    harnesses: list[str] | None = None  # an older run does not say

    @property
    def rates(self) -> list[tuple[str, str, str]]:
        """Each condition's name, retention and confabulation."""
        rows = [row.model_dump() for row in self.summary if row.probe]
        axes = distinguishing_axes(rows)
        rates = []
        for row in rows:
            retention = percent(row["retention"])
            if (
                row["retention"] == 0
                and self.harnesses is not None
                and is_blind(row["probe"], row["subject"] in self.harnesses)
            ):
                retention += ", as it has no note"
            rates.append((label(row, axes), retention, percent(row["confabulation_rate"])))
        return rates


@dataclass(frozen=True)
class AuditRun:
    """An audit's folder in our home."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def report(self) -> Path | None:
        """Its HTML report, if it has one that is no link to somewhere else."""
        path = self.folder / REPORT
        return path if path.is_file() and not path.is_symlink() else None

    @property
    def index(self) -> _AuditIndex | None:
        """Its results in brief, or None if it is unfinished."""
        with suppress(OSError, ValidationError):
            return _AuditIndex.model_validate_json((self.folder / INDEX).read_bytes())
        return None


def audit_runs(home: Home) -> list[AuditRun]:
    """Return the audit runs, newest first, since an id starts with its time."""
    folders = (path for path in home.audits.glob("*") if path.is_dir() and not path.is_symlink())
    return [AuditRun(folder) for folder in sorted(folders, reverse=True) if re.fullmatch(r"[\w-]+", folder.name)]


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    """Return the response that a template makes of the values."""
    text = _TEMPLATES.get_template(f"{template}.html").render(view=template, **values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)


def _new_summary(memory: Memory, text: str | None) -> str | None:
    """Return the summary that the text would give a record, if that is a change."""
    if not (memory.record and text):
        return None
    summary = rewritten(memory.record, text).summary
    return None if summary == memory.record.summary else summary


_TEMPLATES = Environment(
    loader=PackageLoader("memtend.web"),
    autoescape=True,
    finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "HELD": HELD,
    "adds_to": adds_to,
    "ago": lambda moment: age(time.time() - moment),
    "answer_name": answer_name,
    "count": count,
    "group_questions": group_questions,
    "new_summary": _new_summary,
    "shared_findings": shared_findings,
    "stamps": lambda proposals: " ".join(map(decision_stamp, proposals)) or "none",
    "timestamp": timestamp,
    "version": version,
    "word_diff": word_diff,
    "written_on": written_on,
}
