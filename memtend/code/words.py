"""The words inside a name, and the ways in which code may spell them: `dry-run`, `dry_run`, `DryRun`."""

import re

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]")
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z0-9][A-Z][a-z]|[a-z]{2}[A-Z]|[A-Z]{2}[a-z]{2}")


def words_of(text: str) -> list[str]:
    """Split a name into words in lower case: `MAX_fileSize` gives max, file and size."""
    return [word.lower() for word in _WORD.findall(text)]


def stem(word: str) -> str:
    """Return one spelling for a word's singular and plural."""
    if len(word) <= 3 or word.endswith("ss"):
        return word
    return re.sub(r"(?:ies|y|es|e|s)$", "", word)


def stems(text: str) -> set[str]:
    """Return the stems of the words in a name, leaving out single letters."""
    return {stem(word) for word in words_of(text) if len(word) > 1}


def stems_in_prose(text: str) -> set[str]:
    """Return the stems of a sentence, with each word whole too, since "iOS" and "TypeScript" are one word to code."""
    return stems(text) | {stem(word.lower()) for word in re.findall(r"[A-Za-z]{2,}", text)}


def is_compound(name: str) -> bool:
    """Return whether a name is spelt as only code is: `load_cart`, `loadCart`, `CartTotal`."""
    return bool(_COMPOUND.search(name))


def kebab(name: str) -> str:
    """Spell a name as `dry-run`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower().replace("_", "-").strip("-")


def spellings(name: str) -> set[str]:
    """Return the name in each common convention."""
    parts = kebab(name).split("-")
    snake, pascal = "_".join(parts), "".join(part.title() for part in parts)
    return {name, snake, snake.upper(), "-".join(parts), pascal, pascal[:1].lower() + pascal[1:]}


def whole(word: str) -> re.Pattern[str]:
    """Return a pattern that matches the word where it is not part of a longer name."""
    inside = r"\w-" if "-" in word else r"\w"
    return re.compile(rf"(?<![{inside}]){re.escape(word)}(?![{inside}])", re.ASCII)
