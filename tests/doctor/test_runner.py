"""The doctor as a whole: it changes nothing, and one fault hides no other."""

import pytest

from memtend.home import Home
from memtend.settings import user_file
from tests.doctor.conftest import says
from tests.support.cli import run_apart
from tests.support.settings import configure
from tests.support.webhook import Webhook

pytestmark = pytest.mark.slow


def test_a_sound_setup_passes_without_prefect_a_ledger_or_a_post(shop):
    with Webhook() as hook:
        configure(webhook=hook.url)
        result = run_apart("doctor", python=("-X", "importtime", "-m", "memtend"))
    assert result.returncode == 0, result.stdout
    assert "files .: 1 memory, 1 about a repository" in result.stdout
    assert "skipped  model: not configured" in result.stdout
    assert "prefect" not in {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (hook.bodies, Home.open().ledger.exists(), shop.git("status", "--porcelain")) == ([], False, "")


def test_each_bad_setting_is_named_and_the_good_ones_are_still_checked(doctor, shop, dead, monkeypatch):
    stores = {"notes": {"kind": "markdown", "path": str(shop.root)}, "bad": {"kind": "markdown"}}
    configure(modle="m", stores=stores, scheduler=dead)
    monkeypatch.setenv("MEMTEND_KEEP_DAYS", "0")
    found = doctor(expect=3)
    assert says(found["settings"], "fault", "did you mean `model`", "bad needs the `path`", "keep_days")
    assert says(found["store notes"], "ok", "1 memory")
    assert says(found["dask"], "fault", "dask scheduler")


def test_unreadable_settings_and_home_hide_nothing_else(doctor, shop, monkeypatch):
    configure()
    user_file().write_text("base = ")
    monkeypatch.setenv("MEMTEND_HOME", str(shop.root / "app.py" / "home"))
    found = doctor(".", "missing", expect=3)
    assert says(found["settings"], "fault", "not valid TOML")
    assert says(found["home"], "fault", "MEMTEND_HOME")
    assert says(found["files missing"], "fault", "does not exist")
    assert says(found["repository shop"], "ok")
