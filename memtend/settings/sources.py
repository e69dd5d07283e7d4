"""Reads, validates and combines the places that settings come from."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from memtend.errors import UsageError
from memtend.settings.keys import (
    DEFAULT_BASELINE,
    LEAST_CONTEXT_TOKENS,
    LEAST_REPLY_TOKENS,
    VARIABLE_PREFIX,
    RepositoryEntry,
    RepositorySettings,
    Settings,
)
from memtend.validation import read_toml, suggestion, validated

_NAME = re.compile(r"\w[\w.-]{0,99}")  # a repository's becomes a folder's


def combine(user_file: Path | None, repository_file: Path | None, flags: Mapping[str, object]) -> Settings:
    """Return the settings that the two files, the environment and the flags give together."""
    from_user = checked_layer(read_toml(user_file), str(user_file)) if user_file else {}
    from_repository = _from_repository(repository_file) if repository_file else {}
    from_environment = checked_layer(_from_environment(), f"a {VARIABLE_PREFIX} variable")
    from_flags = checked_layer(flags, "a flag")
    values = from_user | from_repository | from_environment | from_flags
    # Exclusions add up, and the last match wins, so that a repository cannot take back the user's.
    values["exclude"] = ()
    for layer in (from_repository, from_user, from_environment, from_flags):
        values["exclude"] += layer.get("exclude", ())
    # A command is the judge unless a source that outranks its own names a model.
    for layer in (from_flags, from_environment):
        if "judge_command" in layer:
            break
        if layer.keys() & {"base", "model"}:
            values.pop("judge_command", None)
            break
    return Settings(**values)


def checked_layer(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    """Validate the values from one source, and return them converted. Errors start with `origin`."""
    # BaseSettings would take a key such as _env_file as an order to itself.
    if unknown := values.keys() - _FIELDS.keys():
        key = min(unknown)
        raise UsageError(f"{origin}: unknown key `{key}`{suggestion(key, _FIELDS)}")
    checked = validated(Schema, values, origin)
    return {key: getattr(checked, key) for key in values}


def _from_environment() -> dict[str, Any]:
    try:
        return EnvSettingsSource(Schema)()
    except SettingsError:
        tables = ", ".join(f"{VARIABLE_PREFIX}{name}" for name in ("STORES", "INBOX", "REPOSITORIES"))
        raise UsageError(f"one of {tables} is not JSON; these are tables, better written in memtend.toml") from None


def _from_repository(file: Path) -> dict[str, Any]:
    written, allowed = read_toml(file), [key.name for key in fields(RepositorySettings)]
    if forbidden := (written.keys() & _FIELDS.keys()).difference(allowed):
        raise UsageError(
            f"{file}: a file inside a repository may set only {', '.join(allowed)}; "
            f"move `{min(forbidden)}` to your own memtend.toml, which `memtend init` writes"
        )
    values = checked_layer(written, str(file))
    baseline = Path(os.path.expanduser(values.get("baseline", DEFAULT_BASELINE)))
    if baseline.anchor or ".." in baseline.parts:
        raise UsageError(f"{file}: `baseline` must be a path inside the repository, from its root")
    return values


def _check_absolute(path: str | None) -> str | None:
    """Refuse a relative path, since a scheduled run starts in another folder."""
    if path is not None and not os.path.isabs(os.path.expanduser(path)):  # noqa: PTH117
        raise ValueError(f"{path!r} must be an absolute path, or start with ~")
    return path


def _check_stores(stores: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Check what all `[stores]` tables share. Each kind of store checks its own options."""
    for name, options in stores.items():
        _require_name(name)
        if not isinstance(options.get("kind"), str) or not isinstance(options.get("repository", ""), str):
            raise ValueError(f'{name} needs a `kind`, such as "wayminder"; that and `repository` are text')
        if options["kind"] == "markdown":
            _refuse_unknown(name, options, ["kind", "path", "repository"])
            if not isinstance(options.get("path"), str):
                raise ValueError(f"{name} needs the `path` of a repository, a folder of notes or a file")
            _check_absolute(options["path"])
        elif name == "markdown":
            raise ValueError("the name `markdown` is kept for files; choose another")
    return stores


