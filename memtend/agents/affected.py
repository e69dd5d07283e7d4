"""Picks the memories that the changes since the last check may have made false, or true again.

A note can be broken only through something that it mentions, so the words of a change lead to it: a moved file's name,
a deleted function, a replaced number. That is quick, and can miss. `notes.check_notes` makes up for it later.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from memtend.agents.notes import NotesCheck
from memtend.code.languages import is_source
from memtend.git import GitError, WorkingTree
from memtend.models import Form, Memory, digest

_MAX_CHANGED_FILES = 300  # beyond that, as after a long pull, most memories are affected anyway
# How many memories each sort of word may bring in. The rarest words come first, so "the" and "return" bring in none.
_ROOM_FOR_LOST = 200
_ROOM_FOR_NEARBY = 40

_WORD = re.compile(r"\w+")
_LEADING_FOLDER = re.compile(r"(?<![\w.-])[\w.-]++/(?=\w)")


@dataclass
class _Change:
    files: set[str]
    lost: set[str] = field(default_factory=set)  # the names of changed files, and the words that left one
    gained: set[str] = field(default_factory=set)
    nearby: set[str] = field(default_factory=set)  # on or around a changed line, such as the name of a set that grew


def signature(memory: Memory) -> str:
    """Return a digest of the memory and of what surrounds it, but not of its line, which moves with every edit."""
    verified = memory.verification and memory.verification.time
    return digest(memory.id, memory.headings, memory.lead, memory.folders, memory.ignored, verified)[:12]


def affected_memories(memories: list[Memory], last: NotesCheck, now: NotesCheck, tree: WorkingTree) -> list[Memory]:
    """Return the memories to check again, given the state of things at the last check and now."""
    try:
        change = _change_since(last, now, tree)
    except GitError:  # the last tip may have been rebased away and pruned
        return memories
    if len(change.files) > _MAX_CHANGED_FILES:
        return memories
    due = set()
    known = set(last.memories)
    edited = {path for path, stamp in now.watched.items() if last.watched.get(path) != stamp}
    outside_changes = tree.outside.changes_since(last.seen_outside)
    edited_folders = {os.path.dirname(path) for path in edited} | edited
    for memory, now_signature in zip(memories, now.memories, strict=True):
        # A note kept outside goes by the default branch, which can move while this tree stays as it is.
        has_moved_on = memory.path_in_repository is None and last.default_tip != now.default_tip
        # An index and its notes are checked against each other.
        has_new_neighbour = outside_changes and os.path.dirname(memory.source) in edited_folders
        if now_signature not in known or has_moved_on or has_new_neighbour:
            due.add(memory.id)
    if change.files:
        having = _memories_by_word(memories)
        due |= _with_rarest(change.lost, having, _ROOM_FOR_LOST)
        due |= _with_rarest(change.nearby, having, _ROOM_FOR_NEARBY)
    for note in last.found:
        is_touched = not change.files.isdisjoint(note.paths) or not change.gained.isdisjoint(_words(note.claim))
        if is_touched or note.source in edited or (outside_changes and not note.paths):
            due.add(note.memory_id)
    return _with_their_diagrams(due, memories)


def _change_since(last: NotesCheck, now: NotesCheck, tree: WorkingTree) -> _Change:
    git = tree.git
    files = set(git.records("diff-tree", "-r", "-z", "--name-only", "--no-renames", last.tip, tree.tip))
    for path in last.uncommitted.keys() | now.uncommitted.keys():
        if last.uncommitted.get(path) != now.uncommitted.get(path):
            files.add(PurePosixPath(path).relative_to(git.root).as_posix())
    files.update(path for path, was in last.seen[0].items() if os.path.lexists(git.root / path) != was)
    change = _Change(files)
    if len(files) > _MAX_CHANGED_FILES:
        return change
    names = sorted(files)
    before = dict(zip(names, git.blobs([f"{last.tip}:{name}" for name in names]), strict=True))
    after = dict(tree.contents([name for name in names if name in tree.paths.files]))
    for name in names:
        old, new = before[name], after.get(name, b"")
        file = PurePosixPath(name)
        change.lost |= _words(file.stem)
        if not (old and new):  # its folders have gained or lost an entry
            change.lost |= _words(str(file.parent))
            change.gained |= _words(file.stem) if new else set()
        if is_source(name):
            _compare(old.decode(errors="replace"), new.decode(errors="replace"), change)
    return change


def _compare(old: str, new: str, change: _Change) -> None:
    old_words, new_words = Counter(_WORD.findall(old.lower())), Counter(_WORD.findall(new.lower()))
    change.lost |= set(old_words - new_words)
    change.gained |= new_words.keys() - old_words.keys()
    if not old:
        return
    old_lines, lines = set(old.splitlines()), new.splitlines()
    enclosing: list[str] = []
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        while enclosing and _indent(enclosing[-1]) >= _indent(line):
            enclosing.pop()
        if line not in old_lines:
            change.nearby |= _words(" ".join([*enclosing[-1:], *lines[max(number - 1, 0) : number + 2]]))
        enclosing.append(line)


def _memories_by_word(memories: Sequence[Memory]) -> dict[str, set[str]]:
    """A path counts by its last part alone, or a change in `src` would lead to every note."""
    having = defaultdict(set)
    for memory in memories:
        for word in _words(_LEADING_FOLDER.sub(" ", memory.text)):
            having[word].add(memory.id)
    return having


def _with_rarest(words: Iterable[str], having: Mapping[str, set[str]], room: int) -> set[str]:
    chosen: set[str] = set()
    for word in sorted(having.keys() & words, key=lambda word: (len(having[word]), word)):
        if len(chosen | having[word]) > room:
            break
        chosen |= having[word]
    return chosen


def _with_their_diagrams(due: set[str], memories: Sequence[Memory]) -> list[Memory]:
    """An entry of a tree diagram is judged by its neighbours."""
    diagrams = {
        (memory.source, memory.headings) for memory in memories if memory.id in due and memory.form is Form.ENTRY
    }
    return [
        memory
        for memory in memories
        if memory.id in due or (memory.form is Form.ENTRY and (memory.source, memory.headings) in diagrams)
    ]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
