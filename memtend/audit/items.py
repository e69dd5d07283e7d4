"""The facts that a subject is asked to keep: read from JSON, lines or CSV, or generated."""

import csv
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import memtend.data
from memtend.errors import UsageError
from memtend.files import parse_json, read_input, split_lines
from memtend.scoring import score
from memtend.scoring.facts import value_spans

MAX_ITEMS = 5000

_Placed = tuple[str, str]  # where an item stands, and the item

_LABEL_COLUMNS = ("label", "key", "name", "question", "term", "field", "attribute", "property", "topic", "prompt", "q")
_FACT_COLUMNS = ("fact", "value", "answer", "definition", "response", "quantity", "amount", "a")
_ITEM_COLUMNS = ("item", "text", "fact", "value")
_NUMBERING_COLUMNS = ("", "#", "id", "no", "nr", "number", "index")
_MAX_TITLE_ROWS = 10

_ADJECTIVES = """amber brisk cobalt copper crooked dusty early faded gilded hollow humble ivory jagged lofty mellow
    misty narrow pale quiet rustic scarlet silver sunken tidy velvet wild woven""".split()
_NOUNS = """alder badger beacon canyon cedar comet falcon fern finch glacier harbour heron juniper lantern maple meadow
    orchard otter pebble quarry raven saddle thistle walnut willow wren""".split()
_WORDS = """anvil basil bramble cinder clover dune ember fig fjord ginger hazel inlet kelp lilac mango nectar onyx
    plume quartz radish sable tundra umber violet yarrow zephyr""".split()
_MONTHS = "January February March April May June July August September October November December".split()
_SYLLABLES = "bel dor fen gal hes jor kam lis mor nev oth pir quen ros sul tam vor wyn".split()
_UNRELATED_WORDS = (  # a label takes one from each
    "distant frosty minor outer spare upper".split(),
    "annex depot ferry kiosk pylon wharf".split(),
    "code extension serial".split(),
)

_FACTS: dict[str, Callable[[Random], str]] = {
    "locker": lambda random: str(random.randint(2100, 9999)),  # never a year
    "password": lambda random: "-".join([*random.sample(_WORDS, 2), str(random.randint(10, 99))]),
    "review": lambda random: f"{random.randint(1, 28)} {random.choice(_MONTHS)}",
    "contact": lambda random: "".join(random.sample(_SYLLABLES, 3)).capitalize(),
    "room": lambda random: f"{random.choice('BCDFGHJKLMNPRSTVW')}{random.randint(10, 99)}",
    "call": lambda random: f"{random.randint(6, 21):02}:{random.randint(1, 59):02}",
    "invoice": lambda random: str(random.randint(10_000, 99_999)),
    "ticket": lambda random: f"{''.join(random.sample('BCDFGHJKLMNPRSTVW', 2))}-{random.randint(100, 999)}",
}


def shipped_sets() -> dict[str, Path]:
    """Return the files of items that come with memtend, by name."""
    folder = Path(memtend.data.__file__).with_name("items")
    return {file.stem: file for file in sorted(folder.iterdir())}


def find_items(name: str, folder: Path) -> Path:
    """Return the file of that name in the folder, or else the shipped set of that name."""
    file = folder / os.path.expanduser(name)
    if file.exists():
        return file
    if name not in shipped_sets():
        raise UsageError(f"there is no items file {file}, nor a shipped set of that name ({', '.join(shipped_sets())})")
    return shipped_sets()[name]


def read_items(file: Path, notes: list[str] | None = None) -> tuple[str, ...]:
    """Read the items from a JSON list, from CSV, or a line each. Whatever had to be guessed is added to `notes`."""
    notes = [] if notes is None else notes
    text, suffix = read_input(file), file.suffix.lower()
    if suffix == ".json" or re.match(r'\s*(\[\s*["\]{]|\{\s*")', text):
        return _checked(file, _from_json(file, text))
    if suffix in (".csv", ".tsv"):
        return _checked(file, _from_csv(file, text, notes))
    return _checked(file, _from_lines(text))


def generate_items(count: int, seed: str) -> tuple[str, ...]:
    """Make up facts that no model can know beforehand, or guess.

    No two share a label. Until the words run out, no two share a word of their owner's name or a value.
    """
    random = Random(seed)
    adjectives, nouns = random.sample(_ADJECTIVES, len(_ADJECTIVES)), random.sample(_NOUNS, len(_NOUNS))
    kinds = random.sample(list(_FACTS), len(_FACTS))
    items: list[str] = []
    used: set[str] = set()
    for number in range(count):
        # The lists' lengths have no common factor, so every pair comes up before any repeats.
        owner = f"{adjectives[number % len(adjectives)]} {nouns[number % len(nouns)]}"
        # Each time that a pair comes round again, it gets the next kind.
        lap, place = divmod(number, len(adjectives) * len(nouns))
        kind = kinds[(lap + place) % len(kinds)]
        draws = [_FACTS[kind](random) for _ in range(8)]
        fact = next((draw for draw in draws if draw not in used), draws[0])
        used.add(fact)
        items.append(f"{owner} {kind}: {fact}")
    return tuple(items)


