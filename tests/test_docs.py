"""The manual's links lead somewhere, and its examples are ones that the product takes."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest
import yaml

from memtend.audit.matrix import Matrix
from memtend.cli import main
from memtend.compat import gapcheck
from memtend.settings import load_settings, user_file
from tests.audit.subjects import honest
from tests.support.cli import commands
from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import source

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


def blocks(*languages, page=None):
    texts = [TEXTS[page]] if page else TEXTS.values()
    found = (block for text in texts for block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    return [code for language, code in found if language in languages]


def anchors(text):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", TEXTS[name])):
        file = PAGES[name].parent / target if target else PAGES[name]
        assert file.exists(), target
        assert not anchor or anchor in anchors(file.read_text(encoding="utf-8")), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {name for name in PAGES if f"docs/{name}" not in TEXTS["README.md"]} == {"README.md"}


def examples():
    texts = [*blocks("sh", "console"), *(command.help for _, command in commands()[1:])]
    lines = (re.match(r"\s*(?:\$ )?((?:memtend|gapcheck) [^>|]*)", line) for text in texts for line in text.split("\n"))
    return sorted({line[1] for line in lines if line})


@pytest.mark.parametrize("line", examples())
def test_every_example_of_a_command_is_parsed(line):
    program, *words = shlex.split(line, comments=True)
    command = main if program == "memtend" else gapcheck.main
    while isinstance(command, click.Group) and words and words[0] in command.commands:
        command = command.commands[words.pop(0)]

    assert not (isinstance(command, click.Group) and words and not words[0].startswith("-"))
    assert command.make_context(program, words).args == []


@pytest.mark.parametrize("text", blocks("toml"))
def test_every_example_of_settings_or_a_matrix_is_valid(text):
    keys = tomllib.loads(text)
    if {"endpoints", "commands"} & keys.keys():
        assert Matrix(**keys).probes
    elif "project" not in keys:
        user_file().parent.mkdir(parents=True)
        user_file().write_text(text)
        assert all(getattr(load_settings({}), key) is not None for key in keys)


def test_the_examples_of_json_and_yaml_are_well_formed():
    assert all(map(json.loads, blocks("json")))
    assert all(map(yaml.safe_load, blocks("yaml")))


@pytest.mark.parametrize("page", ["library.md", "scoring.md"])
def test_the_python_examples_run_and_give_what_their_comments_say(page, prefect_server, repo):
    repo.commit({"db.py": source("db"), "CLAUDE.md": "See `db.py`.\n"})
    repo.move("db.py", "store.py")
    names = {}
    with ScriptedEndpoint(honest) as server:
        for code in blocks("python", page=page):
            code = code.replace("localhost:11434", server.base).replace("/srv/shop", str(repo.root))
            exec(code, names)
            for expression, value in re.findall(r"(?m)^(.*?)  # (\[.*?\]|'.*?'|\d+)(?:;|$)", code):
                assert eval(expression, names) == eval(value)
    assert names


def test_the_readme_shows_what_check_prints(repo, memtend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "# Shop\n\nQueries are in `src/db.py`.\n"})
    moved = repo.move("src/db.py", "src/storage/db.py")

    assert (
        memtend("check", expect=1).stdout.replace(moved[:7], "3f9c2ab").splitlines()[:2]
        == (blocks("console", page="README.md")[0].split("$ memtend check\n")[1].splitlines()[:2])
    )
