import re
from contextlib import contextmanager
from html import unescape

import httpx
import pytest

from memtend.home import Home
from memtend.web import serve_page
from tests.support.repository import source

NOTES = """\
# Shop

- Queries are in `src/db.py`.
- Exports come from `src/export.py`.
- Open connections only through `src/db.py`, never in a view.
- The nightly job is `src/job.py`.
"""


@pytest.fixture
def shop(repo, memtend):
    """Four questions: two about a move, then two about deletions."""
    repo.commit(
        {f"src/{name}.py": source(name) for name in ("db", "export", "job")} | {"CLAUDE.md": NOTES}, days_ago=40
    )
    repo.move("src/db.py", "src/storage/db.py")
    repo.commit({"src/export.py": None, "src/job.py": None}, "Drop exports")
    memtend.garden()
    return repo


@pytest.fixture
def address():
    with serve_page(Home.open(), 0) as address:
        yield address


@pytest.fixture
def client(address):
    with signed_in(address) as client:
        yield client


@contextmanager
def signed_in(address):
    origin = address.partition("/?")[0]
    with httpx.Client(trust_env=False, follow_redirects=True, headers={"Origin": origin}, timeout=120) as client:
        client.base_url = client.get(address).url
        yield client


def form(page, about="", part="article"):
    """The hidden fields of the first form in the part that has these words."""
    (html, *_) = (html for html in page.text.split(f"<{part}")[1:] if about in re.sub("<[^>]*>", "", html))
    fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html.partition("</form>")[0])
    return {name: unescape(value) for name, value in fields}
