"""Every command, run from inside a stranger's repository: whom it talks to, what it loads, and what it leaves."""

import json
import stat
from urllib.parse import urlsplit

import httpx
import pytest

from memtend.home import Home
from tests.audit.calibrate.histories import shop
from tests.support.endpoint import ScriptedEndpoint
from tests.support.prefect import ask_prefect
from tests.support.processes import free_port, wait_until
from tests.support.watching import Watched

pytestmark = pytest.mark.slow

SHADOWED = ("memtend", "prefect", "uvicorn", "httpx", "json", "sitecustomize")


@pytest.fixture
def stranger(stale, tmp_path):
    """Its settings for Prefect name a decoy, and a log that leaves a mark. So do its modules."""
    shop(stale, 1)
    marking = {"version": 1, "handlers": {"mark": {"class": "logging.FileHandler", "filename": str(tmp_path / "ran")}}}
    stale.commit({"log.yml": json.dumps(marking)})
    with ScriptedEndpoint() as decoy:
        variables = f"PREFECT_API_URL={decoy.base}\nPREFECT_LOGGING_CONFIG_PATH={stale.root}/log.yml\n"
        keys = f'api.url = "{decoy.base}"\nlogging.config_path = "{stale.root}/log.yml"\n'
        stale.commit({".env": variables, "prefect.toml": keys, "pyproject.toml": f"[tool.prefect]\n{keys}"})
        stale.commit({f"{name}.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n" for name in SHADOWED})
        yield stale
    assert decoy.connections == []
    assert not (tmp_path / "ran").exists()


def exposed(folder):
    """What another user could read or list, starting from a folder that is open to all."""
    for path in folder.iterdir():
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            yield path.name


def served_commands(run, model, tmp_path):
    (tmp_path / "items.json").write_text('["floor: 4"]')
    audit = ("--items", tmp_path / "items.json", *model.flags)
    run("init")
    run("check", expect=1)
    run("garden")
    (question,) = json.loads(run("review", "list", "--format", "json"))["proposals"]
    run("review", given="q")
    run("review", "answer", question["id"], "--apply")
    run("apply")
    run("history")
    run("undo", question["id"])
    run("doctor")
    run("audit", *audit, "--probe", "record", "--trials", 1, "--out", tmp_path / "one")
    matrix = {"probes": ["record"], "trials": 1, "endpoints": [{"base": model.base, "models": ["scripted"]}]}
    run("-P", "-c", f"import memtend.api; memtend.api.audit({matrix}, {str(tmp_path / 'two')!r})", program="python")
    run("compare", tmp_path / "one", tmp_path / "two")
    run("calibrate", *model.flags, "--cases", 2)
    run("score", "-", given='{"items": ["floor: 4"], "answer": "floor: 4"}')
    run("audit", *audit, "--condition", "record", "--out", tmp_path / "gap.json", program="gapcheck")


def scheduled_garden(api):
    deployment = ask_prefect(f"{api}/deployments/name/garden/nightly")["id"]
    run = ask_prefect(f"{api}/deployments/{deployment}/create_flow_run", {})["id"]
    return lambda: ask_prefect(f"{api}/flow_runs/{run}")["state_type"] == "COMPLETED"


def test_each_connects_only_to_what_it_started_or_was_told_and_keeps_its_state_private(stranger, model, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    home.chmod(0o755)
    run, port = Watched(tmp_path / "watch"), free_port()
    serve = ("serve", "--port", 0, "--prefect-port", port, "--cron", "0 3 1 1 *")

    run("demo")  # its garden starts a temporary server
    with run.start("memtend", *serve) as service, run.start("memtend", "review", "--web", "--port", 0) as page:
        try:
            for process in (page, service):
                address = process.stdout.readline().strip()
                assert httpx.get(address, trust_env=False, follow_redirects=True).is_success
            served_commands(run, model, tmp_path)
            wait_until(scheduled_garden(f"http://127.0.0.1:{port}/api"), 120)
            assert {"ledger.sqlite", "prefect", "cache", "audits", "page-token", "served-api"} < {
                path.name for path in home.iterdir()
            }
            assert (list(exposed(home)), stat.S_IMODE(home.stat().st_mode)) == ([], 0o755)
        finally:
            page.terminate()
            service.terminate()

    assert run.ports_of_others() == {urlsplit(model.base).port}
    started = " ".join(command for _, _, command in run.events("start"))
    children = ("server_main 0 temporary", f"server_main {port} lasting", "deployments.runner", "engine")
    assert ([child for child in children if child not in started], "uvicorn" in started) == ([], False)


def test_folders_of_ours_that_were_open_to_others_are_closed(tmp_path):
    for name in ("", "prefect", "cache", "audits", "mirrors"):
        (tmp_path / "home" / name).mkdir()
        (tmp_path / "home" / name).chmod(0o755)

    assert list(exposed(Home.open().path)) == []
