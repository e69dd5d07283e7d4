"""Finding everything that a user has: projects, user-level files and folders of repositories."""

import json
import re
import shutil

import pytest

from memtend.stores.markdown.discovery import load
from memtend.stores.targets import resolve_all_projects, resolve_targets, user_sections
from tests.support.repository import Repository, source

NOTE = "- Queries are in `src/db.py`.\n"
USER_FILE = (
    f"# Mine\n\n## Style\n\n{NOTE}\n## shop\n\n{NOTE}\n## The ledger (~/code/billing)\n\n{NOTE}\n## blog\n\n{NOTE}"
)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return path


def dashed(path):
    return re.sub(r"[^A-Za-z0-9]", "-", str(path))


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@pytest.fixture
def code(user):
    """Two repositories that Claude Code knows. Each has moved `src/db.py` to a folder of its own name."""
    repositories = {}
    for name in ("shop", "billing"):
        repo = repositories[name] = Repository(user / "code" / name)
        repo.commit({"src/db.py": source(name), "CLAUDE.md": NOTE}, days_ago=9)
        repo.move("src/db.py", f"{name}_lib/db.py")
    write(user / ".claude.json", {"projects": {str(repo.root): {} for repo in repositories.values()}})
    return repositories


def places(findings):
    return [(found["repo"], found["file"].rpartition("/user/")[2], found["line"]) for found in findings]


def test_every_agents_record_of_projects_is_read(user, tmp_path, monkeypatch):
    names = ["listed", "transcript", "only.a name", "trusted", "session", "gemini", "cursor"]
    Repository(tmp_path / "first").commit()
    roots = {name: shutil.copytree(tmp_path / "first", user / "code" / name) for name in [*names, "other-profile"]}
    (roots["session"] / "web").mkdir()
    claude, codex = tmp_path / "claude", tmp_path / "codex"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude))
    monkeypatch.setenv("CODEX_HOME", str(codex))
    write(user / ".claude.json", {"projects": {str(roots["other-profile"]): {}}})
    write(claude / ".claude.json", {"projects": {str(roots["listed"]): {}, "relative": {}, "/a\0b": {}}})
    write(claude / "projects/x/1.jsonl", '{"type": "summary"}\n[\n' + json.dumps({"cwd": str(roots["transcript"])}))
    write(claude / "projects" / dashed(roots["only.a name"]) / "memory/MEMORY.md", NOTE)
    write(codex / "config.toml", f'[projects."{roots["trusted"]}"]\ntrust_level = "trusted"\n')
    write(codex / "sessions/2026/01/02/rollout.jsonl", {"payload": {"cwd": str(roots["session"] / "web")}})
    write(user / ".gemini/projects.json", {"projects": {str(roots["gemini"]): "gemini"}})
    (user / ".cursor/projects" / dashed(roots["cursor"])[1:]).mkdir(parents=True)

    assert {target.repository for target in resolve_all_projects({})} == {None, *map(roots.get, names)}


def test_all_projects_checks_each_once_and_goes_on_past_the_broken(code, user, memtend):
    code["shop"].git("worktree", "add", "--quiet", str(user / "hotfix"))
    for name, file in [("settings", "memtend.toml"), ("baseline", ".memtend-baseline.jsonl"), ("git", ".git/HEAD")]:
        broken = Repository(user / name)
        broken.commit({"CLAUDE.md": NOTE})
        broken.write({file: "= ["})
    Repository(user / "empty")
    folders = ["hotfix", "code/billing", "code", "gone", "settings", "baseline", "git", "empty"]
    write(user / ".claude.json", {"projects": {str(user / name): {} for name in folders}})
    write(user / ".claude/projects" / dashed(user / "code") / "memory/billing.md", NOTE)
    write(user / ".codex/memories/MEMORY.md", f"# Task Group: a\napplies_to: cwd={user}/hotfix\n\n## Facts\n\n{NOTE}")
    write(user / ".codex/memories/raw_memories.md", f"## shop\n\n{NOTE}")

    report = memtend.json("check", "--all-projects", expect=1)

    assert places(report["findings"]) == [
        ("billing", f".claude/projects/{dashed(user / 'code')}/memory/billing.md", 1),
        ("billing", "CLAUDE.md", 1),
        ("shop", ".codex/memories/MEMORY.md", 6),
        ("shop", "CLAUDE.md", 1),
    ]
    for name in ("settings", "baseline", "git"):
        assert str(user / name) in " ".join(report["problems"])
    assert len(report["notices"]) == 4
    assert str(user / "empty") not in " ".join(report["problems"])
    for skipped in (user / "gone", user / "empty", user / "hotfix", "raw_memories.md"):
        assert str(skipped) in " ".join(report["notices"])


