"""Cuts an answer into entries: sentences, bullets, rows and JSON members."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import groupby

from memtend.scoring.facts import FactIndex
from memtend.scoring.normalize import flatten
from memtend.scoring.tokens import tokenize

_JSON_OPENING = re.compile(r"""\{\s{0,80}["']|\[\s{0,80}(?:[{\[]\s{0,80})?["']""")
_JSON_PIECE = re.compile(
    r""" "(?:[^"\\\n]|\\.)*"? | '(?:[^'\\\n]|\\.)*'? | [\[\]{}:] | [^\s\[\]{}:,"'][^\n\[\]{}:,"]* """, re.X
)
_REMARK = re.compile(
    r"(?:\w+_)?(?:notes?|message|error|status|reason|comment|explanation|confidence|count|total|source|response|id|index"
    r"|n|no|success|found|available|certain|remembered|recalled)",
    re.IGNORECASE,
)
_SLOT = re.compile(r"(?:item|entry|fact)?[ _]?\d+", re.IGNORECASE)
_FIELD = re.compile(r"label|key|name|item|topic|title|subject|field|category|type|value|fact|content|text", re.I)

_Line = re.Match[str]  # of _LINE: group 1 is the indent, and group 2 the text

_LINE = re.compile(r"^([^\S\n]*)(\S(?:.*\S)?)", re.MULTILINE)
_MARKER = re.compile(
    r"""(?:>[ ]?)*(?:\#+[ ])?[*_]{0,2}
    (?: [-*+—][ ]+(?:\[[ x]\][ ]|\d{1,3}[.)][ ])? | [•·・▪◦●○■►▶→✓✔✅❌☐][ ]*
      | (?:item|entry|fact|eintrag)[ ]\#?\d{1,3}[*_]{0,2}[ ]?[.):-] | [(\[\#]\d{1,3}[)\].:]?[ ]
      | \d{1,3}(?:\.(?!\d)|\)|:(?!\d)|[ ]-[ ]) | [a-z]\)[ ] | [a-h]\.[ ] )[*_]{0,2}[ ]*""",
    re.VERBOSE,
)
_EASTERN_MARKER = re.compile(r"[①-⑳] *|\d{1,3}、")
_INLINE_NUMBER = re.compile(r"(?<!\S)\(?(\d{1,3})[.)] ")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St|No|Nr|vs|\.g|\.e))(?<!Mrs)[.!?][\"”*]{0,2} +|[。！？]")
_DAY_BEFORE_MONTH = re.compile(r"(?:Jan|Feb|M[äa]r|Apr|Mai|Ju[nl]|Aug|Sep|Okt|Nov|Dez|Stock|Etage)|[a-z\d]")
_CELL = re.compile(r"[^|]+")
_LOOSE_CELL = re.compile(r"[^\s,;|]+(?: [^\s,;|]+)*")
_RULE = re.compile(r"[-|:=+ ]+")
_CODE_BLOCK = re.compile(r"```(?:python|py|javascript|js|java|bash|sh|sql|c|cpp|go|rust)\s.*?(?:```|\Z)", re.DOTALL)
_LONGEST_PLAIN_ENTRY = 12  # words


class EntryForm(Enum):
    """How an entry was laid out."""

    PROSE = auto()  # one sentence
    LISTED = auto()  # a bullet, a table's row or a JSON member
    DETAIL = auto()  # a bullet under another


