"""A MEMORY.md of our own, loaded as Claude Code loads one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from memtend.audit.scratch.base import ScopeLease, filled
from memtend.files import FileError, TextFile, split_lines, write_atomically
from memtend.stores.markdown.document import Document

LOADED_LINES = 200
LOADED_BYTES = 25_000


class MarkdownScopes:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        """The options name the user's own files, which play no part."""

    def scratch(self, claim: ScopeLease) -> "MarkdownScratch":
        return MarkdownScratch(claim.folder / "MEMORY.md")

    def close(self) -> None:
        pass


class MarkdownScratch:
    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, memories: Sequence[str]) -> list[str]:
        items = "".join(f"- {'  '.join(split_lines(text))}\n" for text in filled(memories))
        write_atomically(self._file, (self._text() + items.replace("\0", "\ufffd")).encode())
        return self._memories(self._text())

    def search(self, query: str) -> list[str]:
        """There is no search: the top of the file is in the prompt, whatever is asked."""
        top = "".join(split_lines(self._text())[:LOADED_LINES])
        return self._memories(top.encode()[:LOADED_BYTES].decode(errors="ignore"))

    def clean_up(self) -> None:
        try:
            self._file.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(f"cannot delete {self._file}: {error.strerror}") from error

    def _text(self) -> str:
        return TextFile.read(self._file).text if self._file.exists() else ""

    def _memories(self, text: str) -> list[str]:
        return [memory.text for memory in Document(self._file, TextFile(text), None).memories]
