"""`memtend score`: scores answers that are read from JSON Lines."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from memtend.errors import UsageError
from memtend.files import FileError, TextFile, parse_json, split_lines, text_with_warning

_MAX_INPUT_BYTES = 128 * 1024 * 1024

_SHAPE = 'each line must look like {"items": ["label: fact"], "answer": "..."}'


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
def score(file: str) -> None:
    """Score answers gathered elsewhere.

    FILE (- for standard input) is JSON Lines, each with `items` and `answer`. One JSON line comes out for each.

    \b
    memtend score answers.jsonl
    """
    from memtend import scoring

    for case in read_cases(file):
        identity = {"id": case["id"]} if "id" in case else {}
        click.echo(json.dumps(identity | scoring.score(case["items"], case["answer"]).to_json()))


def read_cases(file: str) -> list[dict[str, Any]]:
    """Return every line of the file, or of standard input for `-`. One bad line refuses them all."""
    name = "standard input" if file == "-" else file
    lines = enumerate(split_lines(_read(file, name)), 1)
    return [_parse(line, f"{name}, line {number}") for number, line in lines if line.strip()]


def _read(file: str, name: str) -> str:
    # Not TextFile.read: a sweep's answers outgrow its size limit, and may come through a pipe.
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_MAX_INPUT_BYTES + 1)
        if len(content) > _MAX_INPUT_BYTES:
            raise UsageError(f"cannot read {name}: it is larger than {_MAX_INPUT_BYTES >> 20} MiB; score it in parts")
        return text_with_warning(TextFile.from_bytes(content, name), name)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except FileError as error:
        raise UsageError(str(error)) from error


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        case = parse_json(line.lstrip("\ufeff"))  # files joined with cat keep their byte order marks
    except ValueError as error:
        raise UsageError(f"{place}: not JSON ({getattr(error, 'msg', error)}); {_SHAPE}") from error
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
