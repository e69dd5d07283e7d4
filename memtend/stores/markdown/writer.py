"""Plans and makes the write that carries out the answers about one file, or takes them back."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.files import FileError, TextFile, split_lines
from memtend.models import Memory
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.patches import (
    Removal,
    beyond,
    remove,
    remove_lines,
    rewrite,
    section_of,
    side_by_side,
    tidiest,
)

# WAS: Plans and makes the write that carries out the answers about one file.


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
    together = side_by_side(document, changes)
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
        return remove_lines(document, *section)
    try:
        patch = remove(document, block) if text is None else rewrite(document, block, text)
        patch.check_encodable()
    except UnwritableError as error:
        if refused is None:
            return tidiest(document, block, text)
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


# WAS: Plans the write that takes back some answers. Removing lines has side effects: the last row takes its table,
# and a paragraph takes a blank line. Reversing each patch alone would then depend on the order. So the file is worked
# out afresh, from its text before the answers, from those that still stand, and from what others have changed
# meanwhile. With no answer left, all their lines are back.


class _PlaceGone(ConflictError):
    """A later answer has taken the section that the memory would go back into."""


def plan_undo(key: str, memory: Memory, journal: Sequence[MarkdownWrite]) -> MarkdownWrite:
    """The write that puts back `memory`, which the answer `key` changed. `journal` has every write, oldest first."""
    write, results = plan_undos({key: memory}, journal)
    return replace(write, result=results[key])


def plan_undos(
    memories: Mapping[str, Memory], journal: Sequence[MarkdownWrite]
) -> tuple[MarkdownWrite, dict[str, Memory | None]]:
    """For answers that one write carried out: the write that takes them back, and each memory as it then is."""
    history = [patch for write in journal for patch in write.patches]
    write = next(write for write in journal if any(patch.keys & memories.keys() for patch in write.patches))
    keys, first = tuple(memories), next(iter(memories.values()))
    patches = [replace(_reversal(patch, keys, history), undoes=keys) for patch in reversed(write.patches)]
    own = next(patch for patch in patches if patch.path == first.source)
    by_text: dict[str, list[Memory]] = {}
    for restored in Document(Path(own.path), own.after, first.repository).memories:
        by_text.setdefault(restored.text, []).append(restored)
    results = {}
    for key, memory in memories.items():
        line = own.first + 1 if len(keys) == 1 else memory.line
        twins = by_text.get(memory.text, [])
        results[key] = min(twins, key=lambda twin: (twin.line <= own.first, abs(twin.line - line)), default=None)
    return checked_write(patches, None, first.repository), results


def with_key(write: MarkdownWrite, key: str, memory: Memory, text: str | None, *, is_undo: bool) -> MarkdownWrite:
    """A write from a release that did not record which answer each patch was for, with that filled in."""
    if any(patch.keys or patch.undoes for patch in write.patches):
        return write
    patches = []
    for patch in write.patches:
        if is_undo:
            patches.append(replace(patch, undoes=(key,)))
        elif block := Document(Path(patch.path), patch.before, memory.repository).block_of(memory):
            patches.append(replace(patch, changes=(BlockChange(key, block.first, memory.text, text),)))
        else:
            patches.append(replace(patch, key=key))
    return replace(write, patches=tuple(patches))


def _reversal(patch: Patch, keys: Collection[str], history: list[Patch]) -> Patch:
    if patch.deletes:
        return patch.reversed()
    # A deletion and its undo leave the file as it was.
    history = [other for other in history if other.path == patch.path and not (other.deletes or other.creates)]
    try:
        return _by_replay(patch, keys, _run_with(patch, history, past_edits=True))
    except _PlaceGone:
        raise
    except ConflictError:  # someone has changed the same lines, so only the answers next to it in time can be replayed
        return _by_replay(patch, keys, _run_with(patch, history, past_edits=False))


def _by_replay(patch: Patch, keys: Collection[str], run: list[Patch]) -> Patch:
    if len(run) == 1 and len(patch.keys) == 1:
        return patch.reversed()
    undone = {key for each in run for key in each.undoes}
    standing, wanted = _replayed(run, undone), _replayed(run, undone.union(keys))
    if standing == wanted:
        raise _PlaceGone(f"its place in {patch.path} has been removed since")
    return Patch.between(patch.path, replace(patch.before, text=wanted), standing).reversed()


def _run_with(patch: Patch, history: list[Patch], *, past_edits: bool) -> list[Patch]:
    """The patch and those after it, from the first whose undo came later."""
    start = end = next(number for number, each in enumerate(history) if each is patch)

    def are_linked(earlier: Patch, later: Patch) -> bool:
        return past_edits or earlier.after == later.before

    while end + 1 < len(history) and are_linked(history[end], history[end + 1]):
        end += 1
    undone = {key for each in history[start : end + 1] for key in each.undoes}
    first = start
    while first > 0 and are_linked(history[first - 1], history[first]):
        first -= 1
        if history[first].keys & undone:
            start = first
            undone.update(key for each in history[start : end + 1] for key in each.undoes)
    return history[start : end + 1]


def _replayed(run: list[Patch], left_out: set[str]) -> str:
    own = {key for patch in run for key in patch.keys}
    text = actual = run[0].before.text
    for patch in run:
        text = _merged(actual, text, patch.before.text, patch.path)  # what others changed before it
        if patch.changes:
            text = _with_changes(text, patch, [change for change in patch.changes if change.key not in left_out])
        elif patch.key not in left_out and own.isdisjoint(patch.undoes):
            text = _merged(patch.before.text, text, patch.after.text, patch.path)
        actual = patch.after.text
    return text


def _with_changes(text: str, patch: Patch, changes: list[BlockChange]) -> str:
    if text == patch.before.text and len(changes) == len(patch.changes):
        return patch.after.text
    document = Document(Path(patch.path), replace(patch.before, text=text), None)
    return carry_out(document, [_placed(change, patch, document) for change in changes], None)[0].file.text


def _merged(base: str, ours: str, theirs: str, path: str) -> str:
    """Both sides' changes to the base. Changes to neighbouring lines do not clash."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    lines = split_lines(base)
    hunks: list[tuple[int, int, int, list[str]]] = []
    for side, changed in enumerate(map(split_lines, (ours, theirs))):
        for tag, first, end, new_first, new_end in SequenceMatcher(None, lines, changed, autojunk=False).get_opcodes():
            if tag == "delete":  # line by line, so that the other side can put one between them
                hunks += [(line, line + 1, side, []) for line in range(first, end)]
            elif tag != "equal":
                hunks.append((first, end, side, changed[new_first:new_end]))
    hunks.sort()
    if any(upper[1] > lower[0] for upper, lower in pairwise(hunks)):
        raise ConflictError(f"the memory in {path} has been changed since")
    for first, end, _, new in reversed(hunks):
        lines[first:end] = new
    return "".join(lines)


def _placed(change: BlockChange, patch: Patch, document: Document) -> BlockChange:
    """The same change, in a text that the answers before it have left otherwise than they did then."""
    if document.file.text == patch.before.text:
        return change
    lines = [block.first for block in document.blocks if block.text == change.old]
    if not lines:
        raise ConflictError(f"the memory in {patch.path} has been changed since")
    place = change.line
    if len(lines) > 1:
        then = document.with_text(patch.before.text).lines
        for old, new, _ in SequenceMatcher(None, then, document.lines, autojunk=False).get_matching_blocks():
            if old <= change.line:
                place = new + change.line - old
    return replace(change, line=min(lines, key=lambda line: abs(line - place)))
