"""Ignore comments and excludes."""

import pytest

from tests.support.repository import source

IGNORE = "<!-- memtend: ignore -->"
SECTION = "<!-- memtend: ignore-section -->"
CITE = "See `src/db.py`."


@pytest.fixture(autouse=True)
def _moved(repo):
    repo.commit({"src/db.py": source("db")})
    repo.move("src/db.py", "src/pool.py")


@pytest.mark.parametrize(
    ("notes", "flagged"),
    [
        (f"- {CITE} {IGNORE}\n- {CITE}\n", [2]),
        (f"{IGNORE} {CITE}\n\n{CITE}\n", [3]),
        (f"{IGNORE}\n- {CITE}\n  - {CITE}\n- {CITE}\n", [3, 4]),
        (f"- {CITE}\n{IGNORE}\n- {CITE}\n- {CITE}\n", [1, 4]),
        (f"{CITE}\r\n<!--memtend:ignore, on purpose-->\r\n\r\n{CITE}\r\n{CITE}\r\n\r\n{CITE}\r\n", [1, 7]),
        (f"> {IGNORE}\n> {CITE}\n\n{CITE}\n", [4]),
        (f"| A |\n| - |\n| {CITE} | {IGNORE}\n| {CITE} |\n", [4]),
        (f"{IGNORE}\n| A |\n| - |\n| {CITE} |\n| {CITE} |\n\n{CITE}\n", [7]),
        ("```sh\npython src/db.py  # memtend: ignore\npython src/db.py\n```\n", [3]),
        ("```sh\n# memtend: ignore\npython src/db.py\npython src/db.py\n```\n", [4]),
        (f"{IGNORE}\n```sh\npython src/db.py\npython src/db.py\n```\n{CITE}\n", [6]),
        (f"# A\n{CITE}\n## B\n{SECTION}\n### C\n{CITE}\n### D\n{CITE}\n## E\n{CITE}\n", [2, 10]),
        (f"## A\n{CITE}\n\n{SECTION}\n## B\n{CITE}\n## C\n{CITE}\n", [2, 8]),
        (f"## A\n## B {SECTION}\n{CITE}\n## C\n{CITE}\n", [5]),
        (f"{SECTION}\n{CITE}\n## A\n{CITE}\n", [4]),
        (f"---\ndescription: {CITE}\n---\n{CITE}\n\n<!-- memtend: ignore-file -->\n", []),
        (f"{CITE} To hide it, write `{IGNORE}`.\n", [1]),
        (f"```html\n<!-- memtend: ignore-file -->\n```\n{CITE}\n", [4]),
        (f"<!-- memtend: ignored -->\n{CITE}\n\n{IGNORE}\n", [2]),
    ],
)
def test_what_a_comment_covers(repo, memtend, notes, flagged):
    repo.write({"CLAUDE.md": notes})

    assert [finding["line"] for finding in memtend.findings(kind="path")] == flagged


def test_the_summary_counts_what_is_ignored(repo, memtend):
    repo.write({"CLAUDE.md": f"{CITE} {IGNORE}\n"})

    assert "nothing stale; 1 memory ignored" in memtend("check").stdout


def test_a_comment_withdraws_an_open_question(repo, memtend):
    repo.commit({"CLAUDE.md": f"{CITE}\n"})
    assert memtend.garden()["open"] == 1

    repo.write({"CLAUDE.md": f"{IGNORE}\n{CITE}\n"})

    assert (memtend.garden()["flagged"], memtend.questions()) == (0, [])


def test_the_exclude_flag_adds_to_the_setting(repo, memtend):
    repo.commit(dict.fromkeys(["CLAUDE.md", "AGENTS.md", "GEMINI.md"], CITE) | {"memtend.toml": 'exclude = ["GEM*"]'})

    assert [finding["file"] for finding in memtend.findings("--exclude", "AGENTS.md")] == ["CLAUDE.md"]
    assert [question["file"] for question in memtend.garden("--exclude", "AGENTS.md")["proposals"]] == ["CLAUDE.md"]
