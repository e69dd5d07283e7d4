"""The review page answers at the addresses that the release had, and to the token that it left."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.released import samples, scenes
from tests.released.samples import RELEASE

pytestmark = pytest.mark.slow

TOKEN = "t" * 43


@pytest.fixture
def page(shop):
    """A signed-in client of `memtend review --web`."""
    scenes.restore_ledger(RELEASE, "ledger-with-a-ticket.sql", shop)
    (scenes.home() / "page-token").touch(mode=0o600)
    (scenes.home() / "page-token").write_text(TOKEN)
    command = [sys.executable, "-m", "memtend", "review", "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            origin = process.stdout.readline().partition("/?")[0]
            with httpx.Client(trust_env=False, follow_redirects=True, headers={"Origin": origin}, timeout=60) as client:
                client.base_url = client.get(f"{origin}/?token={TOKEN}").raise_for_status().url
                yield client
        finally:
            process.terminate()


def submit(page, view, address, **fields):
    """Posts the hidden fields of a view's first article."""
    article = page.get(view).text.split("<article")[1].partition("</form>")[0]
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', article))
    page.post(address, data=hidden | fields).raise_for_status()
    return hidden


def test_every_released_address_does_its_job(page, shop):
    submit(page, "", "", action="keep")
    key = submit(page, "decided", "decided", action="apply")["key"]
    page.post("carry-out", data={"key": key}).raise_for_status()
    assert "lib/db.py" in shop.read("CLAUDE.md")

    submit(page, "history", "undo", action="undo")
    assert "lib/db.py" not in shop.read("CLAUDE.md")

    run = samples.read_json(RELEASE, "audit-results/results.json")["run_id"]
    folder = samples.copy_folder(RELEASE, "audit-results", scenes.home() / "audits" / run)
    (folder / "report.html").write_text("The report.")

    assert run in page.get("audits").text
    assert page.get(f"audits/{run}").text == "The report."
    assert page.get("static/page.css").status_code == 200
