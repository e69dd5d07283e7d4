import json
import re

import pytest

from memtend.stores.agents import is_memory_file
from memtend.stores.markdown.discovery import load
from memtend.stores.targets import resolve_targets


def files_read(*paths, repo=None):
    return sorted({memory.file for memory in load(resolve_targets(paths, repo, {})).memories})


KNOWN = """
    CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md AGENTS.md AGENTS.override.md GEMINI.md .cursorrules
    .claude/rules/db/sql.md .claude/skills/ship/SKILL.md .claude/commands/lint.md .claude/agents/tester.md
    .claude/agent-memory/tester/notes.md .cursor/rules/style.mdc .github/copilot-instructions.md
    .github/instructions/py/tests.instructions.md memory-bank/progress.md .serena/memories/a/b.md .clinerules/one.md
    .clinerules/two.txt .devin/rules/a.md .junie/guidelines.md .junie/rules/a.md .continue/rules/a.md
    .kilocode/rules/a.md .kilocode/rules-code/a.md .amazonq/rules/a.md .augment/rules/a.md .opencode/command/a.md
    .roo/rules/a.txt memory/2026-01-05.md
""".split()


@pytest.mark.parametrize("folder", ["", "apps/web/"])
@pytest.mark.parametrize("state", ["tracked", "untracked", "ignored"])
def test_every_agents_files_are_found_at_any_depth(repo, folder, state):
    others = ["README.md", "docs/agents.md", "node_modules/dep/CLAUDE.md", ".claude/settings.json", "memory/design.md"]
    ignored = "*.md\n.*rules\n.*/\nmemory*/\n" * (state == "ignored")
    repo.commit({".gitignore": ignored, "apps/web/main.py": ""})
    repo.write({folder + name: "A memory.\n" for name in KNOWN + others})
    if state == "tracked":
        repo.commit()

    assert files_read() == sorted(folder + name for name in KNOWN)
    assert [name for name in KNOWN + others if is_memory_file(folder + name)] == KNOWN


def test_imports_are_followed_four_hops_but_not_from_code_or_out_of_the_repository(repo, tmp_path, memtend):
    (tmp_path / "private.md").write_text("Private.\n")
    start = "See @docs/1.md, `@docs/span.md`, @../private.md and @package.json.\n\n```\n@docs/fence.md\n```\n"
    chain = {f"docs/{hop}.md": f"Then @{hop + 1}.md and @1.md\n" for hop in range(1, 7)}
    repo.commit({"CLAUDE.md": start, "docs/span.md": "x", "docs/fence.md": "x", "package.json": "{}", **chain})

    assert files_read() == ["CLAUDE.md", "docs/1.md", "docs/2.md", "docs/3.md", "docs/4.md"]
    (_, too_deep) = memtend.json("check")["notices"]
    assert "docs/5.md: it is over 4 imports away" in too_deep


def test_a_linked_file_counts_once_and_a_link_out_is_not_followed(repo, tmp_path, memtend):
    (tmp_path / "private.md").write_text("Private.\n")
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo.root / "GEMINI.md").symlink_to(tmp_path / "private.md")
    repo.commit({"AGENTS.md": "One memory.\n"})

    report = memtend.json("check")

    assert report["memories"] == 1
    assert "GEMINI.md: it leads outside" in report["notices"][0]


