"""How the tables are put into words, in the terminal and in the report alike."""

from collections.abc import Sequence

from memtend.audit.results.labels import bounds, percent
from memtend.calibration.rates import Row

Table = dict[str, list[dict[str, str]]]  # by subject: rows of cells, by column


def confidence_table(summary: Sequence[Row]) -> Table:
    table: Table = {}
    for row in summary:
        table.setdefault(row["subject"], []).append(
            {
                "min_confidence": row["min_confidence"],
                "precision": _with_bounds(row, "precision"),
                "recall": _with_bounds(row, "recall"),
                "false alarms": _share(row, "false_alarms"),
                "wrongly confirmed": _share(row, "wrongly_confirmed"),
                "rule": row["standing"],
            }
        )
    return table


def kinds_table(kinds: Sequence[Row]) -> Table:
    table: dict[str, dict[str, dict[str, str]]] = {}
    for row in kinds:
        title = {"asked / confirmed": f"{row['kind'].replace('_', ' ')} ({row['cases']:,})"}
        cells = table.setdefault(row["subject"], {}).setdefault(row["kind"], title)
        cells[row["min_confidence"]] = f"{row['asked_count']} / {row['confirmed_count']}"
    return {subject: list(rows.values()) for subject, rows in table.items()}


def remarks(summary: Sequence[Row]) -> dict[str, str]:
    """By subject, what is the same at every confidence."""
    return {
        row["subject"]: (
            f"Valid edits: {_share(row, 'valid_edits')}. Right, where the answer is known: "
            f"{_share(row, 'right_edits')}. No verdict: {row['no_verdict']:,}. Failed calls: {row['errors']:,}. "
            f"Seconds a memory: {'-' if row['seconds'] is None else format(row['seconds'], '.2f')}."
        )
        for row in summary
    }


def _with_bounds(row: Row, rate: str) -> str:
    return f"{percent(row[rate])} {bounds(row, rate)}".strip()


def _share(row: Row, rate: str) -> str:
    return f"{row[f'{rate}_count']:,} of {row[f'{rate}_of']:,}"
