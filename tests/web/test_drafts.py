"""An agent's draft on the page."""

import re
from html import unescape

import pytest

from memtend.garden.questions import decided
from memtend.home import Home
from tests.support.browser import browser_page
from tests.support.drafts import DRAFT, ask, draft
from tests.support.repository import source
from tests.web.conftest import NOTES, form


@pytest.fixture
def drafted(repo):
    files = {f"src/{name}.py": source(name) for name in ("db", "export", "job")}
    repo.commit(files | {"CLAUDE.md": NOTES}, days_ago=40)
    repo.move("src/db.py", "src/storage/db.py")
    repo.commit({"src/export.py": None}, "Drop exports")
    ask(repo)
    draft()
    return repo


def drafts_form(page):
    return form(page, DRAFT, part='div class="draft"') | {"action": "text"}


@pytest.mark.parametrize("typed", [{}, {"text": "My change."}])
def test_a_draft_that_has_changed_is_not_accepted_and_typing_is_kept(drafted, client, typed):
    seen = drafts_form(client.get(""))
    draft("Other <b>words</b>.")

    page = client.post("", data=seen | typed)

    assert "not the one that you saw" in page.text
    assert "<b>words" not in page.text
    assert decided(Home.open()) == []
    in_drafts_editor = re.search(r"with your changes<textarea[^>]*>([^<]*)", page.text)[1]
    assert unescape(in_drafts_editor) == typed.get("text", "Other <b>words</b>.")


def test_a_groups_answer_never_takes_a_draft(drafted, client):
    made = draft("Ask the storage team.", about="Queries")
    for_all = form(client.get(""), "Apply all", part='form class="for-all"')

    assert client.post("", data=for_all | {"action": "text", "replacement": "x", "draft": made.id}).status_code == 400
    client.post("", data=for_all | {"action": "apply"})
    assert ["src/storage/db.py" in each.new_text for each in decided(Home.open())] == [True, True]


@pytest.mark.slow
def test_one_key_uses_a_draft_and_another_edits_it(drafted, address):
    draft("Ask the storage team.", about="Queries")
    with browser_page() as page:
        page.goto(address)
        page.locator("article", has_text="Exports").focus()
        with page.expect_navigation():
            page.keyboard.press("u")
        page.locator("article", has_text="Queries").focus()
        page.keyboard.press("c")
        page.keyboard.type(" Thanks.")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter")
        with page.expect_navigation():
            page.get_by_role("button", name="Carry out now").press("Enter")
        history = page.locator("main").inner_text()

    assert "drafted by the agent codex" in history
    assert "edited from a draft by the agent codex" in history
    assert f"- Ask the storage team. Thanks.\n- {DRAFT}\n" in drafted.read("CLAUDE.md")
