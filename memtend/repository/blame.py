"""When each line of a file was last written."""

import re
from dataclasses import dataclass
from pathlib import Path

from memtend.repository.git import Git, GitError

_HEADER = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$|^committer-time (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Authorship:
    commit: str | None  # None while the line is not committed
    time: int


def blame(git: Git, file: Path) -> dict[int, Authorship] | None:
    """By line number; None if the file has never been committed."""
    path = file.relative_to(git.root).as_posix()
    if not git.resolve("HEAD") or not git.run("--literal-pathspecs", "ls-tree", "HEAD", "--", path):
        return None
    try:
        options = ("--incremental", "-w", "--no-textconv", "--ignore-revs-file=")
        output = git.run(*git.without_filters, "blame", *options, "--", path)
    except GitError:
        return _last_change(git, file, path)  # a partial clone lacks the old versions
    spans, times = [], {}
    for sha, first, count, time in _HEADER.findall(output):
        if sha:
            spans.append((sha, int(first), int(count)))
        else:
            times[spans[-1][0]] = int(time)
    return {
        line: Authorship(sha if sha.strip("0") else None, times[sha])
        for sha, first, count in spans
        for line in range(first, first + count)
    }


def _last_change(git: Git, file: Path, path: str) -> dict[int, Authorship]:
    sha, time = git.run("--literal-pathspecs", "log", "-1", "--format=%H %ct", "--", path).split()
    return dict.fromkeys(range(1, file.read_bytes().count(b"\n") + 2), Authorship(sha, int(time)))
