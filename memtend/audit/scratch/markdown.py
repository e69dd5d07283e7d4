"""A MEMORY.md of our own, loaded as Claude Code loads one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from memtend.audit.scratch.base import ScopeLease, sendable_memories
from memtend.files import FileError, TextFile, split_lines, write_atomically
from memtend.stores.markdown.document import Document

_LOADED_LINES = 200
_LOADED_BYTES = 25_000


class MarkdownScopes:
    """Gives each trial a file in its lease's folder."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        """Ignore the options: they name the user's own files."""

    def scratch(self, lease: ScopeLease) -> "MarkdownScratch":
        return MarkdownScratch(lease.folder / "MEMORY.md")

    def close(self) -> None:
        pass


class MarkdownScratch:
    """One trial's MEMORY.md."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, memories: Sequence[str]) -> list[str]:
        items = "".join(f"- {'  '.join(split_lines(text))}\n" for text in sendable_memories(memories))
        write_atomically(self._file, (self._text() + items.replace("\0", "\ufffd")).encode())
        return self._memories(self._text())

    def search(self, query: str) -> list[str]:
        """Return the top of the file, which is in an agent's prompt whatever is asked."""
        top = "".join(split_lines(self._text())[:_LOADED_LINES])
        return self._memories(top.encode()[:_LOADED_BYTES].decode(errors="ignore"))

    def clean_up(self) -> None:
        try:
            self._file.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(f"cannot delete {self._file}: {error.strerror}") from error

    def _text(self) -> str:
        return TextFile.read(self._file).text if self._file.exists() else ""

    def _memories(self, text: str) -> list[str]:
        return [memory.text for memory in Document(self._file, TextFile(text), None).memories]
