"""Which memories a judge is to see, and that the answer holds while their evidence does."""

import time

import pytest

from memtend.git.mirror import refresh_mirror, snapshot_of
from memtend.search import find_due
from tests.support.repository import DAY
from tests.support.search import doubt, evidence, notes_in, stored

REDIS = "import redis\n\n\ndef save_session(session):\n    redis.Redis().set(session.id, session.data)\n"
POSTGRES = "import psycopg\n\n\ndef save_session(session):\n    psycopg.connect().execute(INSERT, session)\n"
RETRY = "def retry_upload(upload):\n    upload_retry_delay = backoff(upload.attempt)\n    sleep(upload_retry_delay)\n"


def test_sessions_are_stored_in_redis(repo):
    repo.commit({"CLAUDE.md": "Sessions are stored in Redis.\n", "app/sessions.py": REDIS})
    (note,) = notes_in(repo)
    assert doubt(note) is None

    moved = repo.commit({"app/sessions.py": POSTGRES}, "Keep sessions in the database")

    assert (doubt(note).commit, doubt(note).weight) == (moved, 2)
    shown = evidence(note)
    assert "`Redis` occurs nowhere in the code or configuration" in shown
    assert "Keep sessions in the database" in shown
    assert "-import redis" in shown
    assert "psycopg.connect().execute(INSERT, session)" in shown.partition("Source today:")[2]


@pytest.mark.parametrize("test", ["tests/test_cart.py", "cart/cart_test.go"])
def test_there_are_no_tests(repo, test):
    repo.commit({"CLAUDE.md": "There are no tests.\n", "cart/cart.go": "package cart\n"})
    repo.commit({"cart/total.go": "package cart\n"})
    (note,) = notes_in(repo)
    assert doubt(note) is None

    added = repo.commit({test: "check(total() == 0)\n"})

    assert doubt(note).commit == added
    assert f"`tests` is in the path of 1 file: {test}" in evidence(note)


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        (
            "An upload may take 30 seconds.",
            {"limits.py": "UPLOAD_SECONDS = 30\n"},
            {"limits.py": "UPLOAD_SECONDS = 45\n"},
        ),
        ("The adapters in `src/adapters/` are all sync.", {"src/adapters/s3.py": ""}, {"src/adapters/gcs.py": ""}),
        (
            "The delay before an upload is retried grows with each attempt.",
            {"upload.py": RETRY},
            {"upload.py": RETRY.replace("backoff(upload.attempt)", "FIXED")},
        ),
        (
            "`load_cart` takes a user.",
            {"cart.py": "def load_cart(user):\n    pass\n", "web.py": "x = load_cart(1)\n"},
            {"cart.py": "from orders import fetch as load_cart\n"},
        ),
    ],
    ids=["value", "listing", "behaviour", "definition"],
)
def test_a_reviewed_memory_is_due_when_its_evidence_changes(repo, text, before, after):
    reviewed = repo.commit({"CLAUDE.md": f"{text}\n", **before})
    (note,) = notes_in(repo)
    repo.commit({"billing.py": "rate = 3\n"})
    assert doubt(note, reviewed) is None

    changed = repo.commit(after)

    assert doubt(note, reviewed).commit == changed
    assert doubt(note, reviewed_at=changed) is None


def test_a_name_that_the_code_never_had_is_due_until_it_is_reviewed(repo):
    written = repo.commit({"CLAUDE.md": "Totals come from `sum_basket`.\n", "cart.py": "def total():\n    pass\n"})
    (note,) = notes_in(repo)

    assert doubt(note).detail == "`sum_basket` occurs nowhere in the code or configuration"
    assert doubt(note, reviewed_at=written) is None


def test_a_fingerprint_outlasts_unrelated_commits_and_no_related_one(repo):
    notes = "- An upload may take 30 seconds.\n- Totals come from `sum_basket`.\n"
    repo.commit({"CLAUDE.md": notes, "limits.py": "UPLOAD_SECONDS = 30\n"})
    repo.commit({"limits.py": "UPLOAD_SECONDS = 45\n"})

    def fingerprints():
        return [finding.fingerprint for finding in find_due(notes_in(repo), snapshot_of(repo.root), {})]

    upload, totals = fingerprints()
    assert fingerprints() == [upload, totals]
    repo.commit({"limits.py": "import os\n\nUPLOAD_SECONDS = 45\n", "mail.py": "def send():\n    pass\n"})
    repo.write({"draft.py": "colour = 1\n"})
    assert fingerprints() == [upload, totals]

    repo.commit({"limits.py": "import os\n\nUPLOAD_SECONDS = 60\n"})
    assert fingerprints()[0] != upload
    assert fingerprints()[1] == totals


def test_a_rule_is_due_only_on_request_and_comes_last(repo):
    notes = "- Be brief and polite.\n- Start from `main.py`.\n- Sessions are stored in Redis.\n"
    repo.commit({"CLAUDE.md": notes, "sessions.py": REDIS, "main.py": "start()\n"})
    repo.commit({"sessions.py": POSTGRES})
    memories, tree = notes_in(repo), snapshot_of(repo.root)

    assert [finding.line for finding in find_due(memories, tree, {})] == [3]
    requested = find_due(memories, tree, {}, {memory.id for memory in memories})
    assert [finding.line for finding in sorted(requested, key=lambda finding: -finding.weight)] == [3, 2, 1]


def test_a_stored_memory_is_searched_for_in_a_mirror(repo, tmp_path):
    repo.commit({"app/sessions.py": REDIS}, days_ago=9)
    moved = repo.commit({"app/sessions.py": POSTGRES}, days_ago=2)
    refresh_mirror(tmp_path / "mirror", str(repo.root))
    memory = stored("Sessions are stored in Redis", tmp_path / "mirror", written_at=time.time() - 5 * DAY)

    assert doubt(memory).commit == moved
    assert "--- app/sessions.py:1\nimport psycopg" in evidence(memory)
