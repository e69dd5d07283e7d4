"""Where each coding agent keeps its hooks and its MCP servers, and how it spells them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memtend.agents.documents import CommentedJsonDocument, Document, JsonDocument, TomlDocument
from memtend.stores import agents

HOOK_SECONDS = 15  # the hook gives up by itself well before this


@dataclass(frozen=True)
class Place:
    """One settings file, which an agent reads from a repository and from the user's home."""

    in_project: str
    for_user: str  # see `agents.expand`
    format: type[Document] = JsonDocument

    def path(self, root: Path | None) -> Path:
        """Return the file of the repository at `root`, or with none, the user's own."""
        return root / self.in_project if root else Path(agents.expand(self.for_user)).absolute()


@dataclass(frozen=True)
class Setup:
    """How memtend is registered with one agent."""

    name: str
    title: str
    hooks: Place
    servers: Place
    events: Mapping[str, str | None]  # each with the tools that it is wanted for
    handler: Mapping[str, Any]  # a hook's keys, other than its command
    project_steps: str  # what is left for the user to do
    user_steps: str
    has_groups: bool = True  # whether an event lists groups of hooks, and not the hooks themselves
    required: Mapping[str, Any] = field(default_factory=dict)  # in the file of hooks
    servers_key: str = "mcpServers"
    server: Mapping[str, Any] = field(default_factory=dict)  # a server's keys, other than its command


def _in_home(agent: agents.Agent, name: str) -> str:
    return "|".join(f"{home}/{name}" for home in agent.home.split("|"))


CLAUDE = Setup(
    name="claude",
    title="Claude Code",
    hooks=Place(".claude/settings.json", _in_home(agents.CLAUDE, "settings.json")),
    servers=Place(".mcp.json", "$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json"),
    events={
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PostToolUse": "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell",
        "PostToolUseFailure": "Bash|PowerShell",  # a command can move a file and then fail
    },
    handler={"type": "command", "timeout": HOOK_SECONDS},
    project_steps="Start it at the repository's root. If it asks, trust the folder and approve the memtend server.",
    user_steps="Start a new session.",
)

CODEX = Setup(
    name="codex",
    title="Codex",
    hooks=Place(".codex/hooks.json", _in_home(agents.CODEX, "hooks.json")),
    servers=Place(".codex/config.toml", _in_home(agents.CODEX, "config.toml"), TomlDocument),
    events={"SessionStart": None, "UserPromptSubmit": None, "PostToolUse": "Bash|apply_patch"},
    handler={"type": "command", "timeout": HOOK_SECONDS},
    project_steps="Start it here, trust the project, and approve the hooks in /hooks. It skips them until you do.",
    user_steps="Start it, and approve the hooks in /hooks. It skips them until you do.",
    servers_key="mcp_servers",
    server={
        "startup_timeout_sec": 30,
        # Codex passes a server few variables, and these say where the questions and the notes are.
        "env_vars": [
            *("MEMTEND_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
            *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"),
        ],
    },
)

_GEMINI_SETTINGS = Place(".gemini/settings.json", _in_home(agents.GEMINI, "settings.json"), CommentedJsonDocument)
GEMINI = Setup(
    name="gemini",
    title="Gemini CLI",
    hooks=_GEMINI_SETTINGS,
    servers=_GEMINI_SETTINGS,
    events={
        "SessionStart": None,
        "BeforeAgent": None,
        "AfterTool": "^(read_file|read_many_files|write_file|replace|save_memory|run_shell_command)$",
    },
    handler={"name": "memtend", "type": "command", "timeout": HOOK_SECONDS * 1000},
    project_steps="Start it at the repository's root. If it asks, trust the folder.",
    user_steps="Start a new session. If it asks, trust the folder.",
)

CURSOR = Setup(
    name="cursor",
    title="Cursor",
    hooks=Place(".cursor/hooks.json", "~/.cursor/hooks.json", CommentedJsonDocument),
    servers=Place(".cursor/mcp.json", "~/.cursor/mcp.json", CommentedJsonDocument),
    events={"sessionStart": None, "postToolUse": "Shell|Read|Write|Delete"},
    handler={"timeout": HOOK_SECONDS},
    project_steps="Open this folder in Cursor, trust the workspace, and switch the memtend server on in its settings.",
    user_steps="Restart Cursor.",
    has_groups=False,
    required={"version": 1},
    server={"type": "stdio"},
)

SETUPS = {setup.name: setup for setup in (CLAUDE, CODEX, GEMINI, CURSOR)}
