"""`memtend agent install` and `uninstall`."""

import json
import os
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from memtend.agents.install import Installation
from memtend.agents.setups import CLAUDE, SETUPS
from memtend.errors import ConflictError
from memtend.files import MAX_FILE_BYTES
from tests.support.saving import saved

pytestmark = pytest.mark.usefixtures("on_path")

SCRIPTS = Path(sys.executable).parent
HOOK = "memtend agent hook"
THEIR_HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": "./greet"}]}], "Stop": []}
THEIRS = {
    ".claude/settings.json": json.dumps({"model": "é", "hooks": THEIR_HOOKS, "env": {}}, indent=4, ensure_ascii=False),
    ".mcp.json": '{"mcpServers":{"docs":{"command":"docs"}}}',
    ".codex/hooks.json": json.dumps({"hooks": THEIR_HOOKS}, indent="\t") + "\n",
    ".codex/config.toml": '# Mine\nmodel = "m"  # the best\n\n[mcp_servers.docs]\ncommand = "docs"\n\n[tui]\na = 1\n',
    ".gemini/settings.json": '{\n  // Dark\n  "ui": {"theme": "dark"} /* for now */\n}\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "sessionStart": [{"command": "./greet"}]\n  }\n}\n',
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "docs": {"url": "http://docs.invalid"}\n  }\n}\n',
}
every_agent = pytest.mark.parametrize("name", SETUPS)


def contents(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in paths}


def test_claude_gets_its_hooks_and_server_at_the_root_from_a_subfolder(repo, memtend, monkeypatch):
    repo.write({"src/app.py": ""})
    monkeypatch.chdir(repo.root / "src")
    shown = memtend("agent", "install", "claude")
    hooks = json.loads(repo.read(".claude/settings.json"))["hooks"]
    assert list(hooks) == ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"]
    assert hooks["SessionStart"] == [{"hooks": [{"type": "command", "command": HOOK, "timeout": 15}]}]
    assert json.loads(repo.read(".mcp.json")) == {"mcpServers": {"memtend": {"command": "memtend", "args": ["mcp"]}}}
    assert f"+++ {repo.root}/.mcp.json" in shown.stdout
    assert shown.stderr == ""


def test_each_other_agent_gets_them_in_its_own_form(repo, memtend):
    assert "/hooks" in memtend("agent", "install", "codex").stdout.splitlines()[-1]
    assert tomllib.loads(repo.read(".codex/config.toml"))["mcp_servers"]["memtend"]["args"] == ["mcp"]
    memtend("agent", "install", "gemini")
    assert json.loads(repo.read(".gemini/settings.json"))["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 15000
    memtend("agent", "install", "cursor")
    cursor = json.loads(repo.read(".cursor/hooks.json"))
    assert (cursor["version"], cursor["hooks"]["sessionStart"]) == (1, [{"command": HOOK, "timeout": 15}])
    assert json.loads(repo.read(".cursor/mcp.json"))["mcpServers"]["memtend"]["type"] == "stdio"


@every_agent
@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_a_second_install_changes_nothing_and_uninstall_leaves_nothing(name, scope, repo, memtend, tmp_path):
    before = contents(tmp_path)
    assert "Nothing was written" in memtend("agent", "install", name, *scope, "--dry-run").stdout
    assert "not installed" in memtend("agent", "uninstall", name, *scope).stdout
    assert contents(tmp_path) == before
    memtend("agent", "install", name, *scope)
    installed = contents(tmp_path)
    assert all(path.startswith("user/" if scope else "shop/") for path in installed.keys() - before.keys())
    assert "already installed" in memtend("agent", "install", name, *scope).stdout
    assert HOOK in memtend("agent", "uninstall", name, *scope, "--dry-run").stdout
    assert contents(tmp_path) == installed
    memtend("agent", "uninstall", name, *scope)
    assert contents(tmp_path) == before


@every_agent
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "lf"), ("utf-8-bom", "crlf")])
def test_the_users_settings_come_back_byte_for_byte(name, encoding, line_end, repo, memtend):
    repo.write({path: saved(text, encoding, line_end) for path, text in THEIRS.items()})
    before = contents(repo.root)
    memtend("agent", "install", name)
    text = repo.read(SETUPS[name].hooks.in_project)
    assert HOOK in text
    assert text.count("\r\n") == (text.count("\n") if line_end == "crlf" else 0)
    memtend("agent", "uninstall", name)
    assert contents(repo.root) == before


