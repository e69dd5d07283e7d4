"""Settings: flags over the environment over a repository's file over the user's file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from memtend.errors import UsageError
from memtend.files import FileError, TextFile

FILE_NAME = "memtend.toml"

Confidence = Literal["low", "medium", "high"]
Model = TypeVar("Model", bound=BaseModel)


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class RepositorySettings(BaseModel):
    """What to check and ignore: all that a file inside a repository may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    include: Names = ()
    exclude: Names = ()
    not_yet_days: int = Field(7, ge=0)


class Settings(BaseSettings, RepositorySettings):
    model_config = SettingsConfigDict(extra="forbid", frozen=True, env_prefix="MEMTEND_", env_ignore_empty=True)

    host_suffixes: Names = ()
    nameserver: str | None = None

    base: str | None = None
    model: str | None = None
    api_key_env: str = Field("MEMTEND_API_KEY", pattern=r"^[A-Za-z_]\w*$")
    timeout_seconds: float = Field(300, gt=0)
    context_tokens: int = Field(4096, ge=2048)
    min_confidence: Confidence = "high"

    max_judgements: int = Field(20, ge=1)
    max_open_questions: int = Field(100, ge=1)

    @field_validator("host_suffixes")
    @classmethod
    def _as_domains(cls, suffixes: tuple[str, ...]) -> tuple[str, ...]:
        domains = tuple(suffix.lower().lstrip("*").strip(".") for suffix in suffixes)
        for given, domain in zip(suffixes, domains, strict=True):
            if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", domain):
                raise ValueError(f"{given!r} is not a domain such as corp.example")
        return domains


def user_file() -> Path:
    named = os.environ.get("MEMTEND_CONFIG")
    return Path(named).expanduser() if named else platformdirs.user_config_path("memtend") / FILE_NAME


def load_settings(flags: Mapping[str, object], repository: Path | None = None) -> Settings:
    """The settings for a run, or for one repository in it. A flag that is None or empty was not given."""
    values: dict[str, Any] = {}
    if user_file().exists() or os.environ.get("MEMTEND_CONFIG"):
        values = _read(user_file(), Settings)
    if repository and (file := repository / FILE_NAME).is_file() and file != user_file().resolve():
        values |= _read_from_repository(file, excluded=_split_commas(values.get("exclude", [])))
    values |= EnvSettingsSource(Settings)()
    values |= {name: value for name, value in flags.items() if value not in (None, (), [])}
    return _validated(Settings, values, "a flag or a MEMTEND_ variable")


def _read_from_repository(file: Path, excluded: Any) -> dict[str, Any]:
    values = _read(file, RepositorySettings)
    # A repository adds to what the user excludes; it cannot take that back.
    return values | {"exclude": [*RepositorySettings(**values).exclude, *excluded]}


def _read(file: Path, allowed: type[BaseModel]) -> dict[str, Any]:
    try:
        values = tomllib.loads(TextFile.read(file).text)
    except FileError as error:
        raise UsageError(str(error)) from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error
    for key in values.keys() - allowed.model_fields.keys():
        raise UsageError(f"{file}: {_why_refused(key, allowed)}")
    _validated(allowed, values, str(file))
    return values


def _why_refused(key: str, allowed: type[BaseModel]) -> str:
    if key in Settings.model_fields:
        return (
            f"a file inside a repository may set only {', '.join(allowed.model_fields)}; move `{key}` to {user_file()}"
        )
    near = difflib.get_close_matches(key.lower(), allowed.model_fields, n=1)
    return f"unknown key `{key}`; " + (f"did you mean `{near[0]}`?" if near else "`memtend init` lists the keys")


def _validated(model: type[Model], values: dict[str, Any], origin: str) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        faults = (f"`{fault['loc'][0]}`: {fault['msg']}" for fault in error.errors())
        raise UsageError(f"bad setting in {origin}: {'; '.join(faults)}") from None
