"""A model's words, made fit to send to a store."""

from collections.abc import Iterable


def sendable(text: str) -> str:
    """JSON lets a model give half of a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode().strip()


def filled(memories: Iterable[str]) -> list[str]:
    return [text for text in map(sendable, memories) if text]
