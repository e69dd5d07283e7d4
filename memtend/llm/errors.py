"""How a model call fails, sorted by what the caller should do next."""

from memtend.errors import MemtendError, TransientError


class ModelDownError(TransientError):
    """The server is busy, broken or slow. Try again, after `retry_after` seconds if it named a wait."""


class ModelUnreachableError(ModelDownError):
    """No connection could be made at all."""


class ModelRefusedError(MemtendError):
    """The key, model name, address or account is wrong, so no later call will work either."""


class BadReplyError(MemtendError):
    """This one exchange failed for good. Other prompts may still work."""


class NoAnswerError(BadReplyError):
    """The server did its part, and the model's reply was empty, declined or never ended."""
