"""A client for OpenAI-compatible chat servers. It tells faults apart and leaves retrying to its caller."""

from typing import TYPE_CHECKING

from memtend.llm.endpoint import Endpoint
from memtend.llm.errors import BadReplyError, ModelDownError, ModelRefusedError, ModelUnreachableError, NoAnswerError
from memtend.llm.messages import Message, Reply
from memtend.llm.reasoning import strip_reasoning
from memtend.llm.tokens import estimate_tokens

__all__ = [
    "BadReplyError",
    "Endpoint",
    "Message",
    "ModelDownError",
    "ModelRefusedError",
    "ModelUnreachableError",
    "NoAnswerError",
    "Reply",
    "chat",
    "estimate_tokens",
    "strip_reasoning",
]

if TYPE_CHECKING:
    from memtend.llm.client import chat
else:

    def __getattr__(name):
        # Only `chat` needs httpx and pydantic, so commands that call no model do not load them.
        if name != "chat":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memtend.llm.client import chat

        return chat
