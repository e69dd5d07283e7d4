"""What a run was pointed at."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from memtend.errors import MemtendError, UsageError
from memtend.git import Git
from memtend.settings import Settings, load_settings
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.projects import Projects, repositories_in, repository_of
from memtend.text import count

if TYPE_CHECKING:
    # It loads pydantic, which `check` does without.
    from memtend.stores.repositories import Repositories

_FOLDERS_SHOWN = 5


class MissingPathError(UsageError):
    """A folder or its repository is not there, as when a disk is not mounted."""


class _NoRepositoryError(MissingPathError):
    """A folder of notes is there, but nothing says which repository they speak of."""


@dataclass(frozen=True)
class Shared:
    """Files that serve many repositories, such as `~/.claude/CLAUDE.md`. A section speaks of the one it names."""

    places: tuple[Path, ...]  # files and folders, which need not exist
    projects: tuple[Path, ...] = ()  # repositories that a section may name, besides those in the agents' lists


@dataclass(frozen=True)
class Target:
    """A repository, a folder of notes or a file, with the repository that its memories speak of."""

    path: Path
    repository: Path | None
    settings: Settings
    shared: Shared | None = None  # read in place of `path`. With a repository, only the sections on it are taken.
    was_found: bool = False  # by a search, and not named by the user
    problems: tuple[str, ...] = ()  # of that search
    notices: tuple[str, ...] = ()

    @property
    def repository_key(self) -> str | None:
        """The repository as a memory names it."""
        return str(self.repository) if self.repository else None


def resolve_targets(paths: Sequence[str | Path], repo: str | Path | None, flags: Mapping[str, object]) -> list[Target]:
    """Return the targets for each path; with none, for `repo` or the current folder.

    A folder of repositories gives several, and any other path one.
    """
    named = _named_repository(Path(repo)) if repo else None
    targets = []
    for path in dict.fromkeys(_existing(Path(path)) for path in paths or [repo or "."]):
        if named:
            targets.append(Target(path, named.root, load_settings(flags, named.root)))
        else:
            targets += _in_agents_folder(path, flags) or _in_repository(path, flags) or _elsewhere(path, flags)
    return targets


def resolve_all_projects(flags: Mapping[str, object]) -> list[Target]:
    """Return a target for each repository that the user's agents have worked in, and one for the files that serve all.

    A project that has gone is a notice, and one that cannot be read is a problem. Neither stops the rest.
    """
    homes, projects = AgentHomes(), Projects()
    places = homes.user_places()
    problems: list[str] = []
    skipped: dict[str, set[Path]] = defaultdict(set)
    for folder in homes.projects(thorough=True):
        git = repository_of(folder)
        if error := _why_unreadable(folder):
            problems.append(f"cannot read {folder}: {error}")
        elif not folder.exists() or (git and not projects.add(folder)):
            skipped["no longer there"].add(folder)
        elif git is None:  # such as a folder of repositories, whose notes may speak of any of them
            places += homes.instruction_files(folder)
        elif git.root not in projects.roots:
            skipped["another worktree of the same repository is checked"].add(git.root)
    unclaimed = set(homes.all_notes_folders())
    for root in projects.roots:
        places += _files_above(root, homes)
        with suppress(MemtendError):  # loading will meet this again, and report it
            unclaimed -= set(homes.notes_folders(Git(root), common=False))

    notices = homes.notices + [_skipped(folders, why) for why, folders in skipped.items()]
    if not projects.roots:
        notices.append("found no repository that an agent has worked in; name yours, or the folder that holds them")
    targets = _found(projects.roots, flags, problems, notices)
    shared = Shared(tuple(dict.fromkeys(places + sorted(unclaimed))), tuple(projects.roots))
    user_level = Target(Path.home(), None, load_settings(flags), shared, was_found=True)
    return [*targets, replace(user_level, problems=tuple(problems), notices=tuple(notices))]


def user_sections(target: Target) -> Target:
    """Return a target for those sections of the user-level files that speak of another target's repository.

        (target,) = resolve_targets([root], None, {})
        loaded = load([target, user_sections(target)])

    This is quick, because it reads no agent's sessions. `loaded.files` and `loaded.folders` include the user-level
    places that do not exist yet. They leave out the agents' lists of projects, which change in every session.
    """
    homes = AgentHomes()
    places = homes.user_places() + _files_above(target.repository or target.path, homes)
    return replace(target, shared=Shared(tuple(dict.fromkeys(places))))


def resolve_store(
    name: str, settings: Settings, repositories: "Repositories", flags: Mapping[str, object]
) -> list[Target]:
    """Return the targets of a Markdown store in the settings."""
    path, repository = settings.stores[name]["path"], settings.stores[name].get("repository")
    repositories.require(repository, f"stores.{name}")
    root = repositories.known[repository].root if repository else None
    if root in repositories.urls:
        return [Target(_existing(Path(path)), Path(root), settings)]
    try:
        return resolve_targets([path], root, flags)
    except _NoRepositoryError:  # its notes can still expire, or disagree with each other
        notice = f"the store {name} is in no git repository and sets no `repository`, so it is not checked against code"
        return [Target(_existing(Path(path)), None, settings, notices=(notice,))]


def settings_by_repository(targets: Sequence[Target]) -> dict[str | None, Settings]:
    """Return the targets' settings, by repository as a memory names it."""
    return {target.repository_key: target.settings for target in targets}


