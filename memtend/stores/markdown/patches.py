"""The patches that rewrite or remove some memories of a file, or a whole section, and leave the rest as it was.

A `Preview` tells a person beforehand what each way of forgetting a memory would take with it.
"""

import json
import os
import re
import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.models import Form, Memory, digest
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch, line_end
from memtend.stores.markdown.document import INDEX_NAME, Block, Document, TooLargeError

_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+")
_LAST_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+$")

_LABELS = (Form.DESCRIPTION, Form.SCOPE, Form.HEADING)
_LINK = re.compile(r"\]\(<?([^)#>]+)")
_SHORT_NOTE = 12  # memories: few enough to show what would be left


def rewrite(document: Document, block: Block, text: str) -> Patch:
    """Return the patch that gives a block this text. Raises `UnwritableError` if it would disturb other memories."""
    return _first_safe(document, block, [_rewrite_patch(document, block, text)])


def remove(document: Document, block: Block) -> Patch:
    """Return the tidiest patch that removes a block and disturbs no other memory, or raise `UnwritableError`."""
    patch = _first_safe(document, block, _removals(document, block))
    others = [other for other in document.blocks if other is not block]
    after = document.with_text(patch.after.text)
    for old, new in zip(reversed(others), reversed(after.blocks), strict=False):
        if block.text in _titles(old) and (new_titles := _titles(new) - _titles(old)):
            raise UnwritableError(
                f"forgetting {document.path}:{block.first + 1} would put the lines below it under "
                f"“{min(new_titles)[:80]}”; reword it, or forget its section"
            )
    return patch


def remove_lines(document: Document, first: int, end: int) -> Patch:
    """Return the patch that takes a section out, with the blank line that would be left over."""
    lines = document.lines
    if first == 0 or _is_blank(lines[first - 1]):
        while end < len(lines) and _is_blank(lines[end]):
            end += 1
        if first > 0 and end == len(lines):
            first -= 1
    else:
        while _is_blank(lines[end - 1]):
            end -= 1
    return _patch(document, first, end, [])


def add_to_index(note: Document, entry: str) -> Patch:
    """Return the patch that adds a line at the end of a note's index."""
    index = _index_of(note)
    if index is None:
        raise ConflictError(f"{note.path} no longer has an index")
    return append_entry(index, entry)


def append_entry(index: Document, entry: str) -> Patch:
    """Return the patch that adds a line at the end of an index."""
    end = len(index.lines)
    while end and _is_blank(index.lines[end - 1]):
        end -= 1
    last = index.blocks[-1] if index.blocks else None
    ends_in_list = last is not None and last.form is Form.ITEM and last.end == end
    lines = [*index.lines[end - 1 : end], *([] if ends_in_list else [""]), entry]
    patch = Patch.between(str(index.path), index.file, _patch(index, max(end - 1, 0), end, lines).after.text)
    texts = [block.text for block in index.with_text(patch.after.text).blocks]
    if texts != [*(block.text for block in index.blocks), entry.removeprefix("- ")]:
        raise UnwritableError(f"a line at the end of {index.path} would run into what is above it; add it by hand")
    return patch


def forced(document: Document, block: Block, text: str | None) -> Patch:
    """Return a patch for a change that no patch can make safely, as replaying a journal may have to.

    A removal still avoids running the lines below it into the memory above, or a change to that would take them too.
    """
    if text is None:
        above = [other.text for other in document.blocks if other.first < block.first]
        for patch in _removals(document, block):
            with suppress(TooLargeError):
                after = document.with_text(patch.after.text).blocks
                if [other.text for other in after[: len(above)]] == above:
                    return patch
    return _tidiest(document, block, text)


def side_by_side(document: Document, changes: Sequence[BlockChange]) -> tuple[Document, list[Patch]] | None:
    """Return the file after all the changes and the patch for each, or None if any bears on another.

    The changes come lowest in the file first.
    """
    targets = [document.blocks_by_line[change.line] for change in changes]
    gone = {change.line for change in changes if change.new is None}
    staying = [block for block in document.blocks if block.first not in gone]
    titles: set[str] = set()
    for block in document.blocks:
        titles |= _titles(block)
    containers = {block.container for block in staying}
    for block in targets:
        empties_container = block.container is not None and block.container not in containers
        if block.first in gone and (block.text in titles or empties_container):
            return None
    patches = [_tidiest(document, block, change.new) for block, change in zip(targets, changes, strict=True)]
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
    for old, new in zip(staying, after.blocks, strict=True):
        if old.first not in changed and not _reads_the_same(old, new):
            return None
    return after, patches


def section_of(document: Document, block: Block) -> tuple[int, int] | None:
    """Return the lines of a block's list or table with the line that introduces it, or else those of its heading."""
    return _introduced(document, block) or block.section


