"""Searches a repository's present code and configuration for whole words."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from memtend.code.languages import is_source, without_prose

if TYPE_CHECKING:
    from memtend.git.snapshot import Snapshot

_WORD_BYTES = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_HYPHENATED_BYTES = _WORD_BYTES[: ord("-")] + b"-" + _WORD_BYTES[ord("-") + 1 :]
_FEW_WORDS = 12  # up to here, searching for each is faster than splitting a file into words


class SourceSearch:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._code: dict[str, str] = {}
        self._found: dict[str, list[str]] = {}

    @cached_property
    def files(self) -> list[str]:
        """The project's own code and configuration, tests included. Docs, lock files and vendored code are not."""
        return sorted(filter(is_source, self._snapshot.paths.files))

    def code(self, file: str) -> str:
        """A file's text without its comments and docstrings."""
        if file not in self._code:
            self._code[file] = without_prose(file, self._snapshot.read(file))
        return self._code[file]

    def mentioning(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each word, the files in which it stands, not as part of a longer identifier. Ask for all at once."""
        if new := set(words) - self._found.keys():
            found: dict[str, list[str]] = {word: [] for word in new}
            for word, file in self._search(new):
                found[word].append(file)
            self._found |= found
        return {word: self._found[word] for word in words}

    def _search(self, words: set[str]) -> Iterator[tuple[str, str]]:
        """A word such as `dry-run` is looked up by its longest part, and then confirmed."""
        by_part: dict[bytes, list[tuple[str, bytes]]] = defaultdict(list)
        for word in words:
            by_part[max(words_in(word.encode()), key=len, default=b" ")].append((word, word.encode()))
        wanted = set(by_part)
        is_split = len(wanted) > _FEW_WORDS
        for file, content in self._snapshot.contents(self.files):
            for part in wanted.intersection(words_in(content)) if is_split else wanted:
                for word, spelling in by_part[part]:
                    if (is_split and spelling == part) or _stands_in(spelling, content):
                        yield word, file


def words_in(content: bytes, *, hyphens: bool = False) -> list[bytes]:
    """The ASCII words of a text. With `hyphens`, `dry-run` is one word."""
    if hyphens:
        return content.replace(b"->", b" ").translate(_HYPHENATED_BYTES).split()
    return content.translate(_WORD_BYTES).split()


def _stands_in(word: bytes, content: bytes) -> bool:
    start = content.find(word)
    while start >= 0:
        end = start + len(word)
        if not words_in(content[max(0, start - 1) : start] + content[end : end + 1]):
            return True
        start = content.find(word, end)
    return False
