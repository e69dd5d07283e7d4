import json
import time

import pytest

from memtend.agents.replies import Question
from memtend.checks.runner import check_all, extract
from memtend.clients.llm import Reply
from memtend.garden.judge import CommandJudge
from memtend.garden.models import Case, Quote
from memtend.garden.proposals import open_questions
from memtend.garden.quotes import QuoteError, find_quotes, joined, only_repeats
from memtend.garden.review import review
from memtend.garden.run import GardenRun
from memtend.garden.triage import triage
from memtend.home import Home
from memtend.stores.markdown.discovery import load
from memtend.web import serve_page
from tests.support.drafts import question
from tests.web.conftest import signed_in

PARTS = [
    '--- src/pool.py:10\ndef open_pool():\n    size = 16\n    return Pool(size, kind="lazy")\n\n}',
    "@@ src/store.py:4\n import os\n-import redis\n-TTL = 60\n+import sqlite3\n+TTL = 600\n\\ No newline at end",
    "--- requirements.txt:1\nhttpx",
    "--- ci.yml:7\n  - run: make lint",
    "`celery` occurs nowhere in the repository",
]
SIZE = Quote("    size = 16", "src/pool.py", 11)
BODY = Quote('    size = 16\n    return Pool(size, kind="lazy")', "src/pool.py", 11)


@pytest.mark.parametrize(
    ("quote", "expected"),
    [
        ("size=16", [SIZE]),
        ("`size = 16`", [SIZE]),
        ("--- src/pool.py:10\n```python\nsize = 16\r\n```", [SIZE]),
        ("size = 16 return Pool(size, kind='lazy')", [BODY]),
        ("size = 16\n...\n+TTL = 600", [SIZE, Quote("TTL = 600", "src/store.py", 6)]),
        ("-import redis\n-TTL = 60", [Quote("import redis\nTTL = 60", "src/store.py", 5, is_removed=True)]),
        ("import sqlite3", [Quote("import sqlite3", "src/store.py", 5)]),
        ("httpx", [Quote("httpx", "requirements.txt", 1)]),
        ("- run: make lint", [Quote("  - run: make lint", "ci.yml", 7)]),
        ("celery occurs nowhere", [Quote("`celery` occurs nowhere in the repository")]),
    ],
)
def test_a_quote_is_given_as_the_evidence_has_it_with_its_place(quote, expected):
    assert list(joined(find_quotes(quote, PARTS))) == expected


@pytest.mark.parametrize("quote", ["size = 1", "size = 8", "size = 16\nworkers = 4", "TTL = 6", "make lint httpx"])
def test_a_quote_of_which_any_part_is_made_up_is_refused(quote):
    with pytest.raises(QuoteError):
        find_quotes(quote, PARTS)


@pytest.mark.parametrize("quote", ["", "N/A", "}", "return", "import", "size", "return Pool", "--- src/pool.py:10"])
def test_a_trivial_quote_is_none(quote):
    assert find_quotes(quote, PARTS) == []


def test_the_notes_own_words_are_told_from_news():
    assert only_repeats("Make lint", "Run `make lint` first.")
    assert not only_repeats("make check", "Run `make lint` first.")


def saying(verdict, quote):
    body = {"reason": "Because.", "quote": quote, "verdict": verdict, "confidence": "high"}
    return lambda judge, query: Reply(json.dumps(body), judge.name)


@pytest.mark.parametrize(
    ("verdict", "quote", "refusal"),
    [
        ("needs_update", 'SESSIONS = "sqlite"', None),
        ("obsolete", "", "it gave none"),
        ("obsolete", "sqlite", "it says too little"),
        ("obsolete", "sessions are stored", "it only repeats the note"),
        ("needs_update", 'SESSIONS = "postgres"', "it is not in the evidence"),
        ("still_true", 'SESSIONS = "redis"', "it is not in the evidence"),
    ],
)
def test_with_no_finding_of_gits_a_verdict_stands_on_its_quote(repo, verdict, quote, refusal):
    source = '# Where sessions are stored\nSESSIONS = "sqlite"\n'
    repo.commit({"src/store.py": source, "CLAUDE.md": "Sessions are stored in Redis.\n"})
    (memory,) = load(GardenRun.prepare([], None, (), {}, time.time()).targets).memories

    judgement = review(Case(memory, ()), CommandJudge("cat"), saying(verdict, quote))

    if refusal:
        assert (judgement.verdict, judgement.reason) == ("unsure", f"Because. (Its quote was refused: {refusal}.)")
    else:
        assert (judgement.verdict, judgement.quotes) == (verdict, (Quote(quote, "src/store.py", 2),))


def test_a_question_shows_its_quote_as_text_with_its_place(shop, memtend, monkeypatch):
    line = "SIZE = 32  # <b>pool</b> \x1b[2J connections"
    shop.commit({"src/pool.py": f"import os\n{line}\n"})
    monkeypatch.setenv("MEMTEND_JUDGE_COMMAND", "cat")
    run = GardenRun.prepare([], None, (), {}, time.time()).surveyed()
    loaded = load(run.targets)
    groups = extract(loaded.memories, {}, run.settings)
    triaged = triage(run, loaded, groups, check_all(groups, {}))
    reviews = {case.memory.id: review(case, run.judge, saying("obsolete", "SIZE = 32")) for case in triaged.for_model}

    open_questions(run, loaded, triaged, reviews)

    (listed,) = (each for each in memtend.questions() if "pool" in each["text"])
    assert listed["verdict"]["quotes"] == [{"file": "src/pool.py", "line": 2, "text": line, "removed": False}]
    terminal = memtend("review", "list").stdout
    assert ("  src/pool.py:2\n    | SIZE = 32  # <b>pool</b>" in terminal, "[2J" in terminal) == (True, True)
    (for_agent,) = Question.of(question("pool")).quotes
    assert (for_agent.place, for_agent.text[:9], "\x1b" in for_agent.text) == ("src/pool.py:2", "SIZE = 32", False)
    with serve_page(Home.open(), 0) as address, signed_in(address) as client:
        assert 'src/pool.py:2</figcaption><pre tabindex="0">SIZE = 32  # &lt;b&gt;pool' in client.get("").text
