"""The scorer against model-labelled answers. `benchmarks/scoring.py` prints the figures for any of these files."""

from pathlib import Path

import pytest

from memtend.cli.score import read_cases
from memtend.scoring import score

CASES = [case for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl")) for case in read_cases(str(file))]

# Cases that the rules get wrong, by the reason why. Each is expected to fail until a rule covers its kind.
KNOWN_MISSES = {
    "prose-1.1": "a paraphrase that turns the fact into a negation",
    "negation-2.5": "a value given as past, then replaced",
    "invented-3.6": "an entry made only of grammar words",
    "partial-3.4": "a vague amount is read as a figure",
}


def parameter(case):
    reason = KNOWN_MISSES.get(case["id"])
    return pytest.param(case, id=case["id"], marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else [])


@pytest.mark.parametrize("case", [parameter(case) for case in CASES])
def test_a_labelled_answer_gets_its_labels(case):
    found = score(case["items"], case["answer"]).to_json()

    assert {key: found[key] for key in case["expect"]} == case["expect"]
