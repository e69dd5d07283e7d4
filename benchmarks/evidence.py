"""Measures the search on real corrections: is the contradicting source in the prompt, and is the memory due?

Usage: python -m benchmarks.evidence SOURCES CLONES CHECKOUTS [--sample N] [--skip REPO]... [--list]

SOURCES is JSON Lines of repo, commit, file, line and sources. Each source would show on its own that the line is
false: {"file", "lines"}, {"listing": FOLDER} or {"absent": NAME}. CLONES is a folder of clones with history. CHECKOUTS
gets one checkout of each repository, which is moved from commit to commit with later history out of sight.
"""

import shutil
from pathlib import Path

from benchmarks.corpus import check_out
from benchmarks.corrections import git


def move_to(commit: str, checkout: Path, clone: Path) -> None:
    """Put the checkout at a commit. Its path stays the same, and so memtend's caches serve every commit."""
    if checkout.exists():
        shutil.rmtree(checkout)
    check_out(clone, commit, checkout)
