"""Separates a model's answer from its thinking aloud."""

import re

_BLOCK = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_CLOSING_TAG = re.compile(r"</think>", re.IGNORECASE)


def strip_reasoning(text: str) -> str:
    """Drop `<think>` blocks, all that follows an unclosed one, and all that precedes a lone `</think>`."""
    # A lone closing tag is left when the chat template opened the block in the prompt.
    return _CLOSING_TAG.split(_BLOCK.sub("", text))[-1].strip()
