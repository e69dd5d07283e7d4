"""The one exception tree. Foreign errors are translated where they enter."""


class MemtendError(Exception):
    """Something could not be read, checked, asked or applied."""

    exit_code = 3


class UsageError(MemtendError):
    """Bad usage, configuration or input. The message names the cause and the fix."""

    exit_code = 2


class ConflictError(MemtendError):
    """What was to be changed is no longer as it was."""


class UnwritableError(MemtendError):
    """The store cannot hold the change, and trying again will not help."""


class TransientError(MemtendError):
    """A fault that may be gone on the next try, and the only kind that is retried."""

    RETRY_DELAYS = (0.5, 1.0, 2.0)  # seconds, on top of any wait that the server asks for
    MAX_REQUESTED_WAIT = 60

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    @property
    def requested_wait(self) -> float:
        return min(self.retry_after or 0, self.MAX_REQUESTED_WAIT)
