"""Reads every memory that a run was pointed at. One bad file does not stop the rest."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memtend.errors import MemtendError, TransientError
from memtend.git import Git
from memtend.memory import Form
from memtend.stores.base import LoadResult
from memtend.stores.markdown import discovery, swapping
from memtend.stores.markdown.document import Document
from memtend.targets import Target
from memtend.text.wording import count

MAX_IMPORT_HOPS = 4  # as in Claude Code

_IMPORT = re.compile(r"(?<![^\s(*])@((?:[\w./~-]|\\ )*[\w-])")
_CODE_SPAN = re.compile(r"`[^`]*`")


def load(targets: Sequence[Target], into: LoadResult | None = None) -> LoadResult:
    loaded = into or LoadResult()
    for target in targets:
        before = len(loaded.problems) + len(loaded.notices)
        try:
            found = _Loader(target, loaded).load()
        except TransientError:
            raise
        except MemtendError as error:
            loaded.problems.append(str(error))
            continue
        if not found and len(loaded.problems) + len(loaded.notices) == before:
            is_subfolder = target.repository and target.repository in target.path.parents
            hint = (
                f"For the whole repository, name {target.repository}." if is_subfolder else "Name any folder of notes."
            )
            loaded.notices.append(
                f"no memories found in {target.path}: no CLAUDE.md, AGENTS.md or the like holds any. {hint}"
            )
    return loaded


class _Loader:
    def __init__(self, target: Target, loaded: LoadResult) -> None:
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
        for file in dict.fromkeys(files):
            if (self._repository, Path(os.path.realpath(file))) not in self._loaded.files:
                self._loaded.notices.append(
                    f"skipped {file}: it is over {MAX_IMPORT_HOPS} imports away. Name it to check it."
                )
        return found

    def _files(self) -> list[Path]:
        path, root = self._target.path, self._target.repository
        if not path.is_dir():
            return [path]
        self._loaded.folders.add((self._repository, path))
        if not root or not path.is_relative_to(root) or not (path == root or discovery.is_project(path)):
            return discovery.files_of_notes(path, self._report)
        git = Git(root)
        files = self._on_disk(git, discovery.files_of_project(git, path, self._target.settings.include, self._report))
        if path == root and (notes := discovery.auto_memory_folder(git).resolve()).is_dir():
            self._bounds.append(notes)
            self._loaded.folders.add((self._repository, notes))
            files += discovery.files_of_notes(notes, self._report)
        return files

    def _on_disk(self, git: Git, files: list[Path]) -> list[Path]:
        absent = {file for file in files if "\ufffd" not in str(file) and not os.path.lexists(file)}
        if absent and (sparse := absent & {git.root / name for name in git.left_out()}):
            self._loaded.notices.append(f"skipped {count(len(sparse), 'file')} outside the sparse checkout {git.root}")
        return [file for file in files if file not in absent]

    def _is_excluded(self, file: Path) -> bool:
        base = next((folder for folder in reversed(self._bounds) if file.is_relative_to(folder)), None)
        return base is not None and self._excluded(file.relative_to(base).as_posix())

    def _read(self, file: Path) -> Document | None:
        real = Path(os.path.realpath(file))
        if (self._repository, real) in self._loaded.files:
            return None
        if ".git" in map(str.lower, real.parts) or not any(real.is_relative_to(folder) for folder in self._bounds):
            self._loaded.notices.append(
                f"skipped {file}: it leads outside the chosen folders. To check it, name it and give --repo."
            )
            return None
        if real.is_dir():  # a link to a folder that is read under its own name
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
        if note := document.file.note(real):
            self._loaded.notices.append(note)
        if os.path.lexists(rescued := swapping.rescued(real)):
            self._loaded.problems.append(
                f"another program wrote to {real} just as memtend did, and its version is in {rescued.name}, "
                "or in several of such a name. Copy back what is missing, and delete them."
            )
        for memory in document.memories:
            self._loaded.add(memory)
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
