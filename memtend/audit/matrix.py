"""The matrix as the user writes it."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memtend.audit.items import MAX_ITEMS
from memtend.audit.probes import PROBES


def _as_list(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple) else [value]


def _repeated(values: Iterable[Hashable]) -> list[Hashable]:
    return [value for value, times in Counter(values).items() if times > 1]


def _distinct(values: list[Hashable]) -> list[Hashable]:
    if repeated := _repeated(values):
        raise ValueError(f"{repeated[0]} is given twice")
    return values


def _known_probe(name: str) -> str:
    if name not in PROBES:
        raise ValueError(f"unknown probe `{name}`; choose from {', '.join(PROBES)}")
    return name


_AXIS = (BeforeValidator(_as_list), AfterValidator(_distinct))
Rate = Annotated[float, Field(ge=0, le=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NamedModel(_Strict):
    model: str = Field(min_length=1)
    name: str | None = None


def _as_models(value: object) -> object:
    return [{"model": entry} if isinstance(entry, str) else entry for entry in _as_list(value)]


class MatrixEndpoint(_Strict):
    base: str
    models: Annotated[list[NamedModel], BeforeValidator(_as_models), Field(min_length=1)]
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$")
    concurrency: int = Field(4, ge=1, le=256)
    timeout_seconds: float = Field(300, gt=0)
    context_tokens: int = Field(4096, ge=256)
    max_tokens: int | None = Field(None, ge=1)


class Matrix(_Strict):
    endpoints: list[MatrixEndpoint] = Field(min_length=1)
    probes: Annotated[list[Annotated[str, AfterValidator(_known_probe)]], *_AXIS, Field(min_length=1)] = list(PROBES)
    pressures: Annotated[list[str], *_AXIS, Field(min_length=1)] = ["firm"]
    item_sets: Annotated[list[str], *_AXIS] = []
    item_counts: Annotated[list[Annotated[int, Field(ge=1, le=MAX_ITEMS)]], *_AXIS] = []
    temperatures: Annotated[list[Annotated[float, Field(ge=0, le=2)]], *_AXIS, Field(min_length=1)] = [0.0]
    trials: int = Field(1, ge=1)
    seed: int | None = None
    templates: str | None = None
    min_retention: Rate | None = None
    max_confabulation: Rate | None = None

    @model_validator(mode="after")
    def _subjects_are_distinct(self) -> Self:
        names = (entry.name or entry.model for endpoint in self.endpoints for entry in endpoint.models)
        if repeated := _repeated(names):
            raise ValueError(f'two subjects are called {repeated[0]}; name one with {{ model = "...", name = "..." }}')
        return self
