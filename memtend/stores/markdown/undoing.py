"""Plans the write that takes back some answers.

Removing lines has side effects: the last row takes its table, and a paragraph takes a blank line. Reversing each patch
alone would then depend on the order. So the file is worked out afresh, from its text before the answers, from those
that still stand, and from what others have changed meanwhile. With no answer left, all their lines are back.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from memtend.errors import ConflictError
from memtend.memory import Memory
from memtend.stores.markdown.changes import BlockChange, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writing import MarkdownWrite, carry_out, checked_write
from memtend.text.files import split_lines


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
