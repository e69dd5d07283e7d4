"""Hook events and replies, as Claude Code, Codex, Gemini CLI and Cursor each spell them."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

_STARTS = ("SessionStart", "sessionStart")
# The other events either give the model no text, or would keep it from ending its turn.
_LATER = ("UserPromptSubmit", "BeforeAgent", "PostToolUse", "PostToolUseFailure", "AfterTool", "postToolUse")
_EMPTYING_SOURCES = ("clear", "compact")

_PATH_KEYS = ("file_path", "path", "absolute_path", "target_file")
_MAX_COMMAND_WORDS = 200
_COMMAND_WORD = re.compile(r"""'([^'\s]*(?: [^'\s]+){0,3})'|"([^"\s]*(?: [^"\s]+){0,3})"|([^\s'";|&<>()\0]+)""")


@dataclass(frozen=True)
class Event:
    """What an agent sent to its hook. Any key may be missing, or have a value of the wrong type."""

    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return self._text("hook_event_name")

    @property
    def is_start(self) -> bool:
        return self.name in _STARTS

    @property
    def takes_context(self) -> bool:
        """Whether a reply to it can reach the model."""
        return self.is_start or self.name in _LATER

    @property
    def empties_context(self) -> bool:
        """Whether the model has just lost what it was told."""
        return self.is_start and self._text("source") in _EMPTYING_SOURCES

    @property
    def conversation(self) -> str:
        """A name for one model's context. A subagent has its own."""
        session = self._text("conversation_id") or self._text("session_id") or self._text("transcript_path")
        return f"{session} {self._text('agent_id')}"

    @cached_property
    def folders(self) -> list[Path]:
        """Where the agent works. Cursor can have several roots open, and runs a user's hooks in another folder."""
        roots = self.fields.get("workspace_roots")
        named = [self._text("cwd"), *(roots if isinstance(roots, list) else [])]
        folders = [folder for folder in named if isinstance(folder, str) and folder] or ["."]
        return [Path(os.path.realpath(folder)) for folder in folders]

    @cached_property
    def files(self) -> set[Path]:
        """The files that its tool read or wrote. For a command or a patch, those that it names."""
        arguments = self.fields.get("tool_input")
        if not isinstance(arguments, dict):
            return set()
        names = [arguments[key] for key in _PATH_KEYS if isinstance(arguments.get(key), str)]
        command = arguments.get("command", "")
        for match in _COMMAND_WORD.finditer(" ".join(map(str, command)) if isinstance(command, list) else str(command)):
            word = match[match.lastindex or 0]
            names += dict.fromkeys([word, *word.split()])  # in quotes, it is one name or a script
        folder, files = self.folders[0] / str(arguments.get("dir_path") or ""), set()
        for previous, name in zip(["", *names], names[:_MAX_COMMAND_WORDS], strict=False):
            path = folder / re.sub(r"^~(?=/)", lambda _: str(Path.home()), name)
            if previous == "cd":
                folder = path
            # Claude Code gives the folder in which the command ended, so its `cd` is not to be made again.
            for file in (path, self.folders[0] / name):
                if os.path.isfile(file):
                    files.add(Path(os.path.realpath(file)))
                    break
        return files

    def reply(self, context: str, summary: str) -> dict[str, object]:
        """Return the JSON that gives the model that context, and the user that summary."""
        if "cursor_version" in self.fields or self.name[0].islower():
            return {"additional_context": context}
        return {
            "systemMessage": summary,
            "hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context},
        }

    def _text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""
