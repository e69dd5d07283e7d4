"""What the doctor says of the coding agents' settings."""

import json

import pytest

from memtend.doctor.agents import check_agents
from tests.doctor.conftest import says

pytestmark = pytest.mark.usefixtures("on_path")


def about(name, shop):
    """The first line about an agent. Stopping there spares starting the hook."""
    first = next(each for each in check_agents([shop.root]) if each.check == f"agent {name}")
    return f"{first.status}: {first.message}"


def test_with_no_agent_it_says_how_to_add_one(doctor):
    assert says(doctor()["agent hook"], "skipped", "memtend agent install")


def test_it_names_each_agent_and_hears_the_hook_warn(doctor, memtend, shop):
    memtend("agent", "install", "claude")
    memtend("agent", "install", "gemini", "--user")
    shop.move("app.py", "main.py")
    found = doctor()
    assert says(found["agent claude"], "ok", str(shop.root))
    assert says(found["agent gemini"], "ok", "your own settings")
    assert says(found["agent hook"], "ok", "would warn")
    assert "agent codex" not in found


def test_a_repositorys_command_is_looked_up_and_never_run(doctor, shop):
    shop.write(
        {
            "bin/memtend": f"#!/bin/sh\ntouch {shop.root}/ran\n",
            ".cursor/hooks.json": json.dumps({"hooks": {"sessionStart": [{"command": "bin/memtend agent hook"}]}}),
            ".mcp.json": json.dumps({"mcpServers": {"memtend": {"command": "/gone/memtend", "args": ["mcp"]}}}),
        }
    )
    (shop.root / "bin/memtend").chmod(0o755)
    found = doctor(expect=3)
    assert says(found["agent cursor"], "warning", "half installed", "the postToolUse hook, the MCP server")
    assert "fault" not in found["agent cursor"]
    assert "/gone/memtend, which cannot be found; run `memtend agent install claude`" in found["agent claude"]
    assert says(found["agent hook"], "ok", "nothing to tell")
    assert not (shop.root / "ran").exists()


@pytest.mark.parametrize(
    ("name", "path", "text", "key"),
    [
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", "../user/.claude/settings.json", '{"disabledMcpjsonServers": ["memtend"]}', "disabledMcpjson"),
        ("codex", "../user/.codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        ("gemini", "../user/.gemini/settings.json", '{"hooksConfig": {"disabled": ["memtend"]}}', "Config.disabled"),
    ],
)
def test_a_switch_that_is_off_is_named_with_its_file(name, path, text, key, memtend, shop):
    shop.write({path: text})
    memtend("agent", "install", name)
    assert says(about(name, shop), "warning", "switched off", key, str((shop.root / path).resolve()))


def test_the_nearest_switch_wins(memtend, shop):
    shop.write({"../user/.claude/settings.json": '{"disableAllHooks": true}'})
    shop.write({".claude/settings.local.json": '{"disableAllHooks": false}'})
    memtend("agent", "install", "claude")
    assert says(about("claude", shop), "ok")


def test_hooks_that_codex_has_not_had_approved_are_a_warning(memtend, shop):
    memtend("agent", "install", "codex")
    assert says(about("codex", shop), "warning", "approve them in /hooks")


def test_malformed_settings_are_a_warning(shop):
    shop.write({".gemini/settings.json": "{"})
    assert says(about("gemini", shop), "warning", "settings.json is malformed")
