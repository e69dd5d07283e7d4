"""What is said to a model, and what it says back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class Reply:
    text: str
    """The answer without the reasoning. Never empty."""
    model: str
    """As the server reported it: some answer with whatever model is loaded."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    notes: tuple[str, ...] = ()
    """Where the call had to differ from what was asked for."""
