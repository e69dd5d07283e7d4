"""Reads every memory that a run was pointed at. One bad file does not stop the rest."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memtend.errors import MemtendError, PassingFault
from memtend.memory import Form, Memory
from memtend.repository import Git
from memtend.stores.markdown import discovery
from memtend.stores.markdown.document import Document
from memtend.targets import Target

MAX_MEMORY_CHARACTERS = 32_000
MAX_IMPORT_HOPS = 4  # as in Claude Code

_IMPORT = re.compile(r"(?<![^\s(*])@((?:[\w./~-]|\\ )*[\w-])")
_CODE_SPAN = re.compile(r"`[^`]*`")


class Loaded:
    """No dataclass, or Prefect would search every memory in it for futures each time it is passed."""

    def __init__(self) -> None:
        self.memories: list[Memory] = []
        self.problems: list[str] = []
        self.notices: list[str] = []
        self.files: set[tuple[str | None, Path]] = set()  # read, with their repository
        self.folders: set[tuple[str | None, Path]] = set()  # searched, likewise

    def covers(self, memory: Memory) -> bool:
        """Whether this run would have found the memory, if it were still there."""
        return self.covers_file(memory.repository, Path(memory.source))

    def covers_file(self, repository: str | None, file: Path) -> bool:
        if os.path.lexists(file):
            return (repository, file) in self.files
        return any((repository, folder) in self.folders for folder in file.parents)

    def drop_outside_memories(self) -> None:
        """Leave only what is kept inside its repository."""
        self.memories = [memory for memory in self.memories if memory.path_in_repository]
        self.files = {(root, file) for root, file in self.files if root and file.is_relative_to(root)}


def load(targets: Sequence[Target]) -> Loaded:
    loaded = Loaded()
    for target in targets:
        before = len(loaded.problems)
        try:
            found = _Loader(target, loaded).load()
        except PassingFault:
            raise
        except MemtendError as error:
            loaded.problems.append(str(error))
            continue
        if not found and len(loaded.problems) == before:
            is_subfolder = target.repository and target.repository in target.path.parents
            hint = (
                f"For the whole repository, name {target.repository}." if is_subfolder else "Name any folder of notes."
            )
            loaded.notices.append(f"no memories found in {target.path}: no CLAUDE.md, AGENTS.md or the like. {hint}")
    return loaded


class _Loader:
    def __init__(self, target: Target, loaded: Loaded) -> None:
        self._target = target
        self._loaded = loaded
        self._repository = target.repository_key
        self._excluded = discovery.matcher(target.settings.exclude)
        # Links and imports may lead anywhere in these folders, and nowhere else.
        self._bounds = [target.path if target.path.is_dir() else target.path.parent]
        self._bounds += [target.repository] if target.repository else []

    def load(self) -> bool:
        """Whether there was anything to read."""
        files = [file for file in self._files() if not self._is_excluded(file)]
        found = False
        for _ in range(MAX_IMPORT_HOPS + 1):
            found |= any((self._repository, file) in self._loaded.files for file in files)
            documents = [document for file in files if (document := self._read(file))]
            found |= any(document.memories for document in documents)
            files = [file for document in documents for file in _imports(document) if not self._is_excluded(file)]
        return found

    def _files(self) -> list[Path]:
        path, root = self._target.path, self._target.repository
        if not path.is_dir():
            return [path]
        self._loaded.folders.add((self._repository, path))
        if not root or not path.is_relative_to(root) or not (path == root or discovery.is_project(path)):
            return discovery.files_of_notes(path, self._report)
        git = Git(root)
        files = discovery.files_of_project(git, path, self._target.settings.include, self._report)
        if path == root and (notes := discovery.auto_memory_folder(git).resolve()).is_dir():
            self._bounds.append(notes)
            self._loaded.folders.add((self._repository, notes))
            files += discovery.files_of_notes(notes, self._report)
        return files

    def _is_excluded(self, file: Path) -> bool:
        base = next((folder for folder in reversed(self._bounds) if file.is_relative_to(folder)), None)
        return base is not None and self._excluded(file.relative_to(base).as_posix())

    def _read(self, file: Path) -> Document | None:
        real = Path(os.path.realpath(file))
        if (self._repository, real) in self._loaded.files:
            return None
        if ".git" in real.parts or not any(real.is_relative_to(folder) for folder in self._bounds):
            self._loaded.notices.append(f"skipped {file}: it leads outside the chosen folders. Name it to check it.")
            return None
        if re.search("[\ud800-\udfff\ufffd]", str(real)):
            self._loaded.problems.append(f"cannot read {str(file)!a}: its name is not UTF-8; rename it")
            return None
        try:
            document = Document.read(real, self._repository)
        except MemtendError as error:
            self._loaded.problems.append(str(error) if real == file else f"{error} (linked from {file})")
            return None
        self._loaded.files.add((self._repository, real))
        for memory in document.memories:
            if len(memory.text) <= MAX_MEMORY_CHARACTERS or memory.ignored:
                self._loaded.memories.append(memory)
            else:
                self._loaded.problems.append(
                    f"{memory.place} was not checked: it is one block of over {MAX_MEMORY_CHARACTERS:,} characters"
                )
        return document

    def _report(self, error: OSError) -> None:
        self._loaded.problems.append(f"cannot read {error.filename}: {error.strerror}")


def _imports(document: Document) -> Iterator[Path]:
    """The notes that a file pulls in with `@path`. Imported source code and manifests are not memories."""
    for memory in document.memories:
        if "@" not in memory.text or memory.form in (Form.LINE, Form.ENTRY, Form.CODE):
            continue
        for written in _IMPORT.findall(_CODE_SPAN.sub(" ", memory.text)):
            file = document.path.parent / os.path.expanduser(written.replace("\\ ", " "))
            is_note = file.suffix.lower() in (".md", ".mdc", ".markdown") or file.name.endswith(("README", "rules"))
            if is_note and os.path.isfile(file):
                yield Path(os.path.normpath(file))
