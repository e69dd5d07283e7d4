"""What people type and import. Anything may be added; nothing that was released may go or change."""

import re
import socket
import tomllib

import pytest
import tomli_w
import yaml

from tests.released import interface, samples, scenes
from tests.released.samples import RELEASE, commits_with


@pytest.mark.parametrize("commit", commits_with("commands.json"))
def test_every_command_and_flag_takes_what_it_took(commit):
    released, today = samples.read_json(commit, "commands.json"), interface.describe_commands()

    assert [words for words in released if words not in today] == []
    for words, facts in released.items():
        assert set(facts.pop("choices", ())) <= set(today[words].get("choices", ())), words
        was_required = facts.pop("required", False)
        assert was_required or "required" not in today[words], words
        assert samples.cut_to(facts, today[words]) == facts, words


@pytest.mark.parametrize("commit", commits_with("commands.json"))
def test_no_released_command_requires_anything_new(commit):
    released = samples.read_json(commit, "commands.json")
    required = [words for words, facts in interface.describe_commands().items() if facts.get("required")]
    of_released_commands = [words for words in required if re.split(" [-<]", words)[0] in released]

    assert "memtend undo <argument 1>" in of_released_commands
    assert [words for words in of_released_commands if words not in released] == []


@pytest.mark.parametrize("flag", ["-dry-run", "-no-judge", "-json", "--json", "-json=true", "-dry-run=false"])
def test_memory_gardener_takes_its_flags(flag, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["memory-gardener", flag, "-version"])

    with pytest.raises(SystemExit) as end:
        interface.script("memory-gardener")()

    assert end.value.code == 0
    assert re.match(r"\d+\.\d+", capsys.readouterr().out)


@pytest.mark.parametrize(("name", "released"), samples.read_json(RELEASE, "python-names.json").items())
def test_a_public_name_can_be_called_as_it_was(name, released, request):
    if name.startswith("memtend.flows."):
        request.getfixturevalue("prefect_server")  # Prefect reads its settings once, when it is imported
    today = interface.parameters_of(name)

    assert today[: len(released)] == released
    assert [added for added in today[len(released) :] if "=" not in added] == []


def test_a_score_has_its_attributes():
    score = interface.resolve("memtend.api:score")(["locker: 12"], "Your locker is 21.")

    assert isinstance(score, interface.resolve("memtend.api:Score"))
    assert (score.per_item, score.fabricated, score.abstained) == (["distorted"], 0, False)
    assert score.confabulated
    assert score.to_json()["per_item"] == ["distorted"]


def test_bad_input_raises_the_public_errors():
    with pytest.raises(interface.resolve("memtend.api:UsageError")) as raised:
        interface.resolve("memtend.api:load_results")("no-such-run")

    assert isinstance(raised.value, interface.resolve("memtend.api:MemtendError"))


def test_the_scripts_stores_and_extras_are_still_installed():
    released, project = samples.read_json(RELEASE, "packaging.json"), interface.project()

    for name in released["scripts"]:
        assert callable(interface.script(name))
    for name in released["stores"]:
        assert callable(interface.resolve(project["entry-points"]["memtend.stores"][name]).records)
    assert set(released["extras"]) <= set(project["optional-dependencies"])


def test_the_pre_commit_hook_keeps_its_id():
    hooks = yaml.safe_load((interface.PROJECT / ".pre-commit-hooks.yaml").read_text("utf-8"))

    assert "memtend" in [hook["id"] for hook in hooks]


@pytest.mark.parametrize("name", ["garden", "audit", "calibrate"])
def test_a_flow_keeps_the_name_that_prefect_files_its_runs_under(name, prefect_server):
    assert interface.resolve(f"memtend.flows.{name}:{name}").name == name


def test_the_garden_flow_can_be_called_as_the_manual_showed(shop, prefect_server):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: prefect_server}):
        report = interface.resolve("memtend.flows.garden:garden")([str(shop.root)], dry_run=True)

    assert report.to_json()["proposed"] == 6


def test_the_nightly_deployment_keeps_its_module_and_name(shop, prefect_server):
    deployment = interface.resolve("memtend.deployments.nightly:nightly")([str(shop.root)])

    assert (deployment.flow_name, deployment.name) == ("garden", "nightly")
    assert deployment.parameters["paths"] == [str(shop.root)]


@pytest.fixture
def settings():
    """Every key that the release's `memtend init` wrote as a comment. Its example addresses become one of ours."""
    lines = re.findall(r"^# (\w+ = .*|\[[\w.]+\])$", samples.read(RELEASE, "memtend.toml"), re.MULTILINE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours = f"127.0.0.1:{listener.getsockname()[1]}"
        text = "\n".join(lines).replace("git@git.corp.example:", "https://git.corp.example/")
        yield tomllib.loads(re.sub(r"\w+\.corp\.example|10\.0\.0\.\d+:\d+|localhost:\d+", ours, text))


def test_every_released_setting_is_accepted(memtend, repo, settings):
    repo.commit({"CLAUDE.md": "# Shop\n"})
    assert len(settings) == 25
    scenes.configure(**settings)

    memtend("check", "--no-baseline")

    scenes.configure(**settings, never_a_key=1)
    assert "never_a_key" in memtend("check", expect=2).stderr  # so the file was read


def test_a_repository_may_set_what_it_could(memtend, repo, settings):
    own = {key: settings[key] for key in ("include", "exclude", "baseline", "not_yet_days")}
    repo.commit({"CLAUDE.md": "# Shop\n", "memtend.toml": tomli_w.dumps(own)})

    memtend("check", "--no-baseline")


def test_settings_are_still_read_from_variables(memtend, shop, monkeypatch, tmp_path):
    (tmp_path / "other.toml").write_text('exclude = ["CLAUDE.md"]')
    shop.commit({"AGENTS.md": scenes.notes_file([scenes.NOTES["db"]])})
    monkeypatch.setenv("MEMTEND_CONFIG", str(tmp_path / "other.toml"))
    monkeypatch.setenv("MEMTEND_BASELINE", "accepted.jsonl")

    memtend("check", "--write-baseline")

    assert "AGENTS.md" in shop.read("accepted.jsonl")
    assert "CLAUDE.md" not in shop.read("accepted.jsonl")
