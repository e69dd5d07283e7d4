"""Checks on the `[stores]` and `[repositories]` tables. Each kind of store checks its own options."""

import os
import re
from dataclasses import fields
from typing import Any

from memtend.settings.keys import RepositoryEntry
from memtend.text.toml import suggestion

_NAME = re.compile(r"\w[\w.-]{0,99}")  # a repository's becomes a folder's


def absolute(path: str | None) -> str | None:
    """A scheduled run starts in another folder."""
    if path is not None and not os.path.isabs(os.path.expanduser(path)):  # noqa: PTH117
        raise ValueError(f"{path!r} must be an absolute path, or start with ~")
    return path


def checked_stores(stores: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    for name, options in stores.items():
        _require_name(name)
        if not isinstance(options.get("kind"), str) or not isinstance(options.get("repository", ""), str):
            raise ValueError(f'{name} needs a `kind`, such as "wayminder"; that and `repository` are text')
        if options["kind"] == "markdown":
            _refuse_unknown(name, options, ["kind", "path", "repository"])
            if not isinstance(options.get("path"), str):
                raise ValueError(f"{name} needs the `path` of a repository, a folder of notes or a file")
            absolute(options["path"])
        elif name == "markdown":
            raise ValueError("the name `markdown` is kept for files; choose another")
    return stores


def without_unknown_keys(repositories: Any) -> Any:
    for name, entry in repositories.items() if isinstance(repositories, dict) else ():
        if isinstance(entry, dict):
            _refuse_unknown(name, entry, [key.name for key in fields(RepositoryEntry)])
    return repositories


def checked_repositories(repositories: dict[str, RepositoryEntry]) -> dict[str, RepositoryEntry]:
    for name, entry in repositories.items():
        _require_name(name)
        if bool(entry.url) == bool(entry.path):
            raise ValueError(f"{name} needs either a `url` to mirror or the `path` of a working tree")
        if not all(alias.strip() for alias in entry.aliases):
            raise ValueError(f"{name} has an empty alias")
        absolute(entry.path)
    return repositories


def _require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no name: use letters, digits, `.`, `_` and `-`, and start with a letter")


def _refuse_unknown(name: str, table: dict[str, Any], known: list[str]) -> None:
    for key in sorted(table.keys() - set(known)):
        raise ValueError(f"{name} has the unknown key `{key}`{suggestion(key, known)}")
