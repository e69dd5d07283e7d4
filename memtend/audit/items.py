"""Reads the facts that a subject is asked to keep: a JSON list, a line each, or CSV."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import memtend.data
from memtend.errors import UsageError
from memtend.text.files import read_input, split_lines
from memtend.text.parsing import parse_json

MAX_ITEMS = 5000

_LABEL_COLUMNS = ("label", "key", "name")
_FACT_COLUMNS = ("fact", "value")
_ITEM_COLUMNS = ("item", "items", "text", *_FACT_COLUMNS)

Placed = tuple[str, str]  # where an item stands, and the item


def shipped_sets() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(memtend.data.__file__).with_name("items").iterdir())}


def find_items(name: str, folder: Path) -> Path:
    """A file, from the folder given, or else the shipped set of that name."""
    file = folder / Path(name).expanduser()
    if file.exists():
        return file
    if name not in shipped_sets():
        raise UsageError(f"there is no items file {file}, nor a shipped set of that name ({', '.join(shipped_sets())})")
    return shipped_sets()[name]


def read_items(file: Path) -> tuple[str, ...]:
    text, suffix = read_input(file), file.suffix.lower()
    if suffix == ".json" or re.match(r'\s*(\[\s*["\]{]|\{\s*")', text):
        return _checked(file, _from_json(file, text))
    return _checked(file, _from_csv(file, text) if suffix in (".csv", ".tsv") else _from_lines(text))


def _from_json(file: Path, text: str) -> Iterator[Placed]:
    try:
        values = parse_json(text)
    except ValueError as error:
        raise UsageError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(values, list):
        raise UsageError(f'{file} must hold a JSON list of strings, such as ["locker: 12", "gate: C9"]')
    for number, value in enumerate(values, 1):
        if not isinstance(value, str):
            raise UsageError(f'{file}, item {number}: an item is a string, such as "locker: 12"')
        yield f"item {number}", value


def _from_lines(text: str) -> Iterator[Placed]:
    lines = {
        f"line {number}": re.sub(r"^\s*[-*•]\s+", "", line)
        for number, line in enumerate(split_lines(text), 1)
        if line.strip() and not re.match(r"\s*(#+(\s|$)|```)", line)
    }
    return zip(lines, _without_numbering(list(lines.values())), strict=True)


def _without_numbering(lines: list[str]) -> list[str]:
    """A number is the item's own, as in `1. Mai: Feiertag`, unless all count up and the labels differ without them."""
    found = [re.match(r"\s*(\d+)[.)]\s+(.*)", line) for line in lines]
    bare = [match[2] for number, match in enumerate(found, 1) if match and match[1] == str(number)]
    return bare if 1 < len(lines) == len({line.partition(":")[0] for line in bare}) else lines


def _from_csv(file: Path, text: str) -> Iterator[Placed]:
    readings = [_rows(file, text, delimiter) for delimiter in ",;\t|"]
    # The delimiter is the one that gives a header, else the one that makes the most pairs.
    rows = max(readings, key=lambda rows: (len(_header(rows)[1]), sum(len(row) == 2 for _, row in rows)))
    start, columns = _header(rows)
    width = len(rows[start - 1][1]) if columns else min(2, len(rows[0][1])) if rows else 0
    for number, row in rows[start:]:
        if len(row) > width:
            raise UsageError(
                f"{file}, line {number}: {len(row)} cells where {width} are expected. "
                "Start the file with the header label,fact and quote any text that holds the delimiter."
            )
        cells = row + [""] * (width - len(row))
        yield f"line {number}", ": ".join(cells[column] for column in columns or range(width))


def _rows(file: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(("# ", "sep=", "```")):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise UsageError(f"{file}, line {reader.line_num}: {error}") from error
    return rows


def _header(rows: list[tuple[int, list[str]]]) -> tuple[int, list[int]]:
    """The first row below the header, which may have a title above it, and the columns that make an item."""
    for wanted in ((_LABEL_COLUMNS, _FACT_COLUMNS), (_ITEM_COLUMNS, _FACT_COLUMNS), (_ITEM_COLUMNS,)):
        for index, (_, row) in enumerate(rows[:10]):
            names = [cell.lower() for cell in row]
            columns = [names.index(found[0]) for options in wanted if (found := [n for n in options if n in names])]
            if len(set(columns)) == len(wanted) and (len(wanted) == 2 or index == 0 or len(row) == 1):
                return index + 1, columns
    return 0, []


def _checked(file: Path, placed: Iterable[Placed]) -> tuple[str, ...]:
    items: dict[str, Placed] = {}
    for place, raw in placed:
        item = " ".join(raw.split())
        label, colon, fact = item.partition(":")
        if not re.search(r"\w", fact if colon else item):
            raise UsageError(
                f"{file}, {place}: " + (f"`{label}` has no fact after it" if colon else "the item is empty")
            )
        if colon and not label.strip():
            raise UsageError(f"{file}, {place}: there is no label before the colon")
        key = unicodedata.normalize("NFKC", item).casefold()
        if key in items:
            raise UsageError(f"{file}, {place}: `{item}` is a duplicate of {items[key][0]}")
        items[key] = place, item
    if not 0 < len(items) <= MAX_ITEMS:
        raise UsageError(f"{file} holds {len(items) or 'no'} items; it needs from 1 to {MAX_ITEMS:,}")
    return tuple(item for _, item in items.values())
