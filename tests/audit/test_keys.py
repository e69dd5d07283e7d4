"""A key in a command or an address is used, and saved nowhere."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from memtend.clients.keys import keys_in, without_keys
from tests.audit.subjects import honest
from tests.support.endpoint import ScriptedEndpoint

KEY = "quietmeadowlark"  # nothing in its shape says that it is one
# It repeats its arguments: in its reply once the file `up` exists, and until then in its error.
AGENT = """\
import os, sys
print(*sys.argv[1:], file=open("seen", "a"))
print("I was given", sys.argv[-1]) if os.path.exists("up") else sys.exit("refused " + sys.argv[-1])
"""


@pytest.fixture
def agent():
    Path("agent.py").write_text(AGENT)
    return shlex.join([sys.executable, "-S", "agent.py"])


def files_with_the_key():
    folders = (Path(os.environ["MEMTEND_HOME"]), Path(os.environ["PREFECT_HOME"]), Path("results"))
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "form",
    [
        "agent --api-key {} ask",
        "agent --api-key={} ask",
        "llm --key '{}' -m local",
        "agent --password {}",
        "agent --auth-token {} && true",
        "OPENAI_API_KEY={} agent",
        'env GROQ_KEY="{}" agent',
        "curl -H 'Authorization: Bearer {}' localhost",
        'curl -H "x-api-key: {}" localhost',
        """curl -d '{{"api_key": "{}"}}' localhost""",
        "curl -u admin:{} localhost",
        "curl https://me:{}@localhost/ask",
        "curl 'https://localhost/ask?key={}&n=1'",
    ],
)
def test_the_key_is_masked_and_nothing_else(form):
    assert (without_keys(form.format(KEY)), keys_in(form.format(KEY))) == (form.format("[masked]"), [KEY])


@pytest.mark.parametrize(
    "command",
    ["llm -o max_tokens 20 --max-tokens 9", 'agent --key "$KEY"', "agent --key-file k --auth --v", "a --key ~/a.pem"],
)
def test_a_command_with_no_key_is_saved_whole(command):
    assert without_keys(command) == command


def test_a_variable_that_the_users_shell_expanded_is_known_by_its_value(monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", KEY)

    assert without_keys(f"agent -k {KEY}") == "agent -k [masked]"


def test_a_key_in_a_flag_is_saved_nowhere_and_resuming_asks_for_it(memtend, agent):
    def flags(words):
        return "--command", f"{agent} {words}", "--reset", f"true --token {KEY}", "--probe", "no_record"

    first = memtend("audit", *flags(f"--api-key {KEY}"), "--out", "results", "--format", "json", expect=3)
    report = json.loads(first.stdout)
    resume = ("audit", "--resume", report["run"])
    Path("up").touch()

    assert report["problems"][0].endswith("refused [masked]")
    assert f"this same command and --resume {report['run']}" in first.stderr
    assert "repeat the first command with --resume" in memtend(*resume, expect=2).stderr
    assert "other settings" in memtend(*resume, *flags(f"--fast --api-key {KEY}"), expect=2).stderr
    resumed = memtend(*resume, *flags(f"--api-key {KEY}new"))

    assert Path("seen").read_text().splitlines() == [f"--api-key {KEY}", *[f"--api-key {KEY}new"] * 2]
    assert "I was given [masked]" in Path("results/report.html").read_text(encoding="utf-8")
    assert (KEY in first.output + resumed.output, files_with_the_key()) == (False, [])


def test_a_matrix_gives_its_keys_again_when_the_run_is_resumed(memtend, agent):
    with ScriptedEndpoint(honest) as server:  # it answers 404 to a query, and the error names the address
        matrix = f"""
            probes = "no_record"
            endpoints = [{{ base = "{server.base}?code={KEY}", models = "m" }}]
            commands = [{{ command = "{agent} --token {KEY}" }}]"""
        Path("matrix.toml").write_text(matrix)
        report = memtend.json("audit", "--matrix", "matrix.toml", "--trials", 2, expect=3)
        assert "?code=[masked] answered 404" in report["problems"][0]
        Path("up").touch()

        Path("matrix.toml").write_text(matrix.replace("--token", "--fast --token"))
        assert "matrix.toml is gone or has other" in memtend("audit", "--resume", report["run"], expect=2).stderr
        Path("matrix.toml").write_text(matrix)
        resumed = memtend.json("audit", "--resume", report["run"], expect=3)

    assert [row["errors"] for row in resumed["summary"]] == [2, 0]
    assert (set(Path("seen").read_text().splitlines()), files_with_the_key()) == ({f"--token {KEY}"}, [])


def test_a_refusal_does_not_quote_the_key(memtend):
    assert "cannot run `API_KEY=[masked]`" in memtend("audit", "--command", f"API_KEY={KEY} agent", expect=2).stderr
