"""Memories that git has nothing against: when a judge sees them, and how long its question stands."""

import re

import pytest

from memtend.garden.due import are_in_place
from memtend.garden.models import Quote
from memtend.models import Finding, Form, Memory, Status
from tests.support.prefect import last_task_runs

REDIS = "import redis\n\n\ndef session_store():\n    return redis.Redis()\n"
POSTGRES = "import psycopg\n\n\ndef session_store():\n    return psycopg.connect(SESSIONS_URL)\n"
NOTES = """\
# Shop

- Sessions are stored in Redis.
- Invoices are numbered by `count`, starting at one.
- Be kind in reviews.
"""
UNSURE = {"reason": "Cannot tell.", "verdict": "unsure"}
MOVED = {
    "reason": "They are in Postgres.",
    "quote": "return psycopg.connect(SESSIONS_URL)",
    "verdict": "needs_update",
    "confidence": "high",
    "edits": [{"find": "Redis", "replace": "Postgres"}],
}


@pytest.fixture
def store(repo, model):
    """Sessions have left Redis, and the note that says otherwise cites no file."""
    files = {"app/sessions.py": REDIS, "app/invoices.py": "def next_invoice():\n    return count() + 1\n"}
    repo.commit({**files, "CLAUDE.md": NOTES}, days_ago=40)
    repo.commit({"app/sessions.py": POSTGRES}, "Keep sessions in the database", days_ago=2)
    model.script = lambda request: MOVED if "Sessions" in note_in(request) else UNSURE
    return repo


def note_in(request):
    return re.search(r" note\n(.*)", request["messages"][-1]["content"])[1]


def seen(model):
    """The first word of each note that the model has been shown since this was last called."""
    words = [note_in(request).split()[0] for request in model.requests]
    model.requests.clear()
    return words


def test_a_note_that_cites_nothing_is_found_false_and_mended(store, memtend, model, prefect_server):
    report = memtend.garden(*model.flags)

    assert seen(model) == ["Sessions"]
    assert (report["flagged"], report["judged"], report["proposed"]) == (0, 1, 1)
    (quote,) = memtend.questions()[0]["verdict"]["quotes"]
    assert (quote["file"], quote["line"]) == ("app/sessions.py", 5)

    assert memtend.garden(*model.flags)["open"] == 1
    search = last_task_runs(prefect_server)[f"search for evidence: {store.root.name}"]
    assert (seen(model), search["state_name"], search["empirical_policy"]["retries"] > 0) == ([], "Cached", True)

    memtend.answer("--apply")
    store.commit({"app/sessions.py": f"import os\n{POSTGRES}"})  # the quote has only moved
    assert memtend.garden()["applied"] == 1
    assert store.read("CLAUDE.md") == NOTES.replace("Redis", "Postgres")


def test_an_answer_is_held_and_the_note_reviewed_again_once_the_quoted_line_has_gone(store, memtend, model):
    memtend.garden(*model.flags)
    memtend.answer("--apply")
    store.write({"app/sessions.py": POSTGRES.replace("psycopg.connect", "sqlite3.connect")})
    seen(model)

    report = memtend.garden(*model.flags, expect=3)

    assert "its findings no longer stand" in report["problems"][0]
    assert (store.read("CLAUDE.md"), seen(model), report["proposed"]) == (NOTES, ["Sessions"], 0)
    assert (memtend.garden(*model.flags)["proposed"], seen(model)) == (0, [])


def test_review_all_goes_on_over_plain_nights_and_then_calls_no_model(store, memtend, model, monkeypatch):
    monkeypatch.setenv("MEMTEND_MAX_JUDGEMENTS", "2")
    monkeypatch.setattr("memtend.garden.proposals.is_calibrated", lambda *_: True)
    model.script = lambda request: {"verdict": "still_true", "confidence": "high"}

    assert memtend.garden("--review-all", *model.flags)["waiting"] == 1
    assert seen(model) == ["Sessions", "Invoices"]
    assert memtend.garden(*model.flags)["waiting"] == 0
    assert seen(model) == ["Be"]
    store.commit({"LICENSE": "MIT\n"})  # so that the search is not read from the cache
    memtend.garden("--review-all", *model.flags)
    assert seen(model) == []


