"""Finds the commits in which a maintainer corrected a line of an agent's memory file.

Usage: python -m benchmarks.corrections CHECKOUT... [--commits N] [--lines N]

Prints one candidate a line, as JSON. A candidate is only a guess that the line was already false at `commit`, the
parent of `fix_commit`. Label the candidates before you run memtend on them, and keep `old` and `new` out of the
labels: that text belongs to the repository. `benchmarks.corpus` scores the labels.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

MEMORY_FILES = [
    f":(glob)**/{pattern}"
    for pattern in (
        "CLAUDE.md",
        "AGENTS.md",
        "GEMINI.md",
        "SKILL.md",
        ".cursorrules",
        ".claude/**/*.md",
        ".cursor/rules/**",
        ".github/copilot-instructions.md",
        ".github/instructions/**",
        ".kiro/steering/**",
        ".serena/memories/**",
        "memory-bank/**",
    )
]
MIN_LIKENESS = 0.5
MAX_HUNK_LINES = 40  # a longer hunk is a rewrite, in which old and new lines cannot be paired

_HUNK = re.compile(r"@@ -(\d+)")


def git(checkout: Path, *arguments: str) -> str:
    command = ["git", "-C", str(checkout), "-c", "core.quotePath=false", *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode("utf-8", "replace")


def hunks(patch: str) -> Iterator[tuple[str, int, list[str], list[str]]]:
    """The file, first line number, removed lines and added lines of each hunk in a patch with no context."""
    for section in patch.split("\ndiff --git ")[1:]:
        header, *bodies = re.split(r"\n(?=@@ -)", section)
        if not (name := re.search(r"^--- a/(.*?)\t?$", header, re.MULTILINE)):
            continue
        for body in bodies:
            position, *lines = body.split("\n")
            removed = [line[1:] for line in lines if line.startswith("-")]
            added = [line[1:] for line in lines if line.startswith("+")]
            if (first := _HUNK.match(position)) and len(removed) <= MAX_HUNK_LINES:
                yield name[1], int(first[1]), removed, added


def closest(old: str, added: list[str]) -> str | None:
    """The added line that took the old one's place, if any is like it."""
    likeness, line = max(((SequenceMatcher(None, old, new).ratio(), new) for new in added), default=(0, None))
    return line if likeness >= MIN_LIKENESS else None


def candidates(checkout: Path, fix: str, parent: str, subject: str) -> Iterator[dict[str, Any]]:
    changed = git(checkout, "diff-tree", "-r", "-z", "--name-only", parent, fix).split("\0")[:-1]
    # A commit that touches no code cannot have made the line false itself.
    docs_only = all(re.search(r"\.(md|mdc|mdx|txt|rst)$|rules$", path) for path in changed)
    patch = git(checkout, "diff-tree", "-r", "-p", "-U0", "--diff-filter=M", parent, fix, "--", *MEMORY_FILES)
    for file, first, removed, added in hunks(f"\n{patch}"):
        for line, old in enumerate(removed, first):
            new = closest(old, added[:MAX_HUNK_LINES])
            lost_words = set(re.findall(r"\w+", old)) - set(re.findall(r"\w+", new or ""))
            is_longer_list = new is not None and new.count(",") > old.count(",") > 0
            if (lost_words or is_longer_list) and (new or docs_only):
                where = {"commit": parent, "file": file, "line": line, "fix_commit": fix}
                yield where | {"docs_only": docs_only, "subject": subject, "old": old, "new": new}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=150, help="the newest commits to read in each checkout")
    parser.add_argument("--lines", type=int, default=25, help="the most candidates to take from one commit")
    options = parser.parse_args()
    for checkout in options.checkouts:
        shape = ("--no-merges", "--min-parents=1", f"--max-count={options.commits}", "--format=%H %P %s")
        for entry in git(checkout, "log", *shape, "HEAD", "--", *MEMORY_FILES).split("\n")[:-1]:
            fix, parent, subject = entry.split(" ", 2)
            for candidate in list(candidates(checkout, fix, parent, subject))[: options.lines]:
                print(json.dumps({"checkout": str(checkout)} | candidate, ensure_ascii=False))


if __name__ == "__main__":
    main()
