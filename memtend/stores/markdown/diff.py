"""Answers as a patch that `git apply` takes, in place of a write."""

import base64
import hashlib
import os
import string
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, diff_bytes, unified_diff
from io import BytesIO
from pathlib import Path

from memtend.errors import ConflictError, MemtendError
from memtend.files import split_lines
from memtend.git import Git
from memtend.models import Memory
from memtend.stores.markdown.changes import BlockChange, Extent, Patch
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.patches import Removal, add_to_index, append_entry
from memtend.stores.markdown.writer import CHANGED, Request, carry_out

_LENGTHS = string.ascii_uppercase + string.ascii_lowercase  # of a line of a binary patch, from 1 byte to 52


@dataclass
class Diff:
    """A patch for the files under one folder, and why it leaves out any request that it was given."""

    text: str
    refused: dict[str, MemtendError]  # by the request's key


def patch_root(memory: Memory) -> Path | None:
    """Return the working tree that holds a memory's file, which need not be the one that it speaks of."""
    git = None if memory.record else Git.containing(Path(memory.source))
    return git.root if git else None


def diff_of(requests: Iterable[Request], root: Path) -> Diff:
    """Return the patch that carries out the requests. Their files must be under `root`, where its paths start."""
    by_file: dict[tuple[str, str | None], list[Request]] = defaultdict(list)
    for request in requests:
        by_file[request.memory.source, request.memory.repository].append(request)
    plan = _Plan()
    for (source, repository), together in by_file.items():
        plan.add(Document.read(Path(source), repository), together)
    plan.change_memories()
    plan.add_listings()
    return Diff("".join(_file_diff(plan.patches[path], root) for path in sorted(plan.patches)), plan.refused)


class _Plan:
    """The patches for many files. A write has each request meet the last one's result on disk, and this cannot."""

    def __init__(self) -> None:
        self.patches: dict[str, list[Patch]] = defaultdict(list)  # by path, each planned on the file as it is
        self.refused: dict[str, MemtendError] = {}
        self._changes: list[tuple[Document, list[BlockChange]]] = []
        self._listings: list[tuple[Document, str, str]] = []  # a note, the request's key, and its line for the index

    def add(self, document: Document, requests: Sequence[Request]) -> None:
        """Plan the forgetting of sections and notes, which goes first, and keep the other requests for later."""
        changes = []
        for request in requests:
            block = document.block_of(request.memory)
            if block is None:
                self.refused[request.key] = ConflictError(CHANGED)
                continue
            change = BlockChange(request.key, block.first, block.text, request.text, request.extent)
            removal = None if request.extent is Extent.MEMORY else Removal.of(document, change)
            if request.listing:
                self._listings.append((document, request.key, request.listing))
            elif removal and request.shown in (None, removal.digest):
                for patch in removal.patches:
                    self.patches[patch.path].append(patch)
            elif request.extent is Extent.MEMORY or request.is_implied:
                changes.append(replace(change, extent=Extent.MEMORY))
            else:
                self.refused[request.key] = ConflictError(f"its {request.extent} has changed since you were shown it")
        self._changes.append((document, changes))

    def change_memories(self) -> None:
        """Plan the changes to single memories, but for those that have gone with a section or a note."""
        removals = {path: list(patches) for path, patches in self.patches.items()}
        for document, changes in self._changes:
            path = str(document.path)
            left = [change for change in changes if not _is_taken(change, removals.get(path, ()))]
            after, made = carry_out(document, left, self.refused)
            if made:
                self.patches[path].append(Patch.between(path, document.file, after.file.text))

    def add_listings(self) -> None:
        """Add each note's line to its index, after all else that is done to that."""
        for note, key, entry in self._listings:
            try:
                alone = add_to_index(note, entry)
                text = _combined(self.patches[alone.path]) if alone.path in self.patches else alone.before.text
                listed = append_entry(Document(Path(alone.path), replace(alone.before, text=text), None), entry)
            except MemtendError as error:
                self.refused[key] = error
                continue
            self.patches[alone.path] = [Patch.between(alone.path, alone.before, listed.after.text)]


def _is_taken(change: BlockChange, patches: Iterable[Patch]) -> bool:
    return any(patch.first <= change.line < patch.end for patch in patches)


def _combined(patches: Sequence[Patch]) -> str:
    """The text after several patches that were each planned on the same file. Two may remove the same line."""
    if len(patches) == 1:
        return patches[0].after.text
    lines = split_lines(patches[0].before.text)
    removed: set[int] = set()
    added: dict[int, list[str]] = {}  # by the line that they go above
    for patch in patches:
        matcher = SequenceMatcher(None, patch.old_lines, patch.lines, autojunk=False)
        for tag, first, end, new_first, new_end in matcher.get_opcodes():
            if tag != "equal":
                removed.update(range(patch.first + first, patch.first + end))
                added.setdefault(patch.first + first, []).extend(patch.lines[new_first:new_end])
    pieces = []
    for number, line in enumerate([*lines, ""]):
        pieces += added.get(number, [])
        if number not in removed:
            pieces.append(line)
    return "".join(pieces)


def _file_diff(patches: Sequence[Patch], root: Path) -> str:
    """One file's part of the patch. It is made from the bytes, so that line ends and a byte order mark stay."""
    path, file = Path(patches[0].path), patches[0].before
    deletes = any(patch.deletes for patch in patches)
    before = file.to_bytes()
    after = b"" if deletes else replace(file, text=_combined(patches)).to_bytes()
    if before == after:
        return ""
    name = path.relative_to(root).as_posix()
    old, new = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    header = f"diff --git {old} {new}\n"
    if deletes:
        header += f"deleted file mode {'100755' if path.stat().st_mode & 0o100 else '100644'}\n"
    if file.encoding != "utf-8":  # the patch itself is UTF-8, wherever it is printed or pasted
        return header + _binary_hunk(before, None if deletes else after, root)
    end = "\t" if " " in name else ""  # as git marks where such a name ends
    header += f"--- {old}{end}\n+++ {'/dev/null' if deletes else new + end}\n"
    return header + _text_hunks(before, after)


def _text_hunks(before: bytes, after: bytes) -> str:
    # To git only a line feed ends a line.
    _, _, *lines = diff_bytes(unified_diff, BytesIO(before).readlines(), BytesIO(after).readlines())
    marked = (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return b"".join(marked).decode()


def _binary_hunk(before: bytes, after: bytes | None, root: Path) -> str:
    git = Git.containing(root)
    algorithm = git.run("rev-parse", "--show-object-format").strip() if git else "sha1"

    def blob_id(content: bytes) -> str:
        return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()

    old = blob_id(before)
    new = "0" * len(old) if after is None else blob_id(after)
    return f"index {old}..{new}\nGIT binary patch\n{_literal(after or b'')}{_literal(before)}"


def _literal(content: bytes) -> str:
    """A whole file in git's binary form: deflated, in base 85, with a letter for each line's length."""
    packed = zlib.compress(content)
    lines = [f"literal {len(content)}"]
    for start in range(0, len(packed), len(_LENGTHS)):
        piece = packed[start : start + len(_LENGTHS)]
        lines.append(_LENGTHS[len(piece) - 1] + base64.b85encode(piece, pad=True).decode())
    return "\n".join(lines) + "\n\n"


def _quoted(name: str) -> str:
    """A name as git's headers spell it, so that none can end its line or start another."""
    if name.isprintable() and not {'"', "\\"} & set(name):
        return name
    spelt = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in os.fsencode(name))
    return f'"{"".join(spelt)}"'
