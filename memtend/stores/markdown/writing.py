"""Plans, makes and reverses the write for one memory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from memtend.errors import Conflict
from memtend.memory import Form, Memory
from memtend.stores.markdown import rewriting
from memtend.stores.markdown.changes import Patch
from memtend.stores.markdown.document import Document
from memtend.text.files import FileError

INDEX_NAME = "MEMORY.md"

_LINK = re.compile(r"\]\(<?([^)#>]+)")


@dataclass(frozen=True)
class Write:
    patches: tuple[Patch, ...]
    result: Memory | None  # the memory afterwards
    # Other memories whose ids the write changes, such as a twin or what stands under an edited heading.
    moved: dict[str, Memory]

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """The drafts come before the journal's entry, so after a crash one that is left shows a change not made."""
        try:
            for patch in self.patches:
                patch.swap.prepare()
            yield
        finally:
            for patch in self.patches:
                with suppress(FileError):
                    patch.swap.discard()

    def make(self) -> None:
        self.patches[0].make()
        self._finish(self.patches[:1])

    def resume(self) -> bool:
        """After an interruption: finish the write if it was begun, and say whether it was."""
        made = [patch for patch in self.patches if patch.was_made()]
        try:
            if made:
                self._finish(made)
        except Conflict:
            return False
        return bool(made)

    def _finish(self, made: Sequence[Patch]) -> None:
        """A topic file and its index line go together: if an agent has written in the file, both stay."""
        for patch in (patch for patch in self.patches if patch not in made):
            try:
                patch.refitted().make()
            except Conflict:
                if patch.deletes:
                    _take_back(made)
                if patch.deletes or patch.creates:
                    raise


def _take_back(patches: Sequence[Patch]) -> None:
    for patch in patches:
        with suppress(Conflict):  # the agent has seen to it
            patch.reversed().make()


def locate(memories: Iterable[Memory]) -> dict[str, Memory]:
    """By id, every memory that is now in the files of those given.

    Those in a file that cannot be read are returned as they were: they are not known to be gone.
    """
    by_file: dict[tuple[str, str | None], list[Memory]] = defaultdict(list)
    for memory in memories:
        by_file[memory.source, memory.repository].append(memory)
    found: dict[str, Memory] = {}
    for (source, repository), wanted in by_file.items():
        try:
            present = Document.read(Path(source), repository).memories if os.path.lexists(source) else []
        except FileError:
            present = wanted
        found |= {memory.id: memory for memory in present}
    return found


def plan_write(memory: Memory, text: str | None) -> Write:
    """The write that gives a memory this text, or forgets it."""
    document = Document.read(Path(memory.source), memory.repository) if os.path.lexists(memory.source) else None
    block = document.block_of(memory) if document else None
    if document is None or block is None:
        raise Conflict("the memory is no longer the text that was asked about")
    if text is not None:
        patch = rewriting.rewrite(document, block, text)
        after = document.with_text(patch.after.text).memories
        return _write([patch], memory, next((m for m in after if m.line == block.first + 1), None))
    rest = [other for other in document.blocks if other is not block and other.form not in _LABELS]
    if not rest and block.form not in _LABELS and (unlisting := _unlisting(document)):
        removal = Patch(memory.source, document.file, 0, len(document.lines), (), deletes=True)
        return _write([*unlisting, removal], memory, None)
    return _write([rewriting.remove(document, block)], memory, None)


def plan_undo(write: Write, memory: Memory) -> Write:
    """The write that puts back `memory`, which `write` changed."""
    patches = [patch.reversed() for patch in reversed(write.patches)]
    own = next(patch for patch in patches if patch.path == memory.source)
    lines = range(own.first + 1, own.first + len(own.lines) + 1)
    after = Document(Path(own.path), own.after, memory.repository).memories
    return _write(patches, memory, next((m for m in after if m.text == memory.text and m.line in lines), None))


_LABELS = (Form.DESCRIPTION, Form.SCOPE, Form.HEADING)


def _unlisting(topic: Document) -> list[Patch]:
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
        return [rewriting.remove(index, block)]
    # An index with no list markers is one paragraph, a line to each file.
    kept = [line for line in block.text.split("\n") if _linked(index, line) != {topic.path}]
    if topic.path in _linked(index, "\n".join(kept)):
        return []
    return [rewriting.rewrite(index, block, "\n".join(kept))]


def _linked(index: Document, text: str) -> set[Path]:
    return {Path(os.path.normpath(index.path.parent / unquote(link))) for link in _LINK.findall(text)}


def _write(patches: list[Patch], memory: Memory, result: Memory | None) -> Write:
    moved: dict[str, Memory] = {}
    for patch in patches:
        patch.check_writable()
        moved |= _moved(patch, memory.repository)
    return Write(tuple(patches), result, moved)


def _moved(patch: Patch, repository: str | None) -> dict[str, Memory]:
    before = Document(Path(patch.path), patch.before, repository)
    after = {(new.line, new.text): new for new in before.with_text(patch.after.text).memories}
    growth = len(patch.lines) - (patch.end - patch.first)
    target = next((old for old in before.memories if patch.first < old.line <= patch.end), None)
    moved = {}
    for old in before.memories:
        line = old.line if old.line <= patch.first else old.line + growth
        if old is not target and (new := after.get((line, old.text))) and new.id != old.id:
            moved[old.id] = new
    return moved
