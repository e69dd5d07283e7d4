"""What an audit needs of a store: a scope of its own, apart from the user's memories."""

from collections.abc import Sequence
from typing import Protocol


class Scratch(Protocol):
    def add(self, memories: Sequence[str]) -> list[str]:
        """Write them as an agent would. Gives all that the scope holds afterwards, as read back."""

    def search(self, query: str) -> list[str]:
        """What the store's own retrieval gives an agent for the query, from this scope alone."""

    def clean_up(self) -> None:
        """Remove the scope and all in it. It may be called again, and by a later process."""
