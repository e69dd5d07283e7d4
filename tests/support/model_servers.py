"""Real llama.cpp and Ollama servers with a tiny model, from the folder that `.ci/install-tools` fills."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from memtend.clients.llm import Endpoint
from tests.support.processes import free_port

MODEL = "smol"
_START_SECONDS = 120


@contextmanager
def llama_server(context_tokens=2048):
    folder, port = tools(), free_port()
    command = [
        folder / "env/bin/llama-server",
        *("--model", folder / "smol-q8.gguf", "--alias", MODEL, "--offline"),
        *("--host", "127.0.0.1", "--port", str(port)),
        *("--ctx-size", str(context_tokens), "--parallel", "1", "--threads", "1"),
        *("--override-kv", "tokenizer.ggml.pre=str:smollm"),  # Ollama's conversion leaves it out.
    ]
    with _serving(command, port, health_path="/health", settings={}) as base:
        yield Endpoint(base, MODEL, context_tokens=context_tokens)


@contextmanager
def ollama(context_tokens=2048):
    folder, port = tools(), free_port()
    settings = {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_CONTEXT_LENGTH": str(context_tokens),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # Other servers may be reading the same models.
    }
    with _serving([folder / "oenv/bin/ollama", "serve"], port, health_path="/", settings=settings) as base:
        yield Endpoint(base, MODEL, context_tokens=context_tokens)


def tools():
    folder = os.environ.get("MEMTEND_TEST_TOOLS")
    if not folder or not Path(folder, "smol-q8.gguf").is_file():
        pytest.skip("no model servers: run `.ci/install-tools DIR` and set MEMTEND_TEST_TOOLS=DIR")
    return Path(folder).resolve()


@contextmanager
def _serving(command, port, health_path, settings):
    address = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        environment = {"HOME": home, "PATH": os.environ["PATH"], **settings}
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            if not _becomes_healthy(process, address + health_path):
                pytest.fail(f"{command[0]} did not start:\n{Path(log.name).read_text(errors='replace')}")
            yield f"{address}/v1"
        finally:
            _stop(process)


def _becomes_healthy(process, url):
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(url).is_success:
                    return True
            time.sleep(0.1)
    return False


def _stop(process):
    process.terminate()  # Gives Ollama the chance to end its model runner.
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def matrix(endpoints, trials):
    """A small audit of the given endpoints, each under its name."""
    tables = (
        f'[[endpoints]]\nbase = "{endpoint.base}"\nmodels = [{{ model = "{endpoint.model}", name = "{name}" }}]\n'
        f"context_tokens = {endpoint.context_tokens}\nmax_tokens = 300\nconcurrency = 1\n"
        for name, endpoint in endpoints.items()
    )
    return "\n".join([f"item_counts = [4]\ntrials = {trials}\nseed = 1\n", *tables])
