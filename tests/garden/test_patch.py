import subprocess

import pytest

from memtend.garden.apply import apply_decisions
from memtend.home import Home
from memtend.settings import Settings
from tests.support.drafts import ask
from tests.support.gardens import NOTES
from tests.support.repository import Repository, source

MENDED = NOTES.replace("src/db.py", "src/storage/db.py").replace("- Exports come from `src/export.py`.\n", "")


@pytest.fixture
def answered(shop, memtend):
    ask(shop)
    return [memtend.answer("--apply", about="db.py"), memtend.answer("--forget", about="export.py")]


def git_apply(patch):
    subprocess.run(["git", "apply"], input=patch, check=True)


def decided(memtend):
    return [proposal["id"] for proposal in memtend.json("review", "list", "--decided")["proposals"]]


def as_a_garden_would():
    return apply_decisions(Home.open(), Settings())


def test_decisions_wait_for_their_patch_and_are_closed_once_it_is_merged(shop, memtend, answered):
    patch = memtend("apply", "--patch").stdout_bytes

    assert "waits for its patch" in as_a_garden_would().notices[0]
    assert shop.git("status", "--porcelain") == ""
    assert memtend.json("apply", "--patch")["patch"].encode() == patch
    assert decided(memtend) == answered

    git_apply(patch)
    shop.commit()

    assert shop.read("CLAUDE.md") == MENDED
    assert decided(memtend) == []
    assert memtend("apply", "--patch").stdout == ""
    assert memtend("apply").stdout == "0 writes made, 0 kept, 2 already carried out by a patch.\n"
    assert memtend.json("history")["writes"] == []
    assert "revert that with git" in memtend("undo", answered[0], expect=2).stderr


def test_a_patch_that_is_dropped_can_still_be_written(shop, memtend, answered):
    memtend("apply", "--patch")

    assert memtend.json("apply")["applied"] == 2
    assert shop.read("CLAUDE.md") == MENDED


def test_a_decision_whose_memory_has_changed_is_a_problem(shop, memtend, answered):
    shop.write({"CLAUDE.md": NOTES.replace("Queries", "All queries")})

    patch = memtend.json("apply", "--patch", expect=3)

    assert patch["ids"] == answered[1:]
    assert "no longer the text" in patch["problems"][0]


def test_notes_sections_and_their_index_go_as_they_would_in_a_write(repo, memtend):
    notes = {
        "memory-bank/MEMORY.md": "- [One](one.md)\r\n- [Two](two.md)\r\n- [Rest](rest.md), on `a.py`",
        "memory-bank/one.md": "One is in `b.py`.",
        "memory-bank/two.md": "Two is in `b.py`.\n".encode("utf-16"),
        "memory-bank/rest.md": "# Rest\n\n## Old\n\nSix is in `b.py`.\n\nTen is in `b.py`.\n\n## New\n\nSee `a.py`.\n",
    }
    repo.commit({"a.py": source("a"), "b.py": source("b"), **notes})
    repo.commit({"a.py": None, "b.py": None, "c.py": source("a")})
    ask(repo)
    for about in ("One is", "Two is", "Ten is"):
        memtend.answer("--forget", about=about)
    memtend.answer("--forget", "--section", about="Six is")
    for about in ("[Rest]", "See"):
        memtend.answer("--apply", about=about)

    git_apply(memtend("apply", "--patch").stdout_bytes)
    patched = {file.name: file.read_bytes() for file in repo.root.glob("memory-bank/*")}
    repo.git("restore", ".")
    memtend("apply", expect=3)  # it holds the answer that went with its section

    assert patched == {file.name: file.read_bytes() for file in repo.root.glob("memory-bank/*")}
    assert patched.keys() == {"MEMORY.md", "rest.md"}


def test_a_patch_has_only_what_one_repository_would_commit(shop, memtend, answered, tmp_path):
    other = Repository(tmp_path / "other")
    other.commit({"src/x.py": source("x"), "AGENTS.md": "Shared: `src/x.py`.\n", ".gitignore": "CLAUDE.local.md\n"})
    other.write({"CLAUDE.local.md": "My queries are in `src/x.py`.\n"})
    other.move("src/x.py", "lib/x.py")
    ask(other)
    memtend.answer("--apply", about="Shared")
    memtend.answer("--apply", about="My queries")

    patch = memtend.json("apply", "--patch")

    assert (patch["root"], patch["ids"]) == (str(shop.root), answered)
    assert f"1 decision about {other.root}" in " ".join(patch["notices"])
    assert "1 decision about memories that git does not keep" in " ".join(patch["notices"])
    assert len(as_a_garden_would().writes) == 2


def test_notes_are_listed_in_their_index_by_a_patch(repo, memtend):
    folder = ".claude/agent-memory/tester"
    notes = {"MEMORY.md": "- [One](one.md)", "one.md": "Be brief.\n", "two.md": "Be kind.\n", "six.md": "Be quick.\n"}
    repo.commit({f"{folder}/{name}": text for name, text in notes.items()})
    for question in ask(repo):
        memtend("review", "answer", question.id, "--apply")

    git_apply(memtend("apply", "--patch").stdout_bytes)

    lines = repo.read(f"{folder}/MEMORY.md").split("\n")
    assert sorted(lines) == ["- [One](one.md)", "- [six](six.md)", "- [two](two.md)"]
    assert memtend.json("apply")["patched"] == 2
