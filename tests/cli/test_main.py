"""What every command shares: help, the version, colour and completion."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from memtend import __version__
from tests.support.cli import commands
from tests.support.repository import source


@pytest.fixture
def stale(repo):
    repo.commit({"db.py": source("db"), "CLAUDE.md": "See `db.py`.\n"})
    repo.move("db.py", "store.py")


@pytest.mark.parametrize(("words", "command"), commands(), ids=lambda value: value if isinstance(value, str) else "")
def test_every_command_has_help_with_an_example_and_a_word_on_each_option(memtend, words, command):
    shown = memtend(*words.split()[1:], "--help").stdout

    assert f"\n  {words} " in shown.replace("\n", " \n")
    assert all(option.help for option in command.params if option.param_type_name == "option")


def test_the_version_is_shown(memtend):
    assert memtend("--version").stdout == f"memtend, version {__version__}\n"


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_asks_for_none(stale, variables, has_colour):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | variables
    subprocess.run([sys.executable, "-m", "memtend", "check"], stdout=theirs, env=environment, check=False)
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)

    assert (b"store.py" in shown, b"\x1b" in shown) == (True, has_colour)


def test_bash_completes_commands_options_and_the_ids_of_questions(stale, memtend):
    memtend.garden()

    def completed(line):
        script = f"""eval "$(memtend completion bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _memtend_completion memtend; echo "${{COMPREPLY[@]}}" """
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path}, text=True).split()

    assert completed("memtend gar") == ["garden"]
    assert completed("memtend garden --dry") == ["--dry-run"]
    assert completed("memtend review answer ''") == [memtend.questions()[0]["id"]]
    assert completed("memtend undo ''") == []
