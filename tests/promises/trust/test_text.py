"""Names that look like options, pathspecs, escapes or further lines stay names."""

import json
from urllib.parse import unquote

import pytest

from tests.support.repository import source

FOLDERS = ["--output=x", ":(exclude)a", "::error::b", "c\n::error::d", "e\x1b[2J\rf", "*"]


@pytest.fixture
def odd(repo):
    repo.commit({f"{folder}/CLAUDE.md": "Old.\n" for folder in FOLDERS} | {"src/db.py": source("db")}, days_ago=9)
    repo.commit({f"{folder}/CLAUDE.md": "See `src/db.py`.\n" for folder in FOLDERS}, days_ago=8)
    repo.commit({"src/db.py": None}, "Drop \x1b[2J it")
    return repo


def is_harmless(text):
    return not ({"\x1b", "\r"} & set(text) or any(line.lstrip().startswith("::") for line in text.split("\n")))


def test_in_the_terminal_from_finding_to_history(odd, memtend):
    odd.write({"g\n::error::h/CLAUDE.md": b"\0"})
    shown = [memtend("check", "--all", expect=1), memtend("garden", expect=3), memtend("review", "list")]
    shown.append(memtend("review", keys="q"))
    for question in memtend.questions():
        shown.append(memtend("review", "answer", question["id"], "--text", "Mended."))
    shown += [memtend("apply"), memtend("history")]

    assert [result.output for result in shown if not is_harmless(result.output)] == []
    assert {odd.read(f"{folder}/CLAUDE.md") for folder in FOLDERS} == {"Mended.\n"}


def test_in_annotations_and_sarif(odd, memtend):
    *annotations, _ = memtend("check", "--format", "github", expect=1).output.splitlines()
    results = json.loads(memtend("check", "--format", "sarif", expect=1).stdout)["runs"][0]["results"]

    assert [(line[:13], line.count("::"), line.isprintable()) for line in annotations] == [
        ("::error file=", 2, True)
    ] * 6
    uris = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results]
    assert sorted(map(unquote, uris)) == sorted(f"{folder}/CLAUDE.md" for folder in FOLDERS)
    assert not any(":" in uri for uri in uris)


@pytest.mark.parametrize("folder", ["--output=x", ":(exclude)a", ":"])
def test_in_gits_arguments(repo, memtend, model, folder):
    notes = f"- The pool is in `pool.py`.\n- See `gone.py`, `{folder}/never.py` and `-O/x.py`.\n"
    repo.commit(
        {f"{folder}/CLAUDE.md": notes, f"{folder}/pool.py": "SIZE = 8\n", f"{folder}/gone.py": "x"}, days_ago=40
    )
    (repo.root / folder / "gone.py").unlink()
    repo.commit({f"{folder}/pool.py": "SIZE = 16\n"})

    assert memtend.garden(repo.root / folder, *model.flags)["judged"] == 2
    assert "+SIZE = 16" in json.dumps(model.requests)
    assert repo.git("status", "--porcelain", "--ignored") == ""