@dataclass(frozen=True)
class Removal:
    """The patches that forget a memory with its section, or with its whole note."""

    extent: Extent
    patches: tuple[Patch, ...]

    @classmethod
    def of(cls, document: Document, change: BlockChange) -> "Removal | None":
        """Return the removal for a change's extent; None if that is a section and the memory is in none."""
        if change.extent is Extent.NOTE:
            mode = stat.S_IMODE(document.path.stat().st_mode)
            whole = Patch(str(document.path), document.file, 0, len(document.lines), (), deletes=True, mode=mode)
            return cls(change.extent, (*_index_patches(document, change.key), replace(whole, changes=(change,))))
        section = section_of(document, document.blocks_by_line[change.line])
        if section is None:
            return None
        return cls(change.extent, (replace(remove_lines(document, *section), changes=(change,)),))

    @property
    def changes(self) -> tuple[FileChange, ...]:
        """What a person is shown, the memory's own file first."""
        return tuple(patch.shown for patch in reversed(self.patches))

    @property
    def digest(self) -> str:
        """A digest of the words that go, which tells whether they are still those that the person saw."""
        *index_patches, own = self.patches
        # Of an index only the link counts, since whether its table goes too depends on the other notes.
        links = []
        for patch in index_patches:
            links += [line for line in patch.shown.before.split("\n") if _LINK.search(line)]
        return digest(own.shown.before, links)[:16]


@dataclass(frozen=True)
class Preview:
    """What each way of forgetting one memory would do."""

    beyond: tuple[FileChange, ...]  # where forgetting it alone changes more than its own words
    leaves_empty: str | None  # the line, heading or file that would then have nothing under it
    rest: str  # what would be left of a short note, which may lean on it
    section: Removal | None
    note: Removal
    is_topic: bool  # the file is one note on one subject, and not a project's instructions
    is_last: bool  # an index lists the file, and nothing else is in it, so forgetting takes the note
    memories: int  # in the file, not counting its titles

    @property
    def changes(self) -> tuple[FileChange, ...]:
        """All that a plain forget does, where that is more than to take out the memory."""
        return self.note.changes if self.is_last else self.beyond

    def removal(self, extent: Extent) -> Removal | None:
        """Return the removal of the section or the note, if that is the extent and there is one."""
        return {Extent.SECTION: self.section, Extent.NOTE: self.note}.get(extent)


def previews(memories: Iterable[Memory], going: Collection[str] = ()) -> dict[str, Preview]:
    """Return a preview, by id, of each memory that is still in a file that can be read.

    `going` has the ids of others that are to be forgotten.
    """
    by_file: dict[tuple[str, str | None], list[Memory]] = {}
    for memory in memories:
        if not memory.record:
            by_file.setdefault((memory.source, memory.repository), []).append(memory)
    found: dict[str, Preview] = {}
    for (source, repository), wanted in by_file.items():
        with suppress(MemtendError):
            found |= _previews_in(Document.read(Path(source), repository), wanted, going)
    return found


def beyond(change: BlockChange, patch: Patch) -> tuple[FileChange, ...]:
    """Return the whole change if a removal takes or moves more than the memory, and otherwise nothing.

    That happens to a table's header, or an item's children.
    """
    if change.new is not None:
        return ()
    shown = patch.shown
    return (shown,) if shown.after.strip() or shown.before.count("\n") > change.old.count("\n") else ()


def _tidiest(document: Document, block: Block, text: str | None) -> Patch:
    """Return the patch that is tried first for a change. Nothing has checked it against its neighbours."""
    return next(_removals(document, block)) if text is None else _rewrite_patch(document, block, text)


def _rewrite_patch(document: Document, block: Block, text: str) -> Patch:
    whole = "\n".join(document.lines[block.first : block.end])
    before, after = whole[: block.column], whole[block.column + len(block.text) :]
    rewritten = before + _fitted(text, block, before) + after
    return _patch(document, block.first, block.end, rewritten.split("\n"))


def _titles(block: Block) -> set[str]:
    """The headings above it, and the lines that lead into it with a colon."""
    return {*block.headings, *(lead for lead in block.lead if lead.rstrip("*_ ").endswith(":"))}


def _fitted(text: str, block: Block, prefix: str) -> str:
    """A person's own words, in the shape that their place in the file needs."""
    first, *rest = re.split(r"\r\n|\r|\n", text)
    if block.form is Form.ITEM and not _MARKER.match(block.text) and (marker := _MARKER.match(first)):
        first = first[marker.end() :]
    is_one_line_field = block.form is Form.DESCRIPTION and "\n" not in block.text
    if is_one_line_field or block.form in (Form.ROW, Form.HEADING, Form.ENTRY):
        first += "".join(f" {line.strip()}" for line in rest if line.strip())
        rest = []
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
    """Return the lines of a list item's children, moved up to its own level."""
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
    promoted = []
    for number, line in enumerate(document.lines[folder.end : folder.children_end], folder.end):
        if number in inside and inside[number].column == column:
            branch = prefix if number == last else prefix.replace("└", "├")
            promoted.append(f"{branch}{name}/{inside[number].text}")
        else:  # a deeper entry only moves left
            promoted.append(line[:cut] + line[cut + column - folder.column :])
    return promoted


def _is_blank(line: str) -> bool:
    return not line.strip(" \t>")


