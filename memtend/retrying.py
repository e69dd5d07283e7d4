"""Retries for a call that is no Prefect task of its own."""

import time
from collections.abc import Callable
from typing import TypeVar

from memtend.errors import PassingFault

Result = TypeVar("Result")


def retried(call: Callable[[], Result], on: type[PassingFault] = PassingFault) -> Result:
    for delay in PassingFault.RETRY_DELAYS:
        try:
            return call()
        except on as fault:
            time.sleep(delay + fault.requested_wait)
    return call()
