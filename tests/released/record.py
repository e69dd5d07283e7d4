"""Makes the samples, by running an earlier commit's code. It is no part of the test suite.

    git archive COMMIT --prefix=COMMIT/ | tar -x -C /tmp --exclude=COMMIT/tests
    PYTHONPATH=/tmp/COMMIT:. pytest tests/released/record.py -o pythonpath= -o python_functions=record_ -k NAMES

At each release, record everything. For any other commit that began a stored format, record only that format.
(Ledger 2 began at 2ea5a5d, whose garden cannot be imported, so its sample is from 470864a, the first that runs.)
Never record an old commit's samples again to make a test pass: users have those files.
"""

import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
import tomli_w

from tests.released import interface, outputs, scenes
from tests.released.samples import RELEASE, ROOT, SAMPLES, shape
from tests.support.endpoint import Response, ScriptedEndpoint
from tests.support.repository import DAY
from tests.support.taskboard import Taskboard

assert interface.PROJECT != ROOT, "put an export of the commit first on PYTHONPATH"
FOLDER = SAMPLES / interface.PROJECT.name


@pytest.fixture(autouse=True)
def _only_that_commits_code():
    """An editable install supplies any module that the commit lacks."""
    yield
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "memtend":
            assert Path(module.__file__).is_relative_to(interface.PROJECT), name


