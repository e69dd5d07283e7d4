"""The manual's unit, as systemd reads it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memtend.cli import main
from tests.support.cli import unparsed

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs/nightly.md"


@pytest.fixture
def unit():
    blocks = re.findall(r"^```ini\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    (text,) = (block for block in blocks if "ExecStart=" in block)
    return text


def complaints(unit, runtime):
    """What systemd says of our unit, installed for a scratch user. It exits 0 for a line that it ignores."""
    analyze = shutil.which("systemd-analyze") or pytest.skip("no systemd-analyze: run `.ci/install-tools DIR`")
    program, file = Path.home() / ".local/bin/memtend", Path.home() / ".config/systemd/user/memtend.service"
    for folder in (program.parent, file.parent, runtime):
        folder.mkdir(parents=True)
    program.symlink_to(Path(sys.executable).with_name("memtend"))
    file.write_text(unit)
    variables = {"HOME": str(Path.home()), "XDG_RUNTIME_DIR": str(runtime), "PATH": os.defpath}
    result = subprocess.run([analyze, "--user", "verify", file], env=variables, capture_output=True, text=True)
    said = result.stderr.splitlines()
    return said if result.returncode else [line for line in said if "memtend" in line]


def test_systemd_has_no_complaint(unit, tmp_path):
    assert complaints(unit, tmp_path / "run") == []


@pytest.mark.parametrize(("right", "wrong"), [("ExecStart=%h/.local", "ExecStart=%h/.locl"), ("Restart=", "Restrat=")])
def test_it_would_complain_of_a_slip(unit, tmp_path, right, wrong):
    assert complaints(unit.replace(right, wrong), tmp_path / "run")


def test_its_command_is_one_that_memtend_takes(unit):
    _, *words = shlex.split(re.search(r"(?m)^ExecStart=(.*)", unit)[1])

    assert unparsed(main, words) == []
