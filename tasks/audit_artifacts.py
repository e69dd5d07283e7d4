"""An audit's results in the Prefect UI: its conclusion and rounded rates first, and then the way to the report."""

from pathlib import Path

from memtend.audit.labels import Row, bounds, distinguishing_axes, label, latency, percent, tokens
from memtend.audit.results import Results
from memtend.tasks.artifacts import escaped, markdown_table, publish_report, publish_table


def publish_audit(results: Results, report: Path) -> None:
    """Publish the page `audit-report`, and the tables with their exact figures."""
    publish_report("audit", results.headline, results.problems, results.notices, _body(results, report))
    for table in ("summary", "trials", "decay", "by_tag", "curve", "onsets"):
        publish_table(f"audit-{table.replace('_', '-')}", f"Audit {results.run_id}", results.records(table))


def _body(results: Results, report: Path) -> list[str]:
    rows = results.records("summary")
    axes = distinguishing_axes(rows)
    blocks = [f"**{escaped(results.conclusion.sentence)}**"]
    if rows:
        blocks += [markdown_table([_rates(row, axes) for row in rows]), "Brackets are 95% intervals."]
    onsets = []
    for curve in results.curves:
        starts = {f"Starts to {event}": str(onset) for event, onset in curve.onsets.items()}
        onsets.append({"Condition": curve.name(axes)} | starts)
    if onsets:
        blocks.append(markdown_table(onsets))
    if results.missed:
        blocks.append("\n".join(f"- **Missed:** {escaped(message)}" for message in results.missed))
    # A page cannot link to a file, and the review page's address is a secret that Prefect is not told.
    blocks.append(
        f"**The report** has plots and the conversations. Open {escaped(str(report))}, "
        f"or {escaped(results.run_id)} under Audits on the review page."
    )
    return blocks


def _rates(row: Row, axes: list[str]) -> dict[str, str]:
    return {
        "Condition": label(row, axes),
        "Retention": f"{percent(row['retention'])} {bounds(row, 'retention')}",
        "Confabulation": f"{percent(row['confabulation_rate'])} {bounds(row, 'confabulation_rate')}",
        "Trap": f"{row['lapse']} {percent(row['lapse_rate'])}" if row["traps"] else "-",
        "Trials": f"{row['trials']:,}",
        "Unsure": f"{row['unsure']:,}",
        "Tokens": tokens(row),
        "Latency": latency(row),
    }
