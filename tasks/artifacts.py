"""A run's report and tables in the Prefect UI, which renders Markdown: users' text is escaped, and masked."""

import re
from collections.abc import Mapping, Sequence

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from memtend.secrets import masked
from memtend.text import plain

MAX_ROWS = 1000


def publish_report(
    flow: str, summary: str, problems: Sequence[str], notices: Sequence[str], body: Sequence[str] = ()
) -> None:
    """Publish a run's summary, problems and notices as a Markdown artifact. `body` is Markdown, after the summary."""
    lines = [f"# {'Incomplete' if problems else 'Complete'}", escaped(summary), *body]
    for heading, messages in (("Problems", problems), ("Notes", notices)):
        if messages:
            lines += [f"## {heading}", "\n".join(f"- {escaped(message)}" for message in messages[:MAX_ROWS])]
    create_markdown_artifact("\n\n".join(lines), key=f"{flow}-report", description=escaped(summary))


def publish_table(key: str, description: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Publish rows as a table artifact, unless there are none."""
    shown = []
    for row in rows[:MAX_ROWS]:
        shown.append({name: _cell(value) for name, value in row.items()})
    cut = f" (the first {MAX_ROWS:,} rows)" if len(rows) > MAX_ROWS else ""
    if shown:
        create_table_artifact(shown, key=key, description=description + cut)


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Return rows that have the same keys as a table in Markdown."""
    lines = [[escaped(title) for title in rows[0]], ["---"] * len(rows[0])]
    lines += [[escaped(cell) for cell in row.values()] for row in rows[:MAX_ROWS]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(value: object) -> object:
    return plain(masked(value)) if isinstance(value, str) else value


def escaped(text: str) -> str:
    """Return text as one line of Markdown that shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>!&|~#]|:(?=//)", r"\\\g<0>", " ".join(plain(masked(text)).split()))
