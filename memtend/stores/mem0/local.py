"""Checks that a vector store kept in local files is there. mem0 would create it, and it would pass for an empty one."""

import json
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from memtend.errors import MemtendError
from memtend.text.files import read_input


def require_local_files(name: str, provider: str, place: Mapping[str, Any]) -> None:
    """`place` is the vector store's own `config`. Each test for a server is the one that mem0 makes."""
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
