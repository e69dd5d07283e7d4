"""The templates. Whatever they print is escaped, and has its control characters spelt out."""

import time

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from memtend.causes import adds_to, group_questions, shared_findings
from memtend.memory import Memory
from memtend.stores.records.summary import rewritten
from memtend.text.word_diff import word_diff
from memtend.text.wording import HELD, age, count, plain, timestamp
from memtend.web.deciding import ANSWERS, decision_stamp, version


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
