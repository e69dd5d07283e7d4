"""Parses manifests as data. A malformed one is None."""

import json
from typing import Any

from memtend.text.parsing import parse_toml

Table = dict[str, Any]


def parse(path: str, text: str) -> Table | None:
    try:
        if path.endswith(".json"):
            document = json.loads(text.removeprefix("\ufeff"))
        else:
            document = parse_toml(text) if path.endswith(".toml") else _parse_yaml(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def table(value: object, *keys: str) -> Table:
    """The table under those keys; empty if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """A string, or the strings of a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _parse_yaml(text: str) -> object:
    # Slow to import, and few repositories need it.
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # builds nothing but strings, lists and tables
    except yaml.YAMLError:
        return None
