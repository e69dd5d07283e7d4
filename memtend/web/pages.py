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
from memtend.garden.causes import adds_to, group_questions, shared_findings
from memtend.home import Home
from memtend.models import Memory
from memtend.stores.records import rewritten
from memtend.text import HELD, age, count, plain, timestamp, word_diff
from memtend.web.forms import ANSWERS, decision_stamp, version

# WAS: A long list, a page at a time.


PAGE_SIZE = 40

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    number: int
    last: int


def page_of(items: Sequence[Item], query: Mapping[str, str], name: Callable[[Item], str]) -> Page[Item]:
    """The page with the item named by `at`, else the nearest to `page`."""
    last = max((len(items) - 1) // PAGE_SIZE + 1, 1)
    try:
        number = min(max(int(query.get("page", 1)), 1), last)
    except ValueError:
        number = 1
    number = next((index // PAGE_SIZE + 1 for index, item in enumerate(items) if name(item) == query.get("at")), number)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last)


# WAS: The audit runs kept in our home.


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


# WAS: The templates. Whatever they print is escaped, and has its control characters spelt out.


def _new_summary(memory: Memory, text: str | None) -> str | None:
    """None if the text leaves the summary as it is."""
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
    "ANSWERS": ANSWERS,
    "HELD": HELD,
    "adds_to": adds_to,
    "ago": lambda moment: age(time.time() - moment),
    "count": count,
    "group_questions": group_questions,
    "new_summary": _new_summary,
    "shared_findings": shared_findings,
    "stamps": lambda proposals: " ".join(map(decision_stamp, proposals)) or "none",
    "timestamp": timestamp,
    "version": version,
    "word_diff": word_diff,
}


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    text = _TEMPLATES.get_template(f"{template}.html").render(view=template, **values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)