def test_review_all_needs_a_judge(store, memtend):
    assert "--review-all needs a judge" in memtend("garden", "--review-all", expect=2).stderr


def test_review_all_says_which_memories_it_has_no_source_for(store, memtend, model, tmp_path, monkeypatch):
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "people.md").write_text("Ana prefers short replies.\n")
    (tmp_path / "memtend.toml").write_text(f'[stores.notes]\nkind = "markdown"\npath = "{notes}"\n')
    monkeypatch.setenv("MEMTEND_CONFIG", str(tmp_path / "memtend.toml"))

    report = memtend.garden("--review-all", *model.flags)

    assert report["notices"] == [
        "the store notes is in no git repository and sets no `repository`, so it is not checked against code",
        "1 memory speaks of no repository, so --review-all has no source to show the judge",
    ]


def memory_in(repo, text, file="CLAUDE.md"):
    return Memory(file + text, "markdown", str(repo.root / file), 1, text, Form.ITEM, str(repo.root))


def test_notes_that_one_commit_made_due_share_an_answer_only_if_they_are_copies(repo):
    def cause(text, file):
        memory = memory_in(repo, text, file)
        return Finding(memory.id, "evidence", Status.DOUBTFUL, "in the repository", 1, "", commit="a" * 40).cause(
            memory
        )

    assert cause("There are no tests.", "CLAUDE.md") == cause("There are no tests.", "AGENTS.md")
    assert cause("There are no tests.", "CLAUDE.md") != cause("Sessions are stored in Redis.", "CLAUDE.md")


ADDED, REMOVED = Quote("SIZE = 16", "pool.py", 1), Quote("SIZE = 8", "pool.py", 1, is_removed=True)


@pytest.mark.parametrize(
    ("quotes", "today", "holds"),
    [
        ([ADDED], "class Pool:\r\n    SIZE = 16\r\n", True),
        ([ADDED], "\ufeffSIZE = 16\n", True),
        ([ADDED], "SIZE = 160\n", False),
        ([ADDED], "# SIZE = 16\nSIZE = 8\n", False),
        ([REMOVED], "SIZE = 80\n", True),
        ([REMOVED], "SIZE = 8\n", False),
        ([REMOVED, ADDED], "SIZE = 16\nclass Small:\n    SIZE = 8\n", True),
        ([Quote('password = "[masked]"', "pool.py", 1)], 'password = "hunter2"\n', True),
        ([Quote("x = " + "1, " * 60, "pool.py", 1)], "x = " + "1, " * 200, True),
    ],
)
def test_a_quote_holds_only_while_the_file_is_as_it_shows(repo, quotes, today, holds):
    repo.commit({"pool.py": today})

    assert are_in_place(quotes, memory_in(repo, "The pool holds 8 connections."), []) is holds


def test_a_command_that_keeps_failing_is_left_alone_and_the_rest_go_first_next_time(repo, memtend, tmp_path):
    repo.commit({"CLAUDE.md": "".join(f"- Be {word}.\n" for word in ("kind", "brief", "calm", "fair", "open"))})
    prompts = tmp_path / "prompts"
    flags = "--review-all", "--judge-command", f"sh -c 'cat >> {prompts}; echo Please log in >&2; exit 1'"

    report = memtend.garden(*flags, expect=3)
    memtend.garden(*flags, expect=3)

    assert (len(report["problems"]), report["waiting"]) == (3, 5)
    assert re.findall(r"Be (\w+)", prompts.read_text()) == ["kind", "brief", "calm", "fair", "open", "kind"]


def test_a_refused_quote_is_reported_once_and_copies_have_no_claim_to_replace(store, memtend, model):
    store.commit({"AGENTS.md": NOTES}, days_ago=1)
    model.script = lambda request: MOVED | {"quote": "return mongo.connect()"}
    (notice,) = memtend.garden(*model.flags)["notices"]
    assert re.search(
        r"settled nothing, such as that of \w+\.md:3: scripted says unsure.* it is not in the evidence", notice
    )
    assert memtend.garden(*model.flags)["notices"] == []

    model.script = lambda request: MOVED if "Sessions" in note_in(request) else UNSURE
    memtend.garden("--review-all", *model.flags)
    refused = memtend("review", "answer", memtend.questions()[0]["id"], "--replace", "x", "--group", expect=2)
    assert "answer them one by one" in refused.stderr