def test_new_lines_follow_the_files_own_indentation(repo, memtend):
    repo.write(THEIRS)
    memtend("agent", "install", "codex")
    text = repo.read(".codex/hooks.json")
    assert text == json.dumps(json.loads(text), indent="\t") + "\n"


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("claude", ".claude/settings.json", "{}\n"),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionStart": []}}'),
        ("gemini", ".gemini/settings.json", '{\n  "mcpServers": {},\n  "hooks": {}\n}'),
        ("codex", ".codex/config.toml", ""),
        ("codex", ".codex/config.toml", "[mcp_servers]\n"),
        ("cursor", ".cursor/hooks.json", '{"version": 1}'),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {}}'),
    ],
)
def test_an_empty_file_or_table_of_the_users_is_not_taken_for_ours(name, path, text, repo, memtend):
    repo.write({path: text})
    memtend("agent", "install", name)
    memtend("agent", "uninstall", name)
    assert repo.read(path) == text


def test_what_the_user_added_since_stays(repo, memtend):
    memtend("agent", "install", "claude")
    settings = json.loads(repo.read(".claude/settings.json"))
    theirs = [{"type": "command", "command": f"make notes && {HOOK}"}, {"type": "command", "command": "memtend check"}]
    settings["hooks"]["SessionStart"][0]["hooks"] += theirs
    repo.write({".claude/settings.json": json.dumps(settings | {"model": "m"})})
    memtend("agent", "uninstall", "claude")
    assert json.loads(repo.read(".claude/settings.json")) == {
        "hooks": {"SessionStart": [{"hooks": theirs}]},
        "model": "m",
    }


def test_the_diff_shows_no_secret(repo, memtend):
    repo.write(
        {
            ".mcp.json": '{"mcpServers": {"db": {"env": {"DB_PASSWORD": "hunter2-9x"}}}}',
            ".claude/settings.json": '{\n  "env": {\n    "UNLABELLED": "sesame"\n  }\n}\n',
        }
    )
    shown = memtend("agent", "install", "claude").output
    assert ("DB_PASSWORD" in shown, "hunter2" in shown, "sesame" in shown) == (True, False, False)
    assert "hunter2-9x" in repo.read(".mcp.json")


@pytest.mark.parametrize(
    ("name", "path", "text", "cause"),
    [
        ("claude", ".mcp.json", '{"a": 1,}', "line 1 column"),
        ("claude", ".claude/settings.json", "// mine\n{}", "line 1 column"),
        ("claude", ".claude/settings.json", "[]", "it should hold keys and values"),
        ("claude", ".claude/settings.json", '{"hooks": null}', "`hooks` should hold keys and values"),
        ("claude", ".mcp.json", '{"mcpServers": {"memtend": {"command": "other"}}}', "rename it"),
        ("claude", ".mcp.json/file", "", "not a regular file"),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterTool": {}}}', "`hooks.AfterTool` should hold a list"),
        ("gemini", ".gemini", "", "is not writable"),
        ("codex", ".codex/config.toml", "model = ", "config.toml is malformed"),
        ("codex", ".codex/config.toml", "mcp_servers = 1", "`mcp_servers` should hold"),
    ],
)
def test_settings_that_cannot_be_used_are_named_and_nothing_is_written(name, path, text, cause, repo, memtend):
    repo.write({path: text})
    before = contents(repo.root)
    assert cause in memtend("agent", "install", name, expect=2).stderr
    assert contents(repo.root) == before


