"""Splits a code block that is a diagram or a command list into its entries."""

import itertools
import re
from collections.abc import Iterator

from memtend.memory import Form
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.limits import MAX_DEPTH, TooLargeError

PLAIN_LANGUAGES = frozenset(
    {"", "bash", "bat", "cmd", "console", "fish", "plain", "plaintext", "powershell", "ps1", "pwsh"}
    | {"sh", "shell", "shell-session", "terminal", "text", "tree", "txt", "zsh"}
)

_BRANCH = re.compile(r"[\s│┃|>]*(?:[├└┣┗╰][─━]+|[|`+\\]-{2,3}(?= ?[\w.]))\s*")
_MARGIN = re.compile(r"[\s>]*")
_INDENT = re.compile(r"(?:[\s>]|[-*+](?=\s)|\d{1,9}[.)](?=\s))*")  # indented code may share a list marker's line
_FOLDER_LINE = re.compile(r"[\s>]*[\w./@\[\]()-]*/(\s|$)")
_CHANGE_OF_FOLDER = re.compile(r"(?:\$ )?cd +([^\s;&|]+)")


def split_listing(lines: list[str], first: int, end: int, margin: int) -> list[Block]:
    """`margin` is the column at which the block's own text starts, inside any list or quote."""
    body = [_inside(lines[number], margin) for number in range(first, end)]
    if any(_BRANCH.match(line) for line in body) or _is_indented_tree(body):
        return list(_entries(lines, first, end, margin))
    return list(_commands(lines, first, end, margin))


def _inside(line: str, margin: int) -> str:
    """The line past the margin, of which it may have less than the block's first line."""
    indent = _INDENT.match(line, 0, margin)
    return line[indent.end() if indent else 0 :]


def _is_indented_tree(body: list[str]) -> bool:
    return any(
        _FOLDER_LINE.match(line) and following.strip() and _depth(following) > _depth(line)
        for line, following in itertools.pairwise(body)
    )


def _depth(line: str) -> int:
    match = _BRANCH.match(line) or _MARGIN.match(line)
    return match.end() if match else 0


def _entries(lines: list[str], first: int, end: int, margin: int) -> Iterator[Block]:
    parents: list[Block] = []
    for number in range(first, end):
        rest = _inside(lines[number], margin)
        column = len(lines[number]) - len(rest) + _depth(rest)
        entry = Block.at(Form.ENTRY, lines, number, number + 1, column)
        if not re.search(r"\w", entry.text):
            continue
        if entry.text[0] in "#│┃|":  # a comment that runs on, or the side of a box
            entry.form = Form.LINE
            yield entry
            continue
        while parents and parents[-1].column >= column:
            parents.pop()
        if len(parents) > MAX_DEPTH:
            raise TooLargeError(f"the diagram at line {number + 1} is more than {MAX_DEPTH} folders deep")
        entry.folders = (*parents[-1].folders, parents[-1].text.split(maxsplit=1)[0]) if parents else ()
        for parent in parents:
            parent.children_end = entry.end
        parents.append(entry)
        yield entry


def _commands(lines: list[str], first: int, end: int, margin: int) -> Iterator[Block]:
    comment: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    number = first
    while number < end:
        start = number
        while lines[number].rstrip().endswith("\\") and number + 1 < end:
            number += 1
        number += 1
        rest = _inside(lines[start], margin)
        command = Block.at(Form.LINE, lines, start, number, len(lines[start]) - len(rest.lstrip()))
        if not command.text:
            comment = ()
            continue
        if command.text.startswith("#"):
            comment = (command.text,)
        else:
            command.lead, command.folders = comment, folders
        if change := _CHANGE_OF_FOLDER.match(command.text):
            folders = (*folders, change[1])[-MAX_DEPTH:]
        yield command
