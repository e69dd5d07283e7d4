"""Memories kept by the mem0 library."""

import json
import logging
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict

from memtend.errors import ConflictError, MemtendError, TransientError, UsageError
from memtend.files import read_input
from memtend.models import Record
from memtend.secrets import masked
from memtend.stores.base import SCRATCH_PREFIX
from memtend.validation import validated

# These set up searching, which memtend can do without. If the server is down, the next call says so too.
_OPTIONAL_STEPS = frozenset({"__init__", "create_col", "_get_bm25_encoder", "search_batch"})

# mem0 insists on a language model, which only its `infer` would call.
_NO_MODEL = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"}}

_FIRST_LIMIT = 1000
_SCOPE_KEYS = ("user_id", "agent_id", "run_id")
_KEPT_KEYS = (*_SCOPE_KEYS, "actor_id", "role", "attributed_to", "expiration_date", "created_at", "metadata")
_USUAL_CAPS = (50, 100, 1000, 10_000, 16_384)
_UNCAPPED = ("qdrant", "faiss")
_ADVICE = "name smaller scopes with `user_ids`, `agent_ids` or `run_ids`"


class Mem0Options(BaseModel):
    """The store's table in memtend.toml."""

    model_config = ConfigDict(extra="forbid")

    config: dict[str, Any] | str
    user_ids: list[str] = []
    agent_ids: list[str] = []
    run_ids: list[str] = []


class Mem0Store:
    """mem0 as a `RecordStore`.

    It has no cursor and no version check, so this asks for ever longer lists, and reads before it writes.
    """

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        chosen = validated(Mem0Options, options, f"[stores.{name}]")
        self._library = Mem0Library(name, chosen.config)
        self._scopes = [("user_id", user) for user in chosen.user_ids]
        self._scopes += [("agent_id", agent) for agent in chosen.agent_ids]
        self._scopes += [("run_id", run) for run in chosen.run_ids]

    def records(self) -> Iterator[Record]:
        today = datetime.now(UTC).date().isoformat()
        for key, value in self._scopes or self._every_scope():
            for row in self._rows({key: value}):
                if (row.get("expiration_date") or today) >= today:
                    yield _record(row)

    def current(self, record: Record) -> Record | None:
        with self._library.opened() as memory:
            row = memory.get(record.key)
        return _record(row) if row else None

    def objection(self, record: Record) -> str | None:
        return None

    def replace(self, old: Record, new: Record) -> Record:
        self._require(old)
        with self._library.opened() as memory:
            memory.update(old.key, text=new.text)
            return _record(memory.get(old.key))

    def forget(self, record: Record) -> None:
        self._require(record)
        with self._library.opened() as memory:
            memory.delete(record.key)

    def restore(self, record: Record) -> Record:
        kept = dict(record.extra)
        scope = {key: kept.pop(key) for key in _SCOPE_KEYS if key in kept}
        message = {"role": kept.pop("role", "user"), "name": kept.pop("actor_id", None), "content": record.text}
        for row in self._rows(scope):
            # It gets its first time back, which tells it from a twin.
            if (row["memory"], row.get("created_at")) == (record.text, kept.get("created_at")):
                return _record(row)
        with self._library.opened() as memory:
            metadata = kept.pop("metadata", {}) | kept
            (added,) = memory.add([message], **scope, metadata=metadata, infer=False)["results"]
            return _record(memory.get(added["id"]))

    def close(self) -> None:
        self._library.close()

    def _require(self, record: Record) -> None:
        now = self.current(record)
        if now is None or now.text != record.text:
            raise ConflictError(f"{self._library.name} no longer has that text under {record.key}")

    def _every_scope(self) -> list[tuple[str, str]]:
        """`get_all` takes one scope at a time, and only the vector store can say which there are."""
        scopes = set()
        for point in self._all(_points):
            key = _scope_key(point.payload)
            if key and not str(point.payload[key]).startswith(SCRATCH_PREFIX):
                scopes.add((key, point.payload[key]))
        return sorted(scopes)

    def _rows(self, scope: dict[str, str]) -> Iterator[Any]:
        # For Cassandra mem0 filters after the limit, so a short page proves nothing unless it spans the table.
        others = len(list(self._all(_points))) if self._library.provider == "cassandra" else 0
        return self._all(lambda memory, limit: _rows(memory, scope, limit + others))

    def _all(self, fetch: Callable[[Any, int], list[Any]]) -> Iterator[Any]:
        """Yield a whole listing. If it may not be whole, yield what there is and then raise."""
        found: list[Any] = []

        def page(limit: int) -> list[Any]:
            nonlocal found
            with self._library.opened() as memory:
                listed = fetch(memory, limit)
            found = listed  # only now is it known that the listing did not fail
            return found

        try:
            fetch_all(page)
        except MemtendError as error:
            if not found:
                raise
            yield from found
            raise _error_type(error)(f"{error} (It gave {len(found):,} memories and no more; {_ADVICE}.)") from error
        yield from found
        if self._library.provider not in _UNCAPPED and len(found) in _USUAL_CAPS:
            raise MemtendError(
                f"{self._library.provider} gave exactly {len(found):,} memories, which may be its limit and not all; "
                + _ADVICE
            )


