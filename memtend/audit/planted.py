"""The made-up facts that a subject with its own memory has been told, and has not been reset from."""

from collections.abc import Iterable
from pathlib import Path

from memtend.text.atomic import write_atomically
from memtend.text.files import TextFile

FILE = "planted.txt"


class PlantedFacts:
    """Kept on disk before each conversation, so that the list is whole even after a kill."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE
        self.lines = dict.fromkeys(TextFile.read(self.file).text.splitlines() if self.file.exists() else ())

    def add(self, subject: str, facts: Iterable[str]) -> None:
        self._save(self.lines | dict.fromkeys(f"{subject}\t{' '.join(fact.split())}" for fact in facts))

    def clear(self, subject: str) -> None:
        self._save({line: None for line in self.lines if not line.startswith(f"{subject}\t")})

    def to_json(self) -> list[dict[str, str]]:
        return [dict(zip(("subject", "fact"), line.split("\t", 1), strict=False)) for line in self.lines]

    def _save(self, lines: dict[str, None]) -> None:
        if lines != self.lines:
            self.lines = lines
            write_atomically(self.file, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
