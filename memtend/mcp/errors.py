"""How a call can fail, told apart by what is known of its outcome."""

from memtend.errors import MemtendError, TransientError


class ToolError(MemtendError):
    """The server answered with an error. `text` is exactly what it said, and is for matching, not for showing."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class ServerUnreachableError(TransientError):
    """The call was certainly not served."""


class ReplyLostError(TransientError):
    """The call may have been served."""


class ServerRefusedError(MemtendError):
    """The call was not served, and will not be until the settings change."""
