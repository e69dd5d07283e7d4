"""Reads answers to score from JSON Lines."""

import json
import sys
from pathlib import Path
from typing import Any

from memtend.errors import UsageError
from memtend.text.files import TextFile, split_lines

_SHAPE = 'each line must look like {"items": ["label: fact"], "answer": "..."}'


def read_cases(file: str) -> list[dict[str, Any]]:
    """Every line of the file, or of standard input for `-`. One bad line refuses them all."""
    name = "standard input" if file == "-" else file
    lines = enumerate(split_lines(_read(file, name)), 1)
    return [_parse(line, f"{name}, line {number}") for number, line in lines if line.strip()]


def _read(file: str, name: str) -> str:
    # Not TextFile.read: a sweep's answers outgrow its size limit, and may come through a pipe.
    try:
        return TextFile.decode(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).text
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"cannot read {name}: it is not UTF-8, UTF-16 or Windows-1252 text") from error


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        case = json.loads(line.lstrip("\ufeff"))  # files joined with cat keep their byte order marks
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: not JSON ({getattr(error, 'msg', 'too large to read')}); {_SHAPE}") from error
    if fault := _fault(case):
        raise UsageError(f"{place}: {fault}; {_SHAPE}")
    return dict(case)


def _fault(case: object) -> str | None:
    if not isinstance(case, dict):
        return "not a JSON object"
    items = case.get("items")
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return "`items` is not a list of strings"
    if not all(item.strip() for item in items):
        return "an item is empty"
    if not isinstance(case.get("answer"), str):
        return "`answer` is not a string"
    return None
