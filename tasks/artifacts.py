"""A run's report and tables in the Prefect UI, which renders Markdown: users' text is escaped, and masked."""

import re
from collections.abc import Mapping, Sequence

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from memtend.secrets import masked
from memtend.text import plain

MAX_ROWS = 1000


def publish_report(flow: str, summary: str, problems: Sequence[str], notices: Sequence[str]) -> None:
    """Publish a run's summary, problems and notices as a Markdown artifact."""
    lines = [f"# {'Incomplete' if problems else 'Complete'}", _escaped(summary)]
    for heading, messages in (("Problems", problems), ("Notes", notices)):
        if messages:
            lines += [f"## {heading}", "\n".join(f"- {_escaped(message)}" for message in messages[:MAX_ROWS])]
    create_markdown_artifact("\n\n".join(lines), key=f"{flow}-report", description=_escaped(summary))


def publish_table(key: str, description: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Publish rows as a table artifact, unless there are none."""
    shown = []
    for row in rows[:MAX_ROWS]:
        shown.append({name: _cell(value) for name, value in row.items()})
    cut = f" (the first {MAX_ROWS:,} rows)" if len(rows) > MAX_ROWS else ""
    if shown:
        create_table_artifact(shown, key=key, description=description + cut)


def _cell(value: object) -> object:
    return plain(masked(value)) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>!&|~#]|:(?=//)", r"\\\g<0>", " ".join(plain(masked(text)).split()))
