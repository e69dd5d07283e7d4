"""Measures the scorer on the answers in github.com/dial481/locomo-audit, beside the verdicts of its model judge.

Usage: python benchmarks/locomo.py FOLDER development|held-out|all

FOLDER is a checkout of that repository. The rules were developed on conversations 0 to 4. This prints counts and never
an answer, so that conversations 5 to 9 stay unseen.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memtend.scoring import ItemScore, score, score_answer

Row = dict[str, Any]

HALVES = {"development": range(5), "held-out": range(5, 10), "all": range(10)}
REAL = ("gpt-4o-mini-memos", "gpt-4.1-mini-memos", "gpt-4o-mini-cot", "gpt-4.1-mini-cot")
WRONG = {"vague": "v2", "specific": "v1"}


def as_question(row: Row) -> ItemScore:
    return score_answer(row["question"], str(row["golden_answer"]), row["generated_answer"]).items[0]


def as_item(row: Row) -> ItemScore:
    return score([f"answer: {row['golden_answer']}"], f"answer: {row['generated_answer']}").items[0]


def read(file: Path, conversations: range) -> list[Row]:
    results = json.loads(file.read_text(encoding="utf-8"))["detailed_results"]
    return [row for number in conversations for row in results[f"locomo_exp_user_{number}"]]


def is_accepted(row: Row) -> bool:
    """The judge was asked three times, and the majority counts."""
    return sum(row["llm_judgments"].values()) >= 2


def report(name: str, rows: list[Row], scorer: Callable[[Row], ItemScore]) -> None:
    items = [scorer(row) for row in rows]
    counts = (
        sum(item.verdict == "recalled" for item in items),
        sum(item.is_unsure for item in items),
        sum(item.verdict == "recalled" or item.is_unsure for item in items),
        sum(map(is_accepted, rows)),
    )
    print(f"{name:32}{len(rows):6}", *(f"{count:7} {count / len(rows):6.1%}" for count in counts))


def main(folder: str, half: str) -> None:
    for title, scorer in (("score_answer", as_question), ("score, as `answer: ...`", as_item)):
        print(f"\n{title:32}{'all':>6}", *(f"{name:>14}" for name in ("credited", "unsure", "either", "its judge")))
        for model in REAL:
            rows = read(Path(folder, "fc-baseline/results", model, "eval_results.json"), HALVES[half])
            report(f"{model}, accepted", [row for row in rows if is_accepted(row)], scorer)
            report(f"{model}, rejected", [row for row in rows if not is_accepted(row)], scorer)
        for name, version in WRONG.items():
            rows = read(Path(folder, "ap-baseline", version, "ap_eval_results_scored.json"), HALVES[half])
            report(f"wrong, {name}", rows, scorer)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[2] not in HALVES:
        sys.exit(__doc__)
    main(*sys.argv[1:])
