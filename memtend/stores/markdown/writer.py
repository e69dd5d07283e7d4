"""Plans and makes the write that carries out the answers about one file, or takes them back.

Removing lines has side effects: the last row takes its table, and a paragraph takes a blank line. Undoing each patch
alone would then depend on the order. So an undo works the file out afresh: from its text before the answers, from those
that still stand, and from what others have changed meanwhile. With no answer left, all their lines are back.
"""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import accumulate, chain, pairwise
from pathlib import Path

from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.files import FileError, TextFile, split_lines
from memtend.models import Memory
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.patches import (
    Removal,
    add_to_index,
    beyond,
    forced,
    remove,
    remove_lines,
    rewrite,
    section_of,
    side_by_side,
)

CHANGED = "it is no longer the text that was asked about"


@dataclass(frozen=True)
class MarkdownWrite:
    """One write, as the journal keeps it: a patch to a file, and for a forgotten note one to its index."""

    patches: tuple[Patch, ...]
    result: Memory | None  # the memory afterwards
    # Other memories whose ids the write changes, such as a twin or what stands under an edited heading.
    moved: dict[str, Memory]

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Keep the drafts on disk for the length of the block.

        The drafts come before the journal's entry, so after a crash one that is left shows a change not made.
        """
        try:
            for patch in self.patches:
                patch.swap.prepare()
            yield
        finally:
            for patch in self.patches:
                with suppress(FileError):
                    patch.swap.discard()

    def make(self) -> None:
        """Write the patches to disk."""
        self.patches[0].make()
        self._finish(self.patches[:1])

    def resume(self) -> bool:
        """Finish an interrupted write if it was begun, and return whether it was."""
        made = [patch for patch in self.patches if patch.was_made()]
        try:
            if made:
                self._finish(made)
        except ConflictError:
            return False
        return bool(made)

    def _finish(self, made: Sequence[Patch]) -> None:
        """Make the other patches. If an agent has written in a note that is to go, its index line stays too."""
        for patch in self.patches:
            if patch in made:
                continue
            try:
                patch.refitted().make()
            except ConflictError:
                if patch.deletes:
                    _take_back(made)
                if patch.deletes or patch.creates:
                    raise


@dataclass(frozen=True)
class Request:
    """One answer: the memory's new text, or None to forget it."""

    key: str
    memory: Memory
    text: str | None
    extent: Extent = Extent.MEMORY
    shown: str | None = None  # the digest of the `Removal` that the person saw
    is_implied: bool = False  # if that has changed, the memory is forgotten alone
    listing: str | None = None  # a line to add to its note's index; the memory then stays as it is


@dataclass
class WritePlan:
    """One write for many requests, and by each request's key what becomes of it."""

    write: MarkdownWrite | None = None
    results: dict[str, Memory | None] = field(default_factory=dict)  # for each that it carries out
    beyond: dict[str, tuple[FileChange, ...]] = field(default_factory=dict)  # where that is more than the memory
    refused: dict[str, MemtendError] = field(default_factory=dict)


