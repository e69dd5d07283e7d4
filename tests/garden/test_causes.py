"""One cause, many lines."""

import pytest

from tests.support.repository import source

NOTES = """\
- Queries are in `src/db.py`.
- Exports are in `src/export.py`.
- Start at `./src/db.py`.
- Both `src/db.py` and `src/mail.py` log.

```
src/
└── db.py
```
"""


@pytest.fixture
def moved(repo):
    repo.commit({f"src/{name}.py": source(name) for name in ("db", "export", "mail", "app")} | {"CLAUDE.md": NOTES})
    repo.commit({"src/export.py": None, "src/mail.py": None})
    return repo.move("src/db.py", "lib/db.py")


@pytest.fixture
def ids(moved, memtend):
    return {question["line"]: question["id"] for question in memtend.garden()["proposals"]}


def open_lines(memtend):
    return [question["line"] for question in memtend.questions()]


def test_check_names_the_cause_once_and_every_place(moved, memtend):
    lines = memtend("check", expect=1).stdout.splitlines()

    assert lines[:6] == [
        f"stale path src/db.py: renamed to lib/db.py in {moved[:7]} (4 places)",
        "CLAUDE.md:1: src/db.py -> lib/db.py",
        "CLAUDE.md:3: ./src/db.py -> ./lib/db.py",
        "CLAUDE.md:4: src/db.py -> lib/db.py",
        "CLAUDE.md:8: db.py",
        "",
    ]
    assert lines[6].startswith("CLAUDE.md:2: stale path src/export.py: deleted in")


def test_json_keeps_them_apart_and_gives_the_cause(ids, memtend):
    findings = memtend.findings()
    cause = findings[0]["cause"]

    assert [finding["line"] for finding in findings if finding["cause"] == cause] == [1, 3, 4, 8]
    assert [question["line"] for question in memtend.questions() if question["cause"] == cause] == [1, 3, 8]


def test_the_list_groups_them(ids, memtend):
    shown = memtend("review", "list").stdout

    assert shown.splitlines()[0].endswith("(3 memories)")
    assert [line for line in shown.splitlines() if "CLAUDE.md" in line] == [
        f"{ids[line]}  CLAUDE.md:{line}" for line in (1, 3, 8, 2, 4)
    ]


def test_a_group_answer_applies_the_replacements_and_spares_the_rest(repo, ids, memtend):
    assert "Passed over 1 question" in memtend("review", "answer", ids[8], "--apply", "--group").stdout
    memtend("apply")

    assert repo.read("CLAUDE.md") == NOTES.replace("src/db.py`.", "lib/db.py`.")
    assert open_lines(memtend) == [2, 4, 8]


def test_a_single_answer_settles_one_and_outlasts_a_group_answer(repo, ids, memtend):
    memtend("review", "answer", ids[1], "--keep")
    assert open_lines(memtend) == [2, 3, 4, 8]

    memtend("review", "answer", ids[3], "--forget", "--group")
    memtend("apply")

    assert repo.read("CLAUDE.md") == NOTES.replace("- Start at `./src/db.py`.\n", "").replace("└── db.py\n", "")


def test_group_answers_that_make_no_sense_are_refused(ids, memtend):
    memtend("review", "answer", ids[1], "--text", "Words.", "--group", expect=2)
    memtend("review", "answer", ids[2], "--apply", "--group", expect=2)

    assert len(memtend.questions()) == 5


def test_review_shows_the_group_before_it_asks_and_then_asks_about_the_rest(ids, memtend):
    before, _, after = memtend("review", keys="a\nq\nn\n").stdout.partition("For all 3:")

    for part in ("+ Queries are in `lib/db.py`.", "+ Start at `./lib/db.py`.", "CLAUDE.md:8", "Not included: 1 memory"):
        assert part in before
    assert "Question 3 of 5\nCLAUDE.md:8" in after
    assert open_lines(memtend) == [2, 4, 8]


@pytest.mark.parametrize(("keys", "left"), [("k", [2, 4]), ("o\ns\nk", [1, 2, 4, 8]), ("m\ns\nk", [1, 3, 4, 8])])
def test_review_takes_a_group_whole_or_one_by_one(ids, memtend, keys, left):
    memtend("review", keys=f"{keys}\n")

    assert open_lines(memtend) == left
