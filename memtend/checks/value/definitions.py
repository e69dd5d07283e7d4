"""Finds where code or configuration gives a name a value."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from memtend.repository.languages import without_prose

_TYPE = r"(?:: ?[\w.&'\[\]| ]{1,40}?| [a-z][\w.]{1,20})?"
_GIVING = (
    rf"""["']?{_TYPE} ?(?:[:?]?=(?![=>~])|:-?(?!:)|=>) *(?:(?:Field|field)\((?:default=)?)?"""  # assigned
    r"""|["'], *(?:default=)?|["']?[\])]* *(?:\|\||\?\?|or) *"""  # the fallback of a look-up
)
_LITERAL = re.compile(
    r"""(?:(?P<bare>-?\d[\d_]{0,20}(?:\.\d{1,15})?|(?i:true|false))|(?P<quote>["'])(?P<quoted>[^"'\\{}$]{1,80})(?P=quote))"""
    r" *(?:$|[,;)}])"
)
_LOOK_UP = re.compile(r"(?i)env|\.get\(|\.fetch\(")


class Definition(NamedTuple):
    file: str
    name: str
    value: str | None  # None when it is computed
    code: str  # all that may bear on the value


@lru_cache(maxsize=512)
def _code_lines(file: str, text: str) -> list[str]:
    return without_prose(file, text).splitlines()


def definitions(names: Collection[str], file: str, text: str) -> list[Definition]:
    if not any(name in text for name in names):
        return []
    pattern = re.compile(rf"(?<![\w-])(?:--)?({'|'.join(map(re.escape, sorted(names)))})(?![\w-])(?:{_GIVING})?")
    lines = _code_lines(file, text)
    found = []
    for number, line in enumerate(lines):
        for match in pattern.finditer(line) if len(line) < 500 and any(name in line for name in names) else ():
            rest = line[match.end() :]
            if match.end() > match.end(1) or _LOOK_UP.search(line):
                literal = _LITERAL.match(rest) if match.end() > match.end(1) else None
                value = literal["bare"] or literal["quoted"] if literal else None
                # A computed value may be settled on the lines that follow.
                code = rest if literal else "\n".join([rest, *lines[number + 1 : number + 3]])
                found.append(Definition(file, match[1], value, code))
    return found
