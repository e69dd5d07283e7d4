"""Stretches of a file's history, long enough for a memory of it to have come into doubt."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

from memtend.code.languages import is_code, is_config, is_foreign, is_test
from memtend.git import Commit, Git, History
from memtend.text.masking import masked

FEWEST_COMMITS, MOST_COMMITS = 3, 12
_NEWEST_COMMITS = 10_000
_MAX_STRETCHES = 4000
_READ_AT_ONCE = 100
_LARGEST_FILE = 300_000
_PLAIN_PATH = re.compile(r"[\w./@+-]{1,150}")


@dataclass(frozen=True)
class CommitRange:
    git: Git
    path: str
    start: Commit  # the memory is written here
    commits: tuple[Commit, ...]  # what then changed the file, newest first


def stretches_in(git: Git, tip: str, chance: random.Random) -> list[CommitRange]:
    """Shuffled, with every file's first before any file's second, so that one busy file cannot fill a run."""
    # Along first parents, each version follows from the last, and a merge's own changes count.
    shape = ("--first-parent", "-m", "--no-renames", "--name-status", "-z", "--format=%H%n%P%n%ct%n%s")
    history = History(git.run("log", *shape, f"--max-count={_NEWEST_COMMITS}", tip, "--"))
    ranked = []
    for path in sorted(filter(_is_suitable, history.paths.files)):
        own = list(_cut(git, path, history.touching(path), chance))
        chance.shuffle(own)
        ranked += [(turn + chance.random(), stretch) for turn, stretch in enumerate(own)]
    return [stretch for _, stretch in sorted(ranked, key=lambda entry: entry[0])[:_MAX_STRETCHES]]


def with_texts(stretches: list[CommitRange]) -> Iterator[tuple[CommitRange, str, str]]:
    """Each with its file as it was at the start and at the end, where both can be read."""
    for first in range(0, len(stretches), _READ_AT_ONCE):
        batch = stretches[first : first + _READ_AT_ONCE]
        blobs = batch[0].git.blobs(
            [f"{end.sha}:{each.path}" for each in batch for end in (each.start, each.commits[0])]
        )
        for stretch, then, now in zip(batch, blobs[::2], blobs[1::2], strict=True):
            if all(0 < len(blob) <= _LARGEST_FILE and b"\0" not in blob for blob in (then, now)):
                yield stretch, then.decode("utf-8", "replace"), now.decode("utf-8", "replace")


def _cut(git: Git, path: str, commits: list[Commit], chance: random.Random) -> Iterator[CommitRange]:
    while len(commits) > FEWEST_COMMITS:
        length = min(chance.randint(FEWEST_COMMITS, MOST_COMMITS), len(commits) - 1)
        yield CommitRange(git, path, commits[length], tuple(commits[:length]))
        commits = commits[length:]


def _is_suitable(path: str) -> bool:
    is_own = (is_code(path) or is_config(path)) and not is_foreign(path) and not is_test(path)
    is_private = re.search(r"(?i)(^|[/.])env\b|secret|credential", path) or masked(path) != path
    return is_own and not is_private and bool(_PLAIN_PATH.fullmatch(path))
