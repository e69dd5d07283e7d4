"""Scores memtend, and ctxlint if given, on labelled lines of real repositories, and times both.

Usage: python benchmarks/corpus.py LABELS CHECKOUTS [--ctxlint PROGRAM] [--list] [--reach]

LABELS is JSON Lines of repo, commit, file, line, kind and label ("stale" or "true"). CHECKOUTS holds a clone
with history for each repo and commit, under any names: they are recognised by the commit that they are at.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

Line = tuple[str, int]


def output_of(command: list[str], checkout: Path) -> Any:
    return json.loads(subprocess.run(command, cwd=checkout, stdout=subprocess.PIPE, check=False).stdout)


def memtend_report(checkout: Path, *flags: str) -> Any:
    return output_of([sys.executable, "-m", "memtend", "check", "--format", "json", *flags], checkout)


def memtend_lines(checkout: Path) -> set[Line]:
    return {(finding["file"], finding["line"]) for finding in memtend_report(checkout)["findings"]}


def ctxlint_lines(program: str, checkout: Path) -> set[Line]:
    report = output_of([program, ".", "--format", "json", "--checks", "paths,commands,staleness"], checkout)
    return {(file["path"], issue["line"]) for file in report["files"] for issue in file["issues"]}


def find_checkouts(folder: Path, commits: set[str]) -> dict[str, Path]:
    roots = [git.parent for pattern in ("*/.git", "*/*/.git") for git in folder.glob(pattern)]
    heads = {subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip(): root for root in roots}
    if missing := commits - heads.keys():
        sys.exit(f"{folder} has no checkout at {', '.join(sorted(missing))}")
    return {commit: heads[commit] for commit in sorted(commits, key=lambda commit: heads[commit])}


def print_scores(labels: list[dict[str, Any]], tools: list[str]) -> None:
    print(f"{'kind':<12}" + "".join(f"{f'{tool} {label}':>16}" for tool in tools for label in ("stale", "true")))
    for kind in [*dict(Counter(row["kind"] for row in labels).most_common()), "all"]:
        cells = []
        for tool in tools:
            for label in ("stale", "true"):
                rows = [row for row in labels if row["label"] == label and kind in ("all", row["kind"])]
                cells.append(f"{sum(row[tool] for row in rows)}/{len(rows)}")
        print(f"{kind:<12}" + "".join(f"{cell:>16}" for cell in cells))


def print_reach(checkouts: list[Path]) -> None:
    """A memory goes to a model if it is stale with no repair, or doubtful. A line stands in for its memory."""
    memories = reaching = 0
    for checkout in checkouts:
        report = memtend_report(checkout, "--all")
        flagged = [finding for finding in report["findings"] if finding["status"] != "unverified"]
        repaired = {(finding["file"], finding["line"]) for finding in flagged if finding["edits"]}
        memories += report["memories"]
        reaching += len({(finding["file"], finding["line"]) for finding in flagged} - repaired)
    print(f"\n{reaching} of {memories} memories ({reaching / memories:.1%}) would reach a model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--ctxlint", help="the ctxlint program, to compare with")
    parser.add_argument("--list", action="store_true", help="list the lines that memtend gets wrong")
    parser.add_argument("--reach", action="store_true", help="give the share of memories that would reach a model")
    options = parser.parse_args()
    labels = [json.loads(line) for line in options.labels.read_text(encoding="utf-8").splitlines() if line.strip()]
    checkouts = find_checkouts(options.checkouts, {row["commit"] for row in labels})
    tools: dict[str, Callable[[Path], set[Line]]] = {"memtend": memtend_lines}
    if options.ctxlint:
        tools["ctxlint"] = lambda checkout: ctxlint_lines(options.ctxlint, checkout)

    seconds: dict[str, list[float]] = {tool: [] for tool in tools}
    for commit, checkout in checkouts.items():
        for tool, flagged_in in tools.items():
            start = time.perf_counter()
            flagged = flagged_in(checkout)
            seconds[tool].append(time.perf_counter() - start)
            for row in labels:
                if row["commit"] == commit:
                    row[tool] = (row["file"], row["line"]) in flagged

    print_scores(labels, list(tools))
    print()
    for tool, times in seconds.items():
        ratio = f", {sum(times) / sum(seconds['memtend']):.1f} times memtend's" if tool != "memtend" else ""
        print(f"{tool}: {sum(times):.1f} s{ratio} ({' '.join(f'{taken:.1f}' for taken in times)})")
    for row in labels if options.list else ():
        if row["memtend"] != (row["label"] == "stale"):
            fault = "false alarm" if row["memtend"] else "missed"
            print(
                f"{fault}: {checkouts[row['commit']].name}/{row['file']}:{row['line']} {row['kind']} {row.get('token')}"
            )
    if options.reach:
        print_reach(list(checkouts.values()))


if __name__ == "__main__":
    main()
