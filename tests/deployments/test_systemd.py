"""The manual's unit, as systemd reads it."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from memtend.cli import main
from tests.support.cli import unparsed
from tests.support.systemd import complaints_about

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs/nightly.md"


@pytest.fixture
def unit():
    blocks = re.findall(r"^```ini\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    (text,) = (block for block in blocks if "ExecStart=" in block)
    return text


def complaints(unit, runtime):
    """What systemd says of the unit, once it and the program are where the manual has them."""
    program, file = Path.home() / ".local/bin/memtend", Path.home() / ".config/systemd/user/memtend.service"
    for folder in (program.parent, file.parent):
        folder.mkdir(parents=True)
    program.symlink_to(Path(sys.executable).with_name("memtend"))
    file.write_text(unit)
    return complaints_about(file, runtime=runtime)


def test_systemd_has_no_complaint(unit, tmp_path):
    assert complaints(unit, tmp_path / "run") == []


@pytest.mark.parametrize(("right", "wrong"), [("ExecStart=%h/.local", "ExecStart=%h/.locl"), ("Restart=", "Restrat=")])
def test_it_would_complain_of_a_slip(unit, tmp_path, right, wrong):
    assert complaints(unit.replace(right, wrong), tmp_path / "run")


def test_its_command_is_one_that_memtend_takes(unit):
    _, *words = shlex.split(re.search(r"(?m)^ExecStart=(.*)", unit)[1])

    assert unparsed(main, words) == []
