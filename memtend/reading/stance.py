"""Whether a sentence says that what it mentions is there now.

"Never create `misc.py`" and "we removed `old.py`" are true because the file is absent.
"Do not edit `schema.py`" is not: it takes the file for granted. So the words that govern a
mention decide, not the words that merely share its line.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from memtend.memory import Form, Memory
from memtend.reading import phrases
from memtend.reading.spans import CITED, Reading, blot_code


class Stance(Enum):
    PRESENT = auto()
    EXAMPLE = auto()  # may be invented, so only history can count against it
    ABSENT = auto()  # forbidden, past, planned or optional


_REACH = 300  # characters on either side that can govern a mention

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)[.!?;](?=\s|$)")
_LIST_OF_MENTIONS = re.compile(r"@(?:[\s,/]*(?:and|or|nor)?\s*@)+")
_LIST_BEFORE = re.compile(r"@[\s,/]*(?:and|or|nor)?\s*$")
_LIST_AFTER = re.compile(r"^[\s,/]*(?:and|or|nor)?\s*@")


def is_record(memory: Memory) -> bool:
    """Whether the memory belongs to a journal or changelog, where what has since gone is no error."""
    if _is_record_file("/".join(memory.file.lower().split("/")[-2:])) or _is_record_section(memory.headings):
        return True
    return any(_opens_as_record(text[:_REACH]) for text in (memory.text, *memory.lead[-1:]))


def stance_at(reading: Reading, start: int, end: int) -> Stance:
    prose = reading.prose
    before = _SENTENCE_END.split(prose[max(0, start - _REACH) : start])[-1]
    after = _SENTENCE_END.split(prose[end : end + _REACH])[0]
    opens_memory = len(before) == start
    before, after = (_LIST_BEFORE.sub("", _plain(before).rstrip("@[")), _LIST_AFTER.sub("", _plain(after).lstrip("@")))
    introduction = _introduction(reading.memory) if opens_memory else ""
    if phrases.ABSENT_BEFORE.search(before) or phrases.ABSENT_AFTER.search(after):
        return Stance.ABSENT
    if introduction and not re.search(r"\w", before) and _introduces_absence(introduction):
        return Stance.ABSENT
    # The mention's own code span may hold the "e.g.". A heading counts only if it announces examples.
    nearby = reading.memory.text[max(0, start - min(len(before) + 40, 80)) : start].lower()
    title = "".join(reading.memory.headings[-1:]).lower()
    context = " ".join(
        [
            introduction,
            before,
            *re.findall(r"e\.g\.(?=[^`]*$)|^\W*example", nearby),
            *re.findall(r"^\W*examples?\b|\bexample\b", title),
        ]
    )
    return Stance.EXAMPLE if reading.memory.form is Form.CODE or phrases.EXAMPLE.search(context) else Stance.PRESENT


def _plain(text: str) -> str:
    text = re.sub(f"{CITED}+", "@", text.lower().replace("’", "'").replace("@", ""))
    return _LIST_OF_MENTIONS.sub("@", re.sub(r"\s+", " ", re.sub(r"\*+|__|[\"“”]", "", text)))


def _introduction(memory: Memory) -> str:
    """The sentence that leads into a list or a block, else the heading."""
    lead = [text for text in memory.lead if not text.startswith(("```", "|"))] or memory.headings
    sentences = _SENTENCE_END.split(blot_code(lead[-1][-_REACH:]).rstrip(". ")) if lead else [""]
    return _plain(sentences[-1]).strip("# ")


@lru_cache(maxsize=1024)
def _introduces_absence(introduction: str) -> bool:
    opening = introduction.rstrip(": ")
    return bool(
        phrases.ABSENT_BEFORE.search(f"{opening}: ")
        or phrases.ABSENT_BEFORE.search(f"{opening} ")
        or re.search(rf"\b(?:{phrases.UNDOING}|gone|planned|proposed)$", opening)
    )


@lru_cache(maxsize=1024)
def _is_record_file(tail: str) -> bool:
    return bool(
        phrases.RECORD_FILE.search(tail.rpartition("/")[2]) or re.match(r"(?:archived?|journals?|diary)/", tail)
    )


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
