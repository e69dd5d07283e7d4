"""Finds the commits in which a maintainer corrected a line of an agent's memory file.

Usage: python -m benchmarks.corrections CHECKOUT... [--commits N] [--lines N]

Prints one candidate a line, as JSON. A candidate is only a guess that the line was already false at `commit`, the
parent of `fix_commit`. Label the candidates before you run memtend on them, and keep `old` and `new` out of the
labels: that text belongs to the repository. `benchmarks.corpus` scores the labels.
"""

import argparse
import json
from itertools import islice
from pathlib import Path

from memtend.audit.calibrate.revisions import RevisedLine, memory_commits, revised_lines
from memtend.git import Git, History


def candidate(revised: RevisedLine) -> dict[str, object]:
    return {
        "commit": revised.commit.parents[0],
        "file": revised.file,
        "line": revised.old.number,
        "fix_commit": revised.commit.sha,
        "docs_only": revised.docs_only,
        "subject": revised.commit.subject,
        "old": revised.old.text,
        "new": revised.new.text if revised.new else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=150, help="the newest commits to read in each checkout")
    parser.add_argument("--lines", type=int, default=25, help="the most candidates to take from one commit")
    options = parser.parse_args()
    for checkout in options.checkouts:
        git = Git(checkout.resolve())
        for commit, files in islice(memory_commits(History.read(git, "HEAD")).items(), options.commits):
            for revised in islice(revised_lines(git, commit, files), options.lines):
                print(json.dumps({"checkout": str(checkout)} | candidate(revised), ensure_ascii=False))


if __name__ == "__main__":
    main()
