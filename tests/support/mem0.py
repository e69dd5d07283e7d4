"""The real mem0 library on embedded Qdrant, as an agent uses it. Shared words stand in for embeddings."""

import json
import re
import threading
import zlib
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memtend.stores.mem0 import Mem0Library

DIMENSIONS = 256


class Agent:
    def __init__(self, folder, embedder):
        (folder / "qdrant").mkdir()
        self.embedder = embedder
        store = {"path": str(folder / "qdrant"), "collection_name": "agent", "embedding_model_dims": DIMENSIONS}
        config = {
            "vector_store": {"provider": "qdrant", "config": store},
            "embedder": {"provider": "openai", "config": {"api_key": "none", "openai_base_url": embedder.base}},
            "history_db_path": str(folder / "history.db"),
        }
        self.options = {"kind": "mem0", "config": config}

    @contextmanager
    def memory(self):
        with closing(Mem0Library("agent", self.options["config"])) as library, library.opened() as memory:
            yield memory

    def add(self, text, **scope):
        with self.memory() as memory:
            memory.add(text, infer=False, **scope or {"user_id": "owner"})

    def payloads(self):
        with self.memory() as memory:
            return {point.id: point.payload for point in memory.vector_store.list(top_k=10_000)[0]}

    def texts(self):
        return [payload["data"] for payload in self.payloads().values()]

    def rewrite(self, old, new):
        (key,) = (key for key, payload in self.payloads().items() if payload["data"] == old)
        with self.memory() as memory:
            memory.update(key, text=new)


class _Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"object": "embedding", "index": n, "embedding": _vector(text)} for n, text in enumerate(asked)]
        body = json.dumps({"object": "list", "data": data, "model": "words"}).encode()
        self.send_response(404 if self.server.down else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"{}" if self.server.down else body)

    def log_message(self, *arguments):
        pass


def _vector(text):
    slots = {zlib.crc32(word.encode()) % DIMENSIONS for word in re.findall(r"\w+", text.lower())}
    return [float(slot in slots) for slot in range(DIMENSIONS)]


@contextmanager
def mem0_store(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Embeddings) as embedder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEM0_DIR", str(folder / "mem0"))
        embedder.base, embedder.down = f"http://127.0.0.1:{embedder.server_port}/v1", False
        threading.Thread(target=embedder.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Agent(folder, embedder)
        finally:
            embedder.shutdown()
