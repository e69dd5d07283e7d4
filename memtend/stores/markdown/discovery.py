"""Finds the files that hold an agent's memories."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memtend.git import Git
from memtend.text.files import FileError, TextFile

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
_SOMEONE_ELSES = re.compile(
    r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv|testdata|fixtures|__fixtures__|worktrees)/"
)
_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Gemfile", "pom.xml", "build.gradle")

Report = Callable[[OSError], None]


def is_project(folder: Path) -> bool:
    """Whether a folder inside a repository is a package with its own instructions, or holds notes."""
    marks = (*_MANIFESTS, "CLAUDE.md", "AGENTS.md", "GEMINI.md", ".claude", ".cursor", ".serena")
    return any((folder / mark).exists() for mark in marks)


def files_of_project(git: Git, folder: Path, include: Iterable[str], report: Report) -> list[Path]:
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
        names += (file.relative_to(git.root).as_posix() for file in _walk(git.root / name, report))
    included = matcher(include)
    start = len(folder.relative_to(git.root).as_posix().removeprefix("."))
    chosen = {
        name
        for name in names
        if (_is_known(name) and not _SOMEONE_ELSES.search(name[start:])) or (included(name) and _is_note(name))
    }
    return [git.root / name for name in sorted(chosen | leading_out)]


def files_of_notes(folder: Path, report: Report) -> list[Path]:
    return sorted(file for file in _walk(folder, report) if _is_note(file.name) or _KNOWN.search(file.name))


def auto_memory_folder(git: Git) -> Path:
    """Claude Code's own notes on a repository. A repository's settings have no say in where they are."""
    base = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    try:
        return Path(json.loads(TextFile.read(base / "settings.json").text)["autoMemoryDirectory"]).expanduser()
    except (FileError, ValueError, LookupError, TypeError):
        pass
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") or re.sub(r"[^A-Za-z0-9]", "-", str(git.main_worktree()))
    if len(name) > 200 and len(shortened := list(base.glob(f"projects/{name[:200]}*"))) == 1:
        name = shortened[0].name
    return base / "projects" / name[:255] / "memory"


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Matches paths against patterns written as in .gitignore."""
    if not (patterns := list(patterns)):
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def _is_known(name: str) -> bool:
    if _ORDINARY_PAGE.search(name) and not _AGENT_FOLDER.search(name):
        return False
    return bool(_KNOWN.search(name))


def _is_note(name: str) -> bool:
    return bool(re.search(rf"{_NOTE}$", name, re.IGNORECASE))


def _may_hold_memories(name: str) -> bool:
    agent_folders = (
        r"(^|/)(\.(agents|claude|clinerules|codex|cursor|gemini|github|kiro|roo|serena|windsurf)|memory-bank)"
    )
    return bool(re.search(rf"{agent_folders}(/|$)", name)) and not _SOMEONE_ELSES.search(name)


def _walk(top: Path, report: Report) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(top, onerror=report):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", ".obsidian", ".trash") and not _SOMEONE_ELSES.match(f"{name}/")
        ]
        yield from (Path(folder, name) for name in files)
