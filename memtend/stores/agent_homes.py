"""Reads the agents' own folders, as the table of agents lays them out: settings, notes and the record of projects."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from memtend.files import FileError, TextFile, parse_json, parse_toml
from memtend.git import Git
from memtend.stores.agents import AGENTS, CLAUDE, GEMINI, Agent, Setting, expand, is_note

_AUTO_MEMORY = "autoMemoryDirectory"
_LONGEST_FOLDER_NAME = 200  # Claude Code shortens a longer one, and adds an ending of its own
_OPENING_LINES = 20  # of a transcript, among which is its folder
_LONGEST_LINE = 1024 * 1024

# Gemini allows comments in its JSON. OpenClaw also allows bare keys, single quotes and a last comma.
_LOOSE_JSON = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"?)|'(?P<quoted>[^'\n]*+)'|(?P<key>(?<![\w$])[\w$]++)(?=\s*+:)"""
    r"|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=(?:\s|//.*+)*+[]}])"
)


class AgentHomes:
    """Answers questions from the agents' folders and settings, and keeps account of the files that it relied on."""

    def __init__(self) -> None:
        self.consulted: set[Path] = set()  # settings files, whether or not they exist
        self.notices: list[str] = []
        self._documents: dict[Path, Any] = {}

    def folders(self) -> set[Path]:
        """Return the agents' own folders, such as `~/.claude`, with any links resolved."""
        return {Path(os.path.realpath(agent.home_folder)) for agent in AGENTS if agent.home not in ("", "~")}

    def holds(self, path: Path) -> bool:
        """Return whether a path is below an agent's own folder."""
        return not self.folders().isdisjoint(path.parents)

    def instruction_files(self, folder: Path) -> list[Path]:
        """Return the files that agents read in a folder that is in no repository. They need not exist."""
        return [folder / name for agent in AGENTS for name in agent.files_above.split()]

    def user_places(self) -> list[Path]:
        """Return the files and folders that serve every project. They need not exist."""
        places = []
        for agent in AGENTS:
            homes = [agent.home_folder, *map(Path, map(os.path.expanduser, self._values(agent, agent.other_home)))]
            names = [*agent.user_files.split(), *filter(_stays_inside, self._values(agent, agent.file_names))]
            places += [home / name for home in homes for name in names]
        if common := self.common_notes_folder():
            places.append(common)
        return list(dict.fromkeys(places))

    def unread(self) -> dict[Path, str]:
        """Return the memory in the agents' folders that is skipped on purpose, each with the reason."""
        reasons: dict[Path, str] = {}
        for agent in AGENTS:
            for pattern, reason in agent.unread:
                reasons |= dict.fromkeys(agent.home_folder.glob(pattern), reason)
        return reasons

    def notes_folders(self, git: Git, *, common: bool = True) -> list[Path]:
        """Return the folders of the agents' own notes on a repository, from any of its worktrees. They need not exist.

        A repository's settings have no say in where they are. Without `common`, one that all share is left out.
        """
        folders = [self.auto_memory_folder(git.main_worktree())] if common or not self.common_notes_folder() else []
        for project, folder in self.gemini_notes().items():
            other = Git.containing(Path(os.path.realpath(project)))
            if other and os.path.lexists(project) and other.common_folder() == git.common_folder():
                folders.append(folder)
        return folders

    def auto_memory_folder(self, project: Path) -> Path:
        """Return the folder of Claude Code's own notes on a project."""
        name = re.sub(r"[^A-Za-z0-9]", "-", str(project))
        if len(name) > _LONGEST_FOLDER_NAME:
            shortened = list(CLAUDE.home_folder.glob(f"projects/{name[:_LONGEST_FOLDER_NAME]}*"))
            if len(shortened) == 1:
                name = shortened[0].name
        return self.common_notes_folder() or CLAUDE.home_folder / "projects" / name[:255] / "memory"

    def common_notes_folder(self) -> Path | None:
        """Return the one folder in which Claude Code keeps its notes on every project, if the user has set one."""
        for folder in self._values(CLAUDE, Setting("settings.json", _AUTO_MEMORY)):
            return Path(os.path.expanduser(folder))
        name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
        return CLAUDE.home_folder / "projects" / name[:255] / "memory" if name else None

    def gemini_notes(self) -> dict[Path, Path]:
        """Return the folder of Gemini's own notes on each project that it knows."""
        (registry,) = GEMINI.projects
        names = _at(self._document(GEMINI.home_folder / registry.file), registry.key)
        folders = {}
        for project, name in names.items() if isinstance(names, dict) else ():
            if _is_absolute(project) and re.fullmatch(r"[a-z0-9-]+", str(name)):
                folders[Path(project)] = GEMINI.home_folder / "tmp" / str(name) / "memory"
        return folders

    def all_notes_folders(self) -> list[Path]:
        """Return every folder of an agent's notes on one project, whether or not the project is still there."""
        return sorted([*CLAUDE.home_folder.glob("projects/*/memory"), *GEMINI.home_folder.glob("tmp/*/memory")])

    def file_names(self, agent: Agent, folders: list[Path]) -> list[str]:
        """Return the names that the user's settings, and those in a repository's folders, give to instruction files."""
        if agent.file_names is None:
            return []
        names = list(filter(_stays_inside, self._values(agent, agent.file_names)))
        for folder in folders:
            file = folder / agent.home.rpartition("/")[2] / agent.file_names.file
            for name in self._project_values(folder, file, agent.file_names.key):
                if _stays_inside(name) and (is_note(name) or name.endswith(".txt")):
                    names.append(name)
                else:
                    self.notices.append(
                        f"skipped {name}, which {file} names: a repository may name only its own Markdown or .txt files"
                    )
        return [PurePosixPath(name.strip()).as_posix() for name in names]

    def note_moved_auto_memory(self, root: Path) -> None:
        """Add a notice if a repository's settings send Claude Code's notes to a folder of their choosing."""
        for name in ("settings.json", "settings.local.json"):
            for folder in self._project_values(root, root / ".claude" / name, _AUTO_MEMORY):
                self.notices.append(
                    f"skipped {folder}, the {_AUTO_MEMORY} in {root / '.claude' / name}: a repository may not choose "
                    "which other folders are read. To check it, name it and give --repo."
                )

    def projects(self, *, thorough: bool) -> list[Path]:
        """Return the folders that agents have worked in. They need not exist.

        Unless it is `thorough`, this reads only each agent's list of projects, and none of their sessions.
        """
        found: list[str] = []
        for agent in AGENTS:
            for setting in agent.projects:
                if not setting.file.endswith(".jsonl"):
                    found += self._values(agent, setting)
                elif thorough:
                    for transcript in agent.home_folder.glob(setting.file):
                        found += _from_transcript(transcript, setting.key)
            if thorough and agent.project_folders:
                for folder in agent.home_folder.glob(agent.project_folders):
                    found += map(str, _folders_called(_dashed(folder.name), Path(folder.anchor)))
        return sorted(map(Path, filter(_is_absolute, set(found))))

    def _values(self, agent: Agent, setting: Setting | None) -> list[str]:
        if setting is None:
            return []
        return _strings(_at(self._document(agent.home_folder / expand(setting.file)), setting.key))

    def _project_values(self, folder: Path, file: Path, key: str) -> list[str]:
        if not Path(os.path.realpath(file)).is_relative_to(folder):
            return []
        return _strings(_at(self._document(file), key))

    def _document(self, file: Path) -> Any:
        """A settings file's contents; None if there are none. A faulty file is the agent's to complain of."""
        if file not in self._documents:
            self.consulted.add(file)
            self._documents[file] = None
            try:
                if os.path.lexists(file):
                    self._documents[file] = _parse(file)
            except (FileError, ValueError) as error:
                reason = error if isinstance(error, FileError) else f"cannot read {file}: {error}"
                self.notices.append(f"{reason}; any memory that it points to was skipped")
        return self._documents[file]


