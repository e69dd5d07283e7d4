"""The patch that rewrites or removes one memory and leaves every other as it was."""

import json
import re
from collections.abc import Iterator

from memtend.errors import Unwritable
from memtend.memory import Form
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.changes import Patch, line_end
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.limits import BeyondLimit

_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+")
_LAST_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+$")


def rewrite(document: Document, block: Block, text: str) -> Patch:
    whole = "\n".join(document.lines[block.first : block.end])
    before, after = whole[: block.column], whole[block.column + len(block.text) :]
    lines = (before + _fitted(text, block, before) + after).split("\n")
    return _first_harmless(document, block, iter([_patch(document, block.first, block.end, lines)]))


def remove(document: Document, block: Block) -> Patch:
    patch = _first_harmless(document, block, _removals(document, block))
    others = [other for other in document.blocks if other is not block]
    for old, new in zip(reversed(others), reversed(document.with_text(patch.after.text).blocks), strict=False):
        if block.text in _titles(old) and (strangers := _titles(new) - _titles(old)):
            raise Unwritable(
                f"forgetting {document.path}:{block.first + 1} would put the lines below it under "
                f"“{min(strangers)[:80]}”; reword it, or forget those lines first"
            )
    return patch


def _titles(block: Block) -> set[str]:
    """The headings above it, and the lines that lead into it with a colon."""
    return {*block.headings, *(lead for lead in block.lead if lead.rstrip("*_ ").endswith(":"))}


def _fitted(text: str, block: Block, prefix: str) -> str:
    """A person's own words, in the shape that their place in the file needs."""
    first, *rest = re.split(r"\r\n|\r|\n", text)
    if block.form is Form.ITEM and not _MARKER.match(block.text) and (marker := _MARKER.match(first)):
        first = first[marker.end() :]
    if block.form in (Form.ROW, Form.HEADING, Form.ENTRY) or (
        block.form is Form.DESCRIPTION and "\n" not in block.text
    ):
        first, rest = " ".join([first, *filter(None, map(str.strip, rest))]), []
    if block.form is Form.DESCRIPTION and _needs_quotes(first) and not _needs_quotes(block.text):
        first = json.dumps(first, ensure_ascii=False)
    if block.form is Form.ROW and block.text.startswith("|") and "|" not in first:
        first = f"| {first} |"
    if len(rest) == block.text.count("\n") and block.form is not Form.DESCRIPTION:
        return "\n".join([first, *rest])  # an edit: the lines still carry their own margins
    margin = "  " if block.form is Form.DESCRIPTION else re.sub(r"[^\s>]", " ", prefix)
    return "\n".join([first, *(line if line.startswith(margin) else (margin + line).rstrip() for line in rest)])


def _needs_quotes(value: str) -> bool:
    return not value.startswith(("'", '"', ">", "|")) and bool(re.search(r": | #|^[`@*&!%\[{]", value))


def _removals(document: Document, block: Block) -> Iterator[Patch]:
    """Ways to take the block out, tidiest first."""
    lines = document.lines
    first, end = block.wrapper or (block.first, block.end)
    children = lines[end : block.children_end]
    while children and _is_blank(children[-1]):
        children.pop()
    if children:
        promoted = _promoted_entries(document, block) if block.form is Form.ENTRY else _promoted(block, lines, children)
        end += len(children)
        yield _patch(document, first, end, promoted)
        yield _patch(document, first, end, ["", *promoted])
        yield _patch(document, first, end, ["", *promoted, ""])
        yield _patch(document, block.first, block.end, [lines[first][: block.column].rstrip()])
        return
    blank_above = first == 0 or _is_blank(lines[first - 1])
    if blank_above and end < len(lines) and _is_blank(lines[end]):
        yield _patch(document, first, end + 1, [])
    if blank_above and first > 0 and end == len(lines):
        yield _patch(document, first - 1, end, [])
    yield _patch(document, first, end, [])
    # A list that no longer starts at 1 needs a blank line above it, and two lists need a wall.
    yield _patch(document, first, end, [""])
    yield _patch(document, first, end, ["<!-- -->"])


def _promoted(item: Block, lines: list[str], children: list[str]) -> list[str]:
    marker = _LAST_MARKER.search(lines[item.first][: item.column])
    start = marker.start() if marker else 0
    while _is_blank(children[0]):
        children = children[1:]
    width = len(children[0][start:]) - len(children[0][start:].lstrip())
    return [line[:start] + re.sub(rf"^\s{{0,{width}}}", "", line[start:]) for line in children]


def _promoted_entries(document: Document, folder: Block) -> list[str]:
    """The entries under a folder move up a level and take its name, so each still means the same path."""
    inside = {block.first: block for block in document.blocks if folder.end <= block.first < folder.children_end}
    column = min(block.column for block in inside.values() if block.form is Form.ENTRY)
    prefix, name = document.lines[folder.first][: folder.column], folder.text.split()[0].rstrip("/")
    cut = len(prefix) - len(prefix.lstrip(" \t│┃|>")) if prefix.strip() else folder.column
    last = max(number for number, block in inside.items() if block.column == column)
    return [
        f"{prefix if number == last else prefix.replace('└', '├')}{name}/{inside[number].text}"
        if number in inside and inside[number].column == column
        else line[:cut] + line[cut + column - folder.column :]
        for number, line in enumerate(document.lines[folder.end : folder.children_end], folder.end)
    ]


def _is_blank(line: str) -> bool:
    return not line.strip(" \t>")


def _patch(document: Document, first: int, end: int, lines: list[str]) -> Patch:
    raw = document.raw_lines
    ended = [line + line_end(raw, min(first + step, end - 1)) for step, line in enumerate(lines)]
    if ended and not raw[end - 1].endswith(("\n", "\r")):
        ended[-1] = lines[-1]
    return Patch(str(document.path), document.file, first, end, tuple(filter(None, ended)))


def _first_harmless(document: Document, block: Block, patches: Iterator[Patch]) -> Patch:
    for patch in patches:
        if _spares_the_rest(document, block, patch):
            return patch
    raise Unwritable(
        f"that change to {document.path}:{block.first + 1} would break the Markdown around it; "
        "give other words, or edit the file by hand"
    )


def _spares_the_rest(document: Document, target: Block, patch: Patch) -> bool:
    """Whether every other memory reads the same when the patched file is split afresh."""
    others = [block for block in document.blocks if block is not target]
    above = sum(block.first < target.first for block in others)
    try:
        after = document.with_text(patch.after.text).blocks
    except BeyondLimit:
        return False
    if len(after) < len(others):
        return False
    survivors = after[:above] + after[len(after) - (len(others) - above) :]
    listed = {Form.LINE, Form.ENTRY}  # a diagram with one entry left reads as a plain list
    return all(
        " ".join(new.text.split()).endswith(" ".join(old.text.split()))
        and (new.form is old.form or {new.form, old.form} == listed)
        for old, new in zip(others, survivors, strict=True)
    )