def test_a_user_level_file_is_checked_section_by_section_and_not_by_a_plain_check(code, user, memtend):
    dotfiles = Repository(user / "dotfiles")
    dotfiles.commit({"claude/CLAUDE.md": USER_FILE, "src/db.py": source("dot")}, days_ago=9)
    dotfiles.move("src/db.py", "db.py")
    (user / ".claude").symlink_to(dotfiles.root / "claude")
    write(user / ".codex/config.toml", f'[projects."{dotfiles.root}"]')
    sections = [("billing", "dotfiles/claude/CLAUDE.md", 13), ("shop", "dotfiles/claude/CLAUDE.md", 9)]

    report = memtend.json("check", "~/.claude/CLAUDE.md", expect=1)

    assert places(report["findings"]) == sections
    assert [found["edits"][0]["replace"] for found in report["findings"]] == ["billing_lib/db.py", "shop_lib/db.py"]
    assert "git did not check 2 memories" in report["notices"][0]
    assert [place for place in places(memtend.findings("--all-projects")) if place[1] != "CLAUDE.md"] == sections
    assert places(memtend.findings(code["shop"].root)) == [("shop", "CLAUDE.md", 1)]
    memtend("check", "~/.claude/CLAUDE.md", "--baseline", "known.jsonl", "--write-baseline")
    memtend("check", "~/.claude/CLAUDE.md", "--baseline", "known.jsonl")


def test_one_folder_of_auto_memory_for_all_projects_is_not_checked_against_each(code, user, memtend):
    write(user / ".claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    write(user / "notes/MEMORY.md", f"{NOTE}\n## shop\n\n{NOTE}")

    assert [each for each in places(memtend.findings("--all-projects")) if each[2] > 1 or "notes" in each[1]] == [
        ("shop", "notes/MEMORY.md", 5)
    ]


def test_an_agents_notes_on_a_project_need_no_repo_flag_and_keep_their_ids(code, user):
    (user / ".claude.json").unlink()
    claude = write(user / ".claude/projects" / dashed(code["shop"].root) / "memory/db.md", NOTE)
    gemini = write(user / ".gemini/tmp/shop/memory/MEMORY.md", NOTE)
    write(user / ".gemini/projects.json", {"projects": {str(code["shop"].root): "shop"}})
    by_file = {memory.source: memory for memory in load(resolve_targets([code["shop"].root], None, {})).memories}

    for file in (claude, gemini):
        for path in (file, file.parent, file.parent.parent):
            assert load(resolve_targets([path], None, {})).memories == [by_file[str(file)]]


def test_a_folder_of_repositories_is_checked_with_its_own_instructions(code, user, memtend, monkeypatch):
    (user / "code/acme").mkdir()
    shutil.move(code["billing"].root, user / "code/acme")
    code["shop"].git("worktree", "add", "--quiet", str(user / "code/a-hotfix"))
    write(user / "code/CLAUDE.md", f"## billing\n\n{NOTE}")
    monkeypatch.chdir(user / "code")

    expected = [("billing", "code/CLAUDE.md", 3), ("billing", "CLAUDE.md", 1), ("shop", "CLAUDE.md", 1)]
    assert places(memtend.findings()) == expected
    assert places(memtend.findings("CLAUDE.md")) == expected[:1]
    assert "--repo" in memtend("check", "-", keys=NOTE, expect=2).stderr


def test_one_repositorys_sections_come_with_all_that_must_be_watched(code, user):
    code["shop"].git("worktree", "add", "--quiet", str(user / "hotfix"))
    file = write(user / ".claude/CLAUDE.md", USER_FILE + "\n## Store (~/code/shop)\n\n@~/notes/db.md\n")
    imported = write(user / "notes/db.md", NOTE)
    workspace = write(user / "bot/TOOLS.md", f"## shop\n\n{NOTE}")
    write(user / ".openclaw/openclaw.json", "{agents: {defaults: {workspace: '~/bot'}}, // mine\n}")
    (target,) = resolve_targets([user / "hotfix"], None, {})

    loaded = load([user_sections(target)])

    items = [(memory.source, memory.line) for memory in loaded.memories if memory.text in NOTE]
    assert items == [(str(file), 9), (str(workspace), 3), (str(imported), 1)]
    assert {memory.repository for memory in loaded.memories} == {str(user / "hotfix")}
    assert not loaded.notices
    watched = {path for _, path in loaded.files | loaded.folders}
    assert {file, imported, user / ".codex/AGENTS.md", user / ".claude/rules"} <= watched
    assert user / ".claude.json" not in watched


def test_sections_are_gardened_mended_and_undone_like_any_memory(code, user, memtend):
    file = write(user / ".claude/CLAUDE.md", USER_FILE)
    memtend.garden("--all-projects")
    questions = [question for question in memtend.questions() if question["file"] == str(file)]
    assert len(memtend.questions()) == 4

    for question in questions:
        memtend("review", "answer", question["id"], "--apply")
    memtend("apply")
    assert re.findall(r"`(\w+)/db.py`", file.read_text()) == ["src", "shop_lib", "billing_lib", "src"]

    for question in questions:
        memtend("undo", question["id"])
    assert file.read_text() == USER_FILE


def test_a_question_goes_when_its_section_no_longer_names_the_repository(code, user, memtend):
    file = write(user / ".claude/CLAUDE.md", f"## Store\n\nPath: ~/code/shop\n\n{NOTE}")
    memtend.garden(file)
    assert len(memtend.questions()) == 1

    write(file, f"## Store\n\n{NOTE}")
    memtend.garden(file)

    assert memtend.questions() == []


def test_repositories_without_memories_get_one_notice(user, memtend):
    for name in ("shop", "billing"):
        Repository(user / "code" / name).commit()

    assert memtend.json("check", user / "code")["notices"] == ["no memories found in the 2 repositories searched"]
