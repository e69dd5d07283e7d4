"""The real MCP reference memory server, as an agent uses it."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from memtend.clients.mcp import StdioServer

_SCRIPT = "mcp-memory/node_modules/@modelcontextprotocol/server-memory/dist/index.js"


class Agent:
    def __init__(self, command, file):
        self.file = file
        self.options = {"kind": "mcp-memory", "command": command, "file": str(file)}
        self.server = StdioServer("agent", command, {"MEMORY_FILE_PATH": str(file)})

    def add(self, text, entity="project"):
        self.server.call("create_entities", entities=[{"name": entity, "entityType": "topic", "observations": []}])
        self.server.call("add_observations", observations=[{"entityName": entity, "contents": [text]}])

    def texts(self):
        return [text for entity in self.server.call("read_graph")["entities"] for text in entity["observations"]]

    def rewrite(self, old, new):
        self.add(new)
        self.server.call("delete_observations", deletions=[{"entityName": "project", "observations": [old]}])


@contextmanager
def mcp_memory_store(folder):
    script = Path(os.environ.get("MEMTEND_TEST_TOOLS", ""), _SCRIPT).resolve()
    if not (script.is_file() and shutil.which("node")):
        pytest.skip("no memory server: run `.ci/install-tools DIR` and set MEMTEND_TEST_TOOLS=DIR")
    agent = Agent(["node", str(script)], folder / "memory.jsonl")
    with closing(agent.server):
        yield agent
