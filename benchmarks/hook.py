"""Measures `memtend agent hook`: how quickly it answers, and what its shortcut after a change misses.

Usage: python benchmarks/hook.py speed [REPOSITORY]       by default a made-up one with 3,000 memories
       python benchmarks/hook.py replay REPOSITORY...     their last commits, one at a time

Both work on a clone, with a cache of their own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from scale import build

from memtend.agents.notes import NotesCheck
from memtend.agents.worker import update
from memtend.code.languages import is_code
from memtend.git import Git

ROUNDS = 7
MEMTEND = str(Path(sys.executable).with_name("memtend"))


def git(root: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout


def timed(command: list[str], root: Path, feed: str = "", **variables: str) -> tuple[float, str]:
    start = time.perf_counter()
    run = subprocess.run(
        command, cwd=root, input=feed, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if run.returncode not in (0, 1, 3) or "error" in run.stderr:
        sys.exit(run.stderr)
    return time.perf_counter() - start, run.stdout


def speed(root: Path) -> None:
    """Each round's commit renames a file that a note cites, so the hook has something to find."""
    event = json.dumps({"hook_event_name": "PostToolUse", "session_id": "bench", "cwd": str(root)})
    check = update(Git(root), everything=True)
    notes = "".join(Path(path).read_text() for path in check.watched if path.endswith(".md") and Path(path).is_file())
    cited = [file for file in git(root, "ls-files").splitlines() if is_code(file) and f"`{file}`" in notes]
    timed([MEMTEND, "agent", "hook"], root, event)
    rounds, warnings = [], 0
    for file in cited[:ROUNDS]:
        bare, _ = timed([sys.executable, "-c", "pass"], root)
        unchanged, _ = timed([MEMTEND, "agent", "hook"], root, event)
        moved = str(Path(file).with_stem(f"new_{Path(file).stem}"))
        git(root, "mv", file, moved)
        git(root, "commit", "--message", "Rename")
        changed, reply = timed([MEMTEND, "agent", "hook"], root, event)
        warnings += Path(moved).name in reply
        with tempfile.TemporaryDirectory() as cache:
            cold, _ = timed([MEMTEND, "check"], root, XDG_CACHE_HOME=cache)
        rounds.append((bare, unchanged, changed, cold))
    bare, unchanged, changed, cold = map(statistics.median, zip(*rounds, strict=True))
    print(f"{len(check.memories):,} memories; medians of {len(rounds)} rounds, of which {warnings} gave the warning")
    print(f"nothing changed: {unchanged:.3f} s, {unchanged / bare:.1f} times a bare interpreter's {bare:.3f} s")
    print(f"after one commit: {changed:.2f} s, {changed / cold:.2f} of a cold check's {cold:.2f} s")


def replay(root: Path, commits: int) -> Counter[str]:
    """After each commit, compare the quick check with a full one."""
    totals: Counter[str] = Counter()
    before: NotesCheck | None = None
    for commit in git(root, "rev-list", "--first-parent", "--reverse", f"--max-count={commits + 1}", "HEAD").split():
        git(root, "checkout", "--quiet", "--force", commit)
        quick = update(Git(root))
        full = update(Git(root), everything=True) if quick.is_partial else quick
        if before:
            was, guessed, is_now = ({note.identity: note for note in check.found} for check in (before, quick, full))
            totals.update(commits=1, broken=len(is_now.keys() - was), mended=len(was.keys() - is_now))
            for name, identities in (("missed", is_now.keys() - guessed), ("left over", guessed.keys() - is_now)):
                totals[name] += len(identities)
                for note in ((is_now | guessed)[identity] for identity in identities):
                    print(f"{name} at {commit[:7]}: {note.file}:{note.line} {note.claim}: {note.detail}")
        before = full
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "replay"])
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    options = parser.parse_args()
    for repository in options.repositories or [None]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(HOME=folder, XDG_CACHE_HOME=f"{folder}/cache", MEMTEND_HOME=f"{folder}/home")
            root = Path(folder).resolve() / "clone"
            if repository:
                git(Path.cwd(), "clone", "--quiet", str(repository), str(root))
            else:
                build(root, 3000, 3000)
            if options.measure == "speed":
                speed(root)
            else:
                print(repository, dict(replay(root, options.commits)))


if __name__ == "__main__":
    main()
