"""Finds the files that hold an agent's memories, and loads them. One bad file does not stop the rest."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from memtend.errors import MemtendError, TransientError
from memtend.git import Git
from memtend.models import Form
from memtend.stores import agents
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.base import LoadResult
from memtend.stores.markdown import swap
from memtend.stores.markdown.document import Document
from memtend.stores.targets import Target
from memtend.text import count

_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Gemfile", "pom.xml", "build.gradle")

_MAX_IMPORT_HOPS = 4  # as in Claude Code

_IMPORT = re.compile(r"(?<![^\s(*])@((?:[\w./~-]|\\ )*[\w-])")
_CODE_SPAN = re.compile(r"`[^`]*`")


def load(targets: Sequence[Target], into: LoadResult | None = None) -> LoadResult:
    """Read every memory in the targets, into a new result or the one given."""
    loaded = into or LoadResult()
    homes = AgentHomes()
    for target in targets:
        before = len(loaded.problems) + len(loaded.notices)
        try:
            found = _Loader(target, loaded, homes).load()
        except TransientError:
            raise
        except MemtendError as error:
            loaded.problems.append(str(error))
            continue
        if not found and len(loaded.problems) + len(loaded.notices) == before:
            if target.repository and target.repository in target.path.parents:
                hint = f"For the whole repository, name {target.repository}."
            else:
                hint = "Name any folder of notes."
            loaded.notices.append(
                f"no memories found in {target.path}: no CLAUDE.md, AGENTS.md or the like holds any. {hint}"
            )
    loaded.notices += dict.fromkeys(homes.notices)
    loaded.files |= {(None, file) for file in homes.consulted}
    return loaded


class _Loader:
    """Loads the files of one target, and the files that they import."""

    def __init__(self, target: Target, loaded: LoadResult, homes: AgentHomes) -> None:
        self._target = target
        self._homes = homes
        self._loaded = loaded
        self._repository = target.repository_key
        self._excluded = _matcher(target.settings.exclude)
        # Links and imports may lead anywhere in these folders, and nowhere else.
        self._bounds = [target.path if target.path.is_dir() else target.path.parent]
        self._bounds += [target.repository] if target.repository else []

    def load(self) -> bool:
        """Load them all, and return whether there was anything to read."""
        files = [file for file in self._files() if not self._is_excluded(file)]
        found = False
        for _ in range(_MAX_IMPORT_HOPS + 1):
            found |= any((self._repository, file) in self._loaded.files for file in files)
            documents = list(filter(None, map(self._read, files)))
            found |= any(document.memories for document in documents)
            files = []
            for document in documents:
                files += [file for file in _imports(document) if not self._is_excluded(file)]
        for file in dict.fromkeys(files):
            if (self._repository, Path(os.path.realpath(file))) not in self._loaded.files:
                self._loaded.notices.append(
                    f"skipped {file}: it is over {_MAX_IMPORT_HOPS} imports away. Name it to check it."
                )
        return found

    def _files(self) -> list[Path]:
        path, root = self._target.path, self._target.repository
        if not path.is_dir():
            return [path]
        self._loaded.folders.add((self._repository, path))
        if not root or not path.is_relative_to(root) or not (path == root or _is_project(path)):
            return self._files_of_notes(path)
        git = Git(root)
        files = self._on_disk(git, self._files_of_project(git, path))
        self._homes.note_moved_auto_memory(root)
        for folder in self._homes.notes_folders(git):
            notes = Path(os.path.realpath(folder))
            self._loaded.folders.add((self._repository, notes))
            if os.path.isdir(notes):  # noqa: PTH112 (Path.is_dir may raise)
                self._bounds.append(notes)
                files += self._files_of_notes(notes)
        return files

    def _files_of_notes(self, folder: Path) -> list[Path]:
        return sorted(file for file in self._walk(folder) if _is_among_notes(file))

    def _files_of_project(self, git: Git, folder: Path) -> list[Path]:
        """The instruction files and memory folders that serve a folder, whether tracked, untracked or ignored.

        They are at any depth below it, or in a folder above. A tracked file need not be on disk. A link to a folder
        outside the repository is given unopened.
        """
        package = "" if folder == git.root else f"{folder.relative_to(git.root).as_posix()}/"
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        names = git.records(*listing, "--cached") + git.records(*listing, "--ignored", "--directory")
        if package:
            names = [name for name in names if name.startswith(package) or _serves(name, package)]
        # Git names an ignored folder or a link to one, but not what is in it.
        folders = {name for name in names if agents.is_in_agent_folder(name) and (git.root / name).is_dir()}
        leading_out = {name for name in folders if not (git.root / name).resolve().is_relative_to(git.root)}
        for name in sorted(folders - leading_out):
            names += (file.relative_to(git.root).as_posix() for file in self._walk(git.root / name))

        included = _matcher(self._target.settings.include)
        chosen = {name for name in names if included(name) and agents.is_note(name)}
        own = {name for name in names if not agents.is_third_party(name.removeprefix(package))}
        # The folder that the user named is not third-party, wherever it is.
        visible = package if agents.is_third_party(package) else ""
        chosen |= {name for name in own if agents.is_memory_file(name.removeprefix(visible))}
        above = [each for each in (folder, *folder.parents) if each.is_relative_to(git.root)]
        for agent in agents.AGENTS:
            chosen |= _companions(agent, chosen) & own
            chosen |= _named_in_settings(agent, self._homes.file_names(agent, above), own)
        return [git.root / name for name in sorted(chosen | leading_out)]

    def _walk(self, top: Path) -> Iterator[Path]:
        for folder, subfolders, files in os.walk(top, onerror=self._report):
            self._loaded.folders.add((self._repository, Path(folder)))
            subfolders[:] = [
                name
                for name in subfolders
                if name not in (".git", ".obsidian", ".trash") and not agents.is_third_party(f"{name}/")
            ]
            yield from (Path(folder, name) for name in files)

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
        rescued = swap.rescue_path(real)
        if os.path.lexists(rescued):
            self._loaded.problems.append(
                f"another program wrote to {real} just as memtend did, and its version is in {rescued.name}, "
                "or in several of such a name. Copy back what is missing, and delete them."
            )
        for memory in document.memories:
            self._loaded.add(memory)
        return document

    def _report(self, error: OSError) -> None:
        self._loaded.problems.append(f"cannot read {error.filename}: {error.strerror}")


def _is_project(folder: Path) -> bool:
    """Whether a folder inside a repository is a package with its own instructions, or holds notes."""
    marks = (*_MANIFESTS, "CLAUDE.md", "AGENTS.md", "GEMINI.md", ".claude", ".cursor", ".serena")
    return any((folder / mark).exists() for mark in marks)


def _serves(name: str, package: str) -> bool:
    """Whether an agent that works in the package would read this file, if it is a memory file."""
    return package.startswith(agents.folder_served_by(name))


def _is_among_notes(file: Path) -> bool:
    return agents.is_note(file.name) or agents.is_memory_file(f"{file.parent.name}/{file.name}")


def _companions(agent: agents.Agent, chosen: set[str]) -> set[str]:
    """The names that an agent's companion files would have, beside the files that are already chosen."""
    names = set()
    for file in map(PurePosixPath, chosen) if agent.companions else ():
        if file.name == agent.files.split()[0]:
            names |= {str(file.with_name(companion)) for companion in agent.companions.split()}
    return names


def _named_in_settings(agent: agents.Agent, wanted: list[str], names: set[str]) -> set[str]:
    """The repository's files that have one of the wanted names. They come from its listing, so none is outside it."""
    found = set()
    for ending in set(wanted):
        for name in (name for name in names if f"/{name}".endswith(f"/{ending}")):
            usual = {name.removesuffix(ending) + file for file in agent.files.split()}
            if not (agent.are_fallbacks and usual & names):
                found.add(name)
    return found


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Return a function that matches paths against patterns written as in .gitignore."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # slow to import, and seldom needed

    return GitIgnoreSpec.from_lines(patterns).match_file


def _imports(document: Document) -> Iterator[Path]:
    """The notes that a file pulls in with `@path`. Imported source code and manifests are not memories."""
    for memory in document.memories:
        if "@" not in memory.text or memory.form in (Form.LINE, Form.ENTRY, Form.CODE):
            continue
        for written in _IMPORT.findall(_CODE_SPAN.sub(" ", memory.text)):
            file = document.path.parent / os.path.expanduser(written.replace("\\ ", " "))
            is_note = agents.is_note(file.name) or file.name.endswith(("README", "rules"))
            if is_note and os.path.isfile(file):
                yield Path(os.path.normpath(file))
