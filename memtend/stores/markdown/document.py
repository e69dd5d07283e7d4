"""One Markdown file and the memories in it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from memtend.memory import Memory, digest
from memtend.stores.base import MARKDOWN
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.frontmatter import Frontmatter, read_frontmatter
from memtend.stores.markdown.limits import TooLargeError
from memtend.stores.markdown.splitting import split
from memtend.text.files import FileError, TextFile, split_lines


@dataclass(frozen=True)
class Document:
    path: Path
    file: TextFile
    repository: str | None
    modified: float | None = None

    @classmethod
    def read(cls, path: Path, repository: str | None) -> "Document":
        document = cls(path, TextFile.read(path), repository, path.stat().st_mtime)
        try:
            _ = document.blocks
        except TooLargeError as error:
            raise FileError(f"cannot read {path}: {error}") from error
        return document

    def with_text(self, text: str) -> "Document":
        return replace(self, file=replace(self.file, text=text))

    @cached_property
    def raw_lines(self) -> list[str]:
        return split_lines(self.file.text)

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self.raw_lines]

    @cached_property
    def blocks(self) -> list[Block]:
        return _blocks(tuple(self.lines))

    @cached_property
    def memories(self) -> list[Memory]:
        """One for each block, in the same order."""
        keys = [(block.headings, block.folders, block.text) for block in self.blocks]
        totals = Counter(keys)
        seen: Counter[object] = Counter()
        memories = []
        for block, key in zip(self.blocks, keys, strict=True):
            seen[key] += 1
            # With the total in it, an id never passes to a twin when another twin comes or goes.
            identity = digest(self.repository, str(self.path), *key, seen[key], totals[key])
            memories.append(self._memory(identity, block))
        return memories

    def block_of(self, memory: Memory) -> Block | None:
        return self._blocks_by_id.get(memory.id)

    @cached_property
    def blocks_by_line(self) -> dict[int, Block]:
        return {block.first: block for block in self.blocks}

    @cached_property
    def _blocks_by_id(self) -> dict[str, Block]:
        return {memory.id: block for memory, block in zip(self.memories, self.blocks, strict=True)}

    def _memory(self, identity: str, block: Block) -> Memory:
        return Memory(
            id=identity,
            store=MARKDOWN,
            source=str(self.path),
            line=block.first + 1,
            text=block.text,
            form=block.form,
            repository=self.repository,
            headings=block.headings,
            lead=block.lead,
            folders=block.folders,
            written_at=self._frontmatter.modified or self.modified,
            column=block.column,
            ignored=block.ignored,
        )

    @cached_property
    def _frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.lines)


@lru_cache(maxsize=2)  # a write looks several times at the text before it and after it, where the next one starts
def _blocks(lines: tuple[str, ...]) -> list[Block]:
    return split(list(lines), read_frontmatter(list(lines)))