class Mem0Library:
    """Opens the mem0 library with no telemetry, no language model, and no endpoint that the user did not name."""

    def __init__(self, name: str, config: Mapping[str, Any] | str) -> None:
        self.name = name
        self.config = dict(config) if isinstance(config, Mapping) else _read_config(name, Path(config).expanduser())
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
        """Give mem0's `Memory`, and translate whatever it raises or hides within the block."""
        try:
            with _raising_hidden_faults():
                self._memory = self._memory or self._open()
                yield self._memory
        except _HiddenStoreError as fault:
            self.close()  # what it holds in memory may now differ from what is stored
            raise _error_type(fault)(f"{self.provider} failed for {self.name}: {_brief(fault)}") from None
        except MemtendError:
            raise
        except Exception as error:
            if "already accessed by another instance" in str(error):
                raise MemtendError(
                    f"the folder of {self.name} is in use, and embedded Qdrant takes one program at a time; "
                    "stop the agent for the run, or give both a Qdrant server"
                ) from None
            raise _error_type(error)(f"mem0 failed for {self.name}: {type(error).__name__}: {_brief(error)}") from None

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            memory.close()
            if self.provider == "qdrant":  # mem0 leaves its folder locked
                memory.vector_store.client.close()

    def _open(self) -> Any:
        _require_local_files(self.name, self.provider, self.config["vector_store"].get("config") or {})
        os.environ["MEM0_TELEMETRY"] = "False"  # read as it is imported
        logging.getLogger("mem0").setLevel(logging.CRITICAL)  # it logs memories' text, and what we raise anyway
        with nullcontext() if "MEM0_DIR" in os.environ else _temporary_mem0_folder():
            from mem0 import Memory

        # Its own default is fixed at the first import, which may have had a temporary folder.
        history = {"history_db_path": self.config.get("history_db_path") or _usual_history()}
        config = history | self.config | {"llm": _NO_MODEL, "reranker": None}
        memory = Memory.from_config(json.loads(json.dumps(config)))
        if self.provider in ("opensearch", "elasticsearch"):
            memory.vector_store.client.search = _refusing_partial_results(memory.vector_store.client.search)
        return memory


def fetch_all(fetch: Callable[[int], list[Any]]) -> list[Any]:
    """Call `fetch` with ever higher limits until fewer come back, and return those.

    It steps on each usual cap, since a server may refuse to go past one.
    """
    limit = _FIRST_LIMIT
    while len(found := fetch(limit)) >= limit:
        higher_caps = [cap for cap in _USUAL_CAPS if cap > limit]
        limit = min([limit * 4, *higher_caps])
    return found


def _rows(memory: Any, scope: dict[str, str], limit: int) -> list[Any]:
    # With the expired ones, or a full page could look short.
    return list(memory.get_all(filters=scope, top_k=limit, show_expired=True)["results"])


def _points(memory: Any, limit: int) -> list[Any]:
    found = memory.vector_store.list(filters=None, top_k=limit)
    return list(found[0] if found and isinstance(found[0], list | tuple) else found)


def _scope_key(row: Mapping[str, Any]) -> str | None:
    return next((key for key in _SCOPE_KEYS if row.get(key)), None)


def _record(row: Mapping[str, Any]) -> Record:
    scope_key = _scope_key(row)
    time = row.get("updated_at") or row.get("created_at")
    return Record(
        key=str(row["id"]),
        text=row["memory"],
        scope=str(row[scope_key]) if scope_key else "",
        written_at=datetime.fromisoformat(time).timestamp() if time else None,
        extra={key: row[key] for key in _KEPT_KEYS if row.get(key)},
    )


def _read_config(name: str, file: Path) -> dict[str, Any]:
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


@contextmanager
def _temporary_mem0_folder() -> Iterator[None]:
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


def _error_type(error: BaseException) -> type[MemtendError]:
    """Each provider has errors of its own, but beneath them lies a socket's error or an HTTP status."""
    cause: BaseException | None = error
    while cause:
        status = getattr(cause, "status_code", None)
        is_busy = isinstance(status, int) and (status >= 500 or status in (408, 429))
        # httpx and its forks report a server that hung up by this name, with no socket error beneath.
        hung_up = type(cause).__name__ == "RemoteProtocolError"
        if is_busy or hung_up or isinstance(cause, ConnectionError | TimeoutError):
            return TransientError
        cause = cause.__cause__ or cause.__context__
    return MemtendError


def _brief(error: Exception) -> str:
    # Pydantic quotes the values that it refuses.
    return masked(" ".join(str(error).partition("[type=")[0].split()))[:300]


