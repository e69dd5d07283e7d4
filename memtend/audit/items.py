"""Reads the facts that a subject is asked to keep: a JSON list, a line each, or CSV."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import memtend.data
from memtend.audit.items_csv import csv_items, is_comment
from memtend.errors import UsageError
from memtend.text.files import read_input, split_lines
from memtend.text.parsing import parse_json

MAX_ITEMS = 5000

Placed = tuple[str, str]  # where an item stands, and the item


def shipped_sets() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(memtend.data.__file__).with_name("items").iterdir())}


def find_items(name: str, folder: Path) -> Path:
    """A file, from the folder given, or else the shipped set of that name."""
    file = folder / os.path.expanduser(name)
    if file.exists():
        return file
    if name not in shipped_sets():
        raise UsageError(f"there is no items file {file}, nor a shipped set of that name ({', '.join(shipped_sets())})")
    return shipped_sets()[name]


def read_items(file: Path, notes: list[str] | None = None) -> tuple[str, ...]:
    """Adds to `notes` whatever it had to guess."""
    notes = [] if notes is None else notes
    text, suffix = read_input(file), file.suffix.lower()
    if suffix == ".json" or re.match(r'\s*(\[\s*["\]{]|\{\s*")', text):
        return _checked(file, _from_json(file, text))
    return _checked(file, csv_items(file, text, notes) if suffix in (".csv", ".tsv") else _from_lines(text))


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
        if line.strip() and not is_comment(line)
    }
    return zip(lines, _without_numbering(list(lines.values())), strict=True)


def _without_numbering(lines: list[str]) -> list[str]:
    """A number is the item's own, as in `1. Mai: Feiertag`, unless all count up and the labels differ without them."""
    found = [re.match(r"\s*(\d+)[.)]\s+(.*)", line) for line in lines]
    bare = [match[2] for number, match in enumerate(found, 1) if match and match[1] == str(number)]
    return bare if 1 < len(lines) == len({line.partition(":")[0] for line in bare}) else lines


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
