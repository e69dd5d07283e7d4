"""The real `systemd-analyze`, which reads units and starts nothing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def complaints_about(*files, runtime):
    """What systemd says of our units, as a scratch user's. It exits 0 for a line that it ignores."""
    analyze = shutil.which("systemd-analyze") or pytest.skip("no systemd-analyze: run `.ci/install-tools DIR`")
    runtime.mkdir()
    variables = {"HOME": str(Path.home()), "XDG_RUNTIME_DIR": str(runtime), "PATH": os.defpath}
    result = subprocess.run([analyze, "--user", "verify", *files], env=variables, capture_output=True, text=True)
    said = result.stderr.splitlines()
    return said if result.returncode else [line for line in said if "memtend" in line]