class _HiddenStoreError(MemtendError):
    """The vector store failed, and mem0 did not raise."""


_logged_faults: ContextVar[list[_HiddenStoreError]] = ContextVar("mem0_faults")


class _FaultHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        faults = _logged_faults.get(None)
        if faults is not None and _is_failure(record):
            fault = _HiddenStoreError(record.getMessage())
            fault.__cause__ = sys.exception()
            faults.append(fault)


_fault_handler = _FaultHandler()


@contextmanager
def _raising_hidden_faults() -> Iterator[None]:
    """Raise at the end of the block if a vector store logged a failure within it, on this thread.

    Many of mem0's vector stores catch an error, log it, and go on as if nothing were stored or the write had been made.
    The log is the one trace that they all leave.
    """
    logger = logging.getLogger("mem0.vector_stores")
    logger.setLevel(logging.WARNING)
    logger.propagate = False  # its words may hold a memory or a key
    logger.addHandler(_fault_handler)
    faults: list[_HiddenStoreError] = []
    token = _logged_faults.set(faults)
    try:
        yield
    except Exception:
        if not faults:  # otherwise this is likely a consequence, such as "not found"
            raise
    finally:
        _logged_faults.reset(token)
    if faults:
        raise faults[0]


def _refusing_partial_results(search: Callable[..., Any]) -> Callable[..., Any]:
    """OpenSearch and Elasticsearch answer 200 with what the healthy shards hold, and mem0 reads only the hits."""

    def checked(*arguments: Any, **options: Any) -> Any:
        response = search(*arguments, **options)
        body = getattr(response, "body", response)
        shards = body.get("_shards", {})
        if body.get("timed_out") or shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0):
            raise _HiddenStoreError("the search timed out or missed a shard, so its answer is partial")
        return response

    return checked


def _is_failure(record: logging.LogRecord) -> bool:
    if record.funcName in _OPTIONAL_STEPS:
        return False
    _, error, traceback = sys.exc_info()
    if traceback and traceback.tb_frame.f_code.co_filename == record.pathname:  # the vector store caught it
        is_absent = record.funcName == "get" and getattr(error, "status_code", None) == 404
        return not (is_absent and record.module == "elasticsearch")  # which reports a forgotten memory so
    # A warning from these two says that the listing was capped, or the update skipped.
    return record.levelno >= logging.ERROR or record.funcName in ("list", "update")


def _require_local_files(name: str, provider: str, place: Mapping[str, Any]) -> None:
    """Check that a vector store kept in local files is there, or mem0 would create an empty one.

    `place` is the vector store's own `config`. Each test for a server is the one that mem0 makes.
    """
    collection = place.get("collection_name", "mem0")
    has_address = place.get("host") and place.get("port")
    if provider == "qdrant" and not (has_address or place.get("url") or place.get("api_key")):
        folder = Path(place.get("path") or "")
        if not (folder.is_absolute() and folder.is_dir()):
            raise MemtendError(f"{name}: the vector store's `path` must be the absolute path of its folder")
        _require_collection(name, folder, collection, _in_qdrant)
    elif provider == "faiss":
        folder = Path(place.get("path", "/tmp/faiss") or f"/tmp/faiss/{collection}")
        _require_collection(name, folder, collection, _in_faiss)
    elif provider == "chroma" and not (has_address or (place.get("api_key") and place.get("tenant"))):
        _require_collection(name, Path(place.get("path", "/tmp/chroma") or "db"), collection, _in_chroma)
    elif provider == "milvus":
        url = str(place.get("url", ""))
        if url.endswith(".db") and "://" not in url and not Path(url).exists():
            raise MemtendError(f"{name}: {Path(url).absolute()} does not exist; check the vector store's `url`")


def _require_collection(name: str, folder: Path, collection: str, holds: Callable[[Path, str], bool]) -> None:
    folder = folder.absolute()
    if not folder.is_dir():
        raise MemtendError(f"{name}: there is no folder {folder}; check the vector store's `path`")
    # An empty folder was made on purpose, for a store that has yet to be used.
    if any(folder.iterdir()) and not holds(folder, collection):
        raise MemtendError(f"{name}: {folder} has no collection `{collection}`; check `path` and `collection_name`")


def _in_qdrant(folder: Path, collection: str) -> bool:
    index = json.loads(read_input(folder / "meta.json")) if (folder / "meta.json").exists() else {}
    return collection in {*index.get("collections", ()), *index.get("aliases", ())}


def _in_faiss(folder: Path, collection: str) -> bool:
    """With either half missing, mem0 would write an empty store over the other."""
    has_texts = (folder / f"{collection}.json").is_file() or (folder / f"{collection}.pkl").is_file()
    return has_texts and (folder / f"{collection}.faiss").is_file()


def _in_chroma(folder: Path, collection: str) -> bool:
    file = folder / "chroma.sqlite3"
    if not file.is_file():
        return False
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT 1 FROM collections WHERE name = ?", [collection]).fetchone() is not None
