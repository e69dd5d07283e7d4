"""How much Markdown one file may hold."""

from markdown_it.token import Token

from memtend.errors import MemtendError

MAX_LINES = 100_000
MAX_DEPTH = 100  # a quote or a diagram's folder takes one level, and a list two
MAX_TOKENS = 600_000  # a list item takes five, and a paragraph or a table's cell three


class TooLargeError(MemtendError):
    """Says what is too large, but not in which file."""


class BoundedTokens(list[Token]):
    """Stops the parser as it goes. At its own limit on nesting, it drops the rest in silence."""

    def append(self, token: Token) -> None:
        if token.level >= MAX_DEPTH and token.type in ("list_item_open", "blockquote_open"):
            raise TooLargeError(f"it nests lists more than {MAX_DEPTH // 2} deep, or quotes more than {MAX_DEPTH}")
        if len(self) >= MAX_TOKENS:
            raise TooLargeError(f"it has over {MAX_TOKENS // 6:,} paragraphs, list items and table cells; split it")
        super().append(token)
