"""Plans the write that takes back one answer.

Removing lines has side effects: the last row takes its table, and a paragraph takes a blank line. Reversing each patch
alone would then depend on the order. So the file is worked out afresh, from its text before the answers and from those
that still stand. With none left, that is the text itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from memtend.errors import Conflict
from memtend.memory import Memory
from memtend.stores.markdown.changes import Change, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writing import Write, carry_out, checked_write


def plan_undo(key: str, memory: Memory, journal: Sequence[Write]) -> Write:
    """The write that puts back `memory`, which the answer `key` changed. `journal` has every write, oldest first."""
    history = [patch for write in journal for patch in write.patches]
    write = next(write for write in journal if any(key in _keys(patch) for patch in write.patches))
    patches = [replace(_reversal(patch, key, history), undoes=key) for patch in reversed(write.patches)]
    own = next(patch for patch in patches if patch.path == memory.source)
    twins = [m for m in Document(Path(own.path), own.after, memory.repository).memories if m.text == memory.text]
    result = min(twins, key=lambda twin: (twin.line <= own.first, abs(twin.line - own.first)), default=None)
    return checked_write(patches, result, memory.repository)


def with_key(write: Write, key: str, memory: Memory, text: str | None, *, is_undo: bool) -> Write:
    """A write from a release that did not record its changes, with them filled in."""
    if any(patch.changes or patch.undoes for patch in write.patches):
        return write
    patches = []
    for patch in write.patches:
        if is_undo:
            patch = replace(patch, undoes=key)
        elif patch.path == memory.source:
            block = Document(Path(patch.path), patch.before, memory.repository).block_of(memory)
            patch = replace(patch, changes=(Change(key, block.first if block else patch.first, memory.text, text),))
        patches.append(patch)
    return replace(write, patches=tuple(patches))


def _keys(patch: Patch) -> set[str]:
    return {change.key for change in patch.changes}


def _reversal(patch: Patch, key: str, history: list[Patch]) -> Patch:
    steps = _run_with(patch, [other for other in history if other.path == patch.path])
    if sum(len(step.changes) for step in steps) <= 1:
        return patch.reversed()
    undone = {other.undoes for other in history}
    standing, wanted = _replayed(steps, undone), _replayed(steps, undone | {key})
    if standing == wanted:
        raise Conflict(f"its place in {patch.path} has been removed since")
    return Patch.between(patch.path, replace(patch.before, text=wanted), standing).reversed()


def _run_with(patch: Patch, history: list[Patch]) -> list[Patch]:
    """The patch and its neighbours in time between which nothing else changed the file."""
    runs: list[list[Patch]] = []
    keys: set[str] = set()
    previous = None
    for each in history:
        is_ours = not each.deletes and not each.creates and (each.changes or each.undoes in keys)
        if not (is_ours and previous and previous.after == each.before):
            runs.append([])
            keys = set()
        runs[-1].append(each)
        keys |= _keys(each)
        previous = each if is_ours else None
    return next([step for step in run if step.changes] for run in runs if any(each is patch for each in run))


def _replayed(steps: list[Patch], left_out: set[str | None]) -> str:
    text = steps[0].before.text
    for step in steps:
        changes = [change for change in step.changes if change.key not in left_out]
        if text == step.before.text and len(changes) == len(step.changes):
            text = step.after.text
        elif changes:
            document = Document(Path(step.path), replace(step.before, text=text), None)
            text = carry_out(document, [_placed(change, step, document) for change in changes], None)[0].file.text
    return text


def _placed(change: Change, step: Patch, document: Document) -> Change:
    """The same change, in a text that the answers before it have left otherwise than they did then."""
    if document.file.text == step.before.text:
        return change
    lines = [block.first for block in document.blocks if block.text == change.old]
    if not lines:
        raise Conflict(f"the memory in {step.path} has been changed since")
    place = change.line
    if len(lines) > 1:
        then = document.with_text(step.before.text).lines
        for old, new, _ in SequenceMatcher(None, then, document.lines, autojunk=False).get_matching_blocks():
            if old <= change.line:
                place = new + change.line - old
    return replace(change, line=min(lines, key=lambda line: abs(line - place)))
