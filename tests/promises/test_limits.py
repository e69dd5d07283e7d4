"""Beyond a limit comes a clear refusal, in a process that has little memory and CPU time to spend on it."""

import sys
from pathlib import Path

import pytest

from memtend.files import parse_json, parse_toml
from memtend.stores.markdown.document import Document
from tests.support.cli import run_apart
from tests.support.endpoint import ScriptedEndpoint, completion
from tests.support.repository import source

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory"),
]

MEBIBYTE = 2**20
CAPPED = f"""
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, ({512 * MEBIBYTE},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
COMMAND = "from memtend.cli import main; main()"
ENDPOINT = '[[endpoints]]\nbase = "localhost:1"\nmodels = ["a"]\n'


def capped(*arguments, code=COMMAND):
    result = run_apart(*arguments, python=("-c", CAPPED + code))
    if code == COMMAND:  # the other programs show their error as a traceback
        assert "Traceback" not in result.stderr
    return result.returncode, " ".join((result.stdout + result.stderr).split())


BEYOND = {
    "size": ("a" * (8 * MEBIBYTE + 1), "larger than 8 MiB"),
    "lines": ("- a\n" * 2_000_000, "more than 100,000 lines"),
    "cells": ("|a" * 100 + "\n" + "|-" * 100 + "\n" + ("|a" * 100 + "\n") * 20_000, "over 100,000 paragraphs"),
    "memory": ("word " * 100_000, "over 32,000 characters"),
    "lists": ("- " * 51 + "a", "lists more than 50 deep"),
    "quotes": (">" * 100_000 + " a", "quotes more than 100"),
    "diagram": ("```\n" + "".join(f"{' ' * n}a/\n" for n in range(2000)), "more than 100 folders deep"),
}


def test_memory_files_beyond_a_limit_are_named_and_the_rest_are_checked(repo):
    repo.commit({"db.py": source("db"), "CLAUDE.md": "- " * 50 + "See `db.py`.\n"})
    repo.move("db.py", "store.py")
    repo.write({f"memory-bank/{name}.md": text for name, (text, _) in BEYOND.items()})

    code, output = capped("check")

    assert code == 1
    assert "store.py" in output
    for name, (_, complaint) in BEYOND.items():
        assert complaint in output.partition(f"{name}.md")[2][:100], name


def test_quotes_at_the_limit_hide_nothing():
    Path("a.md").write_text(">" * 100 + " deep\n\nafter\n")

    assert [memory.text for memory in Document.read(Path("a.md"), None).memories] == ["deep", "after"]


def test_manifests_nested_beyond_reason_prove_nothing_and_stop_nothing(repo):
    repo.commit(
        {
            "CLAUDE.md": "- Run `task build`.\n- Run `npm run build`.\n- Run `uv run build`.\n- We use Python 3.11.\n",
            "Taskfile.yml": "tasks: " + "{a: " * 5000,
            "package.json": "[" * 100_000,
            "pyproject.toml": "a." * 100_000 + "a = 1",
        }
    )

    assert capped("check")[0] == 0


@pytest.mark.parametrize("value", ["a = " + "[" * 100_000, "a." * 100_000 + "a = 1"], ids=["lists", "dotted key"])
def test_deeply_nested_settings_are_refused(repo, value):
    repo.commit({"CLAUDE.md": "Text\n", "memtend.toml": value})

    code, output = capped("check")

    assert (code, "nested more than 100 levels deep" in output) == (2, True)


@pytest.mark.parametrize(("parse", "prefix", "depth"), [(parse_json, "", 100), (parse_toml, "a = ", 99)])
def test_nesting_is_taken_up_to_the_limit_and_no_further(parse, prefix, depth):
    assert parse(prefix + "[" * depth + "]" * depth)
    with pytest.raises(ValueError, match="nested more than 100"):
        parse(prefix + "[" * (depth + 1) + "]" * (depth + 1))


def test_answers_to_score_that_are_too_deep_or_too_large_are_refused():
    Path("deep.jsonl").write_text("[" * 100_000)
    with Path("large.jsonl").open("wb") as file:
        file.truncate(1024 * MEBIBYTE)

    assert "nested more than 100 levels deep" in capped("score", "deep.jsonl")[1]
    assert "larger than 128 MiB" in capped("score", "large.jsonl")[1]


def test_a_matrix_with_too_many_cells_or_items_is_refused_before_any_is_made():
    Path("items.txt").write_text("".join(f"key {n}: {n}\n" for n in range(5001)))
    complaints = {
        "trials = 1000000000": "the most is 100,000",
        f"trials = {10**30}": "`trials`: Input should be less than",
        "trials = 1000\nitem_counts = 5000": "items, and the most is 2,000,000",
        'item_sets = "items.txt"': "it needs from 1 to 5,000",
    }
    for number, keys in enumerate(complaints):
        Path(f"{number}.toml").write_text(f"{keys}\n{ENDPOINT}")
    plan_each = """
from memtend.audit.plan import make_plan
from memtend.errors import UsageError
for file in sorted(Path().glob("*.toml")):
    try:
        make_plan(file, {})
    except UsageError as error:
        print(error)
"""

    output = capped(code=plan_each)[1]

    assert [complaint for complaint in complaints.values() if complaint not in output] == []


def test_a_models_reply_that_is_too_large_is_refused():
    ask = "from memtend.clients.llm import *; chat(Endpoint(sys.argv[1], 'a', ''), [], max_tokens=1)"

    with ScriptedEndpoint(lambda _: completion("x" * 5 * MEBIBYTE)) as server:
        assert "sent a reply of more than 4 MiB" in capped(server.base, code=ask)[1]


def test_a_command_that_never_stops_replying_is_stopped():
    ask = """
from threading import Event
from memtend.clients.command import Launch
Launch(".", {}, 60, 2**20).run("it", [sys.executable, "-c", "while True: print('a' * 80)"], "", Event())
"""

    assert "printed more than 1,048,576 bytes" in capped(code=ask)[1]
