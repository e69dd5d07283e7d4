"""The page in a real Chromium."""

from dataclasses import replace

import pytest

from memtend.audit.results import Results
from memtend.garden.ledger import Ledger
from memtend.garden.models import Judgement
from memtend.garden.questions import questions
from memtend.home import Home
from tests.support.browser import browser_page
from tests.support.transcripts import trial
from tests.web.conftest import NOTES

pytestmark = pytest.mark.slow

HOSTILE = '</textarea><img src=x onerror="document.title=1"><script>document.title=1</script>{{ 7*7 }}\u202e\x1b'


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def focused(page):
    return page.locator("article:focus").inner_text()


def test_the_keyboard_answers_a_group_edits_and_undoes(shop, address):
    with browser_page() as page:
        page.goto(address)
        assert "token" not in page.url
        assert page.locator("ins").first.inner_text() == "storage/"
        page.keyboard.press("n")
        press(page, "Shift+A")
        assert "Exports come" in focused(page)
        page.keyboard.press("n")
        press(page, "f")
        assert "Exports come" in focused(page)
        page.keyboard.press("e")
        page.keyboard.type(" Ask a friend.")  # every shortcut is only a letter here
        press(page, "Control+Enter")
        assert shop.read("CLAUDE.md") == NOTES

        click(page, "button", "Carry out now")
        repaired = NOTES.replace("src/db", "src/storage/db").replace("export.py`.", "export.py`. Ask a friend.")
        written = repaired.replace("- The nightly job is `src/job.py`.\n", "")
        assert shop.read("CLAUDE.md") == written

        page.locator("article", has_text="Ask a friend").focus()
        press(page, "u")
        assert "restored" in focused(page)
        assert shop.read("CLAUDE.md") == written.replace(" Ask a friend.", "")


def test_without_scripts_a_refused_edit_keeps_its_words_and_focus_moves_on(shop, address):
    with browser_page(java_script_enabled=False) as page:
        page.goto(address)
        page.locator(".edit summary").first.click()
        page.get_by_role("textbox").fill("  \n ")
        click(page, "button", "Save edit")
        assert "the text is empty" in page.get_by_role("alert").inner_text()
        assert page.locator("textarea:focus").input_value() == "  \n "

        click(page, "button", "Keep")  # the group's
        assert "Exports come" in focused(page)


def test_hostile_text_stays_text_and_a_narrow_dark_page_needs_nothing_from_outside(shop, address, memtend):
    shop.commit(
        {"<img src=x>/CLAUDE.md": f"- Models are in `src/db.py`, {'long' * 60} <b>x</b> \u202e.\n"}, days_ago=30
    )
    memtend.garden()
    home = Home.open()
    with Ledger.open(home.ledger) as ledger:
        verdict = Judgement("needs_update", "high", HOSTILE, HOSTILE)
        for proposal in questions(home):
            ledger.save(replace(proposal, replacement=HOSTILE + "x" * 300, evidence=HOSTILE, judgement=verdict))
    Results.of("run-1", [trial(HOSTILE)]).save(home.audits / "run-1")
    memtend.answer("--forget", about="Exports")
    memtend("apply")
    memtend.answer("--keep", about="nightly")

    with browser_page(viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(address)
        text = page.locator("main").inner_text()
        assert HOSTILE[:-2] + r"\u202e\x1b" in text
        assert "<img src=x>/CLAUDE.md" in text
        assert "\u202e" not in text
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 24)"
        for view in ("Questions", "Decided", "History", "Audits"):
            click(page, "link", view)
            assert page.locator("article").count()
            assert page.locator("main img, main script").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert complaints == []

        click(page, "link", "run-1")
        assert "run-1" in page.locator("h1").inner_text()
        assert page.evaluate("window.origin") == "null"
        assert all(url.startswith(address.partition("?")[0]) for url in requests)


def test_a_link_from_another_site_signs_in_and_the_cookie_stays_under_the_pages_path(address):
    with browser_page() as page:
        page.set_content(f'<a href="{address}">review</a>')
        page.get_by_role("link").click()
        page.get_by_text("No questions are open").wait_for()

        assert page.evaluate("document.referrer + document.cookie") == ""
        assert page.context.cookies(page.url)
        assert page.context.cookies(address) == []
