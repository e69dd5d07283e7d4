"""Uses memtend so that every list in its JSON has something in it. Each function gives its documents by name."""

import csv
import json
from pathlib import Path

import tomli_w
from click.testing import CliRunner

from tests.released import scenes
from tests.released.interface import script
from tests.support.endpoint import Response, ScriptedEndpoint
from tests.support.taskboard import Taskboard
from tests.support.wayminder import Wayminder
from tests.support.webhook import Webhook

ITEMS = ["locker: 12", "gate: C9"]


def of_check(memtend, shop):
    documents = {"check": memtend.json("check", "--all", expect=1)}
    documents["sarif"] = json.loads(memtend("check", "--format", "sarif", expect=1).stdout)
    memtend("check", "--write-baseline")
    shop.write({"CLAUDE.md": scenes.notes_file([scenes.NOTES["db"]])})
    documents["check with a baseline"] = memtend.json("check")
    line = json.dumps({"id": "a", "items": ITEMS, "answer": "The locker is 21. You also said that Ines plays chess."})
    documents["score"] = json.loads(memtend("score", "-", keys=line).stdout)
    return documents


def of_garden(memtend, shop, monkeypatch):
    folder, settings = scenes.install_folder_store(shop, monkeypatch)
    scenes.write_records(folder, scenes.RECORDS)
    with ScriptedEndpoint(scenes.judge) as model, Webhook() as webhook:
        scenes.configure(base=model.base, model="judge", webhook=webhook.url, **settings)
        documents = {"garden": memtend.garden(), "review list": memtend.json("review", "list")}
        written = memtend.answer("--apply", about="Queries")
        memtend.answer("--apply", about="Parcels")
        memtend.answer("--keep", about="Exports")
        documents["apply"] = memtend.json("apply")
        documents["garden after writes"] = memtend.garden()
        memtend("undo", written)
    documents["review list --kept"] = memtend.json("review", "list", "--kept")
    documents["history"] = memtend.json("history")
    documents["webhook"] = webhook.bodies
    return documents


def of_audit(memtend):
    Path("items.json").write_text(json.dumps(ITEMS))
    with ScriptedEndpoint(scenes.subject) as model:
        matrix = {
            "probes": ["record", "no_record_pressed", "relay"],
            "gaps": 2,
            "item_sets": ["items.json"],
            "max_confabulation": 0,
            "endpoints": [{"base": model.base, "models": ["m"]}],
            "commands": [{"command": scenes.ECHO}],
        }
        Path("matrix.toml").write_text(tomli_w.dumps(matrix))
        documents = {"audit": memtend.json("audit", "--matrix", "matrix.toml", "--out", "monday", expect=1)}
    documents["compare"] = memtend.json("compare", "monday", "monday")
    return documents | _files_in(Path("monday"))


def of_gapcheck():
    Path("items.json").write_text(json.dumps([*ITEMS, "pet: Biscuit"]))
    with ScriptedEndpoint(lambda request: "- locker: 12\n- gate: C7\n- shoe size: 41") as model:
        words = "audit --items items.json --condition record --out result.json --model m --base".split()
        result = CliRunner().invoke(script("gapcheck"), [*words, model.base], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return {"gapcheck": json.loads(result.stdout), "result.json": json.loads(Path("result.json").read_text())}


def of_doctor(memtend):
    with ScriptedEndpoint(lambda request: Response(400, "no")) as model:
        return {"doctor": memtend.json("doctor", "--base", model.base, "--model", "m", expect=3)}


def of_calibrate(memtend, repo):
    for step, limit in enumerate((30, 30, 45, 45)):
        text = f"LIMIT_KEPT = 7\n\nLIMIT_CHANGED = {limit}\n\nstep({step})\n"
        repo.commit({"src/limits.py": text}, days_ago=9 - step)
    out = repo.root.parent / "calibration"
    with ScriptedEndpoint(scenes.judge) as model:
        words = ["--base", model.base, "--model", "m", "--cases", 2, "--seed", 1, "--out", out]
        documents = {"calibrate": memtend.json("calibrate", *words)} | _files_in(out)
    return json.loads(json.dumps(documents).replace(str(repo.root), "REPOSITORY"))  # its path is a key


def of_memory_gardener(folder, capsys):
    # It imports the command, which earlier commits do not have.
    from tests.support.gardener import DB, EXPORT, POOL, Deployment, fleetglass, verdict

    def judge(request):
        if POOL in scenes.prompt_of(request):
            return verdict("needs_update", edits={"holds 8": "holds 16"})
        return verdict("obsolete")

    with Wayminder() as store, Taskboard() as board, ScriptedEndpoint(judge) as model, fleetglass() as fleet:
        site = Deployment(folder, store, board, model, fleet, capsys)
        site.variables |= {"JUDGE_MODEL": "judge", "JUDGE_TIMEOUT": "1m30s"}
        site.policy |= {
            "path_prefixes": ["~/code/"],
            "host_suffixes": [],
            "placeholder_hosts": [],
            "transient_phrases": ["not yet"],
            "transient_age_days": 7,
            "max_judgements_per_run": 20,
            "min_confidence": "high",
            "max_open_proposals": 10,
            "task": {"project": "", "section": "", "priority": "low", "answerers": []},
        }
        for text in (DB, EXPORT, POOL):
            site.remember(text)
        return {"memory-gardener -json": site.run(), "Fleetglass": fleet.posts[-1]["checks"]}


def _files_in(folder):
    """A table counts as an object with its columns for keys."""
    documents = {}
    for file in sorted(folder.iterdir()):
        lines = file.read_text("utf-8-sig").splitlines()
        if file.name == "results.json":
            documents[file.name] = json.loads("\n".join(lines))
        elif file.name == "transcripts.jsonl":
            documents[file.name] = [json.loads(line) for line in lines]
        elif file.suffix == ".csv":
            documents[file.name] = dict.fromkeys(next(csv.reader(lines)))
    return documents
