"""What a run was pointed at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memtend.errors import UsageError
from memtend.git import Git
from memtend.settings import Settings, load_settings

if TYPE_CHECKING:
    # It loads pydantic, which `check` does without.
    from memtend.stores.repositories import Repositories


class MissingPathError(UsageError):
    """A folder or its repository is not there, as when a disk is not mounted."""


@dataclass(frozen=True)
class Target:
    """A repository, a folder of notes or a file, with the repository that its memories speak of."""

    path: Path
    repository: Path | None
    settings: Settings

    @property
    def repository_key(self) -> str | None:
        """The repository as a memory names it."""
        return str(self.repository) if self.repository else None


def resolve_targets(paths: Sequence[str | Path], repo: str | Path | None, flags: Mapping[str, object]) -> list[Target]:
    """Return a target for each path; with none, for `repo` or the current folder."""
    named = _named_repository(Path(repo)) if repo else None
    targets = []
    for path in dict.fromkeys(_existing(Path(path)) for path in paths or [repo or "."]):
        git = named or Git.containing(path)
        settings = load_settings(flags, git.root if git else None)
        if git is None and not settings.host_suffixes:
            raise MissingPathError(
                f"{path} is not in a git repository. For notes kept elsewhere, "
                "name the repository that they speak of with --repo DIR."
            )
        targets.append(Target(path, git.root if git else None, settings))
    return targets


def resolve_store(name: str, settings: Settings, repositories: "Repositories", flags: Mapping[str, object]) -> Target:
    """Return the target of a Markdown store in the settings."""
    path, repository = settings.stores[name]["path"], settings.stores[name].get("repository")
    repositories.require(repository, f"stores.{name}")
    root = repositories.known[repository].root if repository else None
    if root in repositories.urls:
        return Target(_existing(Path(path)), Path(root), settings)
    return resolve_targets([path], root, flags)[0]


def settings_by_repository(targets: Sequence[Target]) -> dict[str | None, Settings]:
    """Return the targets' settings, by repository as a memory names it."""
    return {target.repository_key: target.settings for target in targets}


def _named_repository(path: Path) -> Git:
    git = Git.containing(_existing(path))
    if git is None:
        raise MissingPathError(f"--repo {path} is not a git repository")
    return git


def _existing(path: Path) -> Path:
    try:
        return path.expanduser().resolve(strict=True)
    except (OSError, RuntimeError) as error:
        reason = "it does not exist" if isinstance(error, FileNotFoundError) else error
        raise MissingPathError(f"cannot read {path}: {reason}") from error