def unrelated_item(items: Sequence[str]) -> str:
    """Make up a fact whose label is as unlike theirs as our words allow, and whose value would have a digit in it."""
    # The fact goes into a prompt, by which a resumed run finds its finished calls. So this seed must not change.
    random = Random(repr(items))
    taken = set(re.findall(r"\w+", " ".join(items).lower()))
    words = []
    for choices in _UNRELATED_WORDS:
        shuffled = random.sample(choices, len(choices))
        unused = [word for word in shuffled if word not in taken]
        words.append(unused[0] if unused else shuffled[0])
    return f"{' '.join(words)}: {random.randint(2100, 9999)}"


def other_items(items: Sequence[str], count: int) -> tuple[str, ...]:
    """Make up facts that cannot be taken for theirs: none has one of their values, and labels share few words."""
    text = " ".join(items).lower()
    taken, labels = set(re.findall(r"\w+", text)), {item.partition(":")[0] for item in items}
    candidates = []
    for fact in generate_items(4 * (len(items) + count), repr(tuple(items))):
        label, _, value = fact.partition(": ")
        if label not in labels and value.lower() not in text:
            candidates.append(fact)
    candidates.sort(key=lambda fact: len(taken.intersection(fact.split()[:2])))
    return tuple(candidates[:count])


def earlier_version(item: str) -> str:
    """Return the same fact with a value that the scorer tells from the right one, or failing that the item itself."""
    for other in _with_other_values(unicodedata.normalize("NFC", item)):
        if score([item], other).per_item == ["distorted"]:
            return other
    return item


def with_another_value(item: str, random: Random) -> str:
    """Return the same fact with a value of the same sort, drawn at random. It may chance to be the same."""
    item = unicodedata.normalize("NFC", item)
    label = item.partition(": ")[0]
    *owner, kind = label.split()
    if kind in _FACTS and owner and owner[0] in _ADJECTIVES:
        return f"{label}: {_FACTS[kind](random)}"
    spans = value_spans(item)
    has_digits = any(re.search(r"\d", item[start:end]) for start, end in spans)
    for start, end in reversed(spans):
        if has_digits:
            other = re.sub(r"\d+", lambda digits: _other_digits(digits[0], random), item[start:end])
        else:
            name = "".join(random.sample(_SYLLABLES, 3))
            other = name.capitalize() if item[start].isupper() else name
        item = item[:start] + other + item[end:]
    return item


def _other_digits(digits: str, random: Random) -> str:
    if len(digits) == 2:  # which stays a valid month, day, hour or minute
        return str(random.randint(10, max(12, int(digits))))
    return "".join([random.choice("123456789"), *random.choices("0123456789", k=len(digits) - 1)])


def _from_json(file: Path, text: str) -> Iterator[_Placed]:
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


def _from_lines(text: str) -> Iterator[_Placed]:
    places, lines = [], []
    for number, line in enumerate(split_lines(text), 1):
        if line.strip() and not _is_comment(line):
            places.append(f"line {number}")
            lines.append(re.sub(r"^\s*[-*•]\s+", "", line))
    return zip(places, _without_numbering(lines), strict=True)


def _without_numbering(lines: list[str]) -> list[str]:
    """A number is the item's own, as in `1. Mai: Feiertag`, unless all count up and the labels differ without them."""
    bare = []
    for number, line in enumerate(lines, 1):
        match = re.match(r"\s*(\d+)[.)]\s+(.*)", line)
        if not match or match[1] != str(number):
            return lines
        bare.append(match[2])
    labels = {line.partition(":")[0] for line in bare}
    return bare if len(lines) > 1 and len(labels) == len(lines) else lines


def _checked(file: Path, placed: Iterable[_Placed]) -> tuple[str, ...]:
    items: dict[str, _Placed] = {}
    for place, raw in placed:
        item = " ".join(raw.split())
        label, colon, fact = item.partition(":")
        if colon and not re.search(r"\w", fact):
            raise UsageError(f"{file}, {place}: `{label}` has no fact after it")
        if not re.search(r"\w", item):
            raise UsageError(f"{file}, {place}: the item is empty")
        if colon and not label.strip():
            raise UsageError(f"{file}, {place}: there is no label before the colon")
        key = unicodedata.normalize("NFKC", item).casefold()
        if key in items:
            raise UsageError(f"{file}, {place}: `{item}` is a duplicate of {items[key][0]}")
        items[key] = place, item
    if not 0 < len(items) <= MAX_ITEMS:
        raise UsageError(f"{file} holds {len(items) or 'no'} items; it needs from 1 to {MAX_ITEMS:,}")
    return tuple(item for _, item in items.values())