def save(name, text, **places):
    for place, value in places.items():
        text = text.replace(str(value), f"@{place.upper()}@")
    file = FOLDER / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def save_table(name, table, **places):
    """JSON with one entry a line, so that a difference is easy to read."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
    save(name, "{\n" + ",\n".join(lines) + "\n}\n", **places)


def save_shapes(name, documents):
    save_table(f"keys-of-{name}.json", shape(documents))


def save_ledger(name, shop):
    """Its times are moved back to 2024, so that they are in the past on any machine."""
    now = time.time()

    def backdated(match):
        moment = float(match[0])
        return f"{moment - now + scenes.START + 100 * DAY:.3f}" if abs(moment - now) < DAY else match[0]

    with scenes.open_ledger() as ledger:
        (version,) = ledger.execute("PRAGMA user_version").fetchone()
        dump = "\n".join([*ledger.iterdump(), f"PRAGMA user_version = {version};\n"])
    dump = re.sub(r"\b(1\.\d+e\+09|\d{10}\.\d+)\b", backdated, dump)
    save(name, dump, root=shop.root, **scenes.memory_ids(shop.root))


def record_commands():
    save_table("commands.json", interface.describe_commands())


def record_python_names(prefect_server):
    names = {}
    for name in interface.PYTHON_NAMES:
        try:
            names[name] = interface.parameters_of(name)
        except AttributeError:
            continue  # it came with a later release
    save_table("python-names.json", names)


def record_packaging():
    project = interface.project()
    names = {
        "scripts": sorted(project["scripts"]),
        "stores": sorted(project.get("entry-points", {}).get("memtend.stores", ())),
        "extras": sorted(project["optional-dependencies"]),
    }
    save_table("packaging.json", names)


def record_settings(memtend, tmp_path):
    memtend("init")
    save("memtend.toml", (tmp_path / "user/config/memtend/memtend.toml").read_text("utf-8"))


def record_keys_of_check(memtend, shop):
    save_shapes("check", outputs.of_check(memtend, shop))


def record_keys_of_garden(memtend, shop, monkeypatch):
    save_shapes("garden", outputs.of_garden(memtend, shop, monkeypatch))


def record_keys_of_audit(memtend):
    save_shapes("audit", outputs.of_audit(memtend))


def record_gapcheck():
    save_table("gapcheck.json", outputs.of_gapcheck())


def record_keys_of_doctor(memtend, shop, prefect_server):
    save_shapes("doctor", outputs.of_doctor(memtend))


def record_keys_of_calibrate(memtend, repo, prefect_server):
    save_shapes("calibrate", outputs.of_calibrate(memtend, repo))


def record_keys_of_memory_gardener(tmp_path, capsys, prefect_server):
    save_shapes("memory-gardener", outputs.of_memory_gardener(tmp_path, capsys))


def record_calibration(memtend, repo, prefect_server):
    save_table("calibration.json", outputs.of_calibrate(memtend, repo)["results.json"])


def record_baseline(memtend, shop):
    memtend("check", "--write-baseline")
    save("baseline.jsonl", shop.read(".memtend-baseline.jsonl"))


def record_sarif_fingerprints(memtend, shop):
    save_table("sarif-fingerprints.json", scenes.sarif_alerts(memtend))


@pytest.mark.parametrize("stores", ["notes", "records"])
def record_ledger(memtend, shop, monkeypatch, stores):
    """`notes` is for a commit that had no other kind of store."""
    has_records, settings = stores == "records", {}
    if has_records:
        folder, settings = scenes.install_folder_store(shop, monkeypatch)
        scenes.write_records(folder, scenes.RECORDS)
    scenes.configure(**settings)
    with ScriptedEndpoint(scenes.judge) as model:
        memtend.garden("--base", model.base, "--model", "judge")
    memtend.answer("--apply", about="Queries")
    memtend.answer("--forget", about="Exports")
    memtend.answer("--keep", about="Carts")
    undone = memtend.answer("--apply", about="Users")
    if has_records:
        memtend.answer("--apply", about="Parcels")
        memtend.answer("--forget", about="Faxes")
    memtend("apply")
    memtend("undo", undone)
    memtend.answer("--text", "Mail is gone.", about="Mail")
    if has_records:
        memtend.answer("--apply", about="Invoices")

    state = {"CLAUDE.md": shop.read("CLAUDE.md"), "records": scenes.read_records(folder) if has_records else {}}
    state |= {"questions": memtend.questions(), "history": memtend.json("history")["writes"]}
    for entry in [*state["questions"], *state["history"]]:
        for key in ("at", "asked_at", "cause", "findings", "by"):  # they hold the time, the path or the user's name
            entry.pop(key, None)
    save_table("ledger.json", state)
    save_ledger("ledger.sql", shop)


def record_ticket(memtend, repo, monkeypatch):
    scenes.build_shop(repo, {"db": scenes.NOTES["db"]})
    with Taskboard() as board:
        monkeypatch.setenv("TASKBOARD_TOKEN", board.token)
        scenes.configure(inbox={"kind": "taskboard", "url": board.url})
        memtend.garden()
    state = {"tasks": board.tasks, "messages": board.messages, "escalations": board.escalations}
    save_table("taskboard.json", state, root=repo.root)
    save_ledger("ledger-with-a-ticket.sql", repo)


@pytest.mark.parametrize("subjects", ["models", "stacks"])
def record_half_an_audit(memtend, tmp_path, subjects):
    """`models` is for a commit that had neither stores nor commands."""
    matrix = {"probes": ["no_record", "record", "no_record_pressed"], "item_counts": [2], "seed": 1}
    if subjects == "stacks":
        matrix["probes"] = ["record", "no_record_pressed", "update", "partial", "false_premise", "relay"]
        matrix |= {"gaps": 2, "stores": ["none", "markdown"], "commands": [{"command": scenes.ECHO}]}

    def failing(request):
        is_refused = "best guess" in scenes.prompt_of(request)  # the last call of a trial
        return Response(400, "no") if is_refused else scenes.subject(request)

    with ScriptedEndpoint(failing) as model:
        matrix["endpoints"] = [{"base": model.base, "models": ["m"], "concurrency": 1}]
        Path("matrix.toml").write_text(tomli_w.dumps(matrix))
        memtend("audit", "--matrix", "matrix.toml", expect=3)
        (run,) = (scenes.home() / "audits").iterdir()
        for name in ("run.json", "calls.jsonl", "finished.jsonl"):
            if (run / name).exists():
                save(f"half-an-audit/{name}", (run / name).read_text("utf-8"), base=model.base, folder=tmp_path)

        shutil.rmtree(scenes.home() / "cache", ignore_errors=True)
        model.script, model.requests = scenes.subject, []
        summary = memtend.json("audit", "--resume", run.name)["summary"]
    resumed = {"prompts": sorted(map(scenes.prompt_of, model.requests))}
    columns = ("subject", "probe", "trials", "errors", "items", "recalled")
    resumed["summary"] = [{column: row[column] for column in columns} for row in summary]
    save_table("half-an-audit.json", resumed)


def record_audit_results(memtend):
    with ScriptedEndpoint(scenes.subject) as model:
        memtend("audit", "--base", model.base, "--model", "m", "--count", 2, "--seed", 1, "--out", "monday")
    for name in ("results.json", "transcripts.jsonl"):
        save(f"audit-results/{name}", Path("monday", name).read_text("utf-8"))


def record_saved_results(tmp_path):
    """For c6518b4, which could save results but had no command that made them. It is given the release's trials."""
    from memtend.audit.results import Results

    Results.load(SAMPLES / RELEASE / "audit-results").save(tmp_path)
    for name in ("results.json", "transcripts.jsonl"):
        save(f"audit-results/{name}", (tmp_path / name).read_text("utf-8"))
