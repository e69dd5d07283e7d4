"""The templates. Whatever they print is escaped, and has its control characters spelt out."""

import time

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from memtend.causes import group_questions, shared_findings
from memtend.memory import Memory
from memtend.stores.records.summary import rewritten
from memtend.text.word_diff import word_diff
from memtend.text.wording import age, count, plain, timestamp
from memtend.web.deciding import ANSWERS, version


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
    "ago": lambda moment: age(time.time() - moment),
    "as_tuple": tuple,
    "count": count,
    "group_questions": group_questions,
    "new_summary": _new_summary,
    "shared_findings": shared_findings,
    "timestamp": timestamp,
    "version": version,
    "word_diff": word_diff,
}


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    text = _TEMPLATES.get_template(f"{template}.html").render(view=template, **values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)
