import pytest

from memtend.garden.models import Quote
from memtend.garden.quotes import QuoteError, find_quotes, joined, only_repeats

PARTS = [
    '--- src/pool.py:10\ndef open_pool():\n    size = 16\n    return Pool(size, kind="lazy")\n\n}',
    "@@ src/store.py:4\n import os\n-import redis\n-TTL = 60\n+import sqlite3\n+TTL = 600\n\\ No newline at end of file",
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
