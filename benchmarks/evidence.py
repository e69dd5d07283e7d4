"""Measures the search on real corrections: is the contradicting source in the prompt, and is the memory due?

Usage: python -m benchmarks.evidence SOURCES CLONES CHECKOUTS [--sample N] [--skip REPO]... [--list]

SOURCES is JSON Lines of repo, commit, file, line and sources. Each source would show on its own that the line is
false: {"file", "lines"}, {"listing": FOLDER} or {"absent": NAME}. CLONES is a folder of clones with history. CHECKOUTS
gets one checkout of each repository, which is moved from commit to commit with later history out of sight.
"""

import argparse
import json
import random
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from benchmarks.corpus import Row, check_out, find_clones
from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import check_memories
from memtend.garden.evidence import fit, gather
from memtend.garden.judge import CommandJudge
from memtend.garden.models import Case
from memtend.garden.review import room_for_evidence
from memtend.garden.triage import by_memory
from memtend.git import Git, Snapshot, WorkingTree
from memtend.models import Anchor, Memory
from memtend.search import find_due
from memtend.stores.base import LoadResult
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.targets import resolve_targets
from memtend.text import DAY

JUDGE = CommandJudge("never run", context_tokens=4096)


@dataclass
class Share:
    """How many of one commit's memories are due, estimated from a sample."""

    memories: int
    at_first: float  # with no review on record
    after_a_week: float  # if all were reviewed a week before; by the search alone


def move_to(commit: str, checkout: Path, clone: Path) -> None:
    """Put the checkout at a commit. Its path stays the same, and so memtend's caches serve every commit."""
    if checkout.exists():
        shutil.rmtree(checkout)
    check_out(clone, commit, checkout)


def lines_shown(evidence: str) -> set[tuple[str, int, str]]:
    """The file, number and text of each line in a passage, or on the new side of a hunk."""
    shown, sign, path, number = set(), "", "", 0
    for line in evidence.split("\n"):
        if header := re.fullmatch(r"(---|@@) (.+):(\d+)", line):
            sign, path, number = header[1], header[2], int(header[3])
        elif sign == "---" or (sign == "@@" and not line.startswith(("-", "\\"))):
            shown.add((path, number, line[sign == "@@" :].strip()))
            number += 1
    return shown


def is_shown(source: Row, evidence: str, snapshot: Snapshot) -> bool:
    """Whether the evidence has every labelled line in full, the whole of a listing, or the statement of an absence."""
    if "file" in source:
        first, last = source["lines"]
        lines = enumerate(snapshot.read(source["file"]).split("\n")[first - 1 : last], first)
        wanted = {(source["file"], number, line.strip()) for number, line in lines if line.strip()}
        return bool(wanted) and wanted <= lines_shown(evidence)
    if "listing" in source:
        listing = re.search(rf"^{re.escape(source['listing'].rstrip('/') or '.')}/ holds .*", evidence, re.MULTILINE)
        return bool(listing and not re.search(r" and \d+ more$", listing[0]))
    stated = re.findall(r"^`(.+?)` (?:occurs nowhere|is no file or folder)", evidence, re.MULTILINE)
    return any(is_same_name(name, source["absent"]) for name in stated)


def is_same_name(one: str, other: str) -> bool:
    """A path may be given with or without the folders above it."""
    shorter, longer = sorted((name.strip("/").removesuffix("()") for name in (one, other)), key=len)
    return f"/{longer}".endswith(f"/{shorter}")


def memory_at(row: Row, memories: Sequence[Memory]) -> Memory | None:
    own = (memory for memory in memories if memory.file == row["file"])
    return next((memory for memory in own if memory.line <= row["line"] <= memory.line_at(len(memory.text))), None)


def measure(rows: list[Row], checkout: Path, sample_size: int | None) -> Share:
    """Add `caught`, `due` and `shown` to the rows of one commit."""
    targets, loaded = resolve_targets([checkout], None, {}), LoadResult()
    MarkdownStore(targets).load(loaded)
    sample = random.Random(0).sample(loaded.memories, min(sample_size or len(loaded.memories), len(loaded.memories)))
    labelled = [memory_at(row, loaded.memories) for row in rows]
    memories = list({memory.id: memory for memory in [*sample, *filter(None, labelled)]}.values())
    tree = WorkingTree.of(Git(checkout.resolve()))
    checked = check_memories(memories, targets[0].settings, {}).findings
    doubts = by_memory([*checked, *find_due(memories, tree, {})])

    for row, memory in zip(rows, labelled, strict=True):
        row.update(caught=False, due=False, shown=False)
        if memory:
            findings = doubts[memory.id] or find_due([memory], tree, {}, {memory.id})
            case = Case(memory, tuple(findings))
            evidence = fit(gather(case), room_for_evidence(case, JUDGE)) if findings else ""
            row["caught"] = any(finding.is_evident and finding.line == row["line"] for finding in findings)
            row["due"] = bool(doubts[memory.id])
            row["shown"] = any(is_shown(source, evidence, tree) for source in row["sources"])

    week_ago = {EVERY_CLAIM: Anchor(tree.history.commits[0].time - 7 * DAY)}
    again = find_due(sample, tree, {memory.id: week_ago for memory in sample})
    size = len(sample) or 1
    return Share(len(loaded.memories), sum(bool(doubts[memory.id]) for memory in sample) / size, len(again) / size)


def print_results(rows: list[Row], shares: list[Share]) -> None:
    missed = [row for row in rows if not row["caught"]]
    print(f"`check` misses {len(missed)} of {len(rows)} lines; {sum(not r['sources'] for r in missed)} have no source")
    for key, title in (("shown", "the source is in the prompt"), ("due", "due without --review-all")):
        found = sum(row[key] for row in missed)
        print(f"{title}: {found} of {len(missed)} ({found / (len(missed) or 1):.0%})")
    memories = sum(share.memories for share in shares)
    for key, title in (("at_first", "due at first"), ("after_a_week", "due by the search a week after a review")):
        each = [getattr(share, key) for share in shares]
        overall = sum(part * share.memories for part, share in zip(each, shares, strict=True)) / memories
        print(f"{title}: {overall:.0%} of {memories}; by commit, mean {mean(each):.0%}, median {median(each):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--sample", type=int, help="how many of each commit's memories to take for the share; else all")
    parser.add_argument("--skip", action="append", default=[], metavar="REPO", help="leave out this OWNER/NAME")
    parser.add_argument("--list", action="store_true", help="list the lines that are not shown or not due")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.sources.read_text(encoding="utf-8").splitlines() if line.strip()]
    rows = [row for row in rows if row["repo"] not in options.skip]
    by_commit = defaultdict(list)
    for row in rows:
        by_commit[row["repo"], row["commit"]].append(row)
    clones = find_clones(options.clones, {commit for _, commit in by_commit})

    shares = []
    for (repo, commit), own in by_commit.items():
        move_to(commit, options.checkouts / repo, clones[commit])
        shares.append(measure(own, options.checkouts / repo, options.sample))
    print_results(rows, shares)
    for row in rows if options.list else ():
        if faults := [f"not {key}" for key in ("shown", "due") if not (row[key] or row["caught"])]:
            print(f"{', '.join(faults)}: {row['repo']} {row['commit'][:10]} {row['file']}:{row['line']}")


if __name__ == "__main__":
    main()
