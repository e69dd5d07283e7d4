"""Contradictions and duplicates, from the two memories to the write and its undo."""

import os
import time

import pytest

from memtend.agents.replies import Question
from memtend.garden.pairs.candidates import find_candidates
from memtend.garden.pairs.reach import reaches
from memtend.garden.questions import questions
from memtend.home import Home
from memtend.models import Form, Memory, Record
from memtend.stores.agent_homes import AgentHomes
from memtend.text import DAY, day
from tests.support.pairs import garden, notes_in, saying
from tests.support.settings import configure
from tests.support.stores import agents_store

PIP, UV = "Use pip to install packages.", "Only uv."
INITECH, GLOBEX = "Works at Initech as a data engineer", "Works at Globex"


@pytest.fixture
def note(repo):
    """An auto memory that disagrees with AGENTS.md, which is the older."""
    repo.commit({"AGENTS.md": f"# Shop\n\n- {UV}\n- Be brief.\n"}, days_ago=40)
    file = AgentHomes().auto_memory_folder(repo.root) / "MEMORY.md"
    file.parent.mkdir(parents=True)
    file.write_text(f"- {PIP}\n- The user likes tea.\n")
    os.utime(file, (0, time.time() - 3 * DAY))
    return file


@pytest.fixture
def judge(model):
    model.script = saying("conflict")
    model.settings = {"base": model.base, "model": "scripted"}
    return model


@pytest.fixture
def notes(repo):
    """Writes a file in the auto memory's folder."""
    repo.commit({"README.md": "A shop.\n"})

    def write(*lines, name="MEMORY.md"):
        file = AgentHomes().auto_memory_folder(repo.root) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"- {line}\n" for line in lines))
        return file.parent

    return write


def texts(result):
    return [[memory.text for memory in proposal.memories] for proposal in result.proposed]


def test_two_stores_that_disagree_are_one_question_with_both_places_and_dates(repo, note, memtend):
    assert texts(garden(repo.root)) == [[UV, PIP]]
    assert texts(garden(repo.root)) == []

    listed = memtend("review", "list").output
    assert f"AGENTS.md:3  (written {day(time.time() - 40 * DAY)})" in listed
    assert f"MEMORY.md:1  (written {day(time.time() - 3 * DAY)})\n    {PIP}" in listed
    assert memtend.questions()[0]["other"]["text"] == PIP
    assert Question.of(*questions(Home.open())).other.text == PIP


def test_the_repository_says_which_is_wrong_for_as_long_as_it_can(repo, note, memtend):
    repo.commit({"uv.lock": "version = 1\n"})
    assert texts(garden(repo.root)) == [[PIP, UV]]
    (finding,) = memtend.questions()[0]["findings"]
    assert (finding["status"], finding["kind"]) == ("stale", "conflict")
    assert "the repository has uv.lock" in finding["detail"]

    repo.commit({"requirements.txt": "httpx\n"})
    assert texts(garden(repo.root)) == []
    assert memtend.questions()[0]["findings"][0]["status"] == "doubtful"


def test_a_manifest_says_which_of_two_libraries_is_wrong(repo, notes, judge):
    jest, vitest = "Tests are written with Jest.", "We test with Vitest."
    repo.commit({"package.json": '{"devDependencies": {"vitest": "^2"}}', "AGENTS.md": f"{vitest}\n"}, days_ago=40)
    notes(jest)

    (proposal,) = garden(repo.root, **judge.settings).proposed

    assert (proposal.memory.text, proposal.findings[0].status) == (jest, "stale")
    assert "package.json requires vitest" in proposal.findings[0].detail


def test_the_other_memory_is_forgotten_and_an_undo_keeps_both(repo, note, memtend):
    before = note.read_text()
    garden(repo.root)
    question = memtend.answer("--other", "--forget")
    memtend("review", "answer", question, "--other", "--forget")  # the same answer twice is still that answer
    memtend("apply")
    assert (PIP in note.read_text(), UV in (repo.root / "AGENTS.md").read_text()) == (False, True)

    memtend("undo", question)
    assert (note.read_text(), texts(garden(repo.root))) == (before, [])


