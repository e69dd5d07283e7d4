"""Reads users' TOML files into models, with errors that name the place."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memtend.errors import UsageError
from memtend.text.files import read_input

Model = TypeVar("Model", bound=BaseModel)


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_input(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error


def validated(model: type[Model], values: Mapping[str, Any], origin: str) -> Model:
    try:
        return model(**values)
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


def suggestion(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""
