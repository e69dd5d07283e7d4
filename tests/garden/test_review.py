"""The model's part in the loop, against a scripted endpoint and then against real servers."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from memtend.clients.llm import estimate_tokens
from tests.garden.verdicts import bound_the_verdict, pass_calibration
from tests.support import model_servers
from tests.support.endpoint import MODERATED, Response, halving
from tests.support.prefect import ask_prefect
from tests.support.processes import free_port


def verdict(name, confidence="high", **edits):
    edits = [{"find": find, "replace": replace} for find, replace in edits.get("edits", {}).items()]
    return {"verdict": name, "confidence": confidence, "reason": "Because.", "edits": edits}


def about_the_pool(answer):
    return lambda request: answer if "holds 8" in request["messages"][1]["content"] else verdict("unsure")


def pool_question(memtend):
    return next((question for question in memtend.questions() if "pool" in question["text"]), None)


def test_only_what_git_cannot_repair_is_judged_and_with_its_evidence(shop, memtend, model):
    model.script = about_the_pool(verdict("needs_update", edits={"holds 8": "holds 16"}))

    report = memtend.garden(*model.flags)

    assert (report["judged"], report["proposed"], report["waiting"]) == (2, 3, 0)
    exports, pool = (request["messages"][1]["content"] for request in model.requests)
    assert "Drop exports" in exports
    assert all(part in pool for part in ("Double the pool", "-SIZE = 8", "+SIZE = 16"))
    assert pool_question(memtend)["replacement"] == "The pool in `src/pool.py` holds 16 connections."


def test_a_corrected_memory_is_not_flagged_again_until_its_file_changes(shop, memtend, model):
    model.script = about_the_pool(verdict("needs_update", edits={"holds 8": "holds 16"}))
    memtend.garden(*model.flags)
    memtend.answer("--apply", about="pool")
    assert memtend.garden(*model.flags)["judged"] == 0

    shop.commit({"src/pool.py": "SIZE = 32\n"})

    assert memtend.garden(*model.flags)["judged"] == 1


@pytest.mark.parametrize(
    "answer",
    [
        verdict("needs_update", "medium", edits={"holds 8": "holds 16"}),
        verdict("obsolete", "certain"),
        verdict("needs_update"),
        verdict("needs_update", edits={"holds 9": "holds 16"}),
        verdict("needs_update", edits={"pool": "queue"}),
        verdict("needs_update", edits={"holds 8": "holds 16", "8 connections": "16 sockets"}),
        verdict("needs_update", edits={"src/pool.py": "src/invented.py"}),
        verdict("needs_update", edits={"holds 8": "holds `MAX_POOL`"}),
        verdict("needs_update", edits={"holds 8": "holds, per resize(), 16"}),
    ],
)
def test_a_verdict_that_is_timid_or_whose_edits_fail_asks_nobody(shop, memtend, model, answer):
    model.script = about_the_pool(answer)

    assert (memtend.garden(*model.flags)["unsure"], pool_question(memtend)) == (1, None)


def test_the_confidence_bar_is_a_setting_and_a_name_from_the_evidence_is_allowed(shop, memtend, model, monkeypatch):
    model.script = about_the_pool(verdict("needs_update", "medium", edits={"holds 8": "holds `SIZE`"}))
    monkeypatch.setenv("MEMTEND_MIN_CONFIDENCE", "medium")

    memtend.garden(*model.flags)

    assert "holds `SIZE`" in pool_question(memtend)["replacement"]


@pytest.mark.parametrize("answer", [verdict("still_true"), verdict("unsure"), verdict("obsolete")])
def test_a_second_run_with_nothing_changed_walks_no_history_and_asks_no_model(
    shop, memtend, model, answer, tmp_path, monkeypatch
):
    model.script = lambda request: answer
    memtend.garden(*model.flags)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))

    assert memtend.garden(*model.flags)["judged"] == 0

    commands = set(re.findall(r"built-in: git (\S+)", (tmp_path / "trace").read_text()))
    assert "status" in commands
    assert not commands & {"log", "rev-list", "blame", "diff-tree", "show"}
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("answer", "moves"),
    [(verdict("still_true"), True), (verdict("still_true", "low"), False), (verdict("unsure"), False)],
)
def test_only_a_confident_still_true_moves_the_anchor(shop, memtend, model, answer, moves):
    pass_calibration(model.base, "scripted")
    model.script = lambda request: answer
    memtend.garden(*model.flags)
    shop.commit({"src/pool.py": "SIZE = 32\n"})

    memtend.garden(*model.flags)

    assert ("-SIZE = 16" if moves else "-SIZE = 8") in model.requests[2]["messages"][1]["content"]


def test_an_uncalibrated_judge_settles_no_doubt_and_its_confirmations_are_shown(shop, memtend, model):
    model.script = about_the_pool(verdict("still_true"))

    first = memtend.garden(*model.flags)

    assert "scripted confirmed 1 doubtful memory, but has not passed" in str(first["notices"])
    assert memtend.json("review", "list", "--confirmed") == {"confirmed": first["confirmed"]}
    assert (
        "holds 8 connections.\n  scripted says still true: Because." in memtend("review", "list", "--confirmed").stdout
    )
    assert "has not passed" in memtend("review", "list").stderr

    pass_calibration(model.base, "better")
    model.script = about_the_pool(verdict("obsolete"))
    second = memtend.garden("--base", model.base, "--model", "better")

    assert (second["proposed"], second["confirmed"]) == (1, [])


def test_once_a_judge_has_passed_its_confirmations_count_with_no_new_call(shop, memtend, model):
    model.script = about_the_pool(verdict("still_true"))
    memtend.garden(*model.flags)
    pass_calibration(model.base, "scripted")

    report = memtend.garden(*model.flags)

    assert (report["judged"], report["confirmed"], report["notices"]) == (0, [], [])
    assert memtend.garden()["waiting"] == 0


def test_the_length_of_the_reply_and_the_effort_reach_the_server(shop, memtend, model):
    model.script = lambda request: verdict("unsure")

    memtend.garden(*model.flags, "--reply-tokens", "2000", "--reasoning-effort", "low")

    assert {(request["max_tokens"], request["reasoning_effort"]) for request in model.requests} == {(2000, "low")}
    assert "raise `context_tokens`" in memtend("garden", *model.flags, "--reply-tokens", "4000", expect=2).stderr


def test_another_model_gets_its_own_say(shop, memtend, model):
    model.script = lambda request: verdict("unsure")
    memtend.garden(*model.flags)

    assert memtend.garden("--base", model.base, "--model", "better")["judged"] == 1


def test_a_passing_fault_is_retried_within_the_run(shop, memtend, model):
    faults = [Response(503, "loading"), Response(429, "slow down", {"Retry-After": "0"})]
    model.script = lambda request: faults.pop() if faults else verdict("unsure")

    assert (memtend.garden(*model.flags)["judged"], len(model.requests)) == (2, 4)


def test_with_the_model_down_memories_wait_and_after_three_days_that_is_a_problem(shop, memtend, model, tmp_path):
    down = ("--base", f"http://127.0.0.1:{free_port()}/v1", "--model", "scripted")
    report = memtend.garden(*down)
    assert (report["proposed"], report["waiting"], report["problems"]) == (1, 2, [])

    with closing(sqlite3.connect(tmp_path / "home/ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE waiting SET model_down_since = model_down_since - 4 * 86400")
    assert "has been down since" in memtend.garden(*down, expect=3)["problems"][0]

    model.script = lambda request: verdict("unsure")
    assert memtend.garden(*model.flags)["judged"] == 2


@pytest.mark.parametrize(
    "refusal", [Response(401, {"error": "bad key sk-secret"}), Response(404, {"error": "no model"})]
)
def test_a_wrong_key_or_model_is_exit_3_and_is_not_retried(shop, memtend, model, refusal, monkeypatch):
    monkeypatch.setenv("MEMTEND_API_KEY", "sk-secret")
    model.script = lambda request: refusal

    report = memtend.garden(*model.flags, expect=3)

    assert (len(report["problems"]), len(model.requests), report["waiting"]) == (1, 1, 2)
    assert model.headers[0]["Authorization"] == "Bearer sk-secret"
    assert "sk-secret" not in str(report)


def test_a_moderated_memory_fails_only_its_own_review(shop, memtend, model):
    model.script = lambda request: verdict("unsure") if "holds 8" in str(request) else MODERATED

    report = memtend.garden(*model.flags)

    assert ["holds 8" in str(request) for request in model.requests] == [False, True]
    assert (report["judged"], report["waiting"], report["problems"]) == (1, 0, [])
    assert "content filter" in str(report["notices"])


def test_a_verdict_on_a_prompt_cut_to_half_is_neither_used_nor_cached(repo, memtend, model):
    repo.commit({"conf.py": "LIMIT = 25\n", "CLAUDE.md": "The limit is in `conf.py`.\n"})
    repo.commit({"conf.py": "".join(f"setting_{number} = {number}\n" for number in range(900))})
    model.script = halving(4096, keep=5, text=json.dumps(verdict("obsolete")), tokens=list)

    report = memtend.garden(*model.flags, expect=3)
    assert (report["proposed"], report["waiting"]) == (0, 1)
    assert "cut the prompt down to 2051" in report["problems"][0]

    model.script = lambda request: verdict("still_true")
    report = memtend.garden(*model.flags)
    assert (report["judged"], report["proposed"]) == (1, 0)


def test_nonsense_from_the_model_is_a_problem_but_a_stale_memory_is_still_asked_about(shop, memtend, model):
    model.script = lambda request: "I like turtles."

    report = memtend.garden(*model.flags, expect=3)

    assert (report["proposed"], report["waiting"]) == (2, 1)
    assert report["problems"][0].startswith("CLAUDE.md:5: ")


def test_a_memory_that_always_fails_does_not_starve_those_behind_it(repo, memtend, model, monkeypatch):
    repo.commit({"a.py": "1", "CLAUDE.md": "".join(f"- Note {number} on `a.py`\n" for number in range(3))})
    repo.commit({"a.py": "2"})
    monkeypatch.setenv("MEMTEND_MAX_JUDGEMENTS", "1")
    model.script = lambda request: "?" if "Note 0" in request["messages"][1]["content"] else verdict("still_true")

    assert [memtend.garden(*model.flags, expect=code)["waiting"] for code in (3, 0, 0)] == [3, 2, 1]


def test_a_huge_diff_is_fitted_to_the_context_with_the_telling_hunk_kept(repo, memtend, model):
    def module(value, limit):
        return "".join(f"setting_{number} = {value}\n" for number in range(3000)) + f"UPLOAD_LIMIT = {limit}\n"

    repo.commit({"conf.py": module("'old'", 25), "CLAUDE.md": "The upload limit in `conf.py` is 25.\n"})
    repo.commit({"conf.py": module("'new'", 50)})
    model.script = lambda request: verdict("unsure")

    memtend.garden(*model.flags)

    (request,) = model.requests
    prompt = "".join(message["content"] for message in request["messages"])
    assert 2000 < estimate_tokens(prompt) <= 4096 - request["max_tokens"]
    assert "+UPLOAD_LIMIT = 50" in prompt


@pytest.mark.parametrize("server", [model_servers.llama_server, model_servers.ollama])
def test_a_real_server_is_asked_and_its_answer_is_understood(repo, memtend, server, monkeypatch):
    repo.commit({"pool.py": "SIZE = 8\n", "CLAUDE.md": "`pool.py` sets 8 connections.\n"})
    repo.commit({"pool.py": "SIZE = 16\n"})
    monkeypatch.setenv("MEMTEND_CONTEXT_TOKENS", "2048")
    bound_the_verdict(monkeypatch)

    with server() as endpoint:
        report = memtend.garden("--base", endpoint.base, "--model", endpoint.model)

    assert (report["judged"], report["waiting"], report["problems"]) == (1, 0, [])


def test_a_drafted_edit_is_not_written_once_its_evidence_has_changed(shop, memtend, model):
    model.script = about_the_pool(verdict("needs_update", edits={"holds 8": "holds 16"}))
    memtend.garden(*model.flags)
    memtend.answer("--apply", about="pool")
    shop.commit({"src/pool.py": "SIZE = 8\n"})

    memtend("apply", expect=3)

    assert "holds 8" in shop.read("CLAUDE.md")


def test_a_draft_that_leaves_a_dead_path_in_place_does_not_settle_it(repo, memtend, model):
    repo.commit({"old.py": "1", "CLAUDE.md": "Port 80 is read by `old.py`.\n"})
    repo.commit({"old.py": None})
    model.script = lambda request: verdict("needs_update", edits={"80": "90"})
    memtend.garden(*model.flags)
    memtend.answer("--apply")

    report = memtend.garden()

    assert (report["applied"], report["proposed"]) == (1, 1)


def test_secrets_reach_neither_the_model_nor_the_ledger_and_a_mask_is_never_written(shop, memtend, model, tmp_path):
    secrets = ["sk-ant-" + "a1" * 12, "hunter2-hunter2", "pg-pass-9"]
    lines = f"SIZE = 16\nKEY={secrets[0]}\npassword: '{secrets[1]}'\nURL=postgres://me:{secrets[2]}@db/shop\n"
    shop.commit({"src/pool.py": lines})
    model.script = about_the_pool(verdict("needs_update", edits={"holds 8": "logs in with [masked] and holds 16"}))

    memtend.garden(*model.flags)

    exposed = str(model.requests) + (tmp_path / "home/ledger.sqlite").read_text("latin-1")
    assert ("+SIZE = 16" in exposed, [secret for secret in secrets if secret in exposed]) == (True, [])
    assert pool_question(memtend) is None


def test_a_notes_own_secrets_reach_neither_the_model_nor_prefect(repo, memtend, model, prefect_server):
    forms = [
        "- `db.py` logs in. **Password:** {}",
        "- `db.py` has an API key: {}",
        "- Run `db.py` with `--password {}`",
        "- Run `db.py` under `PGPASSWORD={}`",
        "- Test `db.py` with `curl -u admin:{}`",
        "| Name | Value | File |\n| --- | --- | --- |\n| password | {} | `db.py` |",
    ]
    repo.commit({"db.py": "1", "CLAUDE.md": "\n\n".join(form.format("swordfish") for form in forms) + "\n"})
    repo.commit({"db.py": "2"})
    model.script = lambda request: verdict("obsolete")

    assert memtend.garden(*model.flags)["proposed"] == len(forms)

    wanted = {"artifacts": {"key": {"any_": ["garden-questions"]}}}
    table = str(ask_prefect(f"{prefect_server}/artifacts/latest/filter", wanted))
    for exposed in (str(model.requests), table):
        assert (exposed.count("[masked]") >= len(forms), "swordfish" in exposed) == (True, False)


def test_a_row_is_masked_for_the_model_by_its_tables_header(repo, memtend, model):
    repo.commit({"db.py": "1", "CLAUDE.md": "| File | Password |\n| --- | --- |\n| `db.py` | swordfish |\n"})
    repo.commit({"db.py": "2"})
    model.script = lambda request: verdict("unsure")

    memtend.garden(*model.flags)

    assert "| `db.py` | [masked] |" in model.requests[0]["messages"][1]["content"]


def test_the_memory_whose_subject_the_diff_touches_is_judged_first(repo, memtend, model, monkeypatch):
    code = "def open_pool():\n    return {}\n\n\ndef close_pool():\n    pass\n"
    notes = "- `close_pool()` in `db.py` is safe.\n- `db.py` is small.\n- `open_pool()` in `db.py` is lazy.\n"
    repo.commit({"db.py": code.format("lazy"), "CLAUDE.md": notes})
    repo.commit({"db.py": code.format("eager")})
    monkeypatch.setenv("MEMTEND_MAX_JUDGEMENTS", "1")
    model.script = lambda request: verdict("unsure")

    for _ in range(3):
        memtend.garden(*model.flags)

    assert [re.search(r"is (safe|small|lazy)", str(request))[1] for request in model.requests] == [
        "lazy",
        "small",
        "safe",
    ]
