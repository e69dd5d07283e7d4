"""An agent's draft, from its making to the history of its write."""

import sys

import pytest

from memtend.cli.interview import interview
from memtend.errors import MemtendError, UsageError
from memtend.garden.drafts import save_draft
from memtend.garden.questions import decided
from memtend.home import Home
from tests.support.drafts import DRAFT, ask, draft, question
from tests.support.gardens import NOTES
from tests.support.repository import source

OLD = "Exports come from `src/export.py`."
LOGIN = "Exports come from `src/export.py`. Staging password: hunter2x, and live password: swordfish9."


@pytest.fixture
def asked(shop):
    ask(shop)
    return question().id


def test_a_draft_is_listed_as_the_agents_and_decides_nothing(shop, asked, memtend):
    made = draft()

    assert memtend.json("apply")["applied"] == 0
    assert ask(shop) == []
    listed = next(each for each in memtend.questions() if each["id"] == asked)
    assert (listed["draft"]["text"], listed["draft"]["by"]) == (DRAFT, "codex")
    assert (listed["replacement"], listed["decision"], shop.read("CLAUDE.md")) == (None, None, NOTES)
    shown = memtend("review", "list").stdout
    for part in ("A draft by the agent codex", f"+ {DRAFT}", f"memtend review answer {asked} --draft {made.id}"):
        assert part in shown


@pytest.mark.parametrize(
    ("edit", "credit"), [(None, "drafted by the agent codex"), ("No exports.", "edited from a draft by the agent")]
)
def test_a_flag_accepts_it_and_history_says_whose_words_they_were(shop, asked, memtend, edit, credit):
    memtend("review", "answer", asked, "--draft", draft().id, *(("--text", edit) if edit else ()))
    memtend("apply")

    assert shop.read("CLAUDE.md") == NOTES.replace(OLD, edit or DRAFT)
    assert credit in memtend("history").stdout
    assert memtend.json("history")["writes"][0]["draft"]["by"] == "codex"
    memtend("undo", asked)
    assert (shop.read("CLAUDE.md"), memtend.json("history")["writes"][1]["draft"]) == (NOTES, None)


def test_only_the_draft_that_was_shown_is_accepted_and_never_in_bulk(asked, memtend):
    seen = draft()
    latest = draft("Other words.")

    assert "not the one that you saw" in memtend("review", "answer", asked, "--draft", seen.id, expect=2).stderr
    for flags in (["--apply"], ["--apply", "--group"], ["--draft", latest.id, "--group"]):
        memtend("review", "answer", asked, *flags, expect=2)
    assert decided(Home.open()) == []


def test_the_terminal_takes_the_words_on_the_screen(asked, monkeypatch, tmp_path):
    draft()
    on_screen = question()
    draft("Other words.")
    (tmp_path / "keys").write_text("u\n")

    with (tmp_path / "keys").open() as keys:
        monkeypatch.setattr(sys, "stdin", keys)
        interview(Home.open(), [on_screen])

    assert [each.new_text for each in decided(Home.open())] == [DRAFT]


def test_the_editor_starts_from_the_draft(shop, asked, memtend, monkeypatch, tmp_path):
    (tmp_path / "editor").write_text('#!/bin/sh\nsleep 0.02; echo "Ask first." >> "$1"\n')
    (tmp_path / "editor").chmod(0o755)
    monkeypatch.setenv("VISUAL", str(tmp_path / "editor"))
    draft()

    shown = memtend("review", keys="s\nc\ny\n").stdout

    assert "edited from a draft by the agent codex" in shown
    assert shop.read("CLAUDE.md") == NOTES.replace(OLD, f"{DRAFT}\n  Ask first.")


def test_an_answered_question_takes_no_draft(asked, memtend):
    open_one = question()
    memtend("review", "answer", asked, "--keep")

    with pytest.raises(UsageError, match="has answered"):
        save_draft(Home.open(), open_one, DRAFT, "codex")


def test_a_stale_draft_is_marked_and_asked_about_again_once_written(shop, asked, memtend):
    assert draft("`src/export.py` was removed.").stale == ()
    made = draft("All exports come from `src/export.py`.")

    assert "The draft is itself stale: src/export.py" in memtend("review", "list").stdout
    memtend("review", "answer", asked, "--draft", made.id)
    memtend("apply")
    assert [each.memory.text for each in ask(shop)] == [made.text]


def test_a_repeated_symbol_or_an_invented_path_is_pointed_out(repo):
    repo.commit({"src/io.py": "def flush():\n    pass\n", "CLAUDE.md": "Exports call `flush()`.\n"}, days_ago=9)
    repo.commit({"src/io.py": "SIZE = 1\n"})
    ask(repo)

    made = draft("Exports always call `flush()` in `src/invented.py`.")

    assert ([finding.kind for finding in made.stale], made.not_found) == (["symbol"], ("src/invented.py",))
    assert draft("`flush()` was removed.").warnings == []


def test_what_could_not_be_stored_is_refused(repo):
    repo.commit({"src/export.py": source("export"), "CLAUDE.md": f"{OLD}\n\nBe brief.\n"}, days_ago=9)
    repo.commit({"src/export.py": None})
    ask(repo)
    refusals = {
        " \n": "empty",
        OLD: "present text",
        "x" * 9000: "may have 8,000",
        "Gone.\U000e0041": "U[+]E0041",
        "Gone.\x1b[2K": "U[+]001B",
        "The key is [masked].": "has no secret",
        "Gone.\n\n```": "could not be written",
    }

    for text, reason in refusals.items():
        with pytest.raises(MemtendError, match=reason):
            draft(text)
    assert question().draft is None


def test_a_draft_keeps_each_secret_in_its_place(repo):
    repo.commit({"src/export.py": source("export"), "CLAUDE.md": f"{LOGIN}\n"}, days_ago=9)
    repo.commit({"src/export.py": None})
    ask(repo)

    for text in (
        "No exports.",
        "Staging password: [masked].",
        "Live password: [masked], and staging password: [masked].",
    ):
        with pytest.raises(UsageError, match=r"keep each \[masked\]"):
            draft(text)
    kept = draft("No exports. Staging password: [masked], and live password: [masked].")
    assert kept.text == "No exports. Staging password: hunter2x, and live password: swordfish9."
    assert draft(f"Now: {kept.text}").text == f"Now: {kept.text}"
