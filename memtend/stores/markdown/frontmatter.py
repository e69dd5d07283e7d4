"""Frontmatter, read line by line, because agents and editors often write YAML that is not valid."""

import re
from dataclasses import dataclass

from memtend.memory import Form
from memtend.stores.markdown.blocks import Block
from memtend.text.dates import timestamp

_FIELD = re.compile(r"[ \t]*([\w-]+)[ \t]*:[ \t]*")
_MEMORIES = {"description": Form.DESCRIPTION, "globs": Form.SCOPE, "paths": Form.SCOPE, "applyto": Form.SCOPE}


@dataclass(frozen=True)
class Frontmatter:
    end: int = 0  # the first line of the body
    blocks: tuple[Block, ...] = ()  # the fields that are memories
    modified: float | None = None


def read_frontmatter(lines: list[str]) -> Frontmatter:
    start = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[start].strip() != "---":
        return Frontmatter()
    close = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() in ("---", "...")), start)
    fields = {
        match[1].lower(): (number, match.end())
        for number in range(close - 1, start, -1)
        if (match := _FIELD.match(lines[number]))
    }
    if not fields:
        return Frontmatter()  # two rules with prose between them
    found = (_field(form, lines, *fields[name], close) for name, form in _MEMORIES.items() if name in fields)
    blocks = tuple(sorted(filter(None, found), key=lambda block: block.first))
    number, column = fields.get("modified", (start, 0))
    return Frontmatter(close + 1, blocks, timestamp(lines[number][column:].strip(" \t\"'")))


def _field(form: Form, lines: list[str], first: int, column: int, close: int) -> Block | None:
    indent = _indent(lines[first])
    end = first + 1
    # A list's items need not be indented under their key.
    while end < close and (_indent(lines[end]) > indent or not lines[end].strip() or lines[end].startswith("- ")):
        end += 1
    block = Block.at(form, lines, first, end, column)
    block.end = first + block.text.count("\n") + 1
    block.wrapper = (first, block.end)
    return block if block.text.strip("\"'>|-[] \n") else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
