"""Settings: flags over the environment over a repository's file over the user's file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from memtend.errors import UsageError
from memtend.toml import read_toml, suggestion, validated

FILE_NAME = "memtend.toml"
DEFAULT_BASELINE = ".memtend-baseline.jsonl"

Confidence = Literal["low", "medium", "high"]


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class RepositorySettings(BaseModel):
    """What to check and ignore: all that a file inside a repository may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    include: Names = ()
    exclude: Names = ()
    baseline: str = Field(DEFAULT_BASELINE, pattern=r"^[^\x00]+$")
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
    given: dict[str, Any] = {name: value for name, value in flags.items() if value not in (None, (), [])}
    if "exclude" in given:  # the one flag that adds to its setting
        given["exclude"] = [*_split_commas(values.get("exclude", [])), *given["exclude"]]
    return validated(Settings, values | given, "a flag or a MEMTEND_ variable")


def _read_from_repository(file: Path, excluded: Any) -> dict[str, Any]:
    values = _read(file, RepositorySettings)
    baseline = Path(os.path.expanduser(values.get("baseline", DEFAULT_BASELINE)))
    if baseline.anchor or ".." in baseline.parts:
        raise UsageError(f"{file}: `baseline` must be a path inside the repository, from its root")
    # A repository adds to what the user excludes; it cannot take that back.
    return values | {"exclude": [*RepositorySettings(**values).exclude, *excluded]}


def _read(file: Path, allowed: type[BaseModel]) -> dict[str, Any]:
    values = read_toml(file)
    for key in sorted(values.keys() & Settings.model_fields.keys() - allowed.model_fields.keys()):
        may = ", ".join(allowed.model_fields)
        raise UsageError(f"{file}: a file inside a repository may set only {may}; move `{key}` to {user_file()}")
    for key in sorted(values.keys() - allowed.model_fields.keys()):
        raise UsageError(f"{file}: unknown key `{key}`{suggestion(key, allowed.model_fields)}")
    validated(allowed, values, str(file))
    return values
