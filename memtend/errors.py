"""The one exception tree. Errors from other libraries are translated where they enter.

    MemtendError                      exit code 3
    ├── UsageError                    exit code 2
    ├── ConflictError
    ├── UnwritableError
    ├── TransientError                the only branch that is retried
    │   ├── ModelDownError
    │   │   └── ModelUnreachableError
    │   ├── ServerUnreachableError
    │   └── ReplyLostError
    ├── ModelRefusedError
    ├── BadReplyError
    │   ├── JudgeCommandError
    │   └── NoAnswerError
    ├── ServerRefusedError
    └── ToolError

An error that belongs to one module, such as `files.FileError` or `git.repo.GitError`, is defined there as a subclass
of one of these.
"""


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
        """The seconds that the server asked us to wait, up to a limit."""
        return min(self.retry_after or 0, self.MAX_REQUESTED_WAIT)


# How a call to a model fails, sorted by what the caller should do next.


class ModelDownError(TransientError):
    """The server is busy, broken or slow. Try again, after `retry_after` seconds if it named a wait."""


class ModelUnreachableError(ModelDownError):
    """No connection could be made at all."""


class ModelRefusedError(MemtendError):
    """The key, model name, address or account is wrong, so no later call will work either."""


class BadReplyError(MemtendError):
    """This one exchange failed for good. Other prompts may still work."""


class JudgeCommandError(BadReplyError):
    """The judge's command exited with an error, or had to be stopped."""


class NoAnswerError(BadReplyError):
    """The server did its part, and the model's reply was empty, declined or never ended."""


# How a call to an MCP server fails, sorted by what is known of its outcome.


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