def _patch(document: Document, first: int, end: int, lines: list[str]) -> Patch:
    raw = document.raw_lines
    ended = [line + line_end(raw, min(first + step, end - 1)) for step, line in enumerate(lines)]
    if ended and not raw[end - 1].endswith(("\n", "\r")):
        ended[-1] = lines[-1]
    return Patch(str(document.path), document.file, first, end, tuple(filter(None, ended)))


def _first_safe(document: Document, block: Block, patches: Iterable[Patch]) -> Patch:
    for patch in patches:
        if _is_safe(document, block, patch):
            return patch
    raise UnwritableError(
        f"that change to {document.path}:{block.first + 1} would break the Markdown around it; "
        "give other words, or edit the file by hand"
    )


def _is_safe(document: Document, target: Block, patch: Patch) -> bool:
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


def _previews_in(document: Document, memories: list[Memory], going: Collection[str]) -> dict[str, Preview]:
    facts = [block for block in document.blocks if block.form not in _LABELS]
    staying = [
        block for block, memory in zip(document.blocks, document.memories, strict=True) if memory.id not in going
    ]
    found, note = {}, None
    for memory in memories:
        block = document.block_of(memory)
        if block is None:
            continue
        change = BlockChange(memory.id, block.first, block.text, None)
        note = note or Removal.of(document, replace(change, extent=Extent.NOTE))
        assert note is not None
        is_listed = len(note.patches) > 1
        is_topic = is_listed or any(other.form is Form.DESCRIPTION for other in document.blocks[:3])
        removal = _tidiest(document, block, None)
        if block.container and not _has_others(staying, block, block.container):
            removal = remove_lines(document, *block.container)
        is_emptied = is_topic and not any(other is not block and other.form not in _LABELS for other in staying)
        is_short = is_topic and 1 < len(facts) <= _SHORT_NOTE
        found[memory.id] = Preview(
            beyond=beyond(change, removal),
            leaves_empty=document.path.name if is_emptied else _left_empty(document, staying, block),
            rest="\n".join(other.text for other in facts if other is not block) if is_short else "",
            section=Removal.of(document, replace(change, extent=Extent.SECTION)),
            note=note,
            is_topic=is_topic,
            is_last=is_listed and len(facts) == 1 and facts[0] is block,
            memories=len(facts),
        )
    return found


def _introduced(document: Document, block: Block) -> tuple[int, int] | None:
    """For a block that is, or is under, a paragraph such as "Key files:": the lines of that and of its list."""
    title = block.lead[0] if block.lead else block.text
    if not title.rstrip("*_ ").endswith((":", "：")):
        return None
    blocks = document.blocks
    start = next((n for n in range(_index(blocks, block), -1, -1) if blocks[n].text == title), None)
    if start is None or blocks[start].form is not Form.PARAGRAPH or blocks[start].lead:
        return None
    end = blocks[start].end
    for under in blocks[start + 1 :]:
        if under.lead[:1] != (title,):
            break
        end = max(end, under.end, under.children_end, under.container[1] if under.container else 0)
    return blocks[start].first, end


def _index(blocks: list[Block], block: Block) -> int:
    return bisect_left(blocks, block.first, key=lambda other: other.first)


def _has_others(staying: list[Block], block: Block, lines: tuple[int, int]) -> bool:
    """Whether any other block stays within the lines, not counting a title on the first."""
    first = lines[0] if lines == block.container else lines[0] + 1
    start = bisect_left(staying, first, key=lambda other: other.first)
    return any(other is not block and other.first < lines[1] for other in staying[start : start + 2])


def _left_empty(document: Document, staying: list[Block], block: Block) -> str | None:
    section = section_of(document, block)
    if section is None or section[0] == block.first or _has_others(staying, block, section):
        return None
    return document.lines[section[0]].strip()


def _index_of(topic: Document) -> Document | None:
    folders = (topic.path.parent, topic.path.parent.parent)
    path = next((folder / INDEX_NAME for folder in folders if (folder / INDEX_NAME).is_file()), None)
    if path is None or path == topic.path or path.is_symlink():
        return None
    return Document.read(path, topic.repository)


def _index_patches(topic: Document, key: str) -> list[Patch]:
    """Takes a topic file's line out of its index. Empty if it has none, or one that lists other files too."""
    index = _index_of(topic)
    if index is None:
        return []
    listing = [block for block in index.blocks if topic.path in _linked(index, block.text)]
    if len(listing) != 1:
        return []
    block = listing[0]
    if _linked(index, block.text) == {topic.path}:
        removal = remove(index, block)
        if block.form is Form.PARAGRAPH:  # an undo may give it neighbours again, and then it is no block of its own
            return [replace(removal, key=key)]
        return [replace(removal, changes=(BlockChange(key, block.first, block.text, None),))]
    # An index with no list markers is one paragraph, a line to each file.
    kept = "\n".join(line for line in block.text.split("\n") if _linked(index, line) != {topic.path})
    if topic.path in _linked(index, kept):
        return []
    return [replace(Patch.between(str(index.path), index.file, rewrite(index, block, kept).after.text), key=key)]


def _linked(index: Document, text: str) -> set[Path]:
    return {Path(os.path.normpath(index.path.parent / unquote(link))) for link in _LINK.findall(text)}
