"""What someone who swaps the binary relies on."""

import json
import tomllib
from urllib.parse import urlsplit

import pytest

from memtend import __version__
from tests.support.endpoint import Response
from tests.support.gardener import DB, EXPORT, MOVED_DB, POOL, fleetglass, signals, verdict
from tests.support.processes import free_port
from tests.support.watching import Watched

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flags", [["-version"], ["--version"], ["-json=false", "-version=T", "--"]])
def test_flags_take_one_dash_or_two_and_a_value(site, flags):
    assert site.command(*flags).stdout == f"{__version__}\n"


@pytest.mark.parametrize("flags", [["-h"], ["--help"], ["-force"], ["-json=yes"], ["-json", "true", "-dry-run"]])
def test_help_or_a_bad_flag_exits_1_and_runs_nothing(site, flags):
    finished = site.command(*flags, expect=1)

    assert (finished.stdout, site.store.requests) == ("", [])
    assert "-no-judge" in finished.stderr


@pytest.mark.parametrize(
    ("variables", "policy", "named"),
    [
        ({"WAYMINDER_TOKEN": ""}, {}, "MEMORY_GARDENER_WAYMINDER_TOKEN"),
        ({"TASKBOARD_URL": ""}, {}, "MEMORY_GARDENER_TASKBOARD_URL"),
        ({"JUDGE_TIMEOUT": "90"}, {}, "1m30s"),
        ({"JUDGE_TIMEOUT": "-5m"}, {}, "1m30s"),
        ({}, None, "policy.json"),
        ({}, "{", "not valid JSON"),
        ({}, "[]", "JSON object"),
        ({}, {"host_suffix": []}, "did you mean `host_suffixes`"),
        ({}, {"task": {"owner": "x"}}, "task.owner"),
        ({}, {"min_confidence": "certain"}, "min_confidence"),
        ({}, {"max_open_proposals": "3"}, "max_open_proposals"),
        ({}, {"repos": [{"name": "a"}]}, "url"),
        ({}, {"repos": [{"name": "a", "url": "/a"}, {"name": "a", "url": "/b"}]}, "more than one"),
        ({}, {"task": {"priority": "soon"}}, "priority"),
    ],
)
def test_bad_configuration_exits_1_before_the_flow_starts(site, variables, policy, named):
    site.variables |= variables
    site.policy = policy

    finished = site.command(expect=1)

    assert named in json.loads(finished.stderr)["msg"]
    assert (finished.stdout, site.store.requests, site.statuses()) == ("", [], {"run": "fail"})
    assert not (site.home / "prefect").exists()


def test_the_variables_and_the_policy_become_private_settings_without_tokens(site):
    site.variables |= {"JUDGE_TIMEOUT": "1m30.5s500ms", "JUDGE_API_KEY": "judge-key"}
    site.policy = {
        "Max_Open_Proposals": 3,
        "max_judgements_per_run": -1,
        "transient_phrases": [],
        "placeholder_hosts": None,
        "min_confidence": "",
        "task": {"answerers": ["user:ana"]},
    }

    report = site.run()

    file = site.home / "memtend.toml"
    settings = tomllib.loads(file.read_text())
    expected = {"timeout_seconds": 91, "max_open_questions": 3, "max_judgements": 20, "not_yet_phrases": []}
    assert settings.items() >= expected.items()
    assert "placeholder_hosts" not in settings
    assert settings["inbox"].items() >= {"answerers": ["user:ana"], "session_key": "memory-gardener@box1"}.items()
    assert file.stat().st_mode & 0o777 == 0o600
    assert not any(token in file.read_text() for token in (site.store.token, site.board.token, "judge-key"))
    assert (report["memories"], report["findings"], site.statuses()) == (0, None, {"run": "ok", "staleness": "ok"})


