"""The real Claude Code, Codex and Gemini CLI, from the folder that `.ci/install-tools` fills.

Each runs in a scratch home, with none of our environment, and knows of no model but its stand-in.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

import memtend
from memtend.processes import end_tree
from tests.support.agent_models import AnthropicMessages, GeminiApi, OpenAIResponses

_SECONDS = 180


class RealAgent:
    """A subclass spells each step as its agent's tools do. Two of them show a server's tools only once searched for."""

    def __init__(self, home, root):
        self.home, self.root = home, root
        self.script = Path(os.environ.get("MEMTEND_TEST_TOOLS", ""), self.name, "node_modules", self.entry).resolve()
        self.node = shutil.which("node")
        if not (self.script.is_file() and self.node):
            pytest.skip(f"no {self.name}: run `.ci/install-tools DIR` and set MEMTEND_TEST_TOOLS=DIR")

    def run(self, calls):
        """Run one turn in which the model makes these calls, and return the requests that the model was sent."""
        with self.model(calls) as model, (self.home / "log").open("w") as log:
            arguments, variables = self.prepare(model.address)
            process = subprocess.Popen(
                [self.node, self.script, *arguments],
                cwd=self.root,
                env=self._environment() | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                process.wait(_SECONDS)
            finally:
                end_tree(process)
        assert (process.returncode, len(model.requests)) == (0, len(calls) + 1), (self.home / "log").read_text()
        return model.requests

    def _environment(self):
        (self.home / "tmp").mkdir(exist_ok=True)
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(Path(self.node).parent), os.defpath]),
            "PYTHONPATH": str(Path(memtend.__file__).parents[1]),
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }

    def _configure(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)


class ClaudeCode(RealAgent):
    name, entry, model, notes = "claude", "@anthropic-ai/claude-code/cli-wrapper.cjs", AnthropicMessages, "CLAUDE.md"

    def prepare(self, address):
        variables = {
            "ANTHROPIC_BASE_URL": address,
            "ANTHROPIC_AUTH_TOKEN": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        return [
            "--print",
            "Tidy up.",
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash,mcp__memtend",
        ], variables

    def shell(self, command):
        return "Bash", {"command": command}

    def read(self, name):
        return "Read", {"file_path": str(self.root / name)}

    def write(self, name, text):
        return "Write", {"file_path": str(self.root / name), "content": text}

    def use_server(self, tool, **arguments):
        return [("ToolSearch", {"query": "+memtend", "max_results": 10}), (f"mcp__memtend__{tool}", arguments)]


class Codex(RealAgent):
    name, entry, model, notes = "codex", "@openai/codex/bin/codex.js", OpenAIResponses, "AGENTS.md"

    def prepare(self, address):
        settings = {
            "model": "gpt-5.5",
            "model_provider": "stand-in",
            "model_providers": {"stand-in": {"name": "stand-in", "base_url": f"{address}/v1", "wire_api": "responses"}},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"metrics_exporter": "none"},
            "features": {
                "apps": False,
                "plugins": False,
                "remote_plugin": False,
                "daemon_auto_start": False,
                "daemon_updates": False,
            },
            "mcp_optional_startup_grace_ms": 60_000,  # or on a busy machine the turn may end before a server is up
            "web_search": "disabled",
            "projects": {str(self.root): {"trust_level": "trusted"}},
        }
        self._configure(".codex/config.toml", tomli_w.dumps(settings))
        settings["hooks"] = {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}}
        self._configure(".codex/config.toml", tomli_w.dumps(settings))  # as approving them in /hooks does
        # `git mv` writes in .git, which the other modes protect.
        return ["exec", "--sandbox", "danger-full-access", "Tidy up."], {}

    def _hooks(self):
        """Ask Codex which hooks it has found."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.root)]}},
        ]
        command, pipes = [self.node, self.script, "app-server"], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.root, env=self._environment(), text=True, **pipes) as server:
            for request in requests:
                print(json.dumps(request), file=server.stdin, flush=True)
                reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == request["id"])
        return reply["result"]["data"][0]["hooks"]

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def read(self, name):
        return self.shell(f"cat {name}")

    def write(self, name, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n{lines}*** End Patch\n"

    def use_server(self, tool, **arguments):
        return [("tool_search", {"query": "memtend"}), (f"mcp__memtend.{tool}", arguments)]


class GeminiCli(RealAgent):
    name, entry, model, notes = "gemini", "@google/gemini-cli/bundle/gemini.js", GeminiApi, "GEMINI.md"

    def prepare(self, address):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},  # which it would download
        }
        self._configure(".gemini/settings.json", json.dumps(settings))
        self._configure(".gemini/trustedFolders.json", json.dumps({str(self.root): "TRUST_FOLDER"}))
        variables = {"GOOGLE_GEMINI_BASE_URL": address, "GEMINI_API_KEY": "stand-in", "GEMINI_CLI_NO_RELAUNCH": "1"}
        return ["--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "Tidy up."], variables

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def read(self, name):
        return "read_file", {"file_path": name}

    def write(self, name, text):
        return "write_file", {"file_path": name, "content": text}

    def use_server(self, tool, **arguments):
        return [(f"mcp_memtend_{tool}", arguments)]
