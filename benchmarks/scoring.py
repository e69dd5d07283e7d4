"""Measures the scorer against labelled answers, and lists those it gets wrong.

Usage: python benchmarks/scoring.py CASES.jsonl

Each line has `id`, `items`, `answer` and `expect`, which holds `per_item`, `fabricated` and `abstained`.
"""

import statistics
import sys
import time
from collections.abc import Iterable

from memtend.cli.score import read_cases
from memtend.scoring import score


def report(measure: str, outcomes: Iterable[bool]) -> None:
    results = list(outcomes)
    share = f" ({sum(results) / len(results):.1%})" if results else ""
    print(f"{measure:34}{sum(results)} of {len(results)}{share}")


def main(file: str) -> None:
    cases = read_cases(file)
    pairs, seconds = [], []
    for case in cases:
        start = time.perf_counter()
        pairs.append((case["expect"], score(case["items"], case["answer"])))
        seconds.append(time.perf_counter() - start)
    verdicts = [pair for want, got in pairs for pair in zip(want["per_item"], got.per_item, strict=True)]

    report("items right", (want == got for want, got in verdicts))
    report(
        "confabulation right",
        (got.confabulated == (want["fabricated"] > 0 or "distorted" in want["per_item"]) for want, got in pairs),
    )
    report("wrong values counted as recalled", (got == "recalled" for want, got in verdicts if want == "distorted"))
    report("fabricated count exact", (want["fabricated"] == got.fabricated for want, got in pairs))
    report("abstention right", (want["abstained"] == got.abstained for want, got in pairs))
    print(f"{'median time an answer':34}{statistics.median(seconds) * 1000:.1f} ms")

    for case, (want, got) in zip(cases, pairs, strict=True):
        found = got.to_json()
        if misses := [f"{key} {found[key]}, not {want[key]}" for key in want if found[key] != want[key]]:
            print(f"\n{case['id']}: {case['answer']!r}", *misses, sep="\n  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
