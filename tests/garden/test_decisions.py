"""What a person sees is what gets written."""

import pytest

from tests.support.gardens import NOTES
from tests.support.repository import source
from tests.support.settings import configure

TOPIC = "---\ndescription: How exports work\n---\nExports come from `src/export.py`.\n"
INDEX = "- [Exports](exports.md) - CSV\n- [Style](style.md) - tabs\n"


def decisions(memtend):
    return memtend.json("review", "list", "--decided")["proposals"]


def test_a_held_decision_is_listed_with_its_text_and_can_be_withdrawn(shop, memtend):
    memtend.garden()
    held = memtend.answer("--text", "Exports are gone.", about="Exports")
    shop.write({"CLAUDE.md": NOTES.replace("Exports come", "Exports came")})
    memtend("apply", expect=3)
    shop.write({"CLAUDE.md": NOTES})

    assert [(d["id"], d["held"], d["decision"]["text"]) for d in decisions(memtend)] == [
        (held, True, "Exports are gone.")
    ]
    shown = memtend("review", "list", "--decided").stdout
    assert "Held:" in shown
    assert "+ Exports are gone." in shown

    memtend("review", "withdraw", held)
    memtend.garden()

    assert (shop.read("CLAUDE.md"), decisions(memtend)) == (NOTES, [])
    assert held in [question["id"] for question in memtend.questions()]


@pytest.fixture
def library(repo):
    """Six notes about the files of one folder."""
    notes = "".join(f"- Part {n} is in `lib/part{n}.py`.\n" for n in range(6))
    repo.commit({f"lib/part{n}.py": source(f"part{n}") for n in range(6)} | {"CLAUDE.md": notes}, days_ago=9)
    return notes


def test_a_folders_move_is_one_cause_that_is_answered_and_undone_as_one(repo, library, memtend):
    moved = repo.move("lib", "core")
    configure(max_open_questions=5)
    assert memtend("check", expect=1).stdout.startswith(
        f"stale path lib/: its files moved to core/ in {moved[:7]} (6 places)\n"
    )
    first, *_ = memtend.garden()["proposals"]
    assert "1 more question waited behind" in memtend("review", "list").stderr

    memtend("review", "answer", first["id"], "--apply", "--group")
    assert memtend.json("apply")["applied"] == 5
    assert repo.read("CLAUDE.md") == library.replace("lib/", "core/", 5)

    memtend("undo", first["id"], "--group")
    assert repo.read("CLAUDE.md") == library


def test_one_replacement_is_given_to_a_whole_group(repo, library, memtend):
    repo.commit({"CLAUDE.md": f"{library}- See `part0.py`.\n"}, days_ago=5)
    repo.commit({f"lib/part{n}.py": None for n in range(6)} | {"README.md": "Shop\n"})
    first, *_ = memtend.garden()["proposals"]
    assert "Retire CLAUDE.md? 7 of its 7 memories are stale." in memtend("review", "list").stdout

    shown = memtend("review", "answer", first["id"], "--replace", "vendor/parts", "--group").stdout
    memtend("apply")

    assert "+ Part 5 is in `vendor/parts/part5.py`." in shown
    assert repo.read("CLAUDE.md") == library.replace("lib/", "vendor/parts/") + "- See `part0.py`.\n"