def test_a_withdrawn_answer_leaves_the_question_as_it_was_asked(repo, note, memtend):
    garden(repo.root)
    memtend("review", "withdraw", memtend.answer("--other", "--forget"))

    assert memtend.questions()[0]["text"] == UV


def test_the_terminal_turns_to_the_other_memory(repo, note, memtend):
    garden(repo.root)

    memtend("review", keys="o\nf\ny\n")

    assert (note.read_text(), UV in (repo.root / "AGENTS.md").read_text()) == ("- The user likes tea.\n", True)


def test_the_other_memory_can_be_reworded(repo, note, memtend):
    garden(repo.root)
    memtend.answer("--other", "--replace", "Use uv to install packages.")
    memtend("apply")

    assert note.read_text().startswith("- Use uv to install packages.\n")
    assert texts(garden(repo.root)) == []


def test_a_kept_pair_is_asked_again_only_when_reopened(repo, note, memtend):
    garden(repo.root)
    question = memtend.answer("--keep")
    memtend("apply")
    assert texts(garden(repo.root)) == []

    memtend("review", "reopen", question)
    assert texts(garden(repo.root)) == [[UV, PIP]]


def test_the_question_and_its_answer_wait_while_the_other_memory_is_gone(repo, note, memtend):
    before = note.read_text()
    (asked,) = garden(repo.root).proposed
    note.write_text("- The user likes tea.\n")
    assert memtend.questions() == []
    garden(repo.root)

    note.write_text(before)
    assert texts(garden(repo.root)) == []
    assert memtend.answer("--forget") == asked.id

    note.write_text("- The user likes tea.\n")
    assert "the other memory" in memtend("apply", expect=3).output
    assert UV in (repo.root / "AGENTS.md").read_text()


def test_a_question_about_one_memory_has_no_other(shop, memtend):
    question = garden(shop.root).proposed[0].id

    assert "has no other" in memtend("review", "answer", question, "--other", "--forget", expect=2).output


@pytest.mark.parametrize("other", [(), ("--other",)])
def test_one_of_two_copies_is_forgotten_and_restored(notes, memtend, other):
    line = "The user likes short answers."
    folder = notes(line, "Lunch is at noon.", line)
    before = (folder / "MEMORY.md").read_text()
    assert [proposal.findings[0].kind for proposal in garden(folder).proposed] == ["duplicate"]

    question = memtend.answer(*other, "--forget")
    memtend("apply")
    lines = (folder / "MEMORY.md").read_text().splitlines()
    assert (len(lines), lines.index(f"- {line}")) == (2, len(other))

    memtend("undo", question)
    assert ((folder / "MEMORY.md").read_text(), texts(garden(folder))) == (before, [])


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "- Run the linter before a commit.\n", "AGENTS.md": "- Run the linter before a commit.\n"},
        {"AGENTS.md": "Use pnpm.\n", "site/AGENTS.md": "Use yarn.\n"},
        {"AGENTS.md": "# Shop\n## Frontend\nUse pnpm.\n## Docs\nUse yarn.\n"},
        {"AGENTS.md": "Use pnpm.\n", "CLAUDE.md": "Use npm to publish.\n"},
        {"AGENTS.md": "Use uv.\n", "CLAUDE.md": "Never use pip.\n"},
        {"AGENTS.md": "Use uv.\n", "CLAUDE.md": "Use pnpm.\n"},
    ],
)
def test_what_may_be_meant_is_not_asked_without_a_judge(repo, files):
    repo.commit(files)

    assert texts(garden(repo.root)) == []


@pytest.mark.parametrize(
    "restated",
    [
        "Run the linter before every commit.",
        "Before you commit anything, remember that the linter has to run.",
        "Run the linter before every commit, not in a hurry.",
    ],
)
def test_what_is_said_again_for_another_agent_is_not_even_judged(repo, judge, restated):
    repo.commit({"CLAUDE.md": "Run the linter before every commit.\n", "AGENTS.md": f"{restated}\n"})

    assert (texts(garden(repo.root, **judge.settings)), judge.requests) == ([], [])


