"""Answers through the page's own forms."""

from dataclasses import replace

from memtend.garden.ledger import Ledger
from memtend.garden.questions import decided, questions
from memtend.home import Home
from memtend.web.pages import PAGE_SIZE
from tests.support.settings import configure
from tests.support.stores import agents_store
from tests.web.conftest import NOTES, form


def decisions():
    return [(proposal.decision.action, proposal.decision.text) for proposal in decided(Home.open())]


def test_an_answer_is_only_recorded_and_can_be_changed_before_the_next_garden(shop, client, memtend):
    client.post("", data=form(client.get(""), "Queries") | {"action": "forget"})
    assert (decisions(), shop.read("CLAUDE.md")) == ([("forget", None)], NOTES)

    client.post("decided", data=form(client.get("decided")) | {"action": "apply"})
    memtend.garden()

    assert shop.read("CLAUDE.md") == NOTES.replace("src/db.py", "src/storage/db.py", 1)


def test_a_group_keeps_its_place_when_its_first_question_is_answered(shop, client):
    page = client.post("", data=form(client.get("")) | {"action": "apply"})

    assert form(page) == form(page, "Open connections")


def test_a_browsers_line_breaks_are_made_plain(shop, client):
    client.post("", data=form(client.get("")) | {"action": "text", "text": "One\r\ntwo.\r\n"})

    assert decisions() == [("text", "One\ntwo.")]


def test_what_happened_meanwhile_is_said_and_never_overruled(shop, client, memtend):
    page = client.get("")

    def refusal(about, part="article"):
        action = {"action": "text", "text": "My <words>"} if part == "article" else {"action": "forget"}
        reply = client.post("", data=form(page, about, part) | action).text
        assert "Nothing was recorded" in reply
        assert ("My &lt;words&gt;</textarea>" in reply) == (part == "article")
        return reply

    memtend.answer("--keep", about="Queries")
    assert "answered that question meanwhile (keep)" in refusal("Queries")
    assert "with that cause have changed" in refusal("Queries", "section")
    memtend("apply")
    assert "settled meanwhile: the memory was kept" in refusal("Queries")
    shop.write({"CLAUDE.md": NOTES.replace("Exports come", "Exports came")})
    assert "no longer stands" in refusal("Exports")
    with Ledger.open(Home.open().ledger) as ledger:
        ledger.save(replace(questions(Home.open())[-1], replacement="Something else."))
    assert "has changed since the page was shown" in refusal("nightly")
    assert decisions() == []


def test_a_decision_that_cannot_be_carried_out_or_undone_shows_the_problem(shop, client):
    for about in ("Queries", "Exports"):
        fields = form(client.get(""), about)
        client.post("", data=fields | {"action": "text", "text": f"{about} moved."})
    shop.write({"CLAUDE.md": NOTES.replace("Exports come", "Exports came")})

    history = client.post("carry-out", data={"key": fields["key"]})
    assert "1 write made" in history.text
    assert "was not applied: it is no longer the text that was asked about" in history.text

    shop.write({"CLAUDE.md": "# Shop\n\nAll new.\n"})
    assert "Nothing was undone" in client.post("undo", data=form(history)).text


def test_a_group_longer_than_a_page_is_paged_and_answered_whole(repo, client, memtend):
    size = PAGE_SIZE + 5
    repo.commit(
        {
            "src/a.py": "A = 1\n",
            "src/b.py": "",
            "CLAUDE.md": "".join(f"- Rule {n} is in `src/a.py`.\n" for n in range(size)),
        },
        days_ago=9,
    )
    repo.commit({"src/a.py": None})
    memtend.garden()
    pages = [client.get("", params={"page": number}) for number in ("x", -1, 2, 99)]
    assert [page.text.count("<article") for page in pages] == [PAGE_SIZE, PAGE_SIZE, 5, 5]

    reply = client.post("", data=form(pages[2]) | {"action": "keep"})
    assert "Page 2 of 2" in reply.text
    assert "Passed over 44 with no" in client.post("", data=form(reply, part="section") | {"action": "apply"}).text
    client.post("", data=form(reply, part="section") | {"action": "keep"})
    assert decisions() == [("keep", None)] * size


def test_a_record_shows_its_store_and_the_change_to_its_summary(repo, client, memtend, tmp_path):
    repo.commit({"src/db.py": "POOL = 1\n"}, days_ago=9)
    with agents_store("wayminder", tmp_path / "store") as agent:
        agent.server.add("Queries are in `src/db.py`, all of them.", scope="project", summary="See src/db.py")
        repo.move("src/db.py", "src/storage/db.py")
        configure(
            repositories={"shop": {"path": str(repo.root)}}, stores={"team": agent.options | {"repository": "shop"}}
        )
        memtend.garden()

        page = client.get("").text

    assert "<span>team</span>" in page
    assert "See src/<ins>storage/</ins>db.py" in page.partition("Its summary changes too")[2]


def test_a_damaged_ledger_is_explained(client):
    Home.open().ledger.write_text("not a database, " * 100)

    reply = client.get("")

    assert (reply.status_code, "is damaged" in reply.text) == (503, True)
