"""The table of agents: where each keeps its memory, in a repository and in the user's own folders.

The hook imports this on every event, so it reads no file and imports little. Above each row is what it was checked
against. "Reported" means that only other people's descriptions were found.
"""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

NOTE_SUFFIXES = (".md", ".mdc", ".markdown")


class Setting(NamedTuple):
    """A value in one of an agent's JSON, JSON Lines or TOML files."""

    file: str  # a pattern, from the agent's home
    key: str  # with dots between its levels


class Agent(NamedTuple):
    """One agent's files. Patterns are written as in a shell, with spaces between them."""

    name: str
    # In a repository, at any depth.
    files: str = ""
    folders: str = ""  # every Markdown file below these is memory
    companions: str = ""  # ordinary names, which count only beside the first of `files`
    files_above: str = ""  # what it also reads in the folders above a repository
    file_names: Setting | None = None  # names more files. A project sets it too, in its folder named like the home.
    are_fallbacks: bool = False  # whether those count only in a folder that has none of `files`
    # In the agent's own folder.
    home: str = ""  # see `expand`
    other_home: Setting | None = None  # names another folder that holds `user_files`
    user_files: str = ""  # files and folders that serve every project
    unread: tuple[tuple[str, str], ...] = ()  # memory that is skipped on purpose, each with the reason
    projects: tuple[Setting, ...] = ()  # where it records the folders that it has worked in
    project_folders: str = ""  # folders that are named after those, with a dash for each odd character

    @property
    def home_folder(self) -> Path:
        return Path(expand(self.home)).absolute()


# Its documentation. The keys of `.claude.json` and of transcripts are reported.
CLAUDE = Agent(
    "Claude Code",
    files="CLAUDE.md CLAUDE.local.md MEMORY.md",
    folders=".claude/{rules,skills,commands,agents,agent-memory,agent-memory-local}",
    files_above="CLAUDE.md CLAUDE.local.md AGENTS.md",
    home="$CLAUDE_CONFIG_DIR|~/.claude",
    user_files="CLAUDE.md rules agent-memory",
    projects=(
        Setting("$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json", "projects"),
        Setting("projects/*/*.jsonl", "cwd"),
    ),
    project_folders="projects/*",
)
# Its source for the instruction files. The layout of `memories` and `sessions` is reported.
CODEX = Agent(
    "Codex",
    files="AGENTS.override.md AGENTS.md",
    folders=".codex/{skills,prompts,command,commands,agent,agents,memories}",
    file_names=Setting("config.toml", "project_doc_fallback_filenames"),
    are_fallbacks=True,
    home="$CODEX_HOME|~/.codex",
    user_files="AGENTS.md AGENTS.override.md memories",
    unread=(
        ("memories/raw_memories.md", "it is a record of past sessions"),
        ("memories/rollout_summaries", "it is a record of past sessions"),
    ),
    projects=(Setting("config.toml", "projects"), Setting("sessions/**/*.jsonl", "payload.cwd")),
)
# Its source. `projects.json` also gives the name of each project's folder of notes, `tmp/NAME/memory`.
GEMINI = Agent(
    "Gemini CLI",
    files="GEMINI.md",
    folders=".gemini/{skills,prompts,command,commands,agent,agents,memories}",
    file_names=Setting("settings.json", "context.fileName"),
    home="$GEMINI_CLI_HOME/.gemini|~/.gemini",
    user_files="GEMINI.md",
    projects=(Setting("projects.json", "projects"),),
)

AGENTS = (
    CLAUDE,
    CODEX,
    GEMINI,
    # The AGENTS.md and Agent Skills conventions. The user's file is reported.
    Agent(
        "Any agent",
        files="AGENTS.md AGENT.md AGENT.override.md SKILL.md",
        folders=".agents/{skills,prompts,command,commands,agent,agents,memories}",
        home="~/.agents",
        user_files="AGENTS.md",
    ),
    # Reported. Its user rules are kept in the editor's database, and not in files.
    Agent(
        "Cursor",
        files=".cursorrules",
        folders=".cursor/{rules,commands,skills,agents}",
        home="~/.cursor",
        project_folders="projects/*",
    ),
    # Its documentation.
    Agent(
        "Copilot",
        files=".github/copilot-instructions.md",
        folders=".github/{instructions,prompts,agents,chatmodes,skills}",
    ),
    # Its documentation for `.clinerules` and the memory bank. The rest is reported.
    Agent(
        "Cline",
        files=".clinerules .clinerules/**/*.txt",
        folders=".clinerules .cline/rules memory-bank",
        home="~",
        user_files="Documents/Cline/Rules .cline/rules",
    ),
    # Its documentation.
    Agent(
        "Windsurf and Devin",
        files=".windsurfrules",
        folders=".windsurf/rules .devin/rules",
        home="~/.codeium/windsurf",
        user_files="memories/global_rules.md",
        unread=(("memories/*.pb", "it is not text"),),
    ),
    # Its documentation for `guidelines.md`. The rest is reported.
    Agent(
        "Junie",
        files=".junie/{guidelines,playbook}.md",
        folders=".junie/{rules,guidelines,skills,commands,agents}",
        home="~/.junie",
        user_files="AGENTS.md",
    ),
    # Its documentation for AGENTS.md. The folders are reported.
    Agent(
        "OpenCode",
        folders=".opencode/{skills,prompts,command,commands,agent,agents,memories}",
        home="$XDG_CONFIG_HOME/opencode|~/.config/opencode",
        user_files="AGENTS.md",
    ),
    # Its documentation.
    Agent(
        "OpenClaw",
        files="SOUL.md MEMORY.md memory/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.md",
        companions="USER.md IDENTITY.md TOOLS.md HEARTBEAT.md BOOT.md BOOTSTRAP.md",
        home="$OPENCLAW_WORKSPACE_DIR|$OPENCLAW_STATE_DIR/workspace|~/.openclaw/workspace",
        other_home=Setting("$OPENCLAW_STATE_DIR/openclaw.json|~/.openclaw/openclaw.json", "agents.defaults.workspace"),
        user_files="AGENTS.md SOUL.md USER.md IDENTITY.md TOOLS.md HEARTBEAT.md BOOT.md BOOTSTRAP.md MEMORY.md memory",
    ),
    # Its source.
    Agent("Serena", folders=".serena/memories", home="$SERENA_HOME|~/.serena", user_files="memories/global"),
    # All of these are reported.
    Agent("Amazon Q", folders=".amazonq/rules"),
    Agent(
        "Augment",
        files=".augment-guidelines",
        folders=".augment/{rules,skills,commands,agents}",
        home="~/.augment",
        user_files="rules user-guidelines.md",
    ),
    Agent("Continue", folders=".continue/rules"),
    Agent(
        "Kilo Code",
        files=".kilocoderules",
        folders=".{kilo,kilocode}/{rules,rules-*}",
        home="~",
        user_files=".kilo/rules .kilocode/rules",
    ),
    Agent("Kiro", folders=".kiro/steering"),
    Agent(
        "Roo Code",
        files=".roorules .roo/{rules,rules-*}/**/*.txt",
        folders=".roo/{rules,rules-*}",
        home="~/.roo",
        user_files="rules",
    ),
)

