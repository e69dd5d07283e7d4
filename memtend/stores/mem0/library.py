"""Opens the mem0 library with no telemetry, no language model, and no endpoint that the user did not name."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from memtend.errors import MemtendError, UsageError
from memtend.stores.mem0.faults import HiddenStoreError, raising_hidden_faults, whole_search
from memtend.stores.mem0.local import require_local_files
from memtend.text.files import read_input
from memtend.text.masking import masked

# mem0 insists on a language model, which only its `infer` would call.
_NO_MODEL = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"}}


class Mem0Library:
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
        """Gives mem0's `Memory`, and translates whatever it raises or hides."""
        try:
            with raising_hidden_faults():
                self._memory = self._memory or self._open()
                yield self._memory
        except MemtendError:
            raise
        except HiddenStoreError as fault:
            self.close()  # what it holds in memory may now differ from what is stored
            raise MemtendError(f"{self.provider} failed for {self.name}: {_brief(fault)}") from None
        except Exception as error:
            if "already accessed by another instance" in str(error):
                raise MemtendError(
                    f"the folder of {self.name} is in use, and embedded Qdrant takes one program at a time; "
                    "stop the agent for the run, or give both a Qdrant server"
                ) from None
            raise MemtendError(f"mem0 failed for {self.name}: {type(error).__name__}: {_brief(error)}") from None

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            memory.close()
            if self.provider == "qdrant":  # mem0 leaves its folder locked
                memory.vector_store.client.close()

    def _open(self) -> Any:
        require_local_files(self.name, self.provider, self.config["vector_store"].get("config") or {})
        os.environ["MEM0_TELEMETRY"] = "False"  # read as it is imported
        logging.getLogger("mem0").setLevel(logging.CRITICAL)  # it logs memories' text, and what we raise anyway
        with nullcontext() if "MEM0_DIR" in os.environ else _away_from_home():
            from mem0 import Memory

        # Its own default is fixed at the first import, which may have been away from home.
        history = {"history_db_path": self.config.get("history_db_path") or _usual_history()}
        config = history | self.config | {"llm": _NO_MODEL, "reranker": None}
        memory = Memory.from_config(json.loads(json.dumps(config)))
        if self.provider in ("opensearch", "elasticsearch"):
            memory.vector_store.client.search = whole_search(memory.vector_store.client.search)
        return memory


@contextmanager
def _away_from_home() -> Iterator[None]:
    """As it is imported, mem0 writes an id for its telemetry into ~/.mem0."""
    with TemporaryDirectory() as folder:
        os.environ["MEM0_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["MEM0_DIR"]


def _usual_history() -> str:
    folder = Path(os.environ.get("MEM0_DIR") or Path.home() / ".mem0")
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder / "history.db")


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


def _brief(error: Exception) -> str:
    # Pydantic quotes the values that it refuses.
    return masked(" ".join(str(error).partition("[type=")[0].split()))[:300]
