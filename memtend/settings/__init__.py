"""Settings: flags over the environment over a repository's file over the user's file."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import platformdirs

from memtend.errors import UsageError
from memtend.settings.keys import DEFAULT_BASELINE, FILE_NAME, VARIABLE_PREFIX, Confidence, RepositoryEntry, Settings

__all__ = ["DEFAULT_BASELINE", "FILE_NAME", "Confidence", "RepositoryEntry", "Settings", "load_settings", "user_file"]


def user_file() -> Path:
    """Return the path of the user's own settings file, which need not exist."""
    named = os.environ.get("MEMTEND_CONFIG")
    return Path(named).expanduser() if named else platformdirs.user_config_path("memtend") / FILE_NAME


def load_settings(flags: Mapping[str, object], repository: Path | None = None) -> Settings:
    """Return the settings for a run, or for one repository in it. A flag that is None or empty was not given."""
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    ours = user_file() if user_file().exists() or os.environ.get("MEMTEND_CONFIG") else None
    theirs = repository / FILE_NAME if repository else None
    if theirs and (not theirs.is_file() or theirs == user_file().resolve()):
        theirs = None
    if theirs and not theirs.resolve().is_relative_to(theirs.parent.resolve()):
        raise UsageError(f"{theirs} leads outside the repository; replace the link with a file")
    variables = {f"{VARIABLE_PREFIX}{key.name}".upper() for key in fields(Settings)}
    if not (given or ours or theirs or variables.intersection(map(str.upper, os.environ))):
        return Settings()
    from memtend.settings.sources import combine  # pydantic takes longer to import than most checks to run

    return combine(ours, theirs, given)
