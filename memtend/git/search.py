"""Searches a repository's present code and configuration for whole words."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from memtend.code.languages import is_source, without_prose
from memtend.git.revision import Revision

_WORD_BYTES = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_HYPHENATED_BYTES = _WORD_BYTES[: ord("-")] + b"-" + _WORD_BYTES[ord("-") + 1 :]
_FEW_WORDS = 12  # up to here, searching for each is faster than splitting a file into words


class SourceSearch:
    """Finds words in the code as it is now, and remembers the answers."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._code: dict[str, str] = {}
        self._found: dict[str, list[str]] = {}

    @cached_property
    def files(self) -> list[str]:
        """The project's own code and configuration, tests included. Docs, lock files and vendored code are not."""
        return sorted(filter(is_source, self._revision.paths.files))

    def code(self, file: str) -> str:
        """Return a file's text without its comments and docstrings."""
        if file not in self._code:
            self._code[file] = without_prose(file, self._revision.read(file))
        return self._code[file]

    def mentioning(self, words: Collection[str]) -> dict[str, list[str]]:
        """Return, for each word, the files that have it whole. Each call reads every file, so ask for all at once."""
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
            spelling = word.encode()
            longest_part = max(words_in(spelling), key=len, default=b" ")
            by_part[longest_part].append((word, spelling))
        wanted = set(by_part)
        is_split = len(wanted) > _FEW_WORDS
        for file, content in self._revision.contents(self.files):
            parts = wanted.intersection(words_in(content)) if is_split else wanted
            for part in parts:
                for word, spelling in by_part[part]:
                    if (is_split and spelling == part) or _has_whole_word(spelling, content):
                        yield word, file


def words_in(content: bytes, *, hyphens: bool = False) -> list[bytes]:
    """Return the ASCII words of a text. With `hyphens`, `dry-run` is one word."""
    if hyphens:
        return content.replace(b"->", b" ").translate(_HYPHENATED_BYTES).split()
    return content.translate(_WORD_BYTES).split()


def _has_whole_word(word: bytes, content: bytes) -> bool:
    start = content.find(word)
    while start >= 0:
        end = start + len(word)
        if not words_in(content[max(0, start - 1) : start] + content[end : end + 1]):
            return True
        start = content.find(word, end)
    return False
