"""Whether a sentence says that what it mentions is there now.

"Never create `misc.py`" and "we removed `old.py`" are true because the file is absent.
"Do not edit `schema.py`" is not: it takes the file for granted. So the words that govern a
mention decide, not the words that merely share its line.
"""

import re
from bisect import bisect_left, bisect_right
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from memtend.memory import Form, Memory
from memtend.reading import phrases
from memtend.reading.spans import CITED, Reading, blot_code


class Stance(Enum):
    PRESENT = auto()
    EXAMPLE = auto()  # may be invented, so only history can count against it
    ABSENT = auto()  # forbidden, past, planned, optional or in another repository


class _Item(NamedTuple):
    start: int
    text_start: int
    lead: tuple[str, ...]


_REACH = 300  # characters on either side that can govern a mention

_EXAMPLE_HEADING = re.compile(r"^\W*examples\b|\bexample\b", re.IGNORECASE)
_PORTABLE = re.compile(r"(^|/)(skills|agents|commands|prompts|templates?)/|SKILL\.md$")
_STOCK_VARIABLE = re.compile(r"(NEW|SOME|EXAMPLE)_\w+|(API|SECRET|ACCESS|AUTH)_(KEY|TOKEN|URL)|\w*VAR(IABLE)?(_NAME)?")
_MARKS = re.compile('[@*"“”]|__')
_CITATION = re.compile(f"{CITED}+")
_SPACE = re.compile(r"\s\s+|[\t\n]")
_WORD = re.compile(r"\w")
SENTENCE_END = re.compile(r"[.!?;](?=\s|$)(?<!\be\.g.)(?<!\bi\.e.)(?<!\betc.)(?<!\bvs.)")
_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d+[.)]) +")
_LIST_OF_MENTIONS = re.compile(r"@(?:[\s,/]*(?:and|or|nor)?\s*@)+")
_LIST_BEFORE = re.compile(r"@[\s,/]*(?:and|or|nor)?\s*$")
_LIST_AFTER = re.compile(r"^[\s,/]*(?:and|or|nor)?\s*@")


def is_record(memory: Memory) -> bool:
    """Whether the memory belongs to a journal or changelog, where what has since gone is no error."""
    if memory.record:  # a store recalls it as current, whatever date it opens with
        return False
    if _is_record_file(memory.file) or _is_record_section(memory.headings):
        return True
    return any(_opens_as_record(text[:_REACH]) for text in (memory.text, *memory.lead[-1:]))


def is_portable(memory: Memory) -> bool:
    """Whether it is in a skill, command or subagent, which are copied between projects with their made-up examples."""
    return not memory.record and bool(_PORTABLE.search(memory.file))


def is_stock_variable(name: str, memory: Memory) -> bool:
    """Whether it stands for any variable, as API_KEY does in a skill's example."""
    return bool(_STOCK_VARIABLE.fullmatch(name)) and is_portable(memory)


def stance_at(reading: Reading, start: int, end: int) -> Stance:
    memory, prose = reading.memory, reading.prose
    first, last, lead = _item_around(prose, start, end) if memory.record else (0, len(prose), memory.lead)
    before = SENTENCE_END.split(prose[max(first, start - _REACH) : start])[-1]
    after = SENTENCE_END.split(prose[end : min(last, end + _REACH)])[0]
    words, is_denied = _leading(_as_this(before, memory.repo_names))
    if is_denied or _denies_after(_as_this(after, memory.repo_names)) or _is_in_past_column(memory, start):
        return Stance.ABSENT
    if _is_unused(words) and not phrases.QUALIFIED_AFTER.match(after.lstrip(CITED).lower()):
        return Stance.ABSENT
    introduction = _introduction(lead, memory.headings) if len(before) == start - first else ""
    if introduction and not _WORD.search(words) and _introduces_absence(introduction):
        return Stance.ABSENT
    is_example = phrases.EXAMPLE.search(f"{introduction} {words}") or _stands_in_example(memory, start)
    return Stance.EXAMPLE if is_example else Stance.PRESENT


def _item_around(prose: str, start: int, end: int) -> tuple[int, int, tuple[str, ...]]:
    """A record may hold a whole list. Gives the bounds of a mention's item, and what leads into it."""
    items = _items(prose)
    following = bisect_left(items, end, key=lambda item: item.start)
    last = items[following].start if following < len(items) else len(prose)
    own = bisect_right(items, start, key=lambda item: item.text_start) - 1
    return (items[own].text_start, last, items[own].lead) if own >= 0 else (0, last, ())


