"""Finds the files that hold an agent's memories, and loads them. One bad file does not stop the rest."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memtend.errors import MemtendError, TransientError
from memtend.files import FileError, TextFile
from memtend.git import Git
from memtend.models import Form
from memtend.stores.base import LoadResult
from memtend.stores.markdown import swap
from memtend.stores.markdown.document import Document
from memtend.stores.targets import Target
from memtend.text import count

_NOTE = r"\.(md|mdc|markdown)"
_INSTRUCTION_FILE = r"(CLAUDE(\.local)?|AGENTS?(\.override)?|GEMINI|MEMORY|SKILL)\.md|\.(cursor|cline|windsurf)rules"
_MEMORY_FOLDERS = (
    r"\.claude/(rules|skills|commands|agents|agent-memory|agent-memory-local)",
    r"\.cursor/(rules|commands|skills|agents)",
    r"\.github/(instructions|prompts|agents|chatmodes|skills)",
    r"\.(agents|codex|gemini|opencode)/(skills|prompts|commands?|agents?|memories)",
    r"\.(windsurf|roo|continue|kilocode|amazonq|augment)/rules",
    r"\.kiro/steering",
    r"\.serena/memories",
    r"\.clinerules",
    r"memory-bank",
)
_KNOWN = re.compile(
    rf"(^|/)({_INSTRUCTION_FILE}|\.github/copilot-instructions\.md|\.junie/guidelines\.md"
    rf"|memory/\d{{4}}-\d\d-\d\d[^/]*\.md|({'|'.join(_MEMORY_FOLDERS)})/.*{_NOTE})$",
    re.IGNORECASE,
)
# A page of the docs that happens to be called agents.md or memory.md is not an instruction file.
_ORDINARY_PAGE = re.compile(r"/(agents?|memory|gemini|claude|skill)\.md$")
_AGENT_FOLDER = re.compile(r"(^|/)(\.[\w-]+|memory-bank)/")
_KNOWN_FOLDER = re.compile(
    r"(^|/)(\.(agents|claude|clinerules|codex|cursor|gemini|github|kiro|roo|serena|windsurf)|memory-bank)(/|$)"
)
_THIRD_PARTY = re.compile(
    r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv|testdata|fixtures|__fixtures__|worktrees)/"
)
_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Gemfile", "pom.xml", "build.gradle")

_OnError = Callable[[OSError], None]

_MAX_IMPORT_HOPS = 4  # as in Claude Code

_IMPORT = re.compile(r"(?<![^\s(*])@((?:[\w./~-]|\\ )*[\w-])")
_CODE_SPAN = re.compile(r"`[^`]*`")


def load(targets: Sequence[Target], into: LoadResult | None = None) -> LoadResult:
    """Read every memory in the targets, into a new result or the one given."""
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
            if target.repository and target.repository in target.path.parents:
                hint = f"For the whole repository, name {target.repository}."
            else:
                hint = "Name any folder of notes."
            loaded.notices.append(
                f"no memories found in {target.path}: no CLAUDE.md, AGENTS.md or the like holds any. {hint}"
            )
    return loaded


def auto_memory_folder(git: Git) -> Path:
    """Return the folder of Claude Code's own notes on a repository.

    A repository's settings have no say in where it is.
    """
    base = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    try:
        return Path(json.loads(TextFile.read(base / "settings.json").text)["autoMemoryDirectory"]).expanduser()
    except (FileError, ValueError, LookupError, TypeError):
        pass
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") or re.sub(r"[^A-Za-z0-9]", "-", str(git.main_worktree()))
    if len(name) > 200:  # Claude Code shortens such a name, and adds an ending of its own
        shortened = list(base.glob(f"projects/{name[:200]}*"))
        if len(shortened) == 1:
            name = shortened[0].name
    return base / "projects" / name[:255] / "memory"


class _Loader:
    """Loads the files of one target, and the files that they import."""

    def __init__(self, target: Target, loaded: LoadResult) -> None:
        self._target = target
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
            return _files_of_notes(path, self._report)
        git = Git(root)
        files = self._on_disk(git, _files_of_project(git, path, self._target.settings.include, self._report))
        if path == root and (notes := auto_memory_folder(git).resolve()).is_dir():
            self._bounds.append(notes)
            self._loaded.folders.add((self._repository, notes))
            files += _files_of_notes(notes, self._report)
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


def _files_of_project(git: Git, folder: Path, include: Sequence[str], on_error: _OnError) -> list[Path]:
    """The instruction files and memory folders at any depth, whether tracked, untracked or ignored.

    A tracked file need not be on disk. A link to a folder outside the repository is given unopened.
    """
    listing = ("--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard")
    names = git.records(*listing, "--cached", "--", str(folder))
    names += git.records(*listing, "--ignored", "--directory", "--", str(folder))
    # Git names an ignored folder or a link to one, but not what is in it.
    folders = {name for name in names if _may_hold_memories(name) and (git.root / name).is_dir()}
    leading_out = {name for name in folders if not (git.root / name).resolve().is_relative_to(git.root)}
    for name in sorted(folders - leading_out):
        names += (file.relative_to(git.root).as_posix() for file in _walk(git.root / name, on_error))
    included = _matcher(include)
    start = len(folder.relative_to(git.root).as_posix().removeprefix("."))
    chosen = {
        name
        for name in names
        if (_is_known(name) and not _THIRD_PARTY.search(name[start:])) or (included(name) and _is_note(name))
    }
    return [git.root / name for name in sorted(chosen | leading_out)]


def _files_of_notes(folder: Path, on_error: _OnError) -> list[Path]:
    return sorted(file for file in _walk(folder, on_error) if _is_note(file.name) or _KNOWN.search(file.name))


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Return a function that matches paths against patterns written as in .gitignore."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # slow to import, and seldom needed

    return GitIgnoreSpec.from_lines(patterns).match_file


def _is_known(name: str) -> bool:
    if _ORDINARY_PAGE.search(name) and not _AGENT_FOLDER.search(name):
        return False
    return bool(_KNOWN.search(name))


def _is_note(name: str) -> bool:
    return bool(re.search(rf"{_NOTE}$", name, re.IGNORECASE))


def _may_hold_memories(name: str) -> bool:
    return bool(_KNOWN_FOLDER.search(name)) and not _THIRD_PARTY.search(name)


def _walk(top: Path, on_error: _OnError) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(top, onerror=on_error):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", ".obsidian", ".trash") and not _THIRD_PARTY.match(f"{name}/")
        ]
        yield from (Path(folder, name) for name in files)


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
