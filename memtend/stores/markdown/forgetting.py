"""What goes when a memory is forgotten with its section or its whole note, and what a person is told beforehand."""

import os
import re
import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from memtend.errors import MemtendError
from memtend.memory import Form, Memory, digest
from memtend.stores.markdown import rewriting
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.document import Document

INDEX_NAME = "MEMORY.md"

_LABELS = (Form.DESCRIPTION, Form.SCOPE, Form.HEADING)
_LINK = re.compile(r"\]\(<?([^)#>]+)")
_SHORT_NOTE = 12  # memories: few enough to show what would be left


@dataclass(frozen=True)
class Removal:
    """The removal of a section or a note."""

    extent: Extent
    patches: tuple[Patch, ...]

    @classmethod
    def of(cls, document: Document, change: BlockChange) -> "Removal | None":
        """None for a section where the memory is in none."""
        if change.extent is Extent.NOTE:
            mode = stat.S_IMODE(document.path.stat().st_mode)
            whole = Patch(str(document.path), document.file, 0, len(document.lines), (), deletes=True, mode=mode)
            return cls(change.extent, (*_unlisting(document, change.key), replace(whole, changes=(change,))))
        section = section_of(document, document.blocks_by_line[change.line])
        if section is None:
            return None
        return cls(change.extent, (replace(rewriting.remove_lines(document, *section), changes=(change,)),))

    @property
    def changes(self) -> tuple[FileChange, ...]:
        return tuple(patch.shown for patch in reversed(self.patches))

    @property
    def digest(self) -> str:
        """Of the words that go, so that it tells whether they are still those that the person saw."""
        *unlisting, own = self.patches
        # Of an index only the link counts, since whether its table goes too depends on the other notes.
        links = [line for patch in unlisting for line in patch.shown.before.split("\n") if _LINK.search(line)]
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

    def forgetting(self, extent: Extent) -> Removal | None:
        return {Extent.SECTION: self.section, Extent.NOTE: self.note}.get(extent)


def previews(memories: Iterable[Memory], going: Collection[str] = ()) -> dict[str, Preview]:
    """By id, for those that are still in a file that can be read. `going` has the ids of others to be forgotten."""
    by_file: dict[tuple[str, str | None], list[Memory]] = {}
    for memory in memories:
        if not memory.record:
            by_file.setdefault((memory.source, memory.repository), []).append(memory)
    found: dict[str, Preview] = {}
    for (source, repository), wanted in by_file.items():
        with suppress(MemtendError):
            found |= _previews_in(Document.read(Path(source), repository), wanted, going)
    return found


def section_of(document: Document, block: Block) -> tuple[int, int] | None:
    """The lines of its list or table with the line that introduces that, or else of its heading."""
    return _introduced(document, block) or block.section


def beyond(change: BlockChange, patch: Patch) -> tuple[FileChange, ...]:
    """The whole change, if a removal takes or moves more than the memory: a table's header, or an item's children."""
    if change.new is not None:
        return ()
    shown = patch.shown
    return (shown,) if shown.after.strip() or shown.before.count("\n") > change.old.count("\n") else ()


def _previews_in(document: Document, memories: list[Memory], going: Collection[str]) -> dict[str, Preview]:
    facts = [block for block in document.blocks if block.form not in _LABELS]
    staying = [
        block for block, memory in zip(document.blocks, document.memories, strict=True) if memory.id not in going
    ]
    found, note = {}, None
    for memory in memories:
        if (block := document.block_of(memory)) is None:
            continue
        change = BlockChange(memory.id, block.first, block.text, None)
        note = note or Removal.of(document, replace(change, extent=Extent.NOTE))
        assert note is not None
        is_listed = len(note.patches) > 1
        is_topic = is_listed or any(other.form is Form.DESCRIPTION for other in document.blocks[:3])
        removal = rewriting.tidiest(document, block, None)
        if block.container and not _has_others(staying, block, block.container):
            removal = rewriting.remove_lines(document, *block.container)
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
    start = bisect_left(staying, lines[0] + (lines != block.container), key=lambda other: other.first)
    return any(other is not block and other.first < lines[1] for other in staying[start : start + 2])


def _left_empty(document: Document, staying: list[Block], block: Block) -> str | None:
    section = section_of(document, block)
    if section is None or section[0] == block.first or _has_others(staying, block, section):
        return None
    return document.lines[section[0]].strip()


def _unlisting(topic: Document, key: str) -> list[Patch]:
    """Takes a topic file's line out of its index. Empty if it has none, or one that lists other files too."""
    folders = (topic.path.parent, topic.path.parent.parent)
    index_path = next((folder / INDEX_NAME for folder in folders if (folder / INDEX_NAME).is_file()), None)
    if index_path is None or index_path == topic.path or index_path.is_symlink():
        return []
    index = Document.read(index_path, topic.repository)
    listing = [block for block in index.blocks if topic.path in _linked(index, block.text)]
    if len(listing) != 1:
        return []
    block = listing[0]
    if _linked(index, block.text) == {topic.path}:
        removal = rewriting.remove(index, block)
        if block.form is Form.PARAGRAPH:  # an undo may give it neighbours again, and then it is no block of its own
            return [replace(removal, key=key)]
        return [replace(removal, changes=(BlockChange(key, block.first, block.text, None),))]
    # An index with no list markers is one paragraph, a line to each file.
    kept = "\n".join(line for line in block.text.split("\n") if _linked(index, line) != {topic.path})
    if topic.path in _linked(index, kept):
        return []
    return [
        replace(Patch.between(str(index_path), index.file, rewriting.rewrite(index, block, kept).after.text), key=key)
    ]


def _linked(index: Document, text: str) -> set[Path]:
    return {Path(os.path.normpath(index.path.parent / unquote(link))) for link in _LINK.findall(text)}