@lru_cache(maxsize=8)
def _items(prose: str) -> list[_Item]:
    items, start = [], 0
    outer: list[tuple[int, str]] = []  # the lines that may lead into the next item, with their depths
    for line in prose.split("\n"):
        if line.strip():
            marker = _ITEM.match(line)
            depth = len(line) - len(line.lstrip()) if marker or line[0] == " " else -1
            while outer and outer[-1][0] >= depth:
                outer.pop()
            if marker:
                items.append(_Item(start, start + marker.end(), (outer[-1][1].rstrip("\r"),) if outer else ()))
            outer.append((depth, line))
        start += len(line) + 1
    return items


def _as_this(text: str, names: tuple[str, ...]) -> str:
    """Notes kept elsewhere say "in the shop repo" of this very repository."""
    if not names or " repo" not in text:
        return text
    return re.sub(rf"\S*\b(?:{'|'.join(map(re.escape, names))})\b\S* repo", "same repo", text, flags=re.IGNORECASE)


def _is_in_past_column(memory: Memory, start: int) -> bool:
    """A table that sets the old way beside the new."""
    if memory.form is not Form.ROW:
        return False
    titles = memory.lead[-1].lower().split("|")
    column = memory.text.replace("\\|", "  ").count("|", 0, start)
    return column < len(titles) and bool(phrases.PAST_COLUMN.match(titles[column]))


def _stands_in_example(memory: Memory, start: int) -> bool:
    """In a block of code, after an "e.g." in its own code span, or under a heading that announces an example."""
    if memory.form is Form.CODE or "e.g." in memory.text[max(0, start - 80) : start].rpartition("`")[2]:
        return True
    return bool(memory.headings and _EXAMPLE_HEADING.search(memory.headings[-1]))


@lru_cache(maxsize=4096)
def _leading(before: str) -> tuple[str, bool]:
    """The words before a mention, made plain, and whether they deny it."""
    words = _LIST_BEFORE.sub("", _plain(before).rstrip("@["))
    words = phrases.DEMAND.sub("", words) if " without " in words else words
    return words, bool(phrases.ABSENT_BEFORE.search(words))


@lru_cache(maxsize=4096)
def _denies_after(after: str) -> bool:
    return bool(phrases.ABSENT_AFTER.match(_LIST_AFTER.sub("", _plain(after).lstrip("@"))))


@lru_cache(maxsize=4096)
def _is_unused(words: str) -> bool:
    return bool(phrases.UNUSED_BEFORE.search(words))


def _plain(text: str) -> str:
    text = _CITATION.sub("@", _MARKS.sub("", text).lower().replace("’", "'"))
    text = _SPACE.sub(" ", text)
    return _LIST_OF_MENTIONS.sub("@", text) if text.count("@") > 1 else text


@lru_cache(maxsize=1024)
def _introduction(lead: tuple[str, ...], headings: tuple[str, ...]) -> str:
    """The sentence that leads into a list or a block, else the heading."""
    above = [text for text in lead if not text.startswith(("```", "|"))] or headings
    sentences = SENTENCE_END.split(blot_code(above[-1][-_REACH:]).rstrip(". ")) if above else [""]
    return _plain(sentences[-1]).strip("# ")


@lru_cache(maxsize=1024)
def _introduces_absence(introduction: str) -> bool:
    opening = introduction.rstrip(": ")
    return bool(
        _is_unused(f"{opening} ")
        or phrases.ABSENT_BEFORE.search(f"{opening}: ")
        or phrases.ABSENT_BEFORE.search(f"{opening} ")
        or re.search(rf"\b(?:{phrases.UNDOING}|gone|planned|proposed)$", opening)
    )


@lru_cache(maxsize=1024)
def _is_record_file(file: str) -> bool:
    folder, name = f"/{file.lower()}".split("/")[-2:]
    return bool(phrases.RECORD_FILE.search(name)) or folder in ("archive", "archived", "journal", "journals", "diary")


@lru_cache(maxsize=1024)
def _is_record_section(headings: tuple[str, ...]) -> bool:
    titles = [heading.lower() for heading in headings]
    return any(
        phrases.RECORD_HEADING.search(title)
        or (re.search(phrases.DATE, title) and not re.search(phrases.STILL_CURRENT, title))
        for title in titles
    )


def _opens_as_record(text: str) -> bool:
    opening = text.lower().replace("*", "")
    return bool(phrases.RECORD_OPENING.search(opening)) and not re.match(
        rf"\W*(?:{phrases.STILL_CURRENT})\W+(?:on )?{phrases.DATE}", opening
    )
