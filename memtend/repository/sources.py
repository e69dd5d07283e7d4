"""Searches a repository's code, as it is and as it was, for whole words."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from memtend.repository.history import Commit
from memtend.repository.languages import is_code, is_config, is_foreign, without_prose
from memtend.repository.past import Loss

if TYPE_CHECKING:
    from memtend.repository.snapshot import Snapshot

# Given a file's path, its text and a word: does the file say what the caller is looking for?
Says = Callable[[str, str, str], bool]

_WORD_BYTES = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))
_FEW_WORDS = 12  # up to here, searching for each is faster than splitting a file into words


class Sources:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._code: dict[str, str] = {}

    @cached_property
    def files(self) -> list[str]:
        """The project's own code and configuration, tests included. Docs, lock files and vendored code are not."""
        return sorted(f for f in self._snapshot.paths.files if (is_code(f) or is_config(f)) and not is_foreign(f))

    def code(self, file: str) -> str:
        """A file's text without its comments and docstrings."""
        if file not in self._code:
            self._code[file] = without_prose(file, self._snapshot.read(file))
        return self._code[file]

    def mentioning(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each word, the files in which it stands, not as part of a longer identifier. Ask for all at once."""
        found: dict[str, list[str]] = defaultdict(list)
        find = _finder(words)
        for file, content in self._snapshot.contents(self.files) if words else ():
            for word in find(content):
                found[word].append(file)
        return found

    def formerly(self, words: Collection[str], says: Says, likely: Iterable[int] = ()) -> dict[str, Loss]:
        """For words that no code says now: the change that removed each. Ask for all at once.

        `likely` gives positions in the history at which they probably held. A long history is sampled.
        """
        losses: dict[str, Loss] = {}
        find = _finder(words)
        for (commit, path), content in self._snapshot.past.survey(self._files_ever, likely) if words else ():
            for word in [word for word in find(content) if word not in losses]:
                if says(path, content.decode("utf-8", "replace"), word) and (
                    loss := self._loss(path, word, says, commit)
                ):
                    losses[word] = loss
            if len(losses) == len(words):
                break
        return losses

    def _loss(self, path: str, word: str, says: Says, start: Commit) -> Loss | None:
        """If the file only moved, the word was lost later, under the file's next name."""
        loss = None

        def holds(text: str) -> bool:
            return word in text and says(path, text, word)

        while found := self._snapshot.past.loss(path, holds, start):
            loss = found
            moved = self._snapshot.past.moved(found)
            if moved is None or moved.commit == start:
                break
            path, start = moved.path, moved.commit
        return loss

    @cached_property
    def _files_ever(self) -> list[str]:
        return sorted(file for file in self._snapshot.history.paths.files if is_code(file) and not is_foreign(file))


def _finder(words: Collection[str]) -> Callable[[bytes], list[str]]:
    """A word such as `dry-run` is looked up by its longest part, then confirmed."""
    by_part: dict[bytes, list[str]] = defaultdict(list)
    for word in words:
        by_part[max(word.encode().translate(_WORD_BYTES).split(), key=len, default=b" ")].append(word)
    wanted = set(by_part)

    def find(content: bytes) -> list[str]:
        if len(by_part) > _FEW_WORDS:
            parts = sorted(wanted.intersection(content.translate(_WORD_BYTES).split()))
            return [w for part in parts for w in by_part[part] if w.encode() == part or _stands_in(w.encode(), content)]
        return [word for word in words if _stands_in(word.encode(), content)]

    return find


def _stands_in(word: bytes, content: bytes) -> bool:
    start = content.find(word)
    while start >= 0:
        end = start + len(word)
        if not (content[max(0, start - 1) : start] + content[end : end + 1]).translate(_WORD_BYTES).strip():
            return True
        start = content.find(word, end)
    return False
