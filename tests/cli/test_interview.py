"""`memtend review` at a terminal."""

import sys

from tests.support.gardens import NOTES

REPAIRED = NOTES.replace("src/db.py", "src/storage/db.py")


def test_it_shows_the_diff_evidence_and_age_and_offers_to_apply(shop, memtend):
    memtend.garden()

    shown = memtend("review", keys="\nwhat\na\na\ns\ny\n").stdout

    for part in ("+ Queries are in `src/storage/db.py`.", "Move src/db.py", "written 5 weeks ago"):
        assert part in shown
    assert (shop.read("CLAUDE.md"), len(memtend.questions())) == (REPAIRED, 1)


def test_own_words_come_from_the_editor(shop, memtend, monkeypatch, tmp_path):
    (tmp_path / "editor.py").write_text("import sys; open(sys.argv[1], 'w').write('My words.\\n')")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"{sys.executable} {tmp_path / 'editor.py'}")
    memtend.garden()

    memtend("review", keys="e\nk\ny\n")

    assert shop.read("CLAUDE.md") == NOTES.replace("Queries are in `src/db.py`.", "My words.")


def test_the_end_of_input_keeps_the_answers_and_writes_nothing(shop, memtend):
    memtend.garden()

    memtend("review", keys="f\n")

    assert (shop.read("CLAUDE.md"), len(memtend.questions())) == (NOTES, 1)