def _check_repository_keys(repositories: Any) -> Any:
    if not isinstance(repositories, dict):
        return repositories  # for pydantic to refuse
    for name, entry in repositories.items():
        if isinstance(entry, dict):
            _refuse_unknown(name, entry, [key.name for key in fields(RepositoryEntry)])
    return repositories


def _check_repositories(repositories: dict[str, RepositoryEntry]) -> dict[str, RepositoryEntry]:
    for name, entry in repositories.items():
        _require_name(name)
        if bool(entry.url) == bool(entry.path):
            raise ValueError(f"{name} needs either a `url` to mirror or the `path` of a working tree")
        if not all(alias.strip() for alias in entry.aliases):
            raise ValueError(f"{name} has an empty alias")
        _check_absolute(entry.path)
    return repositories


def _require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no name: use letters, digits, `.`, `_` and `-`, and start with a letter")


def _refuse_unknown(name: str, table: dict[str, Any], known: list[str]) -> None:
    if unknown := table.keys() - set(known):
        key = min(unknown)
        raise ValueError(f"{name} has the unknown key `{key}`{suggestion(key, known)}")


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _as_domains(suffixes: tuple[str, ...]) -> tuple[str, ...]:
    domains = tuple(suffix.lower().lstrip("*").strip(".") for suffix in suffixes)
    for given, domain in zip(suffixes, domains, strict=True):
        if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", domain):
            raise ValueError(f"{given!r} is not a domain such as corp.example")
    return domains


# The schema comes last, because it is built from the validators above.
_LIST = (NoDecode, BeforeValidator(_split_commas))
_RULES: dict[str, tuple[Any, ...]] = {
    "include": _LIST,
    "exclude": _LIST,
    "baseline": (Field(pattern=r"^[^\x00]+$"),),
    "not_yet_days": (Field(ge=0),),
    "host_suffixes": (*_LIST, AfterValidator(_as_domains)),
    "api_key_env": (Field(pattern=r"^[A-Za-z_]\w*$"),),
    "timeout_seconds": (Field(gt=0),),
    "context_tokens": (Field(ge=LEAST_CONTEXT_TOKENS),),
    "reply_tokens": (Field(ge=LEAST_REPLY_TOKENS),),
    "reasoning_effort": (Field(pattern=r"^[a-z]{1,20}$"),),
    "max_judgements": (Field(ge=1),),
    "max_open_questions": (Field(ge=1),),
    "webhook": (Field(pattern=r"^https?://[^\s/]+\S*$"),),
    "keep_days": (Field(ge=1),),
    "not_yet_phrases": _LIST,
    "placeholder_hosts": _LIST,
    "path_prefixes": _LIST,
    "stores": (AfterValidator(_check_stores),),
    "repositories": (BeforeValidator(_check_repository_keys), AfterValidator(_check_repositories)),
    "take_over": (AfterValidator(_check_absolute),),
}


class _ExplicitSettings(BaseSettings):
    """Validates only what it is given, so that an error can name where the value came from."""

    model_config = SettingsConfigDict(extra="forbid", env_prefix=VARIABLE_PREFIX, env_ignore_empty=True)

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
        return (init_settings,)


def _schema_fields() -> dict[str, Any]:
    """Return each field of `Settings` as pydantic takes it: its type with its rules, and its default."""
    defaults, definitions = Settings(), {}
    for key in fields(Settings):
        rules = _RULES.get(key.name, (Field(),))
        definitions[key.name] = (Annotated[key.type, *rules], getattr(defaults, key.name))
    return definitions


_FIELDS = _schema_fields()
Schema: type[BaseSettings] = create_model("Settings", __base__=_ExplicitSettings, **_FIELDS)
