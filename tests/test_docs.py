"""The manual's links lead somewhere, and its examples run and print what it says."""

import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from memtend.audit.matrix import Matrix
from memtend.checks import runner
from memtend.cli import main
from memtend.compat import gapcheck
from memtend.settings import load_settings, user_file
from tests.audit.subjects import by_name, eager, honest
from tests.support.cli import commands, unparsed
from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import source

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
QUESTION = re.compile(r"^([0-9a-f]{6})  (CLAUDE\.md:\d+)$", re.MULTILINE)
VARYING = {
    r"\b[0-9a-f]{6,7}\b": "HASH",
    r"\d{4}-\d\d-\d\d(T\S+ by .*)?": "DATE",
}


def blocks(*languages, page=None):
    """Return the code blocks in these languages, from one page or from all."""
    text = TEXTS[page] if page else "\n".join(TEXTS.values())
    return [code for language, code in BLOCK.findall(text) if language in languages]


def anchors(text):
    titles = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", text))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def transcript(block):
    """Return each command of a console block, with the output that is shown below it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def comparable(output):
    """Return the lines without what differs between runs: hashes, dates, the user, and the order that ids give."""
    for pattern, placeholder in VARYING.items():
        output = re.sub(pattern, placeholder, output)
    return sorted(output.splitlines())


def shell(script):
    """Run a script, and return what it printed."""
    return subprocess.run(["bash", "-euc", script], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", TEXTS[name])):
        file = PAGES[name].parent / target if target else PAGES[name]
        assert file.exists(), target
        assert not anchor or anchor in anchors(file.read_text(encoding="utf-8")), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {name for name in PAGES if f"docs/{name}" not in TEXTS["README.md"]} == {"README.md"}


@pytest.mark.parametrize("name", PAGES)
def test_every_test_and_benchmark_that_a_page_names_exists(name):
    paths = re.findall(r"(?<![\w/.])(?:tests|benchmarks|\.ci)/[\w/.-]*\w", TEXTS[name])
    for module in re.findall(r"-m benchmarks\.(\w+)", TEXTS[name]):
        paths.append(f"benchmarks/{module}.py")

    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_reference_names_every_command():
    assert [name for name in main.commands if f"`memtend {name}`" not in TEXTS["reference.md"]] == []


def examples():
    """Return every command line that the manual or `--help` shows."""
    helps = [command.help for _, command in commands()[1:]]
    text = "\n".join(blocks("sh", "console") + helps)
    return sorted(set(re.findall(r"(?m)^ *(?:\$ )?((?:memtend|gapcheck) [^>|\n]*)", text)))


@pytest.mark.parametrize("line", examples())
def test_every_example_of_a_command_is_parsed(line):
    program, *words = shlex.split(line, comments=True)

    assert unparsed(main if program == "memtend" else gapcheck.main, words) == []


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


def test_the_library_examples_run_and_give_what_their_comments_say(prefect_server, repo):
    repo.commit({"db.py": source("db"), "CLAUDE.md": "See `db.py`.\n"})
    repo.move("db.py", "store.py")
    names = {}
    with ScriptedEndpoint(honest) as server:
        for code in blocks("python", page="library.md"):
            code = code.replace("localhost:11434", server.base).replace("/srv/shop", str(repo.root))
            exec(code, names)
            results = re.findall(r"(?m)^(.*?)  # (.*)$", code)
            assert results
            for expression, value in results:
                assert eval(expression, names) == eval(value)


def test_the_example_of_a_test_passes(repo, memtend):
    (code,) = blocks("python", page="contributing.md")
    names = {}
    exec(code, names)

    names["test_a_moved_file_is_stale"](repo, memtend)


def test_the_quick_start_prints_what_it_shows(memtend, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    page = TEXTS["quickstart.md"]
    places = dict(QUESTION.findall(page))  # the page's id of each question, and where its memory is
    real_ids = {}

    for language, code in BLOCK.findall(page):
        if language == "sh":
            monkeypatch.chdir(shell(f"{code}pwd").strip())
            continue
        for command, shown in transcript(code):
            program, *words = shlex.split(command)
            if program == "memtend":
                words = [real_ids[places[word]] if word in places else word for word in words]
                keys = "".join(re.findall(r"\[\w\]\w+: (\w\n)", shown))
                printed = memtend(*words, keys=keys, expect=1 if "To mend them" in shown else 0).stdout
                real_ids |= {place: real_id for real_id, place in QUESTION.findall(printed)}
                assert comparable(printed) == comparable(shown), command
            else:
                assert shell(command) == shown, command

    assert real_ids.keys() == {"CLAUDE.md:3", "CLAUDE.md:4", "CLAUDE.md:5"}


def test_the_audit_page_shows_what_an_audit_prints(memtend):
    ((command, shown),) = transcript(blocks("console", page="audit.md")[0])
    with ScriptedEndpoint(by_name(honest=honest, eager=eager)) as server:
        _, *words = shlex.split(command.replace("http://localhost:11434/v1", server.base))

        printed = memtend(*words).stdout

    costs = re.compile(r"~\d+ +[\d.]+ s$", re.MULTILINE)  # which differ from run to run
    assert costs.sub("", printed).startswith(costs.sub("", shown))


def test_the_scoring_page_shows_what_score_prints(memtend):
    for command, shown in transcript(blocks("console", page="scoring.md")[0]):
        _, line, _, _, *words = shlex.split(command)

        assert memtend(*words, keys=line).stdout == shown


def test_the_readme_shows_what_check_prints(repo, memtend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "# Shop\n\nQueries are in `src/db.py`.\n"})
    moved = repo.move("src/db.py", "src/storage/db.py")
    shown = dict(transcript(blocks("console", page="README.md")[0]))["memtend check"]

    assert memtend("check", expect=1).stdout.replace(moved[:7], "3f9c2ab").startswith(shown)


def test_the_architecture_page_names_only_what_is_in_the_file_that_it_gives():
    page = " ".join(TEXTS["architecture.md"].split())
    places = re.findall(r"`([\w.]+)` in `([\w/]+\.py)`", page)
    missing = []
    for name, file in places:
        defined = re.findall(r"(?m)^\s*(?:def |class |)(\w+)(?:[(:]| =)", (ROOT / file).read_text(encoding="utf-8"))
        if not set(name.split(".")) <= set(defined):
            missing.append((name, file))

    assert len(places) > 20
    assert missing == []
    files = set(re.findall(r"`(\w+/[\w/]+\.py)`", page)) - {"src/db.py", "src/storage/db.py"}
    assert [file for file in files if not (ROOT / file).exists()] == []


def test_the_architecture_pages_checker_finds_what_its_example_says(repo, memtend, monkeypatch):
    (code,) = blocks("python", page="architecture.md")
    names = {}
    exec(code, names)
    every_kind = (*runner.checkers(), names["OwnerChecker"]())
    monkeypatch.setattr(runner, "checkers", lambda *_: every_kind)
    notes = "Ask @alice about payouts.\n\nAsk @bob about tax.\n"
    repo.commit({"CODEOWNERS": "* @alice @bob\n", "CLAUDE.md": notes}, days_ago=2)
    dropped = repo.commit({"CODEOWNERS": "* @bob\n"}, days_ago=1)
    repo.commit({"AGENTS.md": "@alice was removed as an owner.\n"})

    (finding,) = memtend.findings()

    assert (finding["line"], finding["detail"]) == (1, f"dropped from CODEOWNERS in {dropped[:7]}")
