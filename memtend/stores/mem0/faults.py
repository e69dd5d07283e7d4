"""Finds the failures that mem0's vector stores hide.

Many of them catch an error, log it, and go on as if nothing were stored or the write had been made. The log is the
one trace that they all leave, so it is read here.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# These set up searching, which memtend can do without. If the server is down, the next call says so too.
_OPTIONAL_STEPS = frozenset({"__init__", "create_col", "_get_bm25_encoder", "search_batch"})


class HiddenStoreError(Exception):
    """The vector store failed, and mem0 did not raise."""


_heard: ContextVar[list[HiddenStoreError]] = ContextVar("mem0_faults")


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        heard = _heard.get(None)
        if heard is not None and _is_failure(record):
            fault = HiddenStoreError(record.getMessage())
            fault.__cause__ = sys.exception()
            heard.append(fault)


_listener = _Listener()


@contextmanager
def raising_hidden_faults() -> Iterator[None]:
    """Raises HiddenFault at the end of the block, if a vector store logged a failure within it on this thread."""
    logger = logging.getLogger("mem0.vector_stores")
    logger.setLevel(logging.WARNING)
    logger.propagate = False  # its words may hold a memory or a key
    logger.addHandler(_listener)
    heard: list[HiddenStoreError] = []
    token = _heard.set(heard)
    try:
        yield
    except Exception:
        if not heard:  # otherwise this is likely a consequence, such as "not found"
            raise
    finally:
        _heard.reset(token)
    if heard:
        raise heard[0]


def whole_search(search: Callable[..., Any]) -> Callable[..., Any]:
    """OpenSearch and Elasticsearch answer 200 with what the healthy shards hold, and mem0 reads only the hits."""

    def checked(*arguments: Any, **options: Any) -> Any:
        response = search(*arguments, **options)
        body = getattr(response, "body", response)
        shards = body.get("_shards", {})
        if body.get("timed_out") or shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0):
            raise HiddenStoreError("the search timed out or missed a shard, so its answer is partial")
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
