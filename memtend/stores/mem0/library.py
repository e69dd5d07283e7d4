"""Opens the mem0 library with no telemetry, no language model, and no endpoint that the user did not name."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from memtend.errors import MemtendError, UsageError
from memtend.files import read_input
from memtend.masking import masked

# mem0 insists on a language model, which only its `infer` would call.
_NO_MODEL = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"}}


class Library:
    def __init__(self, name: str, config: Mapping[str, Any] | str) -> None:
        self.name = name
        self.config = dict(config) if isinstance(config, Mapping) else _read(name, Path(config).expanduser())
        self._memory: Any = None
        if find_spec("mem0") is None:
            raise UsageError(f"stores.{name} needs mem0; install memtend with its `mem0` extra")
        for part in ("vector_store", "embedder"):
            if not isinstance(self.config.get(part), dict):
                raise UsageError(
                    f"stores.{name}: `config` needs the `{part}` that your agent uses; there is no default"
                )

    @property
    def provider(self) -> str:
        return str(self.config["vector_store"].get("provider", "qdrant"))

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """Gives mem0's `Memory`, and translates whatever it raises."""
        try:
            self._memory = self._memory or self._open()
            yield self._memory
        except MemtendError:
            raise
        except Exception as error:
            if "already accessed by another instance" in str(error):
                raise MemtendError(
                    f"the folder of {self.name} is in use, and embedded Qdrant takes one program at a time; "
                    "stop the agent for the run, or give both a Qdrant server"
                ) from None
            raise MemtendError(f"mem0 failed for {self.name}: {_cause(error)}") from None

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            memory.close()
            if self.provider == "qdrant":  # mem0 leaves its folder locked
                memory.vector_store.client.close()

    def _open(self) -> Any:
        place = self.config["vector_store"].get("config") or {}
        is_embedded = self.provider == "qdrant" and not (place.get("host") or place.get("url"))
        if is_embedded and not (os.path.isabs(place.get("path", "")) and os.path.isdir(place["path"])):  # noqa: PTH112, PTH117
            raise MemtendError(f"{self.name}: the vector store's `path` must be the absolute path of its folder")
        os.environ["MEM0_TELEMETRY"] = "False"  # read as it is imported
        logging.getLogger("mem0").setLevel(logging.CRITICAL)  # it logs memories' text, and what we raise anyway
        from mem0 import Memory

        return Memory.from_config(json.loads(json.dumps(self.config | {"llm": _NO_MODEL, "reranker": None})))


def _read(name: str, file: Path) -> dict[str, Any]:
    if not file.is_absolute():
        raise UsageError(f"stores.{name}: `config` must be a table, or an absolute path")
    try:
        text = read_input(file)
        config = json.loads(text) if file.suffix == ".json" else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError):
        config = None  # the parser's message would quote the file, which may hold a key
    if not isinstance(config, dict):
        raise UsageError(f"{file} is not a mem0 configuration in JSON or YAML")
    return config


def _cause(error: Exception) -> str:
    # Pydantic quotes the values that it refuses.
    return f"{type(error).__name__}: {masked(' '.join(str(error).partition('[type=')[0].split()))[:300]}"
