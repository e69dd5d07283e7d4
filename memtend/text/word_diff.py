"""The words in which two texts differ."""

import re
from difflib import SequenceMatcher

Pieces = list[tuple[str, bool]]  # each with whether the other text lacks it


def word_diff(old: str, new: str) -> tuple[Pieces, Pieces]:
    old_words, new_words = (re.findall(r"\w+|\W", text) for text in (old, new))
    steps = SequenceMatcher(None, old_words, new_words).get_opcodes()
    removed = [("".join(old_words[start:end]), tag != "equal") for tag, start, end, _, _ in steps]
    added = [("".join(new_words[start:end]), tag != "equal") for tag, _, _, start, end in steps]
    return removed, added
