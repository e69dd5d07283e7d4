"""`memtend schedule`, with stand-ins for systemctl and launchctl. The real ones are never run."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memtend.cli import main
from memtend.deployments import timers
from tests.support.cli import unparsed
from tests.support.repository import Repository
from tests.support.systemd import complaints_about

STAND_IN = """#!/bin/sh
echo "$*" >> "$0.calls"
[ -e "$0.broken" ] && { echo "Failed to connect to bus" >&2; exit 1; }
case "$*" in
    *"enable --now"* | bootstrap*) : > "$0.on" ;;
    *"disable --now"* | bootout*) rm "$0.on" ;;
    print*) [ -e "$0.on" ] ;;
    *show*.timer*) [ -e "$0.on" ] && printf 'ActiveState=active\\nUnitFileState=enabled\\n'; true ;;
    *show*.service*) [ -e "$0.failed" ] && printf 'Result=exit-code\\nExecMainStatus=1\\n'; true ;;
esac
"""
ODD_NAME = 'my 100%h ${HOME} "shop" it\'s \\ ; é'


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "rm", "systemd-analyze"):
        if real := shutil.which(name):
            (folder / name).symlink_to(real)
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(STAND_IN)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(timers, "system_timer", timers.SystemdTimer)
    return folder


@pytest.fixture
def odd(tmp_path, monkeypatch):
    repository = Repository(tmp_path / ODD_NAME)
    repository.commit({"CLAUDE.md": "Be brief.\n"})
    monkeypatch.chdir(repository.root)
    return repository


def unit(suffix):
    return Path(os.environ["XDG_CONFIG_HOME"], f"systemd/user/memtend-garden.{suffix}")


def words_of(key):
    """The words of the service's lines with that key, read by systemd's rules."""
    text = " ".join(re.findall(rf"(?m)^{key}=(.*)", unit("service").read_text()))
    assert not re.search("%", text.replace("%%", ""))
    return shlex.split(text.replace("%%", "%").replace("$$", "$"))


def test_the_units_run_this_garden_from_any_folder(odd, memtend, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMTEND_HOME", "../state 5%")
    monkeypatch.setenv("MEMTEND_MAX_JUDGEMENTS", "5")

    memtend("schedule", "install", ".", "--all-projects", "--exclude", "a/", "--exclude", "b *", "--at", "6:05")

    command = words_of("ExecStart")
    assert command[:4] == [sys.executable, "-P", "-m", "memtend"]
    assert (command[-1], unparsed(main, command[4:])) == (str(odd.root), [])
    assert {"--all-projects", "a/", "b *"} < set(command)
    assert "$${HOME}" in unit("service").read_text()
    assert {f"MEMTEND_HOME={tmp_path}/state 5%", "MEMTEND_MAX_JUDGEMENTS=5"} < set(words_of("Environment"))
    assert {"OnCalendar=*-*-* 06:05:00", "Persistent=true"} < set(unit("timer").read_text().splitlines())
    assert complaints_about(unit("service"), unit("timer"), runtime=tmp_path / "run") == []


def test_it_can_be_previewed_run_twice_changed_and_removed(odd, memtend, programs):
    preview = memtend("schedule", "install", "--dry-run").stdout
    assert "No schedule" in memtend("schedule", "status").stdout
    assert not (programs / "systemctl.calls").exists()

    memtend("schedule", "install")
    assert unit("service").read_text() in preview
    assert memtend("schedule", "install").stdout.count("Kept") == 2
    assert f"Replaced {unit('timer')}" in memtend("schedule", "install", "--at", "04:00").stdout
    assert "installed and active" in memtend("schedule", "status").stdout
    (programs / "systemctl.failed").touch()
    assert "its last run failed" in memtend("schedule", "status", expect=3).stderr

    memtend("schedule", "uninstall")
    assert (list(unit("timer").parent.iterdir()), (programs / "systemctl.on").exists()) == ([], False)
    assert "No schedule" in memtend("schedule", "uninstall").stdout


def test_no_secret_is_put_in_a_unit(odd, memtend, monkeypatch):
    monkeypatch.setenv("MEMTEND_API_KEY", "hunter2x")
    monkeypatch.setenv("MEMTEND_WEBHOOK", "http://127.0.0.1:1/hunter2x")
    monkeypatch.setenv("PREFECT_API_URL", "http://me:hunter2x@127.0.0.1:1/api")

    result = memtend("schedule", "install")
    refused = memtend("schedule", "install", "--base", "http://me:hunter2x@127.0.0.1:1", "--model", "m", expect=2)

    assert "hunter2x" not in unit("service").read_text() + result.output + refused.output
    assert "will not have MEMTEND_API_KEY, MEMTEND_WEBHOOK, PREFECT_API_URL" in result.stderr


def test_it_says_what_to_do_when_systemctl_fails_or_is_missing(odd, memtend, programs):
    (programs / "systemctl.broken").touch()
    said = memtend("schedule", "install", expect=3).stderr
    assert all(part in said for part in ("Failed to connect to bus", "is not scheduled", "enable-linger"))
    memtend("schedule", "uninstall", expect=3)
    assert not unit("service").exists()

    (programs / "systemctl").unlink()
    said = memtend("schedule", "install", expect=3).stderr
    assert all(part in said for part in ("nothing was installed", "\n0 3 * * * env "))
    assert not unit("service").exists()


def test_bad_input_and_a_users_own_unit_are_refused(odd, memtend):
    memtend("schedule", "install", "--at", "25:00", expect=2)
    memtend("schedule", "install", "missing", expect=2)
    memtend("schedule", "install", "--exclude", "a\nExecStart=b", expect=2)
    unit("timer").parent.mkdir(parents=True)
    unit("timer").write_text("Mine.\n")

    for command in ("install", "uninstall"):
        assert "not written by memtend" in memtend("schedule", command, expect=2).stderr
    assert (unit("timer").read_text(), unit("service").exists()) == ("Mine.\n", False)


def test_launchd_gets_a_job_that_reads_the_secrets_itself(odd, memtend, programs, monkeypatch):
    monkeypatch.setattr(timers, "system_timer", timers.LaunchdTimer)
    file = Path.home() / "Library/LaunchAgents/memtend.garden.plist"
    secrets = Path(os.environ["XDG_CONFIG_HOME"], "memtend/environment")
    secrets.parent.mkdir(parents=True)
    secrets.write_text("MEMTEND_API_KEY='hunter 2'\n")
    monkeypatch.setenv("MEMTEND_API_KEY", "hunter2x")

    memtend("schedule", "install")
    assert memtend("schedule", "install", "--at", "06:30").stderr == ""

    job = plistlib.loads(file.read_bytes())
    command = job["ProgramArguments"]
    assert (job["StartCalendarInterval"], command[-1]) == ({"Hour": 6, "Minute": 30}, str(odd.root))
    in_memtends_place = [*command[: command.index(sys.executable)], "/bin/sh", "-c", 'echo "$MEMTEND_API_KEY"']
    assert subprocess.check_output(in_memtends_place, env=job["EnvironmentVariables"]) == b"hunter 2\n"
    verbs = [line.split()[0] for line in (programs / "launchctl.calls").read_text().splitlines()]
    assert [verb for verb in verbs if verb.startswith("boot")] == ["bootstrap", "bootout", "bootstrap"]
    memtend("schedule", "uninstall")
    assert (file.exists(), (programs / "launchctl.on").exists()) == (False, False)
