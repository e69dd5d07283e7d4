"""Retries for a call that is no Prefect task of its own."""

import time
from collections.abc import Callable
from typing import TypeVar

from memtend.errors import TransientError

Result = TypeVar("Result")


def retried(call: Callable[[], Result], on: type[TransientError] = TransientError) -> Result:
    for delay in TransientError.RETRY_DELAYS:
        try:
            return call()
        except on as fault:
            time.sleep(delay + fault.requested_wait)
    return call()