def _in_agents_folder(path: Path, flags: Mapping[str, object]) -> list[Target]:
    """The target for an agent's notes on one project, or for user-level files; none if the path is neither."""
    homes = AgentHomes()
    is_root = os.path.lexists(path / ".git")
    if is_root and not homes.holds(path):  # a repository of dotfiles is a repository like any other
        return []
    places = [_real(place) for place in homes.user_places()]
    notes = [_real(folder) for folder in homes.all_notes_folders()]
    if any(path.is_relative_to(place) for place in places):
        chosen = [path]
    elif own := next((folder for folder in notes if path.is_relative_to(folder) or path == folder.parent), None):
        chosen = [own if path == own.parent else path]
        for git in filter(None, map(repository_of, _projects_on_disk(homes))):
            with suppress(MemtendError):  # another project's trouble is not this one's
                if own in map(_real, homes.notes_folders(git)):
                    return [Target(chosen[0], git.main_worktree(), load_settings(flags, git.main_worktree()))]
    elif path in homes.folders():
        chosen = [_real(place) for place in homes.user_places() if _real(place.parent).is_relative_to(path)]
    else:
        chosen = []
    if not chosen:
        return []
    return [Target(path, None, load_settings(flags), Shared(tuple(chosen), tuple(_projects_on_disk(homes))))]


def _in_repository(path: Path, flags: Mapping[str, object]) -> list[Target]:
    git = Git.containing(path)
    return [Target(path, git.root, load_settings(flags, git.root))] if git else []


def _elsewhere(path: Path, flags: Mapping[str, object]) -> list[Target]:
    """The targets for a folder of repositories, for an instruction file above them, or for notes about hosts."""
    homes, projects, settings = AgentHomes(), Projects(), load_settings(flags)
    folder = path if path.is_dir() else path.parent
    places = [file for file in homes.instruction_files(folder) if path in (folder, file)]
    problems: list[str] = []
    is_of_notes = bool(settings.host_suffixes) and not set(folder.glob("*.md")) <= set(homes.instruction_files(folder))
    found = repositories_in(folder, problems) if places and not is_of_notes else ()
    for root in sorted(found, key=lambda root: os.path.isfile(root / ".git")):  # main worktrees first
        if projects.add(root, as_it_is=True) is None:
            problems.append(f"cannot read {root}: it is a worktree of a repository that is gone")
    if projects.roots:
        notices: list[str] = []
        targets = _found(projects.roots, flags, problems, notices) if path == folder else []
        own = Target(path, None, settings, Shared(tuple(places), tuple(projects.roots)), was_found=path == folder)
        return [*targets, replace(own, problems=tuple(problems), notices=tuple(notices))]
    if not settings.host_suffixes:
        raise _NoRepositoryError(
            f"{path} is not in a git repository. For notes kept elsewhere, "
            "name the repository that they speak of with --repo DIR."
        )
    return [Target(path, None, settings)]


def _found(roots: Iterable[Path], flags: Mapping[str, object], problems: list[str], notices: list[str]) -> list[Target]:
    """A target for each repository that was found. One that cannot be used is a problem, and a new one a notice."""
    targets, new = [], []
    for root in roots:
        try:
            if Git(root).resolve("HEAD"):
                targets.append(Target(root, root, load_settings(flags, root), was_found=True))
            else:
                new.append(root)
        except (MemtendError, OSError) as error:
            problems.append(f"skipped {root}: {error}")
    if new:
        notices.append(_skipped(new, "no commits yet"))
    return targets


def _files_above(root: Path, homes: AgentHomes) -> list[Path]:
    """The instruction files in the folders above a repository, but for those of a repository around it."""
    return [file for parent in root.parents if not repository_of(parent) for file in homes.instruction_files(parent)]


def _projects_on_disk(homes: AgentHomes) -> list[Path]:
    return list(filter(os.path.exists, homes.projects(thorough=True)))


def _why_unreadable(folder: Path) -> str | None:
    """The system's reason for not opening a folder, unless it is simply not there."""
    try:
        os.scandir(folder).close()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        return error.strerror
    return None


def _skipped(folders: Collection[Path], why: str) -> str:
    shown = ", ".join(map(str, sorted(folders)[:_FOLDERS_SHOWN])) + (", ..." if len(folders) > _FOLDERS_SHOWN else "")
    return f"skipped {count(len(folders), 'project folder')} ({why}): {shown}"


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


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
