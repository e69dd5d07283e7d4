import pytest


def commands(count):
    return {f"ops/commands/step{number}.md": "Do it.\n" for number in range(count)}


def checks(count):
    return {"tests/test_cart.py": "".join(f"def test_{number}():\n    pass\n" for number in range(count))}


def codes(count):
    return {"errors.py": "ERROR_CODES = [\n" + "".join(f"    'code{number}',\n" for number in range(count)) + "]\n"}


def found(memtend):
    return [(f["claim"], *(edit["replace"] for edit in f["edits"])) for f in memtend.findings(kind="count")]


@pytest.mark.parametrize(
    ("files", "memory", "expected"),
    [
        (commands, "`ops/commands/` has 6 commands.", [("6", "9")]),
        (commands, "`ops/commands/` has six commands.", [("six",)]),
        (commands, "`ops/commands/` 里有 6 个命令。", [("6", "9")]),
        (commands, "There are 6 slash commands.", [("6",)]),
        (commands, "`ops/commands/` has about 6 commands.", []),
        (commands, "`ops/commands/` has 6+ commands.", []),
        (commands, "`ops/commands/` has 4 commands for releases.", []),
        (commands, "Review takes 6 people.", []),
        (checks, "`tests/test_cart.py` has 6 tests.", [("6", "9")]),
        (checks, "| File | Tests |\n|-|-|\n| `test_cart.py` | 6 |", [("6", "9")]),
        (codes, "`errors.py` lists 6 error codes.", [("6",)]),
        (codes, "`errors.py` is read by 6 services.", []),
    ],
)
def test_a_count_follows_the_set_that_had_that_size(repo, memtend, files, memory, expected):
    repo.commit(files(6) | {"CLAUDE.md": f"{memory}\n"})
    assert found(memtend) == []

    sha = repo.commit(files(9))

    assert found(memtend) == expected
    assert {finding["commit"] for finding in memtend.findings()} <= {sha}


def test_a_count_dates_from_when_it_was_written_though_its_line_was_edited_since(repo, memtend):
    repo.commit(commands(6) | {"CLAUDE.md": "`ops/commands/` has 6 commands in all.\n"})
    repo.commit(commands(9))
    repo.commit({"CLAUDE.md": "`ops/commands/` has 6 commands in all, each in Markdown.\n"})

    assert [claim for claim, *_ in found(memtend)] == ["6"]
