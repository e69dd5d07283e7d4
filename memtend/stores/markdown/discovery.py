"""Finds the files that hold an agent's memories, and loads them. One bad file does not stop the rest."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from memtend.errors import MemtendError, TransientError
from memtend.git import Git
from memtend.models import Form, Memory
from memtend.stores import agents
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.base import EVERY_REPOSITORY, LoadResult
from memtend.stores.markdown import swap
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.sections import repositories_of
from memtend.stores.projects import Projects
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
    # Shared files come last, so that no memory is loaded twice if one of them is also a target by itself.
    for target in sorted(targets, key=lambda target: target.shared is not None):
        loaded.problems += target.problems
        loaded.notices += target.notices
        before = len(loaded.problems) + len(loaded.notices)
        try:
            found = (_SharedLoader if target.shared else _Loader)(target, loaded, homes).load()
        except TransientError:
            raise
        except MemtendError as error:
            loaded.problems.append(str(error))
            continue
        except OSError as error:
            loaded.problems.append(f"cannot read {error.filename or target.path}: {error.strerror}")
            continue
        if not found and not target.was_found and len(loaded.problems) + len(loaded.notices) == before:
            if target.repository and target.repository in target.path.parents:
                hint = f"For the whole repository, name {target.repository}."
            else:
                hint = "Name any folder of notes."
            loaded.notices.append(
                f"no memories found in {target.path}: no CLAUDE.md, AGENTS.md or the like holds any. {hint}"
            )
    searched = sum(target.was_found and not target.shared for target in targets)
    if searched and not loaded.memories:
        loaded.notices.append(f"no memories found in the {count(searched, 'repository', 'repositories')} searched")
    loaded.notices += [notice for notice in dict.fromkeys(homes.notices) if notice not in loaded.notices]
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
        # A repository of dotfiles may hold the user-level files, which do not speak of it.
        self._left_out = _real_paths(homes.user_places()) if target.was_found else []

    def load(self) -> bool:
        """Load them all, and return whether there was anything to read."""
        files = [file for file in self._files() if not self._is_excluded(file) and not self._is_left_out(file)]
        found = False
        for _ in range(_MAX_IMPORT_HOPS + 1):
            found |= any((self._repository, file) in self._loaded.files for file in files)
            documents = list(filter(None, map(self._read, files)))
            found |= any(document.memories for document in documents)
            files = []
            for document in documents:
                files += [file for file in self._imports(document) if not self._is_excluded(file)]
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
        for folder in self._homes.notes_folders(git, common=not self._target.was_found):
            notes = Path(os.path.realpath(folder))
            self._loaded.folders.add((self._repository, notes))
            if os.path.isdir(notes):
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
        folders |= {name for name in names if name.endswith("/") and agents.is_folder_of_files(name)}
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

    def _is_left_out(self, file: Path) -> bool:
        return bool(self._left_out) and any(map(Path(os.path.realpath(file)).is_relative_to, self._left_out))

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
        self._add(document)
        return document

    def _add(self, document: Document) -> None:
        for memory in document.memories:
            self._loaded.add(memory)

    def _imports(self, document: Document) -> Iterator[Path]:
        for memory in document.memories:
            yield from _imported_by(memory)

    def _report(self, error: OSError) -> None:
        self._loaded.problems.append(f"cannot read {error.filename}: {error.strerror}")


class _SharedLoader(_Loader):
    """Loads files that serve many repositories, and gives each memory the one that its section names."""

    def __init__(self, target: Target, loaded: LoadResult, homes: AgentHomes) -> None:
        super().__init__(target, loaded, homes)
        assert target.shared is not None
        self._shared = target.shared
        self._repository = target.repository_key or EVERY_REPOSITORY
        self._bounds = [Path.home().resolve()]  # the user's own files may import from anywhere at home
        self._left_out = _real_paths(homes.unread())
        self._importers: dict[Path, Path | None] = {}  # the repository of the section that imports each file
        self._roots: dict[Path, list[Path | None]] = {}  # of each file's memories

    def load(self) -> bool:
        found = super().load()
        if self._target.repository:
            return True  # most repositories have no such section
        unnamed = {file: roots.count(None) for file, roots in self._roots.items() if None in roots}
        if unnamed:
            where = next(iter(unnamed)) if len(unnamed) == 1 else count(len(unnamed), "file")
            self._loaded.notices.append(
                f"git did not check {count(sum(unnamed.values()), 'memory', 'memories')} in {where}: "
                "a section is checked only if it names one repository, as by a path in its heading"
            )
        return found

    def _files(self) -> list[Path]:
        files = []
        for place in self._shared.places:
            real = Path(os.path.realpath(place))
            if os.path.isfile(real):
                files.append(real)
                self._loaded.files |= {(self._repository, place)} if place != real else set()
            elif os.path.isdir(real):
                # The user's own links are followed, as the agents follow them.
                linked = [child for child in real.iterdir() if child.is_symlink() and child.is_dir()]
                for folder in (real, *_real_paths(linked)):
                    files += _real_paths(self._files_of_notes(folder))
            else:
                self._loaded.files.add((self._repository, real))
                self._loaded.folders.add((self._repository, real))
        self._bounds = [*dict.fromkeys(file.parent for file in files), *self._bounds]
        for file, reason in self._homes.unread().items() if self._target.repository is None else ():
            if any(file.parent in (place, place.parent) for place in self._shared.places):
                self._loaded.notices.append(f"skipped {file}: {reason}")
        # The user's own choice of a file or folder comes before the table's.
        self._left_out = [path for path in self._left_out if not self._target.path.is_relative_to(path)]
        return files

    def _add(self, document: Document) -> None:
        roots = repositories_of(document, self._projects, self._importers.get(document.path))
        self._roots[document.path] = roots
        for root in dict.fromkeys(roots):
            key = str(root) if root else None
            if self._target.repository and root != self._target.repository:
                continue
            if not self._target.repository and (key, document.path) in self._loaded.files:
                continue  # another target has taken the whole file for that repository
            for memory, its_root in zip(replace(document, repository=key).memories, roots, strict=True):
                if its_root == root:
                    self._loaded.add(memory)

    def _imports(self, document: Document) -> Iterator[Path]:
        for memory, root in zip(document.memories, self._roots[document.path], strict=True):
            for file in _imported_by(memory):
                self._importers.setdefault(Path(os.path.realpath(file)), root)
                yield file

    @cached_property
    def _projects(self) -> Projects:
        projects = Projects()
        if self._target.repository:
            projects.add(self._target.repository, as_it_is=True)
        # These lists change in every session, so they are kept out of the files that a result depends on.
        for folder in (*self._shared.projects, *AgentHomes().projects(thorough=False)):
            if os.path.lexists(folder):
                projects.add(folder)
        for name, entry in self._target.settings.repositories.items():
            if entry.path:
                projects.add(Path(entry.path).expanduser(), names=(name, *entry.aliases))
        return projects


def _real_paths(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]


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


def _imported_by(memory: Memory) -> Iterator[Path]:
    """The notes that a memory pulls in with `@path`. Imported source code and manifests are not memories."""
    if "@" not in memory.text or memory.form in (Form.LINE, Form.ENTRY, Form.CODE):
        return
    for written in _IMPORT.findall(_CODE_SPAN.sub(" ", memory.text)):
        file = Path(memory.source).parent / os.path.expanduser(written.replace("\\ ", " "))
        is_note = agents.is_note(file.name) or file.name.endswith(("README", "rules"))
        if is_note and os.path.isfile(file):
            yield Path(os.path.normpath(file))
