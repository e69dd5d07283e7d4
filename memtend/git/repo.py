"""Runs git in a repository that is not trusted: no program of its choosing, no fetch, no write."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from memtend.errors import MemtendError, TransientError, UsageError

if TYPE_CHECKING:
    from git.cmd import Git as Command

MAX_SEARCHED_BYTES = 2 * 1024 * 1024  # a larger file is data or generated

_ENVIRONMENT = {
    # A partial clone would fetch missing blobs unasked. With a space, this is the name of no helper or alias.
    "GIT_ALLOW_PROTOCOL": "no protocol",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",  # `status` would rewrite the index
    "GIT_TERMINAL_PROMPT": "0",
}
_CONFIGURATION = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "color.ui=never",
    "diff.relative=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",  # `remerge` would run merge drivers
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_PARTIAL = r"^(extensions\.partialclone|remote\..*\.promisor)$"
_TRANSIENT = ("index.lock", "Resource temporarily unavailable", "Stale file handle")
_LOCATIONS = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_NAMESPACE GIT_OBJECT_DIRECTORY "
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_SHALLOW_FILE GIT_GRAFT_FILE"
).split()
_MAX_POINTER_BYTES = 1024 * 1024  # as in git
_NO_GIT = "git was not found; install it and put it on PATH"
_POOL = ThreadPoolExecutor(max_workers=4, thread_name_prefix="git")

Result = TypeVar("Result")
_Outcome = tuple[int, bytes, str]  # the exit code, standard output and standard error


class GitError(MemtendError):
    """Git failed. This is never read as "nothing found"."""


class Git:
    """Runs git commands in one repository, which may be bare."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.is_bare = not os.path.lexists(root / ".git")

    @classmethod
    def containing(cls, path: Path) -> "Git | None":
        """Return the worktree that holds the path, if any."""
        for folder in (path, *path.parents):
            if os.path.lexists(folder / ".git"):
                return cls(folder)
        return None

    def run(self, *arguments: str, feed: Iterable[str] | None = None, allow: tuple[int, ...] = ()) -> str:
        """Run git and return its output.

        `feed` goes to its standard input; `allow` lists exit codes that are no failure.
        """
        return self.output(arguments, feed, allow).decode("utf-8", "replace")

    def output(self, arguments: Sequence[str], feed: Iterable[str] | None, allow: tuple[int, ...] = ()) -> bytes:
        """Run git as `run` does, and return its output as bytes."""
        git = bare_git(self.root) if self.is_bare else ["git"]
        with ExitStack() as stack:
            source = None
            if feed is not None:
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write("".join(feed).encode("utf-8", "surrogateescape"))
                source.seek(0)
            command = [*git, *_each_after("-c", _CONFIGURATION), *arguments]
            status, output, stderr = self._execute(command, source, _ENVIRONMENT | self._own_locations)
        if status == 0 or status in allow:
            return output
        message = f"git failed in {self.root}: {' '.join(stderr.split())[:400]}"
        was_killed = status < 0 and "fatal:" not in stderr  # git also dies of a broken pipe when a child of it refuses
        if was_killed or any(sign in stderr for sign in _TRANSIENT):
            raise TransientError(message)
        raise GitError(message)

    def records(self, *arguments: str, feed: Iterable[str] | None = None, allow: tuple[int, ...] = ()) -> list[str]:
        """Run a command that was given `-z`, and return its records."""
        return [record for record in self.run(*arguments, feed=feed, allow=allow).split("\0") if record]

    def blobs(self, names: Sequence[str]) -> list[bytes]:
        """Return the contents of each `commit:path`; empty where there is no such file, or it is too large."""
        asked = (f"{name if name.isprintable() else 'none'}\n" for name in names)
        output = self.output(("cat-file", "--batch=%(objectsize)", "--buffer"), asked)
        contents, position = [], 0
        for name in names:
            end = output.index(b"\n", position)
            size = int(output[position:end]) if output[position:end].isdigit() else -1
            if size < 0 and self._lacks(name):  # an older git fails by itself
                raise GitError(f"{self.root} is a partial clone, and lacks {name}")
            contents.append(output[end + 1 : end + 1 + size] if 0 < size <= MAX_SEARCHED_BYTES else b"")
            position = end + size + 2
        return contents

    def missing(self, objects: Sequence[str]) -> set[str]:
        """Return those of the objects that this clone does not have."""
        answers = self.run("cat-file", "--batch-check", feed=(f"{name}\n" for name in objects)).splitlines()
        return {answer.split()[0] for answer in answers if answer.endswith(" missing")}

    @cached_property
    def without_filters(self) -> tuple[str, ...]:
        """Options for any command that reads the working tree, where git would run filter programs."""
        keys = self.records("config", "-z", "--name-only", "--get-regexp", r"^filter\.", allow=(1,))
        if any("=" in key or "\ufffd" in key for key in keys):
            raise GitError(f"{self.root} configures a git filter that cannot be switched off")
        return tuple(_each_after("-c", [f"{key}=" for key in keys]))

    def resolve(self, revision: str) -> str | None:
        """Return the commit that a name stands for."""
        return self.run("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}", allow=(1,)).strip() or None

    def default_branch(self) -> str | None:
        """Return the branch that work lands on. The local one is preferred, being the one the user sees."""
        if self.is_bare:
            return self.run("symbolic-ref", "--quiet", "HEAD", allow=(1,)).strip() or None
        remote = self.run("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", allow=(1,)).strip()
        names = [remote.replace("refs/remotes/origin/", "refs/heads/"), remote] if remote else []
        names += [f"refs/heads/{name}" for name in ("main", "master", "trunk")]
        return next(filter(self.resolve, names), None)

    def is_shallow(self) -> bool:
        """Return whether the clone lacks the older part of its history."""
        return (self.common_folder() / "shallow").exists()

    def common_folder(self) -> Path:
        """Return the folder of git data that all of the repository's worktrees share. This does not run git."""
        folder = self.root if self.is_bare else _git_folder(self.root)
        return _named_in(folder / "commondir") or folder

    @cached_property
    def is_partial(self) -> bool:
        """Whether it was cloned with `--filter`, and so may lack old versions of files."""
        return bool(self.run("config", "--get-regexp", _PARTIAL, allow=(1,)))

    def left_out(self) -> set[str]:
        """Return the files that are outside a sparse checkout."""
        return {record[2:] for record in self.records("ls-files", "-z", "-t") if record.startswith("S ")}

    def ignored_files(self, files: Iterable[str]) -> set[str]:
        """Return those of the files that are not tracked, and that git would not add."""
        asked = [f"./{file}\0" for file in files]
        # 128 is git's answer for a path in a submodule.
        found = self.records("check-ignore", "-z", "--stdin", feed=asked, allow=(1, 128))
        return {file.removeprefix("./") for file in found}

    def unfinished_operation(self) -> str | None:
        """Return the name of any rebase, merge or the like that is in progress."""
        folder = Path(self.run("rev-parse", "--absolute-git-dir").strip())
        return next((name for marker, name in _UNFINISHED.items() if (folder / marker).exists()), None)

    def main_worktree(self) -> Path:
        """Return the root of the worktree that this one was added to, or its own root."""
        if (self.root / ".git").is_dir():
            return self.root
        common = (self.root / self.run("rev-parse", "--git-common-dir").strip()).resolve()
        return common.parent if common.name == ".git" else self.root

    def _execute(self, command: list[str], source: BinaryIO | None, variables: dict[str, str]) -> _Outcome:
        status, output, stderr = git_command(self.root).execute(
            command,
            istream=source,
            env=variables,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
        return status, bytes(output), stderr

    def _lacks(self, name: str) -> bool:
        """For a file that could not be read: whether the commit has it, or its folder is missing too."""
        commit, _, path = name.partition(":")
        if not name.isprintable() or not self.is_partial:
            return False
        return self.run("--literal-pathspecs", "ls-tree", commit, "--", path).split()[1:2] == ["blob"]

    @cached_property
    def _own_locations(self) -> dict[str, str]:
        """The variables that hold git to this repository.

        Otherwise `core.worktree` may point it at another folder, and a hook's variables at another repository.
        """
        if self.is_bare:
            return {}
        if owner := _other_owner(self.root):
            raise GitError(f"the .git of {self.root} belongs to {owner}; name that, or make a clone of your own")
        folder = _git_folder(self.root)
        # `git commit -a` and `git commit FILE` stage into a temporary index beside the real one.
        index = Path(os.path.realpath(os.environ.get("GIT_INDEX_FILE", folder / "index")))
        own = {
            "GIT_DIR": folder,
            "GIT_WORK_TREE": self.root,
            "GIT_INDEX_FILE": index if index.parent == folder else folder / "index",
        }
        named = {name: str(own[name]) for name in own if name in os.environ or name == "GIT_WORK_TREE"}
        # Git would pass over a `.git` that is no repository, for the one around it.
        return named | {"GIT_CEILING_DIRECTORIES": str(self.root.parent)}


class LightGit(Git):
    """Runs git without GitPython, which takes longer to import than a hook's few commands take to run."""

    def _execute(self, command: list[str], source: BinaryIO | None, variables: dict[str, str]) -> _Outcome:
        environment = os.environ | {"LC_ALL": "C"} | variables
        try:
            run = subprocess.run(
                command, stdin=source or subprocess.DEVNULL, cwd=self.root, env=environment, capture_output=True
            )
        except FileNotFoundError as error:
            raise UsageError(_NO_GIT) from error
        return run.returncode, run.stdout, run.stderr.decode(errors="replace")


def git_command(folder: Path | None = None) -> "Command":
    """Return GitPython's command runner for a folder."""
    try:
        from git.cmd import Git as Command  # GitPython looks for git as it is imported
    except ImportError as error:
        raise UsageError(_NO_GIT) from error
    return Command(folder)


def bare_git(root: Path) -> list[str]:
    """Return the words that start git on this bare repository, and on none that surrounds it or that a hook names."""
    command = ["git", f"--git-dir={root.absolute()}"]
    # GitPython can only add to the environment, so `env` takes these out.
    inherited = [name for name in _LOCATIONS if name in os.environ]
    return ["env", *_each_after("-u", inherited), *command] if inherited else command


def in_background(work: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Call `work` on a thread, so that Python need not sit and wait for git."""
    return _POOL.submit(work, *arguments)


def _each_after(option: str, values: Iterable[str]) -> list[str]:
    words = []
    for value in values:
        words += [option, value]
    return words


def _git_folder(root: Path) -> Path:
    """The folder that holds a worktree's git data.

    In a linked worktree or a submodule, `.git` is a file that names the folder.
    """
    return _named_in(root / ".git") or Path(os.path.realpath(root / ".git"))


def _other_owner(root: Path) -> Path | None:
    """The repository whose history this tree's `.git` borrows. An unpacked archive can point at any of the user's."""
    folder = _git_folder(root)
    common = _named_in(folder / "commondir")
    if common and folder.parent != common / "worktrees":
        return common
    entry = folder if folder.name == ".git" else _named_in(folder / "gitdir")
    # A worktree that has been moved is still named by its old place, where nothing is left.
    if entry and entry.exists() and not entry.parent.samefile(root) and _git_folder(entry.parent) == folder:
        is_only_a_holder = all(child == entry for child in entry.parent.iterdir())  # as with `--separate-git-dir`
        return None if is_only_a_holder else entry.parent
    return None


def _named_in(pointer: Path) -> Path | None:
    """The path that a pointer file, such as `.git` or `commondir`, holds."""
    try:
        if not pointer.is_file():
            return None
        with pointer.open("rb") as stream:
            named = os.fsdecode(stream.read(_MAX_POINTER_BYTES).partition(b"\0")[0])
    except OSError:  # git will meet this too, and say so
        return None
    return Path(os.path.realpath(pointer.parent / named.removeprefix("gitdir: ").rstrip("\r\n")))
