"""Where a working tree keeps its git folder, and whether that folder is its own."""

import os
from pathlib import Path

_MAX_POINTER_BYTES = 1024 * 1024  # as in git


def git_folder(root: Path) -> Path:
    """In a linked worktree or a submodule, `.git` is a file that names the folder."""
    return _named_in(root / ".git") or Path(os.path.realpath(root / ".git"))


def other_owner(root: Path) -> Path | None:
    """The repository whose history this tree's `.git` borrows. An unpacked archive can point at any of the user's."""
    folder = git_folder(root)
    common = _named_in(folder / "commondir")
    if common and folder.parent != common / "worktrees":
        return common
    entry = folder if folder.name == ".git" else _named_in(folder / "gitdir")
    # A worktree that has been moved is still named by its old place, where nothing is left.
    if entry and entry.exists() and not entry.parent.samefile(root) and git_folder(entry.parent) == folder:
        is_only_a_holder = all(child == entry for child in entry.parent.iterdir())  # as with `--separate-git-dir`
        return None if is_only_a_holder else entry.parent
    return None


def _named_in(pointer: Path) -> Path | None:
    try:
        if not pointer.is_file():
            return None
        with pointer.open("rb") as stream:
            named = os.fsdecode(stream.read(_MAX_POINTER_BYTES).partition(b"\0")[0])
    except OSError:  # git will meet this too, and say so
        return None
    return Path(os.path.realpath(pointer.parent / named.removeprefix("gitdir: ").rstrip("\r\n")))