def locate(memories: Iterable[Memory]) -> dict[str, Memory]:
    """Return, by id, every memory that is now in the files of those given.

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


def plan_write(memory: Memory, text: str | None, extent: Extent = Extent.MEMORY) -> MarkdownWrite:
    """Return the write that gives a memory this text, or forgets it if the text is None."""
    plan = plan_writes([Request(memory.id, memory, text, extent)])
    if plan.write is None:
        raise plan.refused[memory.id]
    return replace(plan.write, result=plan.results[memory.id])


def plan_writes(requests: Sequence[Request]) -> WritePlan:
    """Plan one write that carries out as many of the requests as it can.

    They must all be about one file. One that forgets more than its memory, or lists its note, comes alone.
    """
    first = requests[0]
    source = first.memory.source
    if not os.path.lexists(source):
        return WritePlan(refused={request.key: ConflictError(CHANGED) for request in requests})
    document = Document.read(Path(source), first.memory.repository)
    plan = WritePlan()
    changes: dict[int, BlockChange] = {}  # by line
    for request in requests:
        block = document.block_of(request.memory)
        if block and block.first not in changes:
            changes[block.first] = BlockChange(request.key, block.first, block.text, request.text, request.extent)
        else:
            plan.refused[request.key] = ConflictError(CHANGED)

    if changes and first.listing:
        return _plan_listing(document, first.key, first.listing)
    if changes and first.extent is not Extent.MEMORY:
        plan = _plan_forgetting(document, changes.popitem()[1], first.shown)
        if plan.refused and first.is_implied:
            return plan_writes([Request(first.key, first.memory, None)])
        return plan

    after, made = carry_out(document, list(changes.values()), plan.refused)
    if not made:
        return plan
    patches = list(made.values())
    whole = patches[0] if len(patches) == 1 else Patch.between(source, document.file, after.file.text)
    whole = replace(whole, changes=tuple(made))
    whole.check_writable()
    successors = _successors(document, after, patches)
    for change, patch in made.items():
        plan.results[change.key] = None if change.new is None else successors.get(change.line)
        plan.beyond[change.key] = beyond(change, patch)
    plan.write = MarkdownWrite((whole,), None, _moved(document, successors, {change.line for change in made}))
    return plan


def carry_out(
    document: Document, changes: Sequence[BlockChange], refused: dict[str, MemtendError] | None
) -> tuple[Document, dict[BlockChange, Patch]]:
    """Return the document after the changes, and each change's own patch. Nothing is written.

    A change that cannot be made is put in `refused`; if that is None, it is forced through. Parsing a file is slow, so
    all are tried at once, and only those that bear on one another are taken in turn.
    """
    changes = sorted(changes, key=lambda change: -change.line)  # from the foot up, so that none moves the next
    if refused is None:
        _require_separate(document, changes)
    if len(changes) == 1:
        patch = _patch_for(document, changes[0], refused)
        return (document.with_text(patch.after.text), {changes[0]: patch}) if patch else (document, {})
    if not changes:
        return document, {}
    if together := side_by_side(document, changes):
        after, patches = together
        if _can_encode(after.file):
            return after, dict(zip(changes, patches, strict=True))
    middle = len(changes) // 2
    document, lower = carry_out(document, changes[:middle], refused)
    document, upper = carry_out(document, changes[middle:], refused)
    return document, lower | upper


def plan_undo(key: str, memory: Memory, journal: Sequence[MarkdownWrite]) -> MarkdownWrite:
    """Return the write that puts back `memory`, which the answer `key` changed.

    `journal` has every write, oldest first.
    """
    write, results = plan_undos({key: memory}, journal)
    return replace(write, result=results[key])


def plan_undos(
    memories: Mapping[str, Memory], journal: Sequence[MarkdownWrite]
) -> tuple[MarkdownWrite, dict[str, Memory | None]]:
    """Return the write that takes back some answers of one write, and each memory as it then is, by key."""
    history: list[Patch] = []
    for earlier in journal:
        history += earlier.patches
    keys = tuple(memories)
    first = memories[keys[0]]
    write = next(write for write in journal if _answer_keys(write.patches).intersection(keys))
    if all(patch.path != first.source for patch in write.patches):  # it only listed the note in its index
        unlisting = replace(_unlisting(write.patches[0]), undoes=keys)
        return _checked_write([unlisting], None, first.repository), dict(memories)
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
    return _checked_write(patches, None, first.repository), results


def with_key(write: MarkdownWrite, key: str, memory: Memory, text: str | None, *, is_undo: bool) -> MarkdownWrite:
    """Return the write with its answer's key filled in, which an earlier release did not record."""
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


def _take_back(patches: Sequence[Patch]) -> None:
    for patch in patches:
        with suppress(ConflictError):  # the agent has seen to it
            patch.reversed().make()


def _checked_write(patches: Sequence[Patch], result: Memory | None, repository: str | None) -> MarkdownWrite:
    moved: dict[str, Memory] = {}
    for patch in patches:
        patch.check_writable()
        before = Document(Path(patch.path), patch.before, repository)
        successors = _successors(before, before.with_text(patch.after.text), [patch])
        inside = {block.first for block in before.blocks if patch.first <= block.first < patch.end}
        moved |= _moved(before, successors, inside)
    return MarkdownWrite(tuple(patches), result, moved)


def _require_separate(document: Document, changes: Sequence[BlockChange]) -> None:
    """A change that was forced through may have joined two memories, and then neither can be changed alone."""
    for change in changes:
        block = document.blocks_by_line.get(change.line)
        if block is None or block.text.count("\n") > change.old.count("\n"):
            raise ConflictError(f"the memory in {document.path} cannot be put back alone; undo its neighbours first")


def _patch_for(document: Document, change: BlockChange, refused: dict[str, MemtendError] | None) -> Patch | None:
    block, text = document.blocks_by_line[change.line], change.new
    if change.extent is Extent.SECTION and (section := section_of(document, block)):
        return remove_lines(document, *section)
    try:
        patch = remove(document, block) if text is None else rewrite(document, block, text)
        patch.check_encodable()
    except UnwritableError as error:
        if refused is None:
            return forced(document, block, text)
        refused[change.key] = error
        return None
    return patch


def _can_encode(file: TextFile) -> bool:
    with suppress(FileError):
        file.to_bytes()
        return True
    return False


def _plan_forgetting(document: Document, change: BlockChange, shown: str | None) -> WritePlan:
    removal = Removal.of(document, change)
    if removal is None or shown not in (None, removal.digest):
        return WritePlan(
            refused={change.key: ConflictError(f"its {change.extent} has changed since you were shown it")}
        )
    write = _checked_write(removal.patches, None, document.repository)
    return WritePlan(write, {change.key: None}, {change.key: removal.changes})


def _plan_listing(note: Document, key: str, entry: str) -> WritePlan:
    try:
        patch = replace(add_to_index(note, entry), key=key)
        write = _checked_write([patch], None, note.repository)
    except (ConflictError, UnwritableError) as error:
        return WritePlan(refused={key: error})
    return WritePlan(write, {key: None}, {key: (patch.shown,)})


