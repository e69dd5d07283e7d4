"""Reads the settings key by key, so that one bad key leaves the others to be checked."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_settings import EnvSettingsSource, SettingsError

from memtend.doctor.result import Note
from memtend.errors import MemtendError
from memtend.settings import Settings, load_settings, user_file
from memtend.settings.keys import VARIABLE_PREFIX
from memtend.settings.sources import Schema, checked_layer
from memtend.text.toml import read_toml

_NAMED_TABLES = ("stores", "repositories")


def usable_settings(flags: Mapping[str, object]) -> tuple[Settings, list[str]]:
    """What is valid in them, and the faults of the rest."""
    try:
        return load_settings(flags), []
    except (MemtendError, SettingsError, OSError) as error:
        refusal = str(error)
    values: dict[str, Any] = {}
    faults: list[str] = []
    for origin, layer in _layers(flags, faults):
        for key, value in layer.items():
            values |= _valid_part(key, value, origin, faults)
    return Settings(**values), faults or [refusal]


def check_settings(faults: list[str]) -> Iterator[Note]:
    for fault in faults:
        yield "fault", f"{fault} (The checks below go without it.)"
    if not faults:
        yield "ok", str(user_file()) if user_file().exists() else f"there is no {user_file()}, so defaults apply"


def _layers(flags: Mapping[str, object], faults: list[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    try:
        if user_file().exists():
            yield str(user_file()), read_toml(user_file())
    except (MemtendError, OSError) as error:
        faults.append(str(error))
    try:
        yield f"a {VARIABLE_PREFIX} variable", EnvSettingsSource(Schema)()
    except SettingsError as error:
        faults.append(f"a {VARIABLE_PREFIX} variable: {error}; correct or unset it")
    yield "a flag", {name: value for name, value in flags.items() if value not in (None, (), [])}


def _valid_part(key: str, value: Any, origin: str, faults: list[str]) -> dict[str, Any]:
    is_table = key in _NAMED_TABLES and isinstance(value, dict)
    valid: dict[str, Any] = {}
    for part in [{name: entry} for name, entry in value.items()] if is_table else [value]:
        try:
            checked = checked_layer({key: part}, origin)[key]
        except MemtendError as error:
            faults.append(str(error))
        else:
            valid[key] = valid.get(key, {}) | checked if is_table else checked
    return valid
