"""Nothing in a repository leads a read or a write outside the chosen folders."""

import json
import shutil

import pytest

from memtend.git import Git, WorkingTree
from tests.support.repository import Repository

PRIVATE = "See `src/db.py`.\n"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside/rules").mkdir(parents=True)
    for name in ("CLAUDE.md", "rules/private.md"):
        (tmp_path / "outside" / name).write_text(PRIVATE)
    return tmp_path / "outside"


@pytest.mark.parametrize("written", ["../outside/CLAUDE.md", "{}/CLAUDE.md", "~/../outside/CLAUDE.md", "out/CLAUDE.md"])
def test_an_import_is_not_followed_out(stale, outside, memtend, written):
    (stale.root / "out").symlink_to(outside)
    stale.write({"AGENTS.md": f"@{written.format(outside)}\n"})

    report = memtend.json("check", expect=1)

    assert (report["memories"], "leads outside" in report["notices"][0]) == (2, True)


def test_a_linked_folder_is_not_even_listed(stale, outside, memtend):
    (stale.root / ".claude").symlink_to(outside)

    report = memtend.json("check", expect=1)

    assert (report["memories"], "private" in json.dumps(report)) == (1, False)
    assert ".claude: it leads outside" in report["notices"][0]


def test_code_is_not_read_through_a_linked_folder(stale, outside):
    (outside / "pool.py").write_text("private")
    shutil.rmtree(stale.root / "src")
    (stale.root / "src").symlink_to(outside)
    tree = WorkingTree.of(Git(stale.root))

    assert b"private" not in dict(tree.contents(["src/pool.py"])).values()
    assert tree.read("src/pool.py") != "private"


@pytest.mark.parametrize(("name", "text"), [("memtend.toml", "private = 1"), (".memtend-baseline.jsonl", "")])
def test_linked_settings_and_baselines_are_refused(stale, outside, memtend, name, text):
    (outside / "file").write_text(text)
    (stale.root / name).symlink_to(outside / "file")

    assert "leads outside" in memtend("check", "--write-baseline", expect=2).stderr
    assert (outside / "file").read_text() == text


def test_its_claude_settings_name_no_memory_folder(stale, outside, memtend):
    settings = json.dumps({"autoMemoryDirectory": str(outside)})
    stale.commit({".claude/settings.json": settings, ".claude/settings.local.json": settings})

    assert memtend.json("check", expect=1)["memories"] == 1


@pytest.mark.parametrize("command", ["apply", "undo"])
@pytest.mark.parametrize(("link", "target"), [("docs", "."), ("docs/CLAUDE.md", "CLAUDE.md")])
def test_a_link_swapped_in_after_the_question_is_not_written_through(stale, outside, memtend, link, target, command):
    memtend.garden()
    question = memtend.answer("--apply")
    if command == "undo":
        memtend("apply")
    text = stale.read("docs/CLAUDE.md")
    (outside / "CLAUDE.md").write_text(text)
    stale.write({link: None})
    (stale.root / link).parent.mkdir(exist_ok=True)
    (stale.root / link).symlink_to(outside / target)

    memtend(*{"apply": ["apply"], "undo": ["undo", question]}[command], expect=None)

    assert (outside / "CLAUDE.md").read_text() == text
    assert len(memtend.json("history")["writes"]) == (command == "undo")


def test_core_worktree_does_not_move_the_working_tree(stale, outside, memtend):
    stale.git("config", "core.worktree", outside)

    assert memtend.claims() == ["src/db.py"]
    assert WorkingTree.of(Git(stale.root)).paths.files == {"src/pool.py", "docs/CLAUDE.md"}


@pytest.mark.parametrize("way", ["file", "link", "worktree", "commondir"])
def test_its_git_entry_cannot_borrow_another_working_trees_history(stale, tmp_path, memtend, way):
    stale.git("worktree", "add", "--quiet", tmp_path / "second")
    unpacked, theirs = Repository(tmp_path / "unpacked"), stale.root / ".git"
    unpacked.write({"CLAUDE.md": PRIVATE})
    if way == "commondir":
        unpacked.write({".git/commondir": str(theirs)})
    else:
        shutil.rmtree(unpacked.root / ".git")
    if way == "link":
        (unpacked.root / ".git").symlink_to(theirs)
    elif way != "commondir":
        unpacked.write({".git": f"gitdir: {theirs / 'worktrees/second' if way == 'worktree' else theirs}\n"})

    report = memtend.json("check", unpacked.root, expect=3)

    assert (report["findings"], "belongs to" in report["problems"][0]) == ([], True)