@dataclass(frozen=True)
class Entry:
    """The unit that every layout is reduced to."""

    start: int
    end: int
    text: str  # the answer's own words, or for a row or a record its cells as `label: value`
    form: EntryForm
    marked: bool = True  # False for a list line with no bullet, which may be the rest of the line above

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Return where a part of `text` is in the answer. Rewritten text can only be quoted whole."""
        is_verbatim = len(self.text) == self.end - self.start
        return (self.start + start, self.start + end) if is_verbatim else (self.start, self.end)


def read_entries(text: str, facts: FactIndex) -> Iterator[Entry]:
    """Cut an answer into entries, in order. JSON in it may be cut off, badly quoted or surrounded by prose."""
    position = 0
    while opening := _JSON_OPENING.search(text, position):
        yield from _read_lines(text, position, opening.start(), facts)
        entries, position = _read_json(text, opening.start(), facts)
        yield from entries
    yield from _read_lines(text, position, len(text), facts)


def code_blocks(text: str) -> list[range]:
    """Return where the answer has a block of source code."""
    return [range(*block.span()) for block in _CODE_BLOCK.finditer(text)]


@dataclass(frozen=True)
class _JsonMember:
    key: str
    value: str
    start: int
    end: int


@dataclass
class _JsonContainer:
    name: str  # the key it stands under
    is_inner: bool
    key: str = ""  # waiting for its value
    key_start: int = 0
    members: list[_JsonMember] = field(default_factory=list)


def _read_json(text: str, start: int, facts: FactIndex) -> tuple[list[Entry], int]:
    """The entries of the document that opens at `start`, and where it ends."""
    stack: list[_JsonContainer] = []
    closed: list[_JsonContainer] = []
    end = start
    for piece in _JSON_PIECE.finditer(text, start):
        end = piece.end()
        if piece[0] in "[{":
            stack.append(_JsonContainer(stack[-1].key if stack else "", is_inner=bool(stack)))
        elif piece[0] in "]}":
            closed.append(stack.pop())
            if not stack:
                break
            stack[-1].key = ""
        elif piece[0] != ":":
            _add_piece(stack[-1], piece, is_key=text[end : end + 8].lstrip().startswith(":"))
    entries: list[Entry] = []
    for container in closed + stack:
        entries += _json_entries(container, facts)
    return sorted(entries, key=lambda entry: entry.start), end


def _add_piece(container: _JsonContainer, piece: re.Match[str], *, is_key: bool) -> None:
    if is_key:
        container.key, container.key_start = _unquoted(piece[0]), piece.start()
        return
    if not container.key and container.members and container.members[-1].key:
        return  # a key that was cut off, or the rest of an unquoted value
    start = container.key_start if container.key else piece.start()
    container.members.append(_JsonMember(container.key, _unquoted(piece[0]), start, piece.end()))
    container.key = ""


def _unquoted(piece: str) -> str:
    try:
        return str(json.loads(piece)) if piece.startswith('"') else piece.strip("' ")
    except ValueError:
        return piece.strip('"')


def _json_entries(container: _JsonContainer, facts: FactIndex) -> Iterator[Entry]:
    remarks = [member for member in container.members if _is_remark(member.key or container.name, facts)]
    if facts.has_label(container.name):
        remarks = [member for member in remarks if member.key not in ("status", "id", "count", "total")]
    members = [member for member in container.members if member not in remarks] if remarks else container.members
    is_one_item = facts.has_label(container.name) and not any(facts.has_label(member.key) for member in members[1:])
    name = [container.name] if is_one_item else []
    for remark in remarks:
        yield Entry(remark.start, remark.end, f"note: {remark.value}", EntryForm.PROSE)
    is_pair = container.is_inner and not container.name and len(members) == 2 and not members[0].key
    if members and (name or is_pair or _is_record(members, facts)):
        text = ": ".join(name + [_in_words(member) for member in members])
        yield Entry(members[0].start, members[-1].end, text, EntryForm.LISTED)
        return
    for member in members:
        text = f"{member.key}: {member.value}" if member.key and not _SLOT.fullmatch(member.key) else member.value
        yield Entry(member.start, member.end, text, EntryForm.LISTED)


def _in_words(member: _JsonMember) -> str:
    return {"true": member.key, "false": f"not {member.key}"}.get(member.value, member.value)


def _is_remark(key: str, facts: FactIndex) -> bool:
    return bool(_REMARK.fullmatch(key)) and key != "recalled" and not facts.has_label(key)


def _is_record(members: list[_JsonMember], facts: FactIndex) -> bool:
    """Whether the members describe one item between them, as `label` and `value` do."""
    has_fields = any(_FIELD.fullmatch(member.key) for member in members)
    is_named = facts.has_label(members[0].value)
    return has_fields and len(members) <= 4 and (is_named or not any(facts.has_label(member.key) for member in members))


def _read_lines(text: str, start: int, end: int, facts: FactIndex) -> Iterator[Entry]:
    lines = [line for line in _LINE.finditer(text[start:end]) if not line[2].startswith(("```", "~~~"))]
    if len(lines) == 2 and (columns := _read_columns(lines, facts)):
        yield from (_shifted(entry, start) for entry in columns)
        return
    for is_table, group in groupby(lines, key=lambda line: "|" in line[2] or line[2].startswith("+-")):
        block = list(group)
        is_table = is_table and (block[0][2].startswith("|") or any(_RULE.fullmatch(line[2]) for line in block))
        for entry in _read_table(block, facts) if is_table else _read_text(block):
            yield _shifted(entry, start)


def _shifted(entry: Entry, offset: int) -> Entry:
    return replace(entry, start=entry.start + offset, end=entry.end + offset)


def _read_columns(lines: list[_Line], facts: FactIndex) -> list[Entry]:
    """A line of labels over a line of values, parted by commas, tabs or wide gaps."""
    header, row = _cells(lines[0], _LOOSE_CELL), _cells(lines[1], _LOOSE_CELL)
    is_table = len(header) == len(row) and ":" not in lines[0][2] and not _is_item(header, facts)
    return list(_under_labels(header, row)) if is_table and _is_row_of_labels(header, facts) else []


def _under_labels(header: list[Entry], row: list[Entry]) -> Iterator[Entry]:
    return (replace(cell, text=f"{label.text}: {cell.text}") for label, cell in zip(header, row, strict=False))


def _read_text(lines: list[_Line]) -> Iterator[Entry]:
    parent_indent: int | None = None
    plain = [_is_plain_entry(line[2]) for line in lines]
    for place, line in enumerate(lines):
        indent, marker = len(line[1]), _marker_length(line[2])
        is_nested = parent_indent is not None and indent > parent_indent + 1
        if not is_nested:
            parent_indent = indent if marker and not line[2].rstrip("*_").endswith(":") else None
        if numbered := _inline_list(line):
            yield from numbered
        elif marker or is_nested or (plain[place] and sum(plain[max(place - 1, 0) : place + 2]) > 1):
            form = EntryForm.DETAIL if is_nested else EntryForm.LISTED
            yield Entry(line.start(2) + marker, line.end(), line[2][marker:], form, marked=bool(marker))
        else:
            yield from _sentences(line[2], line.start(2))


def _marker_length(line: str) -> int:
    marker = _EASTERN_MARKER.match(line) or _MARKER.match(flatten(line[:40]))
    return marker.end() if marker else 0


def _is_plain_entry(line: str) -> bool:
    """Short lines with no full stop, one under another, are a list without bullets."""
    is_sentence = line.rstrip('*_"').endswith(tuple(".!?:。！？：")) or line.startswith("#")
    return not is_sentence and not _marker_length(line) and len(line.split()) <= _LONGEST_PLAIN_ENTRY


def _inline_list(line: _Line) -> list[Entry]:
    """The entries of `1. a 2. b 3. c` on one line."""
    numbers: list[re.Match[str]] = []
    for number in _INLINE_NUMBER.finditer(line[2]):
        # A number after "is" is a value, and so is one after a colon, unless it opens the list.
        before_value = (": ", "is ") if numbers else ("is ",)
        if int(number[1]) == len(numbers) + 1 and not line[2][: number.start()].endswith(before_value):
            numbers.append(number)
    if len(numbers) < 2:
        return []
    offset = line.start(2)
    ends = [number.start() for number in numbers[1:]] + [len(line[2])]
    entries = list(_sentences(line[2][: numbers[0].start()], offset))
    for number, end in zip(numbers, ends, strict=True):
        entries.append(Entry(offset + number.end(), offset + end, line[2][number.end() : end], EntryForm.LISTED))
    return entries


def _sentences(text: str, offset: int) -> Iterator[Entry]:
    start = 0
    for stop in _SENTENCE_END.finditer(text):
        if not (stop[0].startswith(".") and _is_not_sentence_end(text, stop)):
            yield Entry(offset + start, offset + stop.end(), text[start : stop.end()], EntryForm.PROSE)
            start = stop.end()
    if text[start:].strip():
        yield Entry(offset + start, offset + len(text), text[start:], EntryForm.PROSE)


def _is_not_sentence_end(text: str, stop: re.Match[str]) -> bool:
    """Whether the full stop belongs to an ordinal or an abbreviation, as in 9. Oktober or Mar. 14."""
    following = _DAY_BEFORE_MONTH.match(text, stop.end())
    return following is not None and text[stop.start() - 1].isdigit() != following[0].isdigit()


def _read_table(lines: list[_Line], facts: FactIndex) -> Iterator[Entry]:
    has_header = any(_RULE.fullmatch(line[2]) and "-" in line[2] for line in lines[1:-1][:2])
    rows = [_cells(line) for line in lines if not _RULE.fullmatch(line[2])]
    rows = [row for row in rows if row]
    if len(rows) > 1 and _is_row_of_labels(rows[0], facts):
        for row in rows[1:]:
            yield from _under_labels(rows[0], row)
        return
    body = rows[1:] if has_header and rows and not _is_item(rows[0], facts) else rows
    for number, row in enumerate(body, 1):
        cells = row[1:] if len(row) > 1 and row[0].text.rstrip(".") == str(number) else row
        yield Entry(cells[0].start, cells[-1].end, ": ".join(cell.text for cell in cells), EntryForm.LISTED)


def _is_item(row: list[Entry], facts: FactIndex) -> bool:
    """A table may have its first item where the header should be."""
    said = tokenize(" ".join(cell.text for cell in row[1:]))
    return facts.has_label(row[0].text) and (bool(facts.valued_by(said)) or any(token.is_figure for token in said))


def _cells(line: _Line, pattern: re.Pattern[str] = _CELL) -> list[Entry]:
    offset = line.start(2)
    cells = pattern.finditer(line[2])
    return [Entry(offset + cell.start(), offset + cell.end(), cell[0].strip(), EntryForm.LISTED) for cell in cells]


def _is_row_of_labels(header: list[Entry], facts: FactIndex) -> bool:
    labels = [cell for cell in header if facts.has_label(cell.text)]
    if len(labels) < 2:
        return False
    rest = tokenize(labels[-1].text)[1:]
    return not any(token.is_figure and token.stem not in facts.label_words for token in rest)