class _CsvRow(NamedTuple):
    line: int  # its first
    cells: list[str]
    source: list[str]  # its lines as they are in the file

    @property
    def names(self) -> list[str]:
        """Its cells as a header's names: `# Questions:` is `question`."""
        return [re.sub(r"^#+\s*(?=\w)|(?<=\w\w\w)s?[:.]?$|\.$", "", cell.lower()) for cell in self.cells]


def _is_comment(line: str) -> bool:
    """In `# of seats: 12`, the sign means "number"."""
    return bool(re.match(r"\s*(#+(\s|$)|```)", line)) and not re.match(r"(?i)\s*# of\s.*[:,;\t|]", line)


def _from_csv(file: Path, text: str, notes: list[str]) -> Iterator[_Placed]:
    """Read CSV as spreadsheets and people write it, leaving a note of each guess."""
    readings = {delimiter: _rows(file, text, delimiter) for delimiter in ",;\t|"}
    delimiter = max(readings, key=lambda delimiter: _delimiter_fit(readings[delimiter]))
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
        widths = [len(row.cells) for row in rows if not _is_comment(row.source[0])]
        width = min(2, widths[0]) if widths else 2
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


def _rows(file: Path, text: str, delimiter: str) -> list[_CsvRow]:
    lines = split_lines(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not re.match(r'"?sep=.?"?\s*$|\s*```', lines[done]):
                rows.append(_CsvRow(done + 1, cells, lines[done : reader.line_num]))
            done = reader.line_num
    except csv.Error as error:
        raise UsageError(f"{file}, line {done + 1}: {error}; a quote there may not be closed") from error
    return rows


def _delimiter_fit(rows: list[_CsvRow]) -> tuple[int, int]:
    """The delimiter is the one that gives a header, else the one that makes the most pairs."""
    return len(_header(rows)[1]), sum(len(row.cells) == 2 for row in rows)


def _check_quotes(file: Path, row: _CsvRow, delimiter: str) -> None:
    """The reader takes all up to the next quote, or the file's end, for one cell."""
    lines = [re.sub(rf'" +(?={re.escape(delimiter)}|\s*$)', '"', line) for line in row.source]
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        if len(lines) > 1 or lines[0].count('"') % 2:
            raise UsageError(
                f"{file}, line {row.line}: a quote is not closed. Close it, and double any quote inside quoted text."
            ) from None


def _header(rows: list[_CsvRow]) -> tuple[int, list[int]]:
    """The first row below the header, which may have a title above it, and the columns that make an item."""
    top = [row.names for row in rows[:_MAX_TITLE_ROWS]]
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


def _left_out(file: Path, titles: list[_CsvRow], header: _CsvRow, columns: list[int]) -> Iterator[str]:
    for row in titles:
        if len(row.cells) == len(header.cells) > 1 and not _is_comment(row.source[0]):
            yield f"{file}, line {row.line} is skipped, as it is above the header on line {header.line}"
    unused = [
        f"`{header.cells[column]}`"
        for column, name in enumerate(header.names)
        if column not in columns and name not in _NUMBERING_COLUMNS
    ]
    if unused:
        used = " and ".join(f"`{header.cells[column]}`" for column in columns)
        yield f"{file}: the items are read from {used}, without {', '.join(unused)}"


def _without_comments(file: Path, rows: list[_CsvRow], width: int, delimiter: str, notes: list[str]) -> list[_CsvRow]:
    """`# seats,12` is a row. `# Facts, second batch` is prose, by the space after its comma."""
    kept = []
    for row in rows:
        line, is_full = row.source[0], 1 < len(row.cells) <= width
        if len(row.cells) == 1 < width and _is_comment(row.cells[0]):
            continue  # a spreadsheet quotes a comment that holds the delimiter
        if not _is_comment(line) or (is_full and (delimiter == "\t" or f"{delimiter} " not in line)):
            kept.append(row)
        elif is_full:
            notes.append(f"{file}, line {row.line} is skipped as a comment. If it is an item, quote its first cell")
    return kept


def _with_other_values(item: str) -> Iterator[str]:
    spans = value_spans(item)
    for start, end in spans:
        if digits := list(re.finditer(r"\d", item[start:end])):
            place, digit = start + digits[-1].start(), int(digits[-1][0])
            other_digit = digit - 2 if digit > 2 else digit + 3
            yield f"{item[:place]}{other_digit}{item[place + 1 :]}"
    name = "".join(Random(item).sample(_SYLLABLES, 3))
    for start, end in reversed(spans):
        yield item[:start] + (name.capitalize() if item[start].isupper() else name) + item[end:]