def test_a_run_reports_logs_and_posts_as_the_original_does(site):
    site.variables["JUDGE_API_KEY"] = "judge-key"
    site.policy["max_judgements_per_run"] = 3
    answers = {"holds 8": verdict("needs_update", edits={"8": "16"}), "is Python": verdict("still_true")}
    site.model.script = lambda request: next(
        (answer for words, answer in answers.items() if words in request["messages"][1]["content"]), verdict("unsure")
    )
    db, pool = site.remember(DB, summary="Queries"), site.remember(POOL)
    site.remember("`src/pool.py` is Python.")
    site.remember(EXPORT)
    site.remember("Refunds are not yet supported.")
    site.remember("Be brief.", scope="global")

    finished = site.command("--json")

    report = json.loads(finished.stdout)
    findings = {finding["memory_id"]: finding for finding in report.pop("findings")}
    counts = {"memories": 6, "checkable": 5, "flagged": 5, "judged": 4, "still_true": 1, "unsure": 0, "proposed": 3}
    counts |= {"deferred": 1, "open_reviews": 3, "applied": 0, "by_scope": {"global": 1, "repo:shop": 5}}
    assert report == counts | {"judge_down": False}
    assert (findings[db]["summary"], findings[db]["verdict"]["replacement"]) == ("Queries", MOVED_DB)
    assert findings[pool]["task_id"] in site.board.waiting()
    assert findings[pool]["verdict"]["edits"] == [{"find": "8", "replace": "16"}]
    changed = {"kind": "path_changed", "target": "shop/src/pool.py", "strength": 2, "version": site.tidied[:7]}
    assert findings[pool]["signals"][0].items() >= changed.items()
    assert all({"time", "level", "msg"} <= json.loads(line).keys() for line in finished.stderr.splitlines())
    assert (site.model.requests[0]["model"], site.model.headers[0]["Authorization"]) == ("", "Bearer judge-key")
    assert {call.headers["X-Wayminder-Source"] for call in site.store.calls} == {"memory-gardener"}
    assert {(task["project"], task["priority"]) for task in site.board.tasks.values()} == {("memory-gardener", "low")}
    (post,) = site.fleet.posts
    run, staleness = post["checks"]
    assert (post["path"], post["authorization"]) == ("/api/ingest/checks", "Bearer fleet-token")
    assert (run["host"], run["kind"], run["status"]) == ("box1", "memory_gardener", "ok")
    assert run["summary"] == "checked 6 memories, judged 4"
    assert (staleness["status"], staleness["data"]) == ("warn", counts)
    assert staleness["summary"] == "3 awaiting review, 5 flagged, 1 judged current, 0 unsure, 1 deferred"


def test_no_judge_defers_everything_and_gives_each_kind_of_signal(site, dns, monkeypatch):
    monkeypatch.setenv("MEMTEND_BASE", site.model.base)
    monkeypatch.setenv("MEMTEND_MODEL", "stray")
    site.variables |= {"TASKBOARD_URL": "", "TASKBOARD_TOKEN": ""}
    site.policy |= {"path_prefixes": ["~/code/"], "transient_phrases": ["on hold"]}
    site.shop.commit({"README.md": "This project is archived.\n"})
    expected = {
        site.remember(EXPORT): ("path_missing", "shop/src/export.py"),
        site.remember("See ~/code/shop/src/pool.py.", scope="global"): ("path_changed", "shop/src/pool.py"),
        site.remember("Builds run on CI.corp.test.", scope="global"): ("host_unresolvable", "ci.corp.test"),
        site.remember("Refunds are on hold."): ("transient_claim", "shop"),
        site.remember("Orders go through shop.", scope="global"): ("repo_retired", "shop"),
    }

    report = site.run("-no-judge")

    assert all(signal in signals(report)[memory_id] for memory_id, signal in expected.items())
    assert [report[key] for key in ("flagged", "deferred", "judged", "proposed", "judge_down")] == [5, 5, 0, 0, True]
    assert not any("verdict" in finding for finding in report["findings"])
    assert (site.model.requests, site.fleet.posts) == ([], [])


def test_a_dry_run_judges_and_prints_plain_text_but_asks_and_posts_nothing(site):
    site.remember(EXPORT, summary="Exports\x1b[2J")

    text = site.command("-dry-run=true").stdout

    assert all(part in text for part in ("1 proposed", "0 open reviews", "path_missing shop/src/export.py", r"\x1b"))
    assert (len(site.model.requests), site.board.requests, site.fleet.posts) == (1, [], [])
    assert site.run()["proposed"] == 1


def test_a_judge_that_is_down_is_a_warning_and_its_memories_are_deferred(site):
    site.variables["JUDGE_URL"] = f"http://127.0.0.1:{free_port()}/v1"
    site.remember(POOL)
    site.remember("`src/pool.py` is Python.")

    report = site.run()

    assert (report["judge_down"], report["judged"], report["deferred"]) == (True, 0, 2)
    assert site.statuses() == {"run": "warn", "staleness": "warn"}


def test_a_reply_that_is_no_verdict_is_an_error_on_that_finding(site):
    site.model.script = lambda request: Response(200, "<html>")
    site.remember(POOL)

    report = site.run(expect=3)

    assert (report["judge_down"], report["judged"], report["unsure"]) == (False, 1, 0)
    assert report["findings"][0]["error"]


def test_fleetglass_s_token_follows_no_redirect_and_a_failed_post_is_a_problem(site):
    with fleetglass() as elsewhere:
        site.fleet.status, site.fleet.location = 307, elsewhere.url
        (problem,) = site.run(expect=3)["problems"]

    assert "Fleetglass" in problem
    assert elsewhere.posts == []


def test_it_connects_only_to_the_servers_that_it_was_told_of(site, tmp_path):
    site.remember("The pool in `src/pool.py` holds 8 connections.")
    with site.shell():
        run = Watched(tmp_path / "watch")

    run(program="memory-gardener")

    told = (site.store.url, site.board.url, site.model.base, site.fleet.url)
    assert run.ports_of_others() == {urlsplit(url).port for url in told}
