"""On the page, in a real Chromium: nothing is answered or written that the person did not see."""

import pytest

from memtend.garden.questions import decided
from memtend.home import Home
from tests.support.browser import browser_page
from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import Repository, source
from tests.support.settings import configure
from tests.support.stores import agents_store
from tests.web.conftest import NOTES
from tests.web.test_browser import click, press

pytestmark = pytest.mark.slow


def decisions():
    return [proposal.decision.action for proposal in decided(Home.open())]


def card(page, words):
    return page.locator("article", has_text=words)


def test_an_old_tab_carries_out_only_what_it_showed_and_a_held_decision_can_be_withdrawn(shop, address, memtend):
    memtend.answer("--apply", about="Queries")
    with browser_page() as page:
        page.goto(address)
        click(page, "link", "Decided")
        memtend.answer("--text", "Exports are gone.", about="Exports")

        click(page, "button", "Carry out now")
        assert "1 decision that this page had not shown" in page.get_by_role("status").inner_text()
        written = NOTES.replace("src/db.py", "src/storage/db.py", 1)
        assert shop.read("CLAUDE.md") == written

        shop.write({"CLAUDE.md": written.replace("Exports come", "Exports came")})
        click(page, "link", "Decided")
        assert "Held:" in card(page, "Exports are gone.").inner_text()
        click(page, "button", "Withdraw")
        assert page.get_by_label("What you typed").input_value() == "Exports are gone."
    assert decisions() == []


def test_keys_and_clicks_answer_only_what_was_meant_and_a_draft_survives(shop, address):
    with browser_page() as page:
        page.goto(address)
        press(page, "Shift+A")  # with no card in focus
        assert decisions() == ["apply"] * 2

        card(page, "nightly").focus()
        page.keyboard.press("e")
        page.keyboard.type(" My draft.")
        for key in ("Tab", "f", "Shift+Tab", *["Shift+Tab"] * 6, "f"):  # the last is on the card above
            page.keyboard.press(key)
        assert decisions() == ["apply"] * 2

        button = card(page, "Exports come").get_by_role("button", name="Keep")
        with page.expect_navigation():
            button.click()
        # The second half of a slow double click, on the button that has taken the first one's place.
        next_button = card(page, "nightly").get_by_role("button", name="Keep")
        next_button.evaluate(
            "button => button.getAnimations().forEach(each => { each.currentTime = 600; each.pause() })"
        )
        box = next_button.bounding_box()
        page.mouse.click(box["x"] + 5, box["y"] + 5)

        assert card(page, "nightly").get_by_role("textbox").input_value().endswith(" My draft.")
        assert sorted(decisions()) == ["apply", "apply", "keep"]


def test_a_group_is_undone_as_one_and_what_that_kept_can_be_reopened(shop, address, memtend):
    with browser_page() as page:
        page.goto(address)
        click(page, "button", "Apply all")
        click(page, "button", "Carry out now")
        click(page, "button", "Undo all 2 with this cause")
        assert "Restored 2 memories. That counts as keep" in page.get_by_role("status").inner_text()
        assert shop.read("CLAUDE.md") == NOTES

        shop.write({"CLAUDE.md": f"New.\n\n{NOTES}"})
        click(page, "link", "Kept")
        click(page, "button", "Reopen")
        assert "CLAUDE.md:5 in shop" in page.get_by_role("status").inner_text()
    assert [question["line"] for question in memtend.garden()["proposals"]] == [5]


def test_the_filter_holds_through_an_answer_and_a_file_is_retired_after_it_is_shown(shop, address, memtend, tmp_path):
    blog = Repository(tmp_path / "blog")
    notes = "Posts are in `post.py`.\n\nFeeds are in `feed.py`.\n\nBe kind.\n"
    blog.commit({"post.py": source("post"), "feed.py": source("feed"), "AGENTS.md": notes}, days_ago=9)
    blog.commit({"post.py": None, "feed.py": None})
    memtend.garden(blog.root)
    with browser_page() as page:
        page.goto(address)
        assert "The last garden of blog ran today" in page.locator("main").inner_text()
        click(page, "link", "blog")
        assert page.locator("article").count() == 2
        assert "Retire AGENTS.md? 2 of its 3 memories are stale." in page.locator("main").inner_text()

        click(page, "link", "See what would go")
        assert "Be kind." in page.locator(".before").inner_text()
        click(page, "button", "Forget the note")
        assert page.locator("article").count() == 1
        click(page, "button", "Carry out now")
        assert "Be kind." in page.locator(".before").inner_text()
    assert not (blog.root / "AGENTS.md").exists()


def test_a_records_card_shows_the_models_verdict_and_its_edit_is_carried_out(repo, address, memtend, tmp_path):
    repo.commit({"src/pool.py": "def open_pool():\n    return Pool(eager=True)\n"}, days_ago=40)
    verdict = '{"verdict": "needs_update", "confidence": "high", "reason": "It is lazy now.", "edits": [%s]}'
    with agents_store("wayminder", tmp_path / "store") as agent, ScriptedEndpoint() as model:
        model.script = lambda request: verdict % '{"find": "eager", "replace": "lazy"}'
        agent.server.add("The pool in `src/pool.py` is eager.", scope="project", days_ago=30)
        repo.commit({"src/pool.py": "def open_pool():\n    return Pool(lazy=True)\n"})
        configure(
            repositories={"shop": {"path": str(repo.root)}}, stores={"team": agent.options | {"repository": "shop"}}
        )
        memtend.garden("--base", model.base, "--model", "scripted")
        with browser_page() as page:
            page.goto(address)
            assert (
                "scripted says needs update (high confidence): It is lazy now." in page.locator("article").inner_text()
            )
            assert "team" in page.locator(".facts").inner_text()
            click(page, "button", "Apply")
            click(page, "button", "Carry out now")

        assert agent.texts() == ["The pool in `src/pool.py` is lazy."]
