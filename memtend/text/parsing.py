"""JSON and TOML, within a limit on nesting. A text that is malformed or beyond it raises `ValueError`."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

MAX_NESTING = 100

_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{_KEY_PART}\.){{{MAX_NESTING + 1}}}", re.MULTILINE)


def parse_json(text: str) -> Any:
    return _shallow(json.loads, text)


def parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):  # tomllib needs memory for the square of a dotted key's length
        raise ValueError(_TOO_DEEP)
    return dict(_shallow(tomllib.loads, text))


def _shallow(parse: Callable[[str], Any], text: str) -> Any:
    try:
        document = parse(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    level = [document]
    for _ in range(MAX_NESTING + 1):
        holders = [value for value in level if isinstance(value, dict | list)]
        if not holders:
            return document
        level = [value for holder in holders for value in (holder.values() if isinstance(holder, dict) else holder)]
    raise ValueError(_TOO_DEEP)
