"""Where a vanished path went. Only the commits that deleted it are searched."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from memtend.git.cache import Cache
from memtend.git.history import Commit, describe_when
from memtend.git.paths import name
from memtend.git.repo import Git, GitError
from memtend.git.revision import Revision

# A file of these names stands for its folder: `cli.rs` lives on as `cli/mod.rs`.
_FOLDER_MODULES = ("mod", "__init__", "index")


@dataclass(frozen=True)
class PathChange:
    """What became of a path."""

    commit: Commit | None  # None when the change is not committed
    successor: str | None  # the path that it has now

    @property
    def description(self) -> str:
        when = describe_when(self.commit)
        return f"renamed to {self.successor} {when}" if self.successor else f"deleted {when}"


class Renames:
    """Follows files and folders through their renames to the present."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._by_commit: dict[str, dict[str, str]] = {}
        self._fates: dict[str, PathChange] = {}

    def fate(self, path: str) -> PathChange:
        """Return what became of a file or folder that once existed and no longer does."""
        if path not in self._fates:
            commit = self._removal(path)
            self._fates[path] = PathChange(commit, self._follow(path, commit))
        return self._fates[path]

    def prefetch(self, paths: list[str]) -> None:
        """Search the commits that removed these paths with one call, not one each."""
        removals = (self._revision.history.removal(path) for path in paths)
        self._search([commit for commit in removals if commit])

    def made_by(self, commit: Commit) -> dict[str, str]:
        """Return the new path of each file that the commit moved."""
        self._search([commit])
        return self._by_commit[commit.sha]

    def _removal(self, path: str) -> Commit | None:
        """The commit after which the path was gone for good; None if the tip still has it."""
        if path in self._revision.committed:
            return None
        history = self._revision.history
        files = history.paths.under(path) or [path]
        latest = history.last_change(files)
        removal = history.removal(path)
        if latest is None or latest == removal:
            return removal
        # Its last change was no deletion, so a merge dropped it.
        merges = [f"{commit.sha}\n" for commit in history.commits[: latest.position] if commit.is_merge]
        options = ("--stdin", "-m", "-r", "-s", "--no-renames", "--diff-filter=D")
        dropping = self._revision.git.run("--literal-pathspecs", "diff-tree", *options, "--", path, feed=merges).split()
        return removal or (history.find(dropping[-1]) if dropping else latest)

    def _follow(self, path: str, commit: Commit | None) -> str | None:
        """Follow the chain forward in time, so that a name which was later reused does not end it."""
        current = path
        while commit and (successor := self._successor(current, self.made_by(commit))):
            current, commit = successor, self._next_removal(successor, after=commit)
        if current not in self._revision.paths and current in self._revision.committed:
            current = self._successor(current, self._uncommitted) or current
        return current if current in self._revision.paths else None

    def _next_removal(self, path: str, after: Commit) -> Commit | None:
        history = self._revision.history
        later = [commit for commit in history.deletions(path) if commit < after]
        if later:
            return max(later)
        removal = self._removal(path)
        return removal if removal and removal < after else None

    def _successor(self, path: str, renames: dict[str, str]) -> str | None:
        if path not in self._revision.history.paths.files and path not in renames:
            return self._next_folder(path, renames)
        return self._as_folder_module(path) or _trusted(path, renames.get(path))

    def _next_folder(self, folder: str, renames: dict[str, str]) -> str | None:
        """The folder that most of its last files went to, keeping their places inside it."""
        history = self._revision.history
        if folder in self._revision.committed:
            last_files = self._revision.committed.under(folder)
        else:
            removal = history.removal(folder)
            files = history.paths.under(folder)
            last_files = [file for file in files if removal in history.deletions(file) or file in renames]
        # Package markers are alike everywhere, so git pairs them at random.
        voters = [file for file in last_files if not _is_marker(file)] or last_files
        destinations: Counter[str] = Counter()
        for file in voters:
            depth = file[len(folder) :].count("/")
            if renames.get(file, "").count("/") >= depth:
                destinations[renames[file].rsplit("/", depth)[0]] += 1
        destination, votes = destinations.most_common(1)[0] if destinations else (None, 0)
        return destination if votes * 2 > len(voters) else None

    def _as_folder_module(self, file: str) -> str | None:
        stem, _, extension = file.rpartition(".")
        modules = (f"{stem}/{module}.{extension}" for module in _FOLDER_MODULES)
        return next((module for module in modules if module in self._revision.paths), None)

    def _search(self, commits: list[Commit]) -> None:
        git = self._revision.git

        def search(shas: list[str]) -> dict[str, dict[str, str]]:
            found = find_renames(git, "diff-tree", "--stdin", "-m", feed=[f"{sha}\n" for sha in shas])
            return {sha: found.get(sha, {}) for sha in shas}

        new = sorted({commit.sha for commit in commits} - self._by_commit.keys())
        if new:
            # What a partial clone finds depends on the files that it happens to have.
            self._by_commit |= search(new) if git.is_partial else Cache(git).fetch("renames", new, search)

    @cached_property
    def _uncommitted(self) -> dict[str, str]:
        return self._revision.uncommitted_renames()


def find_renames(git: Git, command: str, *arguments: str, feed: list[str] | None = None) -> dict[str, dict[str, str]]:
    """Run one of git's diff commands, and return its renames by commit and then by old path."""
    options = ("-r", "-z", "--name-status", "--diff-filter=R", "-l2000", "--no-ext-diff", "--no-textconv")
    try:
        records = git.records(command, "-M", *options, *arguments, feed=feed)
    except GitError:
        # A partial clone lacks old blobs. Identical files can be matched without them.
        records = git.records(command, "-M100%", *options, *arguments, feed=feed)
    found: dict[str, dict[str, str]] = {}
    commit = ""
    fields = iter(records)
    for field in fields:
        if field.startswith("R"):
            old, new = next(fields), next(fields)
            found.setdefault(commit, {})[old] = new
        else:
            commit = field.strip()
    return found


def _is_marker(file: str) -> bool:
    return name(file) in ("__init__.py", ".gitkeep", ".keep", "py.typed")


def _trusted(old: str, new: str | None) -> str | None:
    """Return the new path, unless git paired a real file with a package marker."""
    return None if new and _is_marker(new) and not _is_marker(old) else new