def test_claude_codes_auto_memory_is_found_from_any_worktree(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", str(tmp_path / "second"))
    folder = tmp_path / "user/.claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.root)) / "memory"
    folder.mkdir(parents=True)
    (folder / "db.md").write_text("A memory.\n")

    assert files_read() == files_read(tmp_path / "second") == [str(folder / "db.md")]


def test_a_link_to_the_auto_memory_is_no_problem(repo, tmp_path, memtend):
    folder = tmp_path / "user/.claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.root)) / "memory"
    folder.mkdir(parents=True)
    (folder / "db.md").write_text("A memory.\n")
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/memory").symlink_to(folder)
    repo.commit()

    assert memtend.json("check")["memories"] == 1


def test_a_named_folder_is_notes_unless_it_is_a_package(repo):
    repo.commit({"notes/deep/any.md": "x", "web/package.json": "{}", "web/README.md": "x", "web/AGENTS.md": "x"})

    assert files_read("notes") == ["notes/deep/any.md"]
    assert files_read("web") == ["web/AGENTS.md"]


def test_a_repository_may_include_and_exclude(repo):
    settings = 'include = ["docs/notes/"]\nexclude = ["examples/"]\n'
    repo.commit({"memtend.toml": settings, "docs/notes/a.md": "x", "docs/b.md": "x", "examples/CLAUDE.md": "x"})

    assert files_read() == ["docs/notes/a.md"]


def test_a_package_also_reads_the_files_above_it_but_not_those_beside_it(repo):
    above = ["CLAUDE.md", ".claude/rules/db.md", "apps/AGENTS.md", "apps/web/AGENTS.md"]
    repo.commit(dict.fromkeys([*above, "apps/api/AGENTS.md", "apps/api/.claude/rules/a.md", "README.md"], "x"))

    assert files_read("apps/web") == sorted(above)


def test_openclaws_ordinary_names_count_only_in_a_workspace(repo):
    repo.commit(dict.fromkeys(["bot/SOUL.md", "bot/TOOLS.md", "bot/USER.md", "docs/TOOLS.md", "docs/soul.md"], "x"))

    assert files_read() == ["bot/SOUL.md", "bot/TOOLS.md", "bot/USER.md"]


def test_settings_name_more_files(repo, tmp_path):
    (tmp_path / "user/.gemini").mkdir()
    settings = '\ufeff{\r\n// mine\r\n"url": "a//b", /* both */ "context": {"fileName": "MINE.md"},\r\n}'
    (tmp_path / "user/.gemini/settings.json").write_text(settings)
    read = ["AGENTS.md", "CONTEXT.md", "MINE.md", "docs/ai.md", "web/CONTEXT.md", "web/TEAM.md"]
    repo.commit(dict.fromkeys([*read, "TEAM.md", "NOT_MINE.md"], "x"))
    repo.write({".gemini/settings.json": '{"context": {"fileName": ["CONTEXT.md", "./docs/ai.md"]}}'})
    repo.write({".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]'})

    assert files_read() == read


def test_a_repositorys_settings_lead_to_nothing_private_and_say_so(repo, tmp_path, memtend):
    (tmp_path / "private.md").write_text("Private.\n")
    (repo.root / "LINK.md").symlink_to(tmp_path / "private.md")
    names = ["../private.md", str(tmp_path / "private.md"), ".env", "LINK.md"]
    repo.commit({"CLAUDE.md": "x", ".env": "KEY=1", ".claude/settings.json": '{"autoMemoryDirectory": "~/notes"}'})
    repo.commit({".gemini/settings.json": json.dumps({"context": {"fileName": names}}), ".codex/config.toml": "= ["})

    report = memtend.json("check")

    assert report["memories"] == 1
    for skipped in [*names, "~/notes", "config.toml"]:
        assert any(skipped in notice for notice in report["notices"])


def test_geminis_notes_are_found_and_all_that_was_looked_for_is_told(repo, tmp_path, monkeypatch):
    repo.commit({"web/main.py": ""})
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    home = tmp_path / ".gemini"
    for name in ("web", "other"):
        (home / "tmp" / name / "memory").mkdir(parents=True)
        (home / "tmp" / name / "memory/MEMORY.md").write_text("A memory.\n")
    projects = {str(repo.root / "web"): "web", str(repo.root): "shop", str(tmp_path / "gone"): "other"}
    (home / "projects.json").write_text(json.dumps({"projects": projects}))

    loaded = load(resolve_targets([], None, {}))

    assert [memory.file for memory in loaded.memories] == [str(home / "tmp/web/memory/MEMORY.md")]
    assert {home / "projects.json", home / "settings.json"} <= {file for _, file in loaded.files}
    assert (str(repo.root), home / "tmp/shop/memory") in loaded.folders