@pytest.mark.parametrize(
    ("link", "target"), [(".claude", "../user"), (".mcp.json", "../user/new.json"), (".mcp.json", ".git/new.json")]
)
def test_a_repositorys_link_is_not_followed_out_of_it(link, target, repo, memtend, tmp_path):
    (repo.root / link).symlink_to(target)
    before = contents(tmp_path)
    assert "leads out of the repository" in memtend("agent", "install", "claude", expect=2).stderr
    assert contents(tmp_path) == before


def test_a_linked_dotfile_stays_linked_and_keeps_its_mode(memtend, tmp_path):
    dotfile, link = tmp_path / "dotfile.json", tmp_path / "user/.gemini/settings.json"
    dotfile.write_text('{"a": 1}')
    dotfile.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(dotfile)
    memtend("agent", "install", "gemini", "--user")
    assert (link.is_symlink(), HOOK in dotfile.read_text(), dotfile.stat().st_mode & 0o777) == (True, True, 0o640)
    memtend("agent", "uninstall", "gemini", "--user")
    assert (link.is_symlink(), dotfile.read_text()) == (True, '{"a": 1}')


@pytest.mark.parametrize(
    ("name", "variable", "files"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", [".claude.json", "settings.json"]),
        ("codex", "CODEX_HOME", ["config.toml", "hooks.json"]),
        ("gemini", "GEMINI_CLI_HOME", [".gemini", ".gemini/settings.json"]),
    ],
)
def test_a_variable_moves_the_users_settings(name, variable, files, memtend, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    memtend("agent", "install", name, "--user")
    assert (sorted(contents(tmp_path / "moved")), contents(tmp_path / "user")) == (files, {})
    assert (tmp_path / "moved" / files[1]).stat().st_mode & 0o077 == 0
    memtend("agent", "uninstall", name, "--user")
    assert list((tmp_path / "moved").iterdir()) == []


def test_claudes_own_file_may_be_larger_than_other_settings(memtend, tmp_path):
    file = tmp_path / "user/.claude.json"
    file.write_text(json.dumps({"history": "a" * MAX_FILE_BYTES, "projects": {}}, indent=2))
    assert len(memtend("agent", "install", "claude", "--user").stdout) < 5000
    assert "memtend" in json.loads(file.read_text())["mcpServers"]


def test_outside_a_repository_it_asks_for_user(memtend):
    assert "--user" in memtend("agent", "install", "claude", expect=2).stderr


@every_agent
def test_another_memtend_on_path_gives_a_full_path_until_that_is_mended(name, repo, memtend, monkeypatch, tmp_path):
    other = tmp_path / "memtend"
    other.touch(mode=0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        assert "only on this machine" in memtend("agent", "install", name).stderr
    assert shlex.join([str(SCRIPTS / "memtend"), "agent", "hook"]) in repo.read(SETUPS[name].hooks.in_project)
    memtend("agent", "install", name)
    mended = contents(repo.root)
    memtend("agent", "uninstall", name)
    memtend("agent", "install", name)
    assert contents(repo.root) == mended


def test_an_active_virtual_environment_is_not_counted_on_for_the_user(repo, memtend, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert f"{SCRIPTS}/{HOOK}" in memtend("agent", "install", "cursor", "--user").stdout
    assert "with that active" in memtend("agent", "install", "cursor").stderr


def test_a_command_of_the_users_choice_is_kept_and_not_doubled(repo, memtend):
    mine = {"command": f"uv run {HOOK}", "timeout": 60}
    repo.write({".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"sessionStart": [mine]}})})
    memtend("agent", "install", "cursor")
    hooks = json.loads(repo.read(".cursor/hooks.json"))["hooks"]
    assert (hooks["sessionStart"], len(hooks["postToolUse"])) == ([mine], 1)


def test_a_file_that_the_agent_wrote_meanwhile_is_not_overwritten(repo):
    installation = Installation(CLAUDE, repo.root)
    installation.add(["memtend"])
    repo.write({".mcp.json": "{}"})
    with pytest.raises(ConflictError, match="try again"):
        installation.save()
    assert contents(repo.root) == {".mcp.json": b"{}"}
