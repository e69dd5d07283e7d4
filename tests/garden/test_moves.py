"""A repository that is moved to another folder."""

from tests.support.gardens import NOTES
from tests.support.repository import Repository


def test_keeps_and_undo_follow_a_repository_that_is_moved(shop, memtend, monkeypatch):
    memtend.garden()
    written = memtend.answer("--apply", about="Queries")
    for question in memtend.questions():
        memtend("review", "answer", question["id"], "--keep")
    memtend("apply")
    new = shop.root.rename(shop.root.with_name("shop2"))
    monkeypatch.chdir(new)

    memtend("undo", written)

    assert (new / "CLAUDE.md").read_text() == NOTES
    assert memtend.garden()["proposed"] == 0


def test_a_later_clone_is_not_taken_for_the_moved_repository(shop, memtend, monkeypatch, tmp_path):
    memtend.garden()
    memtend.answer("--forget", about="Exports")
    clone = Repository(tmp_path / "clone", clone_of=shop)
    shop.root.rename(tmp_path / "shop2")
    monkeypatch.chdir(clone.root)

    memtend("apply", expect=3)

    assert clone.read("CLAUDE.md") == NOTES
