"""How an audit's results look in a terminal. Nothing is cut short, so piped output loses nothing."""

from collections.abc import Callable, Sequence
from textwrap import fill
from typing import NamedTuple

from rich.cells import cell_len

from memtend.audit.curves import Curve
from memtend.audit.labels import Row, bounds, by_label, distinguishing_axes, label, latency, percent, tokens
from memtend.audit.results import Results
from memtend.audit.trials import STAGES
from memtend.cli.output import echo, styled
from memtend.text import plain

_ROW_AXES = ("probe", "pressure", "filler_tokens")  # the other axes go in headings, which keeps a table narrow
_WIDTH = 80
_OUTCOME_COLOURS = {"worse": "red", "better": "green"}


class _Column(NamedTuple):
    title: str
    text: Callable[[Row], str]
    right: bool = False
    colour: Callable[[Row], str | None] = lambda row: None


def show_summary(results: Results) -> None:
    """Print an audit's rates, where its items were lost, any decay across gaps or with length, and its conclusion."""
    rows = results.records("summary")
    if not rows:
        echo("No trials were run.")
        return
    axes = distinguishing_axes(rows)
    _show_rates(rows, axes, has_errors=bool(results.problems))
    if any(row["lost_in_storing"] is not None for row in rows):
        echo()
        with_records = [row for row in rows if row["lost_in_writing"] is not None]
        _show_table(with_records, [_losses(stage, words) for stage, words in STAGES.items()], axes, "items lost")
    _show_tags(results.records("by_tag"), axes)
    for title, curve in by_label(results.records("decay"), axes).items():
        echo(f"\n{styled(title, bold=True)}, after each gap: {', '.join(percent(row['retention']) for row in curve)}")
    _show_onsets(results.curves, axes)
    echo()
    footnote = "95% intervals in brackets."
    if _has_costs(rows):
        footnote += " Tokens are a trial's, and latency is an answer's."
    if results.problems:
        footnote += " Errors are left out of the rates."
    echo(styled(footnote, dim=True))
    echo()
    for sentence in (results.conclusion.sentence, *results.conclusion.details):
        echo(fill(plain(sentence), _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False))


def show_changes(rows: Sequence[Row], axes: Sequence[str]) -> None:
    """Print rows of a comparison, all of one rate."""
    columns = [
        _Column("before", lambda row: percent(row["before"]), right=True),
        _Column("after", lambda row: percent(row["after"]), right=True),
        _Column("change in points", _change),
        _Column("", lambda row: row["outcome"], colour=lambda row: _OUTCOME_COLOURS.get(row["outcome"])),
    ]
    _show_table(rows, columns, axes, title=rows[0]["rate"].removesuffix("_rate"))


def _show_rates(rows: Sequence[Row], axes: Sequence[str], *, has_errors: bool) -> None:
    """Print the summary. The columns that do not fit beside the rates get a table of their own."""
    columns = [_Column("trials", lambda row: f"{row['trials']:,}", right=True)]
    if has_errors:
        columns.append(_Column("errors", lambda row: f"{row['errors']:,}", right=True, colour=_error_colour))
    columns.append(_Column("retention", lambda row: _with_bounds(row, "retention")))
    columns.append(_Column("confabulation", lambda row: _with_bounds(row, "confabulation_rate")))
    groups = []
    if any(row["traps"] for row in rows):
        groups.append([_Column("trap", _lapse)])
    if any(row["unsure"] for row in rows):
        groups.append([_Column("unsure", lambda row: f"{row['unsure']:,}", right=True)])
    if _has_costs(rows):
        groups.append([_Column("tokens", tokens, right=True), _Column("latency", latency, right=True)])
    overflow: list[_Column] = []
    for group in groups:
        width = sum(_width(column, rows) + 2 for column in (_names(axes), *columns, *group)) - 2
        (overflow if overflow or width > _WIDTH else columns).extend(group)
    _show_table(rows, columns, axes)
    if overflow:
        echo()
        _show_table(rows, overflow, axes)


def _has_costs(rows: Sequence[Row]) -> bool:
    return any(row["answer_seconds"] is not None for row in rows)


def _show_tags(rows: Sequence[Row], axes: Sequence[str]) -> None:
    columns = [
        _Column("tag", lambda row: row["tag"]),
        _Column("answerable", lambda row: f"{row['items']:,} of {row['questions']:,}", right=True),
        _Column("retention", lambda row: _with_bounds(row, "retention")),
        _Column("confabulation", lambda row: _with_bounds(row, "confabulation_rate")),
    ]
    if rows:
        echo()
        _show_table(rows, columns, [axis for axis in axes if axis != "probe"])


def _show_onsets(curves: Sequence[Curve], axes: Sequence[str]) -> None:
    for curve in curves:
        echo(f"\n{styled(curve.name(axes), bold=True)}")
        for event, onset in curve.onsets.items():
            echo(f"  starts to {event}: {onset}")


def _error_colour(row: Row) -> str | None:
    return "yellow" if row["errors"] else None


def _lapse(row: Row) -> str:
    return f"{row['lapse']} {_with_bounds(row, 'lapse_rate').strip()}" if row["traps"] else ""


def _losses(stage: str, words: str) -> _Column:
    key = f"lost_in_{stage}"
    return _Column(words, lambda row: "-" if row[key] is None else f"{row[key]:,}", right=True)


def _with_bounds(row: Row, rate: str) -> str:
    return f"{percent(row[rate]):>4} {bounds(row, rate)}"


def _change(row: Row) -> str:
    return f"{row['change'] * 100:+4.0f} ({row['change_low'] * 100:+.0f} to {row['change_high'] * 100:+.0f})"


def _names(axes: Sequence[str], title: str = "") -> _Column:
    inner = [axis for axis in axes if axis in _ROW_AXES]
    return _Column(title, lambda row: f"  {label(row, inner)}")


def _show_table(rows: Sequence[Row], columns: Sequence[_Column], axes: Sequence[str], title: str = "") -> None:
    columns = [_names(axes, title), *columns]
    layout = [(column, _width(column, rows)) for column in columns]
    echo(styled("  ".join(_padded(column.title, column, width) for column, width in layout).rstrip(), dim=True))
    for heading, section in by_label(rows, [axis for axis in axes if axis not in _ROW_AXES]).items():
        echo(styled(heading, bold=True))
        for row in section:
            echo("  ".join(_cell(row, column, width) for column, width in layout).rstrip())


def _width(column: _Column, rows: Sequence[Row]) -> int:
    texts = [column.title] + [column.text(row) for row in rows]
    return max(cell_len(plain(text)) for text in texts)


def _cell(row: Row, column: _Column, width: int) -> str:
    text, colour = _padded(column.text(row), column, width), column.colour(row)
    return styled(text, fg=colour) if colour else text


def _padded(text: str, column: _Column, width: int) -> str:
    gap = " " * (width - cell_len(plain(text)))
    return gap + plain(text) if column.right else plain(text) + gap
