"""When each line of a file was last written."""

import re
from pathlib import Path
from typing import NamedTuple

from memtend.git.cache import Cache
from memtend.git.repo import Git, GitError

_HEADER = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$|^committer-time (\d+)$", re.MULTILINE)

_Block = tuple[str, int, int, int]  # a commit, its time, and the first and the number of the lines that it wrote


class Authorship(NamedTuple):
    """The commit that last wrote a line, and its time."""

    commit: str | None  # None while the line is not committed
    time: int


def blame(git: Git, file: Path, version: str | None = None, at: str | None = None) -> dict[int, Authorship] | None:
    """Return who last wrote each line, by line number; None if the file has never been committed.

    `version` names the contents and last commit of a file that is as committed. With it, the blame can be cached.
    `at` is a commit whose copy of the file is meant, in place of the one on disk.
    """
    path, tip = file.relative_to(git.root).as_posix(), at or "HEAD"
    try:
        if version and not git.is_shallow():
            key = f"{version} {path}"
            blocks = Cache(git).fetch("blame", [key], lambda _: {key: _blocks(git, path, at)})[key]
        elif git.resolve(tip) and git.run("--literal-pathspecs", "ls-tree", tip, "--", path):
            blocks = _blocks(git, path, at)
        else:
            return None
    except GitError:
        if not git.is_partial:
            raise
        # It lacks the old versions, so every line is dated by the file's last change.
        sha, time = git.run("--literal-pathspecs", "log", "-1", "--format=%H %ct", tip, "--", path).split()
        content = git.blobs([f"{at}:{path}"])[0] if at else file.read_bytes()
        blocks = [(sha, int(time), 1, content.count(b"\n") + 1)]
    lines = {}
    for sha, seconds, first, count in blocks:
        commit = sha if sha.strip("0") else None  # git gives zeros for a line that is not committed
        lines.update(dict.fromkeys(range(first, first + count), Authorship(commit, seconds)))
    return lines


def _blocks(git: Git, path: str, at: str | None) -> list[_Block]:
    where = (at, "--", path) if at else ("--", path)
    # Unlike an empty `--ignore-revs-file`, its negation stops git from opening a file that the settings name.
    options = ("--incremental", "-w", "--no-textconv", "--no-ignore-revs-file")
    try:
        output = git.run(*git.without_filters, "blame", *options, *where)
    except GitError:
        # Git looks for an earlier name among all that the file's first commit deleted, which a copy may lack.
        added = git.run("--literal-pathspecs", "log", "-1", "--no-renames", "--diff-filter=A", "--format=%H", *where)
        output = git.run(*git.without_filters, "blame", *options, f"^{added.strip()}", *where)
    spans, times = [], {}
    for sha, first, count, time in _HEADER.findall(output):
        if sha:
            spans.append((sha, int(first), int(count)))
        else:
            times[spans[-1][0]] = int(time)
    return [(sha, times[sha], first, count) for sha, first, count in spans]
