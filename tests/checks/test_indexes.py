import re
from pathlib import Path

import pytest

AGENT = ".claude/agent-memory/reviewer"
TESTING = "---\nname: Testing\ndescription: Use a real database\n---\n\nMocks hid a broken migration.\n"
ROLE = "- [Role](role.md) — who the user is\n"


@pytest.fixture
def notes(repo):
    """Claude Code's auto memory for the repository, with one note that its index lists."""
    repo.commit({"README.md": "# Shop\n"})
    folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.root)) / "memory"
    folder.mkdir(parents=True)
    (folder / "role.md").write_text("The user runs the shop.\n")
    (folder / "MEMORY.md").write_text(ROLE)
    return folder


def found(memtend, *arguments, expect=0):
    findings = memtend.json("check", *arguments, expect=expect)["findings"]
    return [(Path(finding["file"]).name, finding["line"], finding["status"], finding["claim"]) for finding in findings]


def test_a_link_to_a_missing_note_is_stale_once(notes, memtend):
    others = "- [Readme](README.md), [site](https://example.com/a.md), `[Title](file.md)`\n"
    (notes / "MEMORY.md").write_text(f"{ROLE}- [Deploys](deploys.md#steps) — how to ship\n{others}")

    assert found(memtend, expect=1) == found(memtend, "--all", expect=1) == [("MEMORY.md", 2, "stale", "deploys.md")]


def test_a_link_to_a_file_of_the_project_holds_though_git_ignores_it(repo, notes, memtend):
    repo.write({".gitignore": "plans/\n", "plans/export.md": "First the schema.\n"})
    (notes / "MEMORY.md").write_text(f"{ROLE}- [The plan](plans/export.md)\n")

    assert found(memtend) == []


@pytest.mark.parametrize(
    ("link", "name", "repair"),
    [
        ("[Testing](db.md)", "real database.md", "real%20database.md"),
        ("[Mocks](mocks.md)", "feedback_mocks.md", "feedback_mocks.md"),
        ("[Mocks](no-mock.md)", "no_mocks.md", "no_mocks.md"),
        ("[Mocks](phase_1.md)", "phase_2.md", None),
    ],
)
def test_a_link_is_repaired_only_if_its_note_was_evidently_renamed(notes, memtend, link, name, repair):
    (notes / "MEMORY.md").write_text(f"{ROLE}- {link}\n")
    (notes / name).write_text(TESTING)

    broken, *unlisted = memtend.json("check", expect=1)["findings"]

    assert [edit["replace"] for edit in broken["edits"]] == ([repair] if repair else [])
    assert len(unlisted) == (0 if repair else 1)


def test_in_a_committed_index_only_history_makes_a_broken_link_stale(repo, memtend):
    index = "- [A](never.md)\n- [B](secret.md)\n- [C](testing.md)\n"
    repo.commit({".gitignore": "secret.md\n", f"{AGENT}/MEMORY.md": index, f"{AGENT}/testing.md": TESTING})
    assert found(memtend) == [("MEMORY.md", 1, "doubtful", "never.md")]

    repo.move(f"{AGENT}/testing.md", f"{AGENT}/databases.md")

    assert found(memtend, expect=1)[1:] == [("MEMORY.md", 3, "stale", "testing.md")]


def test_a_note_is_unlisted_unless_something_that_is_loaded_leads_to_it(repo, memtend):
    index = "- [Role](role.md)\n- See `patterns.md`, and review_*.md for each review.\n"
    reached = ["role.md", "patterns.md", "review_12.md", "linked.md", "checklist.md", "README.md", "archive/old.md"]
    repo.commit(
        {f"{AGENT}/{name}": "Also [[linked]].\n" for name in reached}
        | {f"{AGENT}/MEMORY.md": index, ".claude/agents/reviewer.md": "Read checklist.md first.\n"}
        | {f"{AGENT}/freeze_2026-03-05.md": TESTING, f"{AGENT}/quiet.md": "<!-- memtend: ignore -->\nOne.\n\nTwo.\n"}
    )

    assert found(memtend) == [("freeze_2026-03-05.md", 6, "doubtful", "freeze_2026-03-05.md")]


def test_another_agents_memory_file_is_no_index(repo, memtend):
    repo.commit({"MEMORY.md": "- [A](a.md)\n" * 300, "memory/2026-03-05.md": "Met the team.\n"})

    assert found(memtend) == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        pytest.param(ROLE * 200 + "\n\n", None, id="200 lines"),
        pytest.param(ROLE * 230, 201, id="230 lines"),
        pytest.param("\ufeff" + (ROLE * 201).replace("\n", "\r\n"), 201, id="BOM and CRLF"),
        pytest.param("---\nname: x\n---\n<!--\nnot loaded\n-->\n" + ROLE * 201, 207, id="frontmatter and comment"),
        pytest.param(f"- [Role](role.md) {'é' * 490}a\n" * 30, 26, id="bytes"),
        pytest.param(ROLE * 200 + "- More <!-- memtend: ignore -->\n" + ROLE, None, id="ignored"),
    ],
)
def test_an_index_that_is_too_long_has_one_warning_at_the_first_line_that_is_cut(notes, memtend, text, line):
    (notes / "MEMORY.md").write_bytes(text.encode())

    assert found(memtend) == ([("MEMORY.md", line, "doubtful", "MEMORY.md")] if line else [])


def test_a_listing_is_offered_only_where_it_would_be_loaded(notes, memtend):
    (notes / "testing.md").write_text(TESTING)
    assert memtend.json("check")["findings"][0]["listing"] == "- [Testing](testing.md) — Use a real database"

    (notes / "MEMORY.md").write_text(ROLE * 200)
    assert memtend.json("check")["findings"][0]["listing"] is None


def test_the_garden_lists_notes_with_no_model_and_undo_takes_one_out_again(notes, memtend):
    index = notes / "MEMORY.md"
    index.write_bytes(b"# Memory\r\n\r\n- [Role](role.md)")
    (notes / "testing.md").write_text(TESTING)
    (notes / "deploys.md").write_text("# Deploys\n\nShip on Tuesdays.\n")
    memtend.garden()
    assert [question["age_days"] for question in memtend.questions()] == [0, 0]

    first = memtend.answer("--apply", about="Tuesdays")
    memtend.answer("--apply", about="Mocks")
    memtend("apply")
    testing = "- [Testing](testing.md) — Use a real database".encode()
    assert index.read_bytes() == b"# Memory\r\n\r\n- [Role](role.md)\r\n- [Deploys](deploys.md)\r\n" + testing
    assert (notes / "testing.md").read_text() == TESTING
    assert found(memtend) == []

    memtend("undo", first)
    assert index.read_bytes() == b"# Memory\r\n\r\n- [Role](role.md)\r\n" + testing


def test_the_gardens_cache_sees_a_note_come_and_go_that_holds_no_memory(notes, memtend):
    (notes / "role.md").write_text("")
    assert memtend.garden()["proposed"] == 0

    (notes / "role.md").unlink()

    assert memtend.garden()["proposed"] == 1


def test_a_users_own_subagent_is_checked_with_no_repository(memtend):
    folder = Path.home() / AGENT
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text(f"{ROLE}- There is a freeze until 2025-01-01.\n")
    (folder / "billing.md").write_text("The checkout is at `~/billing`.\n")

    assert found(memtend, folder, expect=1) == [
        ("MEMORY.md", 1, "stale", "role.md"),
        ("MEMORY.md", 2, "doubtful", "2025-01-01"),
        ("billing.md", 1, "doubtful", "~/billing"),
        ("billing.md", 1, "doubtful", "billing.md"),
    ]
