"""Frontmatter, read line by line, because agents and editors often write YAML that is not valid."""

import re
from dataclasses import dataclass

from memtend.memory import Form
from memtend.reading.dates import timestamp
from memtend.stores.markdown.blocks import Block

_FIELD = re.compile(r"[ \t]*([\w-]+)[ \t]*:[ \t]*")


@dataclass(frozen=True)
class Frontmatter:
    end: int = 0  # the first line of the body
    description: Block | None = None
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
    description = _description(lines, *fields["description"], close) if "description" in fields else None
    number, column = fields.get("modified", (start, 0))
    return Frontmatter(close + 1, description, timestamp(lines[number][column:].strip(" \t\"'")))


def _description(lines: list[str], first: int, column: int, close: int) -> Block | None:
    indent = _indent(lines[first])
    end = next((n for n in range(first + 1, close) if lines[n].strip() and _indent(lines[n]) <= indent), close)
    block = Block.at(Form.DESCRIPTION, lines, first, end, column)
    block.end = first + block.text.count("\n") + 1
    block.wrapper = (first, block.end)
    return block if block.text.strip("\"'>|- \n") else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
