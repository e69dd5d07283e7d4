"""Git itself, working trees, and the remotes of mirrors."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memtend.doctor.result import Note
from memtend.errors import MemtendError
from memtend.garden.run import settled_snapshot
from memtend.git import Git, GitError, remote
from memtend.text.masking import without_credentials
from memtend.text.wording import count

_OLDEST = (2, 31)  # brought GIT_CONFIG_COUNT, which keeps a mirror's address out of files


def check_git() -> Iterator[Note]:
    fix = f"install git {_OLDEST[0]}.{_OLDEST[1]} or later, and put it on PATH"
    try:
        said = subprocess.run(["git", "version"], capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        said = ""
    version = re.search(r"(\d+)\.(\d+)[.\d]*", said)
    if not version:
        yield "fault", f"git was not found, or does not run; {fix}"
    elif (int(version[1]), int(version[2])) < _OLDEST:
        yield "fault", f"version {version[0]} is too old; {fix}"
    else:
        yield "ok", f"version {version[0]}"


def check_repository(root: Path) -> Iterator[Note]:
    if not root.is_dir():
        raise MemtendError(f"{root} is not a folder; correct its `path` in [repositories]")
    git = Git(root)
    try:
        is_partial = git.is_partial
        git.resolve("HEAD")
    except GitError as error:
        if "safe.directory" in str(error):
            trust = f"git config --global --add safe.directory {shlex.quote(str(root))}"
            raise GitError(f"another user owns {root}, so git refuses it; if you trust them, run `{trust}`") from error
        raise GitError(f"{error}. Name the root of a repository that git can read.") from error
    if is_shallow := git.is_shallow():
        yield "warning", f"{root} is a shallow clone, so older changes cannot be seen; run `git fetch --unshallow`"
    if is_partial:
        yield "warning", f"{root} is a partial clone, so old contents cannot be read; clone it without --filter"
    tip = settled_snapshot(str(root)).tip
    if not (is_shallow or is_partial):
        yield "ok", f"{root} at {tip[:7]}"


def check_mirror(root: Path, url: str) -> Iterator[Note]:
    """Only lists the remote's branches: a fetch that failed would lock a running garden out of the mirror."""
    with tempfile.TemporaryDirectory() as folder:
        origin = remote.Remote(Path(folder, root.name), url)
        origin.git("init", "--quiet", "--bare", "--template=")
        try:
            branches = origin.git("ls-remote", remote.NAME, "refs/heads/*").splitlines()
        except MemtendError as error:
            raise GitError(f"{error} (Check its `url`, and that git can log in there without a prompt.)") from error
    if not branches:
        raise GitError(origin.failure("it has no commits; push some, or correct its `url`"))
    yield "ok", f"{without_credentials(url)} can be read, and has {count(len(branches), 'branch', 'branches')}"
