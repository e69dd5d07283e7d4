"""Plans and makes the write that carries out the answers about one file."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.memory import Memory
from memtend.stores.markdown import rewriting
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.forgetting import Removal, beyond, section_of
from memtend.text.files import FileError, TextFile

CHANGED = "it is no longer the text that was asked about"


@dataclass(frozen=True)
class MarkdownWrite:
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
        except ConflictError:
            return False
        return bool(made)

    def _finish(self, made: Sequence[Patch]) -> None:
        """A topic file and its index line go together: if an agent has written in the file, both stay."""
        for patch in (patch for patch in self.patches if patch not in made):
            try:
                patch.refitted().make()
            except ConflictError:
                if patch.deletes:
                    _take_back(made)
                if patch.deletes or patch.creates:
                    raise


def _take_back(patches: Sequence[Patch]) -> None:
    for patch in patches:
        with suppress(ConflictError):  # the agent has seen to it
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


@dataclass(frozen=True)
class Request:
    """One answer: the memory's new text, or None to forget it."""

    key: str
    memory: Memory
    text: str | None
    extent: Extent = Extent.MEMORY
    shown: str | None = None  # the digest of the `Removal` that the person saw
    is_implied: bool = False  # if that has changed, the memory is forgotten alone


@dataclass
class WritePlan:
    """One write for many requests. The rest is by their keys."""

    write: MarkdownWrite | None = None
    results: dict[str, Memory | None] = field(default_factory=dict)  # for each that it carries out
    beyond: dict[str, tuple[FileChange, ...]] = field(default_factory=dict)  # where that is more than the memory
    refused: dict[str, MemtendError] = field(default_factory=dict)


def plan_write(memory: Memory, text: str | None, extent: Extent = Extent.MEMORY) -> MarkdownWrite:
    """The write that gives a memory this text, or forgets it."""
    plan = plan_writes([Request(memory.id, memory, text, extent)])
    if plan.write is None:
        raise plan.refused[memory.id]
    return replace(plan.write, result=plan.results[memory.id])


def plan_writes(requests: Sequence[Request]) -> WritePlan:
    """The requests are about one file. One that forgets more than its memory comes alone."""
    first = requests[0].memory
    if not os.path.lexists(first.source):
        return WritePlan(refused={request.key: ConflictError(CHANGED) for request in requests})
    document, plan, changes = Document.read(Path(first.source), first.repository), WritePlan(), {}
    for request in requests:
        block = document.block_of(request.memory)
        if block and block.first not in changes:
            changes[block.first] = BlockChange(request.key, block.first, block.text, request.text, request.extent)
        else:
            plan.refused[request.key] = ConflictError(CHANGED)
    if changes and requests[0].extent is not Extent.MEMORY:
        plan = _plan_forgetting(document, changes.popitem()[1], requests[0].shown)
        return plan_writes([Request(requests[0].key, first, None)]) if plan.refused and requests[0].is_implied else plan
    after, made = carry_out(document, list(changes.values()), plan.refused)
    if not made:
        return plan
    whole = next(iter(made.values())) if len(made) == 1 else Patch.between(first.source, document.file, after.file.text)
    whole = replace(whole, changes=tuple(made))
    whole.check_writable()
    successors = _successors(document, after, list(made.values()))
    for change, patch in made.items():
        plan.results[change.key] = None if change.new is None else successors.get(change.line)
        plan.beyond[change.key] = beyond(change, patch)
    plan.write = MarkdownWrite((whole,), None, _moved(document, successors, {change.line for change in made}))
    return plan


def carry_out(
    document: Document, changes: Sequence[BlockChange], refused: dict[str, MemtendError] | None
) -> tuple[Document, dict[BlockChange, Patch]]:
    """The file afterwards, and each change's own patch. With no `refused` to fill, every change is forced through.

    Reading a file is slow, so all are tried at once, and only those that bear on one another are taken in turn.
    """
    changes = sorted(changes, key=lambda change: -change.line)  # from the foot up, so that none moves the next
    if len(changes) == 1:
        patch = _patch_for(document, changes[0], refused)
        return (document.with_text(patch.after.text), {changes[0]: patch}) if patch else (document, {})
    if not changes:
        return document, {}
    together = rewriting.side_by_side(document, changes)
    if together and _can_encode(together[0].file):
        return together[0], dict(zip(changes, together[1], strict=True))
    middle = len(changes) // 2
    document, lower = carry_out(document, changes[:middle], refused)
    document, upper = carry_out(document, changes[middle:], refused)
    return document, lower | upper


def checked_write(patches: Sequence[Patch], result: Memory | None, repository: str | None) -> MarkdownWrite:
    moved: dict[str, Memory] = {}
    for patch in patches:
        patch.check_writable()
        before = Document(Path(patch.path), patch.before, repository)
        successors = _successors(before, before.with_text(patch.after.text), [patch])
        inside = {block.first for block in before.blocks if patch.first <= block.first < patch.end}
        moved |= _moved(before, successors, inside)
    return MarkdownWrite(tuple(patches), result, moved)


def _patch_for(document: Document, change: BlockChange, refused: dict[str, MemtendError] | None) -> Patch | None:
    block, text = document.blocks_by_line[change.line], change.new
    if change.extent is Extent.SECTION and (section := section_of(document, block)):
        return rewriting.remove_lines(document, *section)
    try:
        patch = rewriting.remove(document, block) if text is None else rewriting.rewrite(document, block, text)
        patch.check_encodable()
    except UnwritableError as error:
        if refused is None:
            return rewriting.tidiest(document, block, text)
        refused[change.key] = error
        return None
    return patch


def _can_encode(file: TextFile) -> bool:
    with suppress(FileError):
        file.to_bytes()
        return True
    return False


def _plan_forgetting(document: Document, change: BlockChange, shown: str | None) -> WritePlan:
    forgetting = Removal.of(document, change)
    if forgetting is None or shown not in (None, forgetting.digest):
        return WritePlan(
            refused={change.key: ConflictError(f"its {change.extent} has changed since you were shown it")}
        )
    write = checked_write(forgetting.patches, None, document.repository)
    return WritePlan(write, {change.key: None}, {change.key: forgetting.changes})


def _successors(before: Document, after: Document, patches: list[Patch]) -> dict[int, Memory]:
    """By the line at which each block started, the memory that starts at its place now."""
    patches = sorted(patches, key=lambda patch: (patch.first, patch.end))
    # A patch moves what stands after its first line, and one that only inserts moves that line too.
    starts = [patch.first - (patch.end == patch.first) for patch in patches]
    shifts = [0, *accumulate(len(patch.lines) - (patch.end - patch.first) for patch in patches)]
    by_line = {memory.line - 1: memory for memory in after.memories}
    places = {block.first: block.first + shifts[bisect_left(starts, block.first)] for block in before.blocks}
    return {old: by_line[new] for old, new in places.items() if new in by_line}


def _moved(before: Document, successors: dict[int, Memory], targets: set[int]) -> dict[str, Memory]:
    moved = {}
    for old in before.memories:
        new = successors.get(old.line - 1)
        if old.line - 1 not in targets and new and new.text == old.text and new.id != old.id:
            moved[old.id] = new
    return moved
