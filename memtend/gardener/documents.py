"""JSON files, read as a Go program reads them."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, model_validator

from memtend.errors import UsageError
from memtend.text.files import read_input
from memtend.text.parsing import parse_json
from memtend.text.toml import validated


class Struct(BaseModel):
    """Keys match in any case, and null is the same as leaving one out."""

    @model_validator(mode="before")
    @classmethod
    def _as_go_reads_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value is not None}


Document = TypeVar("Document", bound=Struct)


def read_json(model: type[Document], file: Path) -> Document:
    try:
        values = parse_json(read_input(file))
    except ValueError as error:
        raise UsageError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(values, dict):
        raise UsageError(f"{file} must hold a JSON object")
    return validated(model, values, str(file))
