"""Every kind of store as its agent uses it: `options`, `add`, `texts` and `rewrite`."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.mcp_memory import mcp_memory_store
from tests.support.mem0 import mem0_store
from tests.support.wayminder import Wayminder

KINDS = ["markdown", "wayminder", "mcp-memory", "mem0", "folder"]
_DOCS = Path(__file__).parents[2] / "docs/stores.md"


@contextmanager
def agents_store(kind, folder):
    folder.mkdir()
    opener = {"markdown": _notes, "wayminder": _wayminder, "mcp-memory": mcp_memory_store, "mem0": mem0_store}
    with opener.get(kind, _plugin)(folder) as store:
        yield store


class _Notes:
    def __init__(self, folder):
        self.options = {"kind": "markdown", "path": str(folder)}
        self._file = folder / "notes.md"
        self._file.write_text("")

    def add(self, text):
        self._file.write_text(f"{self._file.read_text()}- {text}\n")

    def texts(self):
        return [line.removeprefix("- ") for line in self._file.read_text().splitlines()]

    def rewrite(self, old, new):
        self._file.write_text(self._file.read_text().replace(old, new))


@contextmanager
def _notes(folder):
    yield _Notes(folder)


class WayminderAgent:
    def __init__(self, server):
        self.server = server
        self.options = {"kind": "wayminder", "url": server.url, "requests_per_minute": 100_000, "burst": 1000}

    def add(self, text):
        self.server.add(text, scope="project")

    def texts(self):
        return [memory["content"] for memory in self.server.live()]

    def rewrite(self, old, new):
        (memory,) = (memory for memory in self.server.live() if memory["content"] == old)
        self.server.edit(memory["id"], new)


@contextmanager
def _wayminder(folder):
    with Wayminder() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAYMINDER_TOKEN", server.token)
        yield WayminderAgent(server)


class _Folder:
    def __init__(self, folder):
        self.options = {"kind": "folder", "folder": str(folder)}
        self._folder = folder

    def add(self, text):
        (self._folder / f"{len(self.texts())}.txt").write_text(text, "utf-8")

    def texts(self):
        return [file.read_text("utf-8") for file in self._folder.glob("*.txt")]

    def rewrite(self, old, new):
        (file,) = (file for file in self._folder.glob("*.txt") if file.read_text("utf-8") == old)
        file.write_text(new, "utf-8")


@contextmanager
def _plugin(folder):
    """The docs' example, installed as a third party's package would be."""
    _, section = _DOCS.read_text("utf-8").split("## Adding a store")
    code, metadata = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    site = folder.with_name("site")
    (information := site / "folder_store-1.dist-info").mkdir(parents=True)
    (site / "folder_store.py").write_text(code)
    (information / "METADATA").write_text("Name: folder_store\nVersion: 1\n")
    (information / "entry_points.txt").write_text(metadata.replace("project.entry-points.", "").replace('"', ""))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site))
        yield _Folder(folder)
