"""Token counts without a tokenizer."""

import re

_TOKEN = re.compile(
    r"""
      (?<=\d)[A-Za-z]   # Hashes and base64 break into the smallest pieces.
    | [A-Z]?[a-z]{1,4}  # A short word, or a slice of a long one.
    | [A-Z]{1,2}
    | [ ]{2,8}
    | [ ](?![A-Za-z])   # One space before a word is part of that word's token.
    | [^ ]
    """,
    re.VERBOSE,
)


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side, for fitting text into a context."""
    # Small vocabularies spell other scripts out almost byte by byte.
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_TOKEN.findall(text)) + extra_bytes


def fewest_tokens(text: str) -> int:
    """A count that even the most frugal tokenizer exceeds, for telling that a prompt was cut."""
    words = text.split()
    return max(len(words) * 9 // 10, sum(map(len, words)) // 16)