def _unlisting(listing: Patch) -> Patch:
    """Return the patch that takes a line out of an index again, wherever it stands now."""
    index = Document.read(Path(listing.path), None)
    if index.file == listing.after:
        return listing.reversed()
    entry = listing.lines[-1].strip().removeprefix("- ")
    for block in reversed(index.blocks):
        if block.text == entry:
            return remove(index, block)
    raise ConflictError(f"its line in {listing.path} has been changed since")


def _successors(before: Document, after: Document, patches: list[Patch]) -> dict[int, Memory]:
    """By the line at which each block started, the memory that starts at its place now."""
    patches = sorted(patches, key=lambda patch: (patch.first, patch.end))
    # A patch moves what stands after its first line, and one that only inserts moves that line too.
    starts = [patch.first - 1 if patch.end == patch.first else patch.first for patch in patches]
    shifts = [0, *accumulate(len(patch.lines) - (patch.end - patch.first) for patch in patches)]
    by_line = {memory.line - 1: memory for memory in after.memories}
    places = {block.first: block.first + shifts[bisect_left(starts, block.first)] for block in before.blocks}
    return {old: by_line[new] for old, new in places.items() if new in by_line}


def _moved(before: Document, successors: dict[int, Memory], targets: set[int]) -> dict[str, Memory]:
    """Return, by their old ids, the memories that kept their text and were given new ids."""
    moved = {}
    for old in before.memories:
        new = successors.get(old.line - 1)
        if old.line - 1 not in targets and new and new.text == old.text and new.id != old.id:
            moved[old.id] = new
    return moved


class _PlaceGoneError(ConflictError):
    """A later answer has taken the section that the memory would go back into."""


def _reversal(patch: Patch, keys: Collection[str], history: list[Patch]) -> Patch:
    """Return the patch that takes the answers `keys` out of `patch`, given all that happened since."""
    if patch.deletes:
        return patch.reversed()
    # A deletion and its undo leave the file as it was.
    history = [other for other in history if other.path == patch.path and not (other.deletes or other.creates)]
    try:
        return _by_replay(patch, keys, _run_with(patch, history, past_edits=True))
    except _PlaceGoneError:
        raise
    except ConflictError:  # someone has changed the same lines, so only the answers next to it in time can be replayed
        return _by_replay(patch, keys, _run_with(patch, history, past_edits=False))


def _by_replay(patch: Patch, keys: Collection[str], run: list[Patch]) -> Patch:
    if len(run) == 1 and len(patch.keys) == 1:
        return patch.reversed()
    undone = _undone_keys(run)
    standing, wanted = _replayed(run, undone), _replayed(run, undone.union(keys))
    if standing == wanted:
        raise _PlaceGoneError(f"its place in {patch.path} has been removed since")
    return Patch.between(patch.path, replace(patch.before, text=wanted), standing).reversed()


def _run_with(patch: Patch, history: list[Patch], *, past_edits: bool) -> list[Patch]:
    """The patch and those after it, from the first whose undo came later."""
    start = end = next(number for number, each in enumerate(history) if each is patch)

    def are_linked(earlier: Patch, later: Patch) -> bool:
        return past_edits or earlier.after == later.before

    while end + 1 < len(history) and are_linked(history[end], history[end + 1]):
        end += 1
    undone = _undone_keys(history[start : end + 1])
    first = start
    while first > 0 and are_linked(history[first - 1], history[first]):
        first -= 1
        if history[first].keys & undone:
            start = first
            undone |= _undone_keys(history[start : end + 1])
    return history[start : end + 1]


def _answer_keys(patches: Iterable[Patch]) -> set[str]:
    return set(chain.from_iterable(patch.keys for patch in patches))


def _undone_keys(patches: Iterable[Patch]) -> set[str]:
    return set(chain.from_iterable(patch.undoes for patch in patches))


def _replayed(run: list[Patch], left_out: set[str]) -> str:
    """Return the text that a run of patches would have left without some of their answers."""
    own = _answer_keys(run)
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
    after, _ = carry_out(document, [_placed(change, patch, document) for change in changes], None)
    return after.file.text


def _merged(base: str, ours: str, theirs: str, path: str) -> str:
    """Both sides' changes to the base. Changes to neighbouring lines do not clash."""
    if base == ours:
        return theirs
    if base == theirs:
        return ours
    lines = split_lines(base)
    hunks: list[tuple[int, int, int, list[str]]] = []  # first line, end, side, new lines
    for side, changed in enumerate(map(split_lines, (ours, theirs))):
        for tag, first, end, new_first, new_end in SequenceMatcher(None, lines, changed, autojunk=False).get_opcodes():
            if tag == "delete":  # line by line, so that the other side can put one between them
                hunks += [(line, line + 1, side, []) for line in range(first, end)]
            elif tag != "equal":
                hunks.append((first, end, side, changed[new_first:new_end]))
    hunks.sort()
    for (_, upper_end, _, _), (lower_first, _, _, _) in pairwise(hunks):
        if upper_end > lower_first:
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