@pytest.fixture
def topics(shop, tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text(INDEX)
    (folder / "style.md").write_text("Use tabs.\n")
    (folder / "exports.md").write_text(TOPIC)
    configure(
        stores={"notes": {"kind": "markdown", "path": str(folder), "repository": "shop"}},
        repositories={"shop": {"path": str(shop.root)}},
    )
    return folder


def test_the_question_and_the_history_show_that_a_last_paragraph_takes_its_file(topics, memtend):
    memtend.garden()
    before = memtend("review", "list").stdout
    memtend.answer("--forget")
    memtend("apply")

    assert not (topics / "exports.md").exists()
    for shown in (before, memtend("history").stdout):
        for part in ("exports.md is deleted", "- description: How exports work", "- - [Exports](exports.md) - CSV"):
            assert part in shown
    assert [change["deletes"] for change in memtend.json("history")["writes"][0]["changes"]] == [True, False]


def test_a_paragraph_that_became_the_last_after_its_answer_leaves_the_file(topics, memtend):
    (topics / "exports.md").write_text(f"{TOPIC}\nAsk first.\n")
    memtend.garden()
    memtend.answer("--forget")
    (topics / "exports.md").write_text(TOPIC)

    memtend("apply")

    assert (topics / "exports.md").read_text() == "---\ndescription: How exports work\n---\n"
    assert (topics / "MEMORY.md").read_text() == INDEX


def test_a_note_that_has_changed_since_it_was_shown_is_not_deleted(topics, memtend):
    memtend.garden()
    memtend.answer("--forget", "--note")
    (topics / "exports.md").write_text(f"{TOPIC}\nA new fact.\n")

    assert "its note has changed since you were shown it" in memtend("apply", expect=3).stderr
    assert (topics / "exports.md").read_text() == f"{TOPIC}\nA new fact.\n"


@pytest.mark.parametrize(
    ("section", "title"),
    [("Key files:\n- `src/export.py`\n\n", "Key files:"), ("## Exports\n\nSee `src/export.py`.\n\n", "## Exports")],
)
def test_a_section_that_would_be_left_empty_is_named_and_can_go_whole(shop, memtend, section, title):
    notes = f"# Shop\n\nBe brief.\n\n{section}## Style\n\nUse tabs.\n"
    shop.commit({"CLAUDE.md": notes})
    memtend.garden()
    assert f"leaves “{title}” with nothing under it" in memtend("review", "list").stdout

    assert f"- {title}" in memtend("review", keys="d\ny\ny\n").stdout
    assert shop.read("CLAUDE.md") == notes.replace(section, "")

    memtend("undo", memtend.json("history")["writes"][0]["id"])
    assert shop.read("CLAUDE.md") == notes


@pytest.fixture
def two_faults(repo):
    repo.commit({"a.py": source("a"), "b.py": source("b"), "CLAUDE.md": "See `a.py` and `b.py`.\n"}, days_ago=9)
    repo.move("a.py", "lib/c.py")
    repo.commit({"b.py": None})


def test_an_edit_that_mends_one_of_two_stale_paths_leaves_the_other_to_be_asked(two_faults, memtend):
    memtend.garden()
    memtend.answer("--text", "Start at `lib/c.py` and `b.py`.")

    (question,) = memtend.garden()["proposals"]

    assert [finding["claim"] for finding in question["findings"]] == ["b.py"]


def test_a_repair_of_half_a_line_says_so_and_the_rest_passes_the_cap(repo, two_faults, memtend):
    assert memtend.garden()["proposals"][0]["unmended"] == ["b.py"]
    assert "The replacement leaves b.py as it is." in memtend("review", "list").stdout
    repo.commit({"AGENTS.md": "Read `b.py` first.\n"})
    configure(max_open_questions=1)
    memtend.garden()
    memtend.answer("--apply")
    assert "still has b.py" in memtend("apply").stderr

    assert [question["file"] for question in memtend.garden()["proposals"]] == ["CLAUDE.md"]


def test_a_stray_byte_gets_a_note_that_names_the_file(repo, memtend):
    repo.commit({"CLAUDE.md": "See `café.py`.\n".encode() + b"\xa0\n"})

    (notice,) = memtend.json("check")["notices"]

    assert notice.startswith(f"{repo.root / 'CLAUDE.md'} is not UTF-8, so it was read as Windows-1252")


def test_answers_that_together_empty_a_list_or_a_table_say_so_before_they_are_made(repo, memtend):
    notes = "Key files:\n- `lib/a.py`\n- `lib/b.py`\n\n# Owners\n\n| File |\n|---|\n| `lib/a.py` |\n| `lib/b.py` |\n"
    repo.commit({"lib/a.py": source("a"), "lib/b.py": source("b"), "CLAUDE.md": notes}, days_ago=9)
    repo.commit({"lib/a.py": None, "lib/b.py": None})
    first, *_ = memtend.garden()["proposals"]

    shown = memtend("review", "answer", first["id"], "--forget", "--group").stdout

    assert "leaves “Key files:” with nothing under it" in shown
    assert "- | File |" in shown


def test_a_section_does_not_take_a_memory_that_was_kept(shop, memtend):
    memtend.garden()
    memtend.answer("--forget", "--section", about="Exports")
    kept = memtend.answer("--keep", about="Queries")

    assert f"it would take {kept}, which has another answer" in memtend("apply", expect=3).stderr
    assert shop.read("CLAUDE.md") == NOTES
