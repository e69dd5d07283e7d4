"""An agent, or another memtend, at work at the same time."""

import pytest

from memtend.garden.models import State
from memtend.home import Home
from tests.promises.crashes.story import AFTER, APPLIED, BEFORE, EXPORTS, FILES, QUERIES, REPAIRED
from tests.promises.crashes.victims import victims as start_victims

pytestmark = pytest.mark.slow

WRITES = [(EXPORTS, None), (QUERIES, REPAIRED)]
NEWS = "- Tax is due in May.\n"


def appending(file):
    return f"with open({str(file)!r}, 'a') as file: file.write({NEWS!r})"


def saving(file, text):
    """As an editor does, by a rename."""
    return f"import os, pathlib; pathlib.Path('new').write_text({text!r}, 'utf-8'); os.replace('new', {str(file)!r})"


@pytest.mark.parametrize("point", ["open .notes.md.memtend", "os.rename .notes.md.memtend", "exchange notes.md"])
@pytest.mark.usefixtures("either_way")
def test_words_added_in_the_instant_of_the_write_survive_and_the_write_is_made_around_them(decided, point):
    ended = decided.run("apply", at=point, first=appending(decided.agent.folder / "notes.md"))

    assert ended.problems == []
    decided.check_stored(sorted([*AFTER, NEWS[2:-1]]), APPLIED | {"notes.md": APPLIED["notes.md"] + NEWS}, WRITES)


@pytest.mark.usefixtures("either_way")
def test_a_memory_reworded_in_the_instant_of_the_write_stays_and_is_not_in_the_history(decided):
    reworded = FILES["notes.md"].replace(QUERIES, "Ask Ana about queries.")

    ended = decided.run("apply", at="exchange notes.md", first=saving(decided.agent.folder / "notes.md", reworded))

    assert "no longer the text" in ended.problems[0]
    assert decided.agent.files() == APPLIED | {"notes.md": reworded}
    assert [entry.before for entry in decided.journal()] == [EXPORTS]


def test_words_added_just_before_the_write_survive_a_kill_just_after_it(decided):
    notes = decided.agent.folder / "notes.md"
    decided.run("apply", at="os.remove .notes.md.memtend-old")
    notes.with_name(".notes.md.memtend-old").write_text(FILES["notes.md"] + NEWS, "utf-8")

    assert decided.run("apply").problems == []

    decided.check_stored(sorted([*AFTER, NEWS[2:-1]]), APPLIED | {"notes.md": APPLIED["notes.md"] + NEWS}, WRITES)


def test_words_added_to_both_the_old_file_and_the_new_are_all_kept_and_the_next_run_says_where(decided):
    notes = decided.agent.folder / "notes.md"
    decided.run("apply", at="os.remove .notes.md.memtend-old")
    notes.with_name(".notes.md.memtend-old").write_text(FILES["notes.md"] + NEWS, "utf-8")
    notes.write_text(f"{APPLIED['notes.md']}- Later.\n", "utf-8")

    (problem,) = decided.run("garden").problems

    assert "its version is in notes.md.memtend-rescued-1" in problem
    assert decided.agent.files() == APPLIED | {
        "notes.md": f"{APPLIED['notes.md']}- Later.\n",
        "notes.md.memtend-rescued-1": FILES["notes.md"] + NEWS,
    }


def test_a_topic_added_to_in_the_instant_of_its_removal_loses_only_the_forgotten_memory(decided):
    decided.run("apply", at="os.rename exports.md", first=appending(decided.agent.folder / "exports.md"))

    assert decided.agent.files() == APPLIED | {"MEMORY.md": FILES["MEMORY.md"], "exports.md": NEWS}


def test_a_file_rewritten_between_question_and_apply_keeps_the_agents_words(decided):
    notes = decided.agent.folder / "notes.md"
    notes.write_text(NEWS + FILES["notes.md"], "utf-8")

    assert decided.run("apply").problems == []
    assert notes.read_text("utf-8") == NEWS + APPLIED["notes.md"]


def test_undo_refuses_to_overwrite_later_changes(decided, memtend):
    decided.apply()
    later = {"notes.md": APPLIED["notes.md"].replace(REPAIRED, "Ask Ana."), "exports.md": "Exports are back.\n"}
    for name, text in later.items():
        (decided.agent.folder / name).write_text(text, "utf-8")

    refusals = [memtend("undo", proposal_id, expect=3).stderr for proposal_id in decided.ids(State.WRITTEN)]

    assert ["since" in refusal for refusal in refusals] == [True, True]
    assert (decided.agent.files(), len(decided.journal())) == (APPLIED | later, 2)


def test_undo_does_not_replace_a_file_that_appears_in_that_instant(decided):
    decided.apply()
    forgotten = decided.journal()[0].proposal_id

    ended = decided.run(
        "undo", forgotten, at="os.link .exports.md.memtend", first=appending(decided.agent.folder / "exports.md")
    )

    assert "changed just as" in ended.problems[0]
    assert (decided.agent.files(), len(decided.journal())) == (APPLIED | {"exports.md": NEWS}, 2)


def test_two_processes_at_once_make_each_write_once(decided, victims):
    def together(*arguments):
        with Home.open().write_lock():  # so that both start from the same place
            for pool in (victims, others):
                pool.start(*arguments)
        return [problem for pool in (victims, others) for problem in pool.wait().problems]

    with start_victims() as others:
        others.run("history")
        assert together("apply") == []
        decided.check_stored(AFTER, APPLIED, WRITES)

        for proposal_id in decided.ids(State.WRITTEN):
            assert together("undo", proposal_id) == [f"cannot undo {proposal_id}: it has been undone already"]
        decided.check_stored(BEFORE, FILES, [*WRITES, (None, EXPORTS), (REPAIRED, QUERIES)])


def test_a_second_garden_is_turned_away_and_writes_nothing(decided):
    with Home.open().garden_lock():
        assert "another garden is running" in decided.run("garden").problems[0]

    assert decided.agent.files() == FILES