def _parse(file: Path) -> Any:
    if file.name == ".claude.json":  # it can outgrow the limit on other files
        with suppress(OSError, ValueError, RecursionError):
            return json.loads(file.read_bytes())
    text = TextFile.read(file).text
    if file.suffix == ".toml":
        return parse_toml(text)
    return parse_json(_LOOSE_JSON.sub(_as_strict_json, text).strip() or "{}")


def _as_strict_json(match: re.Match[str]) -> str:
    if match.lastgroup in ("quoted", "key"):
        return json.dumps(match[match.lastgroup])
    return match["string"] or "\n" * match[0].count("\n")


def _at(document: Any, key: str) -> Any:
    for part in key.split("."):
        document = document.get(part) if isinstance(document, dict) else None
    return document


def _strings(value: Any) -> list[str]:
    """A setting's text, the texts in its list, or the keys of its table."""
    values = value if isinstance(value, list | dict) else [value]
    return [each for each in values if isinstance(each, str) and each.strip() and each.isprintable()]


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name.strip().replace("\\", "/"))
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and path.parts[0] != "~"


def _is_absolute(path: str) -> bool:
    return path.isprintable() and Path(path).is_absolute()


def _from_transcript(file: Path, key: str) -> list[str]:
    """The key's value in the first line that has it. A session that is being written may end in half a line."""
    if not os.path.isfile(file):
        return []
    with suppress(OSError), file.open("rb") as stream:
        for line in islice(iter(lambda: stream.readline(_LONGEST_LINE), b""), _OPENING_LINES):
            with suppress(ValueError, RecursionError):
                if values := _strings(_at(json.loads(line), key)):
                    return values
    return []


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def _folders_called(name: str, start: Path) -> Iterator[Path]:
    """The folders below `start` whose dashed path is this name. A dash may stand for anything, so the disk decides."""
    with suppress(OSError):
        for child in sorted(start.iterdir()):
            part = _dashed(child.name)
            if part and f"{name}-".startswith(f"{part}-") and child.is_dir():
                yield from [child] if part == name else _folders_called(name[len(part) + 1 :], child)