@pytest.mark.parametrize("kind", ["mem0", "folder"])
def test_two_employers_in_a_store_with_no_repository(kind, tmp_path, judge, memtend):
    with agents_store(kind, tmp_path / "store") as store:
        configure(stores={"mine": store.options})
        store.add(INITECH)
        store.add(GLOBEX)
        waiting = garden()
        assert (texts(waiting), "1 pair of similar memories waits" in waiting.notices[0]) == ([], True)

        (pair,) = texts(garden(**judge.settings))
        question = memtend.answer(*(["--other"] if pair[1] == INITECH else []), "--forget")
        memtend("apply")
        assert store.texts() == [GLOBEX]

        memtend("undo", question)
        assert (texts(garden(**judge.settings)), sorted(store.texts())) == ([], [GLOBEX, INITECH])
        assert len(judge.requests) == 1


def test_two_people_may_have_two_employers():
    def found(*scopes):
        memories = [
            Memory(text, "mem0", f"mem0:{text}", 1, text, Form.PARAGRAPH, record=Record(text, text, scope))
            for text, scope in zip((INITECH, GLOBEX), scopes, strict=True)
        ]
        return len(find_candidates(memories, reaches(memories, [])))

    assert (found("ana", "ana"), found("ana", "ben")) == (1, 0)


def test_an_index_line_is_set_against_its_own_note(notes, judge):
    notes("[Staging](staging.md) — the API listens on port 8443")
    folder = notes("Staging moved, and its API now listens on port 9443.", name="staging.md")

    (proposal,) = garden(folder, **judge.settings).proposed

    assert [os.path.basename(memory.source) for memory in proposal.memories] == ["MEMORY.md", "staging.md"]


def test_a_note_is_asked_about_once_and_not_for_each_of_its_summaries(repo, note, judge, memtend):
    note.write_text("- [Installs](pip.md) — use pip\n")
    note.with_name("pip.md").write_text(f"---\nname: Installs\ndescription: Use pip\n---\n\n{PIP}\n")
    judge.script = lambda request: saying("conflict" if UV in notes_in(request) else "compatible")(request)

    assert texts(garden(repo.root, **judge.settings)) == [[UV, PIP]]
    memtend.answer("--keep")
    memtend("apply")
    assert texts(garden(repo.root, **judge.settings)) == []


@pytest.mark.parametrize(
    "script",
    [
        saying("compatible"),
        saying("conflict", confidence="medium"),
        saying("conflict", first_quote="Works at Hooli"),
        saying("conflict", first_quote="Works", second_quote="at"),
        saying("conflict", first_quote="tech", second_quote="lob"),
        saying("conflict", first_quote="Works at", second_quote="works at"),
    ],
)
def test_a_verdict_that_asks_nothing_is_not_sought_again(notes, judge, script):
    folder, judge.script = notes(INITECH, GLOBEX), script

    results = [garden(folder, **judge.settings) for _ in range(2)]

    assert [(result.judged, result.proposed, result.notices) for result in results] == [(1, [], []), (0, [], [])]


def test_a_pair_that_gets_a_bad_reply_is_a_problem_and_goes_to_the_back(notes, judge):
    folder, judge.script = notes(INITECH, GLOBEX, "Lives in Lisbon", "Moved to Rotterdam"), lambda request: "Hm."

    results = [garden(folder, max_judgements=1, **judge.settings) for _ in range(2)]

    assert ["did not answer with a verdict" in result.problems[0] for result in results] == [True, True]
    assert len({frozenset(notes_in(request)) for request in judge.requests}) == 2


def test_a_secret_reaches_neither_the_judge_nor_the_finding(notes, judge):
    secret = "sk-abcdefghijklmnopqrstuvwx"
    folder = notes(f"The staging API listens on port 8443 with {secret}", "The staging API listens on port 9443")

    (proposal,) = garden(folder, **judge.settings).proposed

    assert secret not in repr((judge.requests, proposal.findings, proposal.counterpart.findings))


def test_pairs_count_against_the_cap_on_questions(notes, judge):
    folder = notes(INITECH, GLOBEX, "Lives in Lisbon", "Moved to Rotterdam")

    result = garden(folder, max_open_questions=1, **judge.settings)

    assert (len(result.proposed), result.behind_cap) == (1, 1)
