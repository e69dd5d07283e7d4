import subprocess

import pytest

from tests.support.drafts import ask
from tests.support.gardens import NOTES
from tests.support.repository import source

FIXED = NOTES.replace("src/db.py", "src/storage/db.py")
LINE = "Queries are in `src/db.py`"


def git_apply(patch, folder="."):
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)


def test_a_fix_is_in_the_history_and_its_undo_counts_as_keep(shop, memtend):
    assert "add `--fix`, which makes 1 repair. For the rest" in memtend("check", expect=1).stdout

    report = memtend.json("check", "--fix", expect=1)

    assert shop.read("CLAUDE.md") == FIXED
    assert [finding["claim"] for finding in report["findings"]] == ["src/export.py"]
    assert memtend.json("history")["writes"] == report["writes"]
    memtend("undo", report["writes"][0]["id"])
    assert "you kept it" in memtend("check", "--fix", expect=1).stderr
    assert memtend("check", "--diff", expect=1).stdout == ""
    assert shop.read("CLAUDE.md") == NOTES


def test_a_fix_closes_the_open_question_and_carries_out_no_other_answer(shop, memtend):
    ask(shop)
    (question,) = (question for question in memtend.questions() if "db.py" in question["text"])
    forgotten = memtend.answer("--forget", about="export")

    assert f"{question['id']}  corrected CLAUDE.md:3" in memtend("check", "--fix", expect=1).stdout

    assert shop.read("CLAUDE.md") == FIXED
    assert memtend.questions() == []
    assert [proposal["id"] for proposal in memtend.json("review", "list", "--decided")["proposals"]] == [forgotten]


def test_an_answer_that_is_not_yet_carried_out_stands(shop, memtend):
    ask(shop)
    memtend.answer("--keep", about="db.py")

    assert "another answer" in memtend("check", "--fix", expect=1).stderr
    assert shop.read("CLAUDE.md") == NOTES


def test_what_is_ignored_accepted_or_older_is_left(shop, memtend):
    memtend("check", "--write-baseline")
    shop.commit({"AGENTS.md": f"{LINE}. <!-- memtend: ignore -->\n\n{LINE}, next to `src/pool.py`.\n"})
    shop.move("src/pool.py", "src/storage/pool.py")

    memtend("check", "--since", "HEAD~", "--fix", "AGENTS.md")
    assert shop.read("AGENTS.md").endswith(f"{LINE}, next to `src/storage/pool.py`.\n")
    memtend("check", "--fix")

    assert shop.read("AGENTS.md").startswith(LINE)
    assert "storage/db.py" in shop.read("AGENTS.md")
    assert shop.read("CLAUDE.md") == NOTES.replace("src/pool.py", "src/storage/pool.py")


def test_a_fix_that_cannot_be_written_is_a_problem_and_is_not_left_for_a_garden(shop, memtend):
    (shop.root / "CLAUDE.md").chmod(0o444)

    assert "read-only" in memtend.json("check", "--fix", expect=1)["problems"][0]
    assert memtend.json("review", "list", "--decided")["proposals"] == []


def test_the_patch_writes_what_a_fix_would_in_every_form_of_file(repo, memtend):
    files = {
        "CLAUDE.md": f"\ufeff{LINE}.\r\n\r\nCafé\r\n".encode(),
        "AGENTS.md": f"-- Rules\f\n\n{LINE}".encode(),
        "GEMINI.md": f"{LINE}.\r\n".encode("utf-16"),
        ".claude/rules/with space é.md": f"Café. {LINE}.\n".encode("cp1252"),
        ".claude/rules/two words.md": f"Old Mac\r\r{LINE}.\r".encode(),
        '.claude/rules/"odd"\tname é.md': f"{LINE}.\n".encode(),
    }
    repo.commit({"src/db.py": source("db"), **files})
    repo.move("src/db.py", "lib/db.py")

    patch = memtend("check", "--diff", expect=1).stdout_bytes
    assert memtend.json("check", "--diff", expect=1)["patch"].encode() == patch
    assert repo.git("status", "--porcelain") == ""
    git_apply(patch)
    patched = {name: (repo.root / name).read_bytes() for name in files}
    repo.git("restore", ".")
    memtend("check", "--fix")

    assert patched == {name: (repo.root / name).read_bytes() for name in files}


def test_a_patch_is_for_one_folder(shop, memtend, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "shop.md").write_text(f"{LINE}.\n")

    both = memtend("check", ".", notes, "--repo", ".", "--diff", expect=1)
    assert "shop.md" not in both.stdout
    assert "leaves out 1 memory" in both.stderr

    git_apply(memtend("check", notes, "--repo", ".", "--diff", expect=1).stdout_bytes, notes)
    assert "src/storage/db.py" in (notes / "shop.md").read_text()


@pytest.mark.parametrize("flags", ["--diff --fix", "- --fix", "--write-baseline --fix", "--diff --format sarif"])
def test_flags_that_clash_are_refused(memtend, flags):
    assert "give only one of" in memtend("check", *flags.split(), expect=2).stderr
