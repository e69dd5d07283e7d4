import pytest

from tests.support.repository import source

CODE = "import ledger\n\ndef settle_batch(rows):\n    return ledger.post(rows)\n"


@pytest.mark.parametrize(
    ("memory", "added", "expected"),
    [
        ("Payouts start in `settle_batch` (`src/pay.py:3`).", 30, [("3", "33")]),
        ("Payouts start in `settle_batch` (`src/pay.py:3`).", 4, []),
        ("支払いは [ここ](src/pay.py#L3) から始まります。", 30, [("3",)]),
        ("Payouts: `pay.py:3-4`", 30, [("3-4",)]),
        ("Payouts: `src/pay.py` (line 3)", 30, [("3",)]),
        ("Payouts: `src/pay.py:300`", 30, []),
    ],
)
def test_a_line_anchor_follows_its_line(repo, memtend, memory, added, expected):
    repo.commit({"src/pay.py": CODE, "CLAUDE.md": f"{memory}\n"})
    sha = repo.commit({"src/pay.py": source("step", added) + CODE})
    repo.commit({"src/pay.py": source("step", added) + CODE + "# the end\n"})

    findings = memtend.findings(kind="line")

    assert [(found["claim"], *(edit["replace"] for edit in found["edits"])) for found in findings] == expected
    assert {found["commit"] for found in findings} <= {sha}


def test_a_line_beyond_the_end_of_a_file_that_was_cut(repo, memtend):
    repo.commit({"a.py": "x = 1\n" * 90, "CLAUDE.md": "The reason is given at `a.py:80`.\n"})
    sha = repo.commit({"a.py": "x = 1\n" * 20})

    assert [found["detail"] for found in memtend.findings()] == [f"a.py ends before that line; it was cut in {sha[:7]}"]
