"""Runs git beside Python, which would otherwise sit and wait for it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_POOL = ThreadPoolExecutor(max_workers=4, thread_name_prefix="git")


def in_background(work: Callable[..., Result], *arguments: object) -> Future[Result]:
    return _POOL.submit(work, *arguments)
