"""Checks memories against git and DNS. Each kind of claim has a module, and `runner` runs them all."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from memtend.models import digest

_CHECKING_CODE = ("models.py", "checks/*.py", "code/*.py", "git/*.py")


@cache
def code_version() -> str:
    """A digest of the code and data that decide a finding, so that no stored result outlives them."""
    package = Path(__file__).parents[1]
    code = [file.read_bytes() for part in _CHECKING_CODE for file in sorted(package.glob(part))]
    return digest(code, [(files("memtend.data") / name).read_bytes() for name in ("cues.toml", "products.toml")])
