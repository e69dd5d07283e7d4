"""Small histories with a known answer, each standing for a kind of fault."""

import json
from pathlib import Path

import pytest

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases/findings.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_the_line_is_stale_or_quiet_and_has_its_repair(repo, memtend, case):
    for files in case["commits"]:
        repo.commit(files)

    found = [f for f in memtend.findings() if (f["file"], f["line"]) == (case["file"], case["line"])]

    assert bool(found) is (case["want"] == "stale")
    if "fix" in case:
        assert any(case["fix"] in edit["replace"] for finding in found for edit in finding["edits"])
