"""The patches that rewrite or remove some memories of a file and leave every other as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memtend.errors import UnwritableError
from memtend.memory import Form
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.changes import BlockChange, Patch, line_end
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.limits import TooLargeError

_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+")
_LAST_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+$")


def rewrite(document: Document, block: Block, text: str) -> Patch:
    return _first_harmless(document, block, iter([_rewriting(document, block, text)]))


def remove(document: Document, block: Block) -> Patch:
    patch = _first_harmless(document, block, _removals(document, block))
    others = [other for other in document.blocks if other is not block]
    for old, new in zip(reversed(others), reversed(document.with_text(patch.after.text).blocks), strict=False):
        if block.text in _titles(old) and (strangers := _titles(new) - _titles(old)):
            raise UnwritableError(
                f"forgetting {document.path}:{block.first + 1} would put the lines below it under "
                f"“{min(strangers)[:80]}”; reword it, or forget its section"
            )
    return patch


def remove_lines(document: Document, first: int, end: int) -> Patch:
    """Takes a section out, with the blank line that would be left over."""
    lines = document.lines
    if first == 0 or _is_blank(lines[first - 1]):
        while end < len(lines) and _is_blank(lines[end]):
            end += 1
        first -= first > 0 and end == len(lines)
    else:
        while _is_blank(lines[end - 1]):
            end -= 1
    return _patch(document, first, end, [])


def tidiest(document: Document, block: Block, text: str | None) -> Patch:
    """The patch that is tried first. Nothing has checked it against its neighbours."""
    return next(_removals(document, block)) if text is None else _rewriting(document, block, text)


def side_by_side(document: Document, changes: Sequence[BlockChange]) -> tuple[Document, list[Patch]] | None:
    """The file after all the changes, and the patch for each, if none bears on another. They come lowest first."""
    targets = [document.blocks_by_line[change.line] for change in changes]
    gone = {change.line for change in changes if change.new is None}
    staying = [block for block in document.blocks if block.first not in gone]
    titles = {title for block in document.blocks for title in _titles(block)}
    containers = {None, *(block.container for block in staying)}
    if any(b.first in gone and (b.text in titles or b.container not in containers) for b in targets):
        return None
    patches = [tidiest(document, block, change.new) for block, change in zip(targets, changes, strict=True)]
    if any(upper.end > lower.first for lower, upper in pairwise(patches)):
        return None
    lines = list(document.raw_lines)
    for patch in patches:
        lines[patch.first : patch.end] = patch.lines
    after = document.with_text("".join(lines))
    try:
        if len(after.blocks) != len(staying):
            return None
    except TooLargeError:
        return None
    changed = {change.line for change in changes}
    pairs = zip(staying, after.blocks, strict=True)
    return (after, patches) if all(old.first in changed or _reads_the_same(old, new) for old, new in pairs) else None


def _rewriting(document: Document, block: Block, text: str) -> Patch:
    whole = "\n".join(document.lines[block.first : block.end])
    before, after = whole[: block.column], whole[block.column + len(block.text) :]
    return _patch(document, block.first, block.end, (before + _fitted(text, block, before) + after).split("\n"))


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
    margin = "  " if block.form is Form.DESCRIPTION else re.sub(r"[^\s>]", " ", prefix)
    old_lines = block.text.split("\n")[1:]
    is_line_for_line = len(rest) == len(old_lines) and block.form is not Form.DESCRIPTION
    fitted = [first]
    for number, line in enumerate(rest):
        # A line that stood outside the margin before, as Markdown allows, may stay there.
        was_outside = is_line_for_line and not old_lines[number].startswith(margin)
        fitted.append(line if was_outside or line.startswith(margin) else (margin + line).rstrip())
    return "\n".join(fitted)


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
    raise UnwritableError(
        f"that change to {document.path}:{block.first + 1} would break the Markdown around it; "
        "give other words, or edit the file by hand"
    )


def _spares_the_rest(document: Document, target: Block, patch: Patch) -> bool:
    """Whether every other memory reads the same when the patched file is split afresh."""
    others = [block for block in document.blocks if block is not target]
    above = sum(block.first < target.first for block in others)
    try:
        after = document.with_text(patch.after.text).blocks
    except TooLargeError:
        return False
    if len(after) < len(others):
        return False
    survivors = after[:above] + after[len(after) - (len(others) - above) :]
    return all(map(_reads_the_same, others, survivors))


def _reads_the_same(old: Block, new: Block) -> bool:
    listed = {Form.LINE, Form.ENTRY}  # a diagram with one entry left reads as a plain list
    is_same_form = new.form is old.form or {new.form, old.form} == listed
    return is_same_form and " ".join(new.text.split()).endswith(" ".join(old.text.split()))
