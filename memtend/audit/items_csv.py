"""Reads items from CSV as spreadsheets and people write it. Where it has to guess, it leaves a note."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memtend.errors import UsageError
from memtend.text.files import split_lines

_LABEL_COLUMNS = ("label", "key", "name", "question", "term", "field", "attribute", "property", "topic", "prompt", "q")
_FACT_COLUMNS = ("fact", "value", "answer", "definition", "response", "quantity", "amount", "a")
_ITEM_COLUMNS = ("item", "text", "fact", "value")
_NUMBERING_COLUMNS = ("", "#", "id", "no", "nr", "number", "index")
_MOST_TITLE_ROWS = 10


class _Row(NamedTuple):
    line: int  # its first
    cells: list[str]
    source: list[str]  # its lines as they are in the file

    @property
    def names(self) -> list[str]:
        """Its cells as a header's names: `# Questions:` is `question`."""
        return [re.sub(r"^#+\s*(?=\w)|(?<=\w\w\w)s?[:.]?$|\.$", "", cell.lower()) for cell in self.cells]


def is_comment(line: str) -> bool:
    """In `# of seats: 12`, the sign means "number"."""
    return bool(re.match(r"\s*(#+(\s|$)|```)", line)) and not re.match(r"(?i)\s*# of\s.*[:,;\t|]", line)


def csv_items(file: Path, text: str, notes: list[str]) -> Iterator[tuple[str, str]]:
    """Each item with its place."""
    readings = {delimiter: _rows(file, text, delimiter) for delimiter in ",;\t|"}
    delimiter = max(readings, key=lambda delimiter: _fitness(readings[delimiter]))
    rows = readings[delimiter]
    for row in rows:
        _check_quotes(file, row, delimiter)
    start, columns = _header(rows)
    if columns:
        header = rows[start - 1]
        width = len(header.cells)
        notes += _left_out(file, rows[: start - 1], header, columns)
        rows = [row for row in rows[start:] if row.cells != header.cells]  # files that were joined repeat it
    else:
        width = min(2, next((len(row.cells) for row in rows if not is_comment(row.source[0])), 2))
    rows = _without_comments(file, rows, width, delimiter, notes)
    if not columns and rows and width == 2 and not re.search(r"\d", rows[0].cells[-1]):
        notes.append(
            f"{file}, line {rows[0].line}: `{': '.join(rows[0].cells)}` is read as an item. "
            "If it is a header, change it to label,fact"
        )
    for row in rows:
        if len(row.cells) > width:
            raise UsageError(
                f"{file}, line {row.line}: {len(row.cells)} cells where {width} are expected. "
                "Start the file with the header label,fact and quote any text that holds the delimiter."
            )
        if len(row.source) > 1 and all(delimiter in line for line in row.source):
            notes.append(f"{file}, line {row.line}: quotes join {len(row.source)} lines into one item")
        cells = row.cells + [""] * (width - len(row.cells))
        yield f"line {row.line}", ": ".join(cells[column] for column in columns or range(width))


def _rows(file: Path, text: str, delimiter: str) -> list[_Row]:
    lines = split_lines(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not re.match(r'"?sep=.?"?\s*$|\s*```', lines[done]):
                rows.append(_Row(done + 1, cells, lines[done : reader.line_num]))
            done = reader.line_num
    except csv.Error as error:
        raise UsageError(f"{file}, line {done + 1}: {error}; a quote there may not be closed") from error
    return rows


def _fitness(rows: list[_Row]) -> tuple[int, int]:
    """The delimiter is the one that gives a header, else the one that makes the most pairs."""
    return len(_header(rows)[1]), sum(len(row.cells) == 2 for row in rows)


def _check_quotes(file: Path, row: _Row, delimiter: str) -> None:
    """The reader takes all up to the next quote, or the file's end, for one cell."""
    lines = [re.sub(rf'" +(?={re.escape(delimiter)}|\s*$)', '"', line) for line in row.source]
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        if len(lines) > 1 or lines[0].count('"') % 2:
            raise UsageError(
                f"{file}, line {row.line}: a quote is not closed. Close it, and double any quote inside quoted text."
            ) from None


def _header(rows: list[_Row]) -> tuple[int, list[int]]:
    """The first row below the header, which may have a title above it, and the columns that make an item."""
    top = [row.names for row in rows[:_MOST_TITLE_ROWS]]
    for labels in (_LABEL_COLUMNS, _ITEM_COLUMNS):
        for index, names in enumerate(top):
            label, fact = _column(names, labels), _column(names, _FACT_COLUMNS)
            if label is None or fact is None or label == fact:
                continue
            if (names[label] == "q") == (names[fact] == "a"):  # `Q,A` is a header, but `name,A` a fact
                return index + 1, [label, fact]
    for index, names in enumerate(top):
        if index == 0 and names[1:] in (["value"], ["answer"]) and names[0] not in _NUMBERING_COLUMNS:
            return 1, [0, 1]  # these mean nothing without the column beside them, whatever that is called
        if index == 0 and names == ["answer"]:
            return 1, [0]
        if (item := _column(names, _ITEM_COLUMNS)) is not None and (index == 0 or len(names) == 1):
            return index + 1, [item]
    return 0, []


def _column(names: list[str], wanted: tuple[str, ...]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def _left_out(file: Path, titles: list[_Row], header: _Row, columns: list[int]) -> Iterator[str]:
    for row in titles:
        if len(row.cells) == len(header.cells) > 1 and not is_comment(row.source[0]):
            yield f"{file}, line {row.line} is skipped, as it is above the header on line {header.line}"
    unused = [
        f"`{header.cells[column]}`"
        for column, name in enumerate(header.names)
        if column not in columns and name not in _NUMBERING_COLUMNS
    ]
    if unused:
        used = " and ".join(f"`{header.cells[column]}`" for column in columns)
        yield f"{file}: the items are read from {used}, without {', '.join(unused)}"


def _without_comments(file: Path, rows: list[_Row], width: int, delimiter: str, notes: list[str]) -> list[_Row]:
    """`# seats,12` is a row. `# Facts, second batch` is prose, by the space after its comma."""
    kept = []
    for row in rows:
        line, is_full = row.source[0], 1 < len(row.cells) <= width
        if len(row.cells) == 1 < width and is_comment(row.cells[0]):
            continue  # a spreadsheet quotes a comment that holds the delimiter
        if not is_comment(line) or (is_full and (delimiter == "\t" or f"{delimiter} " not in line)):
            kept.append(row)
        elif is_full:
            notes.append(f"{file}, line {row.line} is skipped as a comment. If it is an item, quote its first cell")
    return kept
