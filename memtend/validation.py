"""Reads users' TOML files into models, with errors that name the place."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from memtend.errors import UsageError
from memtend.files import parse_toml, read_input, split_lines

Model = TypeVar("Model", bound=BaseModel)


def read_toml(file: Path) -> dict[str, Any]:
    lines = (line.rstrip("\r\n") for line in split_lines(read_input(file)))  # TOML itself forbids a lone CR
    try:
        return parse_toml("\n".join(lines))
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error


def validated(model: type[Model], values: Mapping[str, Any], origin: str) -> Model:
    try:
        return model(**{key: _as_choice(model, key, value) for key, value in values.items()})
    except ValidationError as error:
        faults = []
        for fault in error.errors():  # never the value itself, which may be a misplaced key
            place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(
                "."
            )
            if fault["type"] == "extra_forbidden":
                faults.append(f"unknown key `{place}`{suggestion(place, model.model_fields)}")
            else:
                faults.append(f"`{place}`: {fault['msg']}".removeprefix("``: ").replace("Value error, ", ""))
        raise UsageError(f"{origin}: {'; '.join(faults)}") from None


def _as_choice(model: type[BaseModel], key: str, value: object) -> object:
    """One of a fixed set of words may be written in any letter case."""
    kind = model.model_fields[key].annotation if key in model.model_fields else None
    is_choice = isinstance(value, str) and get_origin(kind) is Literal and value.lower() in get_args(kind)
    return str(value).lower() if is_choice else value


def suggestion(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""
