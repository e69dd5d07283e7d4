"""Reads users' TOML files into models, with errors that name the place."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from memtend.errors import UsageError
from memtend.files import parse_toml, read_input, split_lines

_Model = TypeVar("_Model", bound=BaseModel)


def read_toml(file: Path) -> dict[str, Any]:
    """Read a TOML file that the user wrote, or raise `UsageError`."""
    lines = (line.rstrip("\r\n") for line in split_lines(read_input(file)))  # TOML itself forbids a lone CR
    try:
        return parse_toml("\n".join(lines))
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error


def validated(model: type[_Model], values: Mapping[str, Any], origin: str) -> _Model:
    """Build the model from the values, or raise a `UsageError` that starts with `origin` and names each bad key."""
    try:
        return model(**{key: _as_choice(model, key, value) for key, value in values.items()})
    except ValidationError as error:
        raise UsageError(f"{origin}: {'; '.join(_complaints(model, error))}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean `x`?" for the nearest known word, or "" if none is near."""
    near = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""


def _complaints(model: type[BaseModel], error: ValidationError) -> Iterator[str]:
    """Describe each fault. The value itself is never quoted, since it may be a misplaced key."""
    for fault in error.errors():
        steps = [f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]]
        place = "".join(steps).lstrip(".")
        message = fault["msg"].replace("Value error, ", "")
        if fault["type"] == "extra_forbidden":
            yield f"unknown key `{place}`{suggestion(place, model.model_fields)}"
        else:
            yield f"`{place}`: {message}" if place else message


def _as_choice(model: type[BaseModel], key: str, value: object) -> object:
    """One of a fixed set of words may be written in any letter case."""
    kind = model.model_fields[key].annotation if key in model.model_fields else None
    is_choice = isinstance(value, str) and get_origin(kind) is Literal and value.lower() in get_args(kind)
    return str(value).lower() if is_choice else value