# The variables that move an agent's own folder.
HOME_VARIABLES = tuple(re.findall(r"\$(\w+)", " ".join(agent.home for agent in AGENTS)))

# A page of the docs that happens to be called agents.md or memory.md is not an instruction file.
_ORDINARY_PAGE = r"/(agents?|memory|gemini|claude|skill|soul)\.md$"
_THIRD_PARTY = r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv|testdata|fixtures|__fixtures__|worktrees)/"
_GLOB_AS_REGEX = {"**/": "(.*/)?", "*": "[^/]*", "{": "(", ",": "|", "}": ")", ".": r"\."}


def is_memory_file(name: str) -> bool:
    """Return whether a path from a repository's root, with forward slashes, is one that agents read as memory.

    This goes by the name alone. Settings, imports and an agent's `companions` add files that only loading finds.
    """
    if is_third_party(name):
        return False
    if re.search(_ORDINARY_PAGE, name) and not re.search(r"(^|/)(\.[\w-]+|memory-bank)/", name):
        return False
    return bool(_memory_files().search(name))


def is_note(name: str) -> bool:
    """Return whether a file is Markdown."""
    return name.lower().endswith(NOTE_SUFFIXES)


def is_third_party(name: str) -> bool:
    """Return whether a path is in a folder of vendored code, test fixtures or other checkouts."""
    return bool(re.search(_THIRD_PARTY, name))


def is_in_agent_folder(name: str) -> bool:
    """Return whether a path is, or is below, a folder such as `.claude` in which an agent keeps memory."""
    return bool(_agent_folders().search(name)) and not is_third_party(name)


def is_folder_of_files(name: str) -> bool:
    """Return whether a folder is one such as `memory`, in which only some names are memory."""
    tops = {pattern.partition("/")[0] for agent in AGENTS for pattern in agent.files.split() if "/" in pattern}
    return Path(name).name in tops and not is_third_party(name)


def folder_served_by(name: str) -> str:
    """Return the folder that a memory file is about, with its last slash: `web/` for `web/.claude/rules/db.md`."""
    match = _agent_folders().search(name) or _memory_files().search(name)
    return name[: match.end(1) if match else name.rfind("/") + 1]


def reader_of(name: str) -> str:
    """Return the name of the one agent that reads a repository's file. It is empty if several may, or none is known."""
    readers = [agent.name for agent in AGENTS if _files_of(agent).search(name)]
    return readers[0] if len(readers) == 1 else ""


def owner_of(path: Path) -> str:
    """Return the name of the agent in whose own folder a file is. It is empty if that is no one agent's."""
    for agent in AGENTS:
        if agent.home not in ("", "~", "~/.agents") and path.is_relative_to(agent.home_folder.resolve()):
            return agent.name
    return ""


def expand(place: str) -> str:
    """Return the first of `$VARIABLE/folder|~/folder` whose variable is set, with that and `~` filled in."""
    for choice in place.split("|"):
        first, slash, rest = choice.partition("/")
        if start := os.environ.get(first[1:]) if first.startswith("$") else first:
            return os.path.expanduser(start + slash + rest)
    return place


@cache
def _memory_files() -> re.Pattern[str]:
    files = _any_of(pattern for agent in AGENTS for pattern in agent.files.split())
    folders = _any_of(pattern for agent in AGENTS for pattern in agent.folders.split())
    return re.compile(rf"(^|/)({files}|{folders}/.*{_any_of(NOTE_SUFFIXES)})$", re.IGNORECASE)


@cache
def _files_of(agent: Agent) -> re.Pattern[str]:
    patterns = [*agent.files.split(), *(f"{folder}/**/*" for folder in agent.folders.split())]
    return re.compile(rf"(^|/){_any_of(patterns)}$")


@cache
def _agent_folders() -> re.Pattern[str]:
    tops = _any_of(pattern.partition("/")[0] for agent in AGENTS for pattern in agent.folders.split())
    return re.compile(rf"(^|/){tops}(/|$)")


def _any_of(patterns: Iterable[str]) -> str:
    """A regular expression that matches what any of the table's patterns does."""
    joined = "|".join(dict.fromkeys(patterns))
    return "(" + re.sub(r"\*\*/|[*{,}.]", lambda match: _GLOB_AS_REGEX[match[0]], joined) + ")"
