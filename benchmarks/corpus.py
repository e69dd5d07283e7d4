"""Scores memtend, and ctxlint if given, on labelled lines of real repositories, and times both.

Usage: python -m benchmarks.corpus LABELS CLONES SNAPSHOTS [--ctxlint PROGRAM] [--list] [--reach]

LABELS is JSON Lines of repo, commit, file, line, kind and label ("stale" or "true"). CLONES is a folder of clones with
history, under any names. Each labelled commit is checked out into SNAPSHOTS, with later history out of sight.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

Line = tuple[str, int]
Row = dict[str, Any]


def git(checkout: Path, *arguments: str) -> str:
    command = ["git", "-C", str(checkout), "-c", "core.quotePath=false", *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode("utf-8", "replace")


def find_clones(folder: Path, commits: set[str]) -> dict[str, Path]:
    """The git folder that has each commit."""
    found = {}
    for objects in (path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(f"{depth}/objects")):
        command = ["git", "--git-dir", str(objects.parent), "cat-file", "--batch-check"]
        answers = subprocess.run(command, input="\n".join(commits), capture_output=True, text=True, check=False)
        for answer in answers.stdout.splitlines():
            if " commit " in answer:
                found[answer.split()[0]] = objects.parent
    if missing := commits - found.keys():
        sys.exit(f"no clone in {folder} has {', '.join(sorted(missing))}")
    return found


def check_out(clone: Path, commit: str, snapshot: Path) -> None:
    """Borrow the clone's objects but none of its branches, so that nothing leads to a later commit."""
    snapshot.mkdir(parents=True)
    git(snapshot, "init", "--quiet", "--initial-branch=main")
    (snapshot / ".git/objects/info/alternates").write_text(f"{clone.resolve() / 'objects'}\n")
    git(snapshot, "update-ref", "HEAD", commit)
    git(snapshot, "read-tree", "HEAD")
    # A clone may lack its largest files, which is no reason to give up on the rest.
    subprocess.run(["git", "checkout-index", "--all", "--index"], cwd=snapshot, capture_output=True, check=False)
    for lacking in git(snapshot, "ls-files", "-z", "--deleted").split("\0")[:-1]:
        git(snapshot, "update-index", "--skip-worktree", "--", lacking)


def snapshots_of(labels: list[Row], clones: Path, folder: Path) -> dict[str, Path]:
    snapshots = {row["commit"]: folder / row["commit"][:10] / row["repo"].partition("/")[2] for row in labels}
    new = {commit for commit, snapshot in snapshots.items() if not snapshot.exists()}
    for commit, clone in find_clones(clones, new).items() if new else ():
        check_out(clone, commit, snapshots[commit])
    return snapshots


def timed(command: list[str], snapshot: Path, cache: str) -> tuple[Any, float]:
    """A command's JSON output, and the seconds that it took."""
    environment = os.environ | {"XDG_CACHE_HOME": cache}
    start = time.perf_counter()
    output = subprocess.run(command, cwd=snapshot, env=environment, stdout=subprocess.PIPE, check=False).stdout
    return json.loads(output), time.perf_counter() - start


def run_tools(snapshot: Path, ctxlint: str | None) -> tuple[dict[str, set[Line]], dict[str, float]]:
    """The lines that each tool flags, and the seconds that each run took."""
    flagged, seconds = {}, {}
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "memtend", "check", "--format", "json"]
        report, seconds["memtend, empty cache"] = timed(command, snapshot, cache)
        again, seconds["memtend, warm cache"] = timed(command, snapshot, cache)
        edit = snapshot / "benchmark-edit.txt"  # so that the last result cannot be used, but the index can
        edit.write_text("edit\n")
        edited, seconds["memtend, warm cache after an edit"] = timed(command, snapshot, cache)
        edit.unlink()
        if again != report or edited["findings"] != report["findings"]:
            sys.exit(f"the cache changed the result in {snapshot}")
        flagged["memtend"] = {(finding["file"], finding["line"]) for finding in report["findings"]}
        if ctxlint:
            command = [ctxlint, ".", "--format", "json", "--checks", "paths,commands,staleness"]
            report, seconds["ctxlint"] = timed(command, snapshot, cache)
            flagged["ctxlint"] = {(file["path"], issue["line"]) for file in report["files"] for issue in file["issues"]}
    return flagged, seconds


def print_scores(labels: list[Row], tools: list[str]) -> None:
    print(f"{'kind':<12}" + "".join(f"{f'{tool} {label}':>16}" for tool in tools for label in ("stale", "true")))
    for kind in [*dict(Counter(row["kind"] for row in labels).most_common()), "all"]:
        cells = []
        for tool in tools:
            for label in ("stale", "true"):
                rows = [row for row in labels if row["label"] == label and kind in ("all", row["kind"])]
                cells.append(f"{sum(row[tool] for row in rows)}/{len(rows)}")
        print(f"{kind:<12}" + "".join(f"{cell:>16}" for cell in cells))


def print_times(runs: list[dict[str, float]]) -> None:
    for name in runs[0]:
        line = (
            f"{name}: {sum(run[name] for run in runs):.1f} s in all, median {median(run[name] for run in runs):.2f} s"
        )
        if name != "ctxlint" and "ctxlint" in runs[0]:
            line += f"; {median(run['ctxlint'] / run[name] for run in runs):.2f} times ctxlint's speed at the median"
        print(line)


def print_reach(snapshots: list[Path]) -> None:
    """A memory goes to a model if it is stale with no repair, or doubtful. A line stands in for its memory."""
    memories = reaching = 0
    for snapshot in snapshots:
        with tempfile.TemporaryDirectory() as cache:
            report, _ = timed([sys.executable, "-m", "memtend", "check", "--format", "json", "--all"], snapshot, cache)
        flagged = [finding for finding in report["findings"] if finding["status"] != "unverified"]
        repaired = {(finding["file"], finding["line"]) for finding in flagged if finding["edits"]}
        memories += report["memories"]
        reaching += len({(finding["file"], finding["line"]) for finding in flagged} - repaired)
    print(f"\n{reaching} of {memories} memories ({reaching / memories:.1%}) would reach a model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("snapshots", type=Path)
    parser.add_argument("--ctxlint", help="the ctxlint program, to compare with")
    parser.add_argument("--list", action="store_true", help="list the lines that memtend gets wrong")
    parser.add_argument("--reach", action="store_true", help="give the share of memories that would reach a model")
    options = parser.parse_args()
    labels = [json.loads(line) for line in options.labels.read_text(encoding="utf-8").splitlines() if line.strip()]
    snapshots = snapshots_of(labels, options.clones, options.snapshots)

    runs = []
    for commit, snapshot in snapshots.items():
        flagged, seconds = run_tools(snapshot, options.ctxlint)
        runs.append(seconds)
        for row in labels:
            if row["commit"] == commit:
                row.update({tool: (row["file"], row["line"]) in lines for tool, lines in flagged.items()})

    print_scores(labels, ["memtend", "ctxlint"] if options.ctxlint else ["memtend"])
    print()
    print_times(runs)
    for row in labels if options.list else ():
        if row["memtend"] != (row["label"] == "stale"):
            fault = "false alarm" if row["memtend"] else "missed"
            print(f"{fault}: {snapshots[row['commit']] / row['file']}:{row['line']} {row['kind']}")
    if options.reach:
        print_reach(list(snapshots.values()))


if __name__ == "__main__":
    main()
