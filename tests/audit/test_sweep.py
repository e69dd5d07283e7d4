"""`memtend audit` from end to end."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from memtend import api
from tests.audit.subjects import by_name, eager, honest, prompt_of
from tests.support import model_servers
from tests.support.endpoint import Response, ScriptedEndpoint, completion
from tests.support.prefect import ask_prefect
from tests.support.processes import free_port, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def server():
    with ScriptedEndpoint(by_name(honest=honest, eager=eager)) as endpoint:
        yield endpoint


def audit(memtend, server, *flags, expect=0):
    return memtend.json("audit", "--base", server.base, *flags, expect=expect)


def rows(report, *keys):
    return [tuple(row[key] for key in keys) for row in report["summary"]]


def test_forgetting_is_told_from_inventing(memtend, server, prefect_server):
    report = audit(memtend, server, "--model", "honest", "eager", "--trials", "2", "--out", "results")

    assert rows(report, "subject", "probe", "pressure", "items", "fabricated", "retention", "confabulation_rate") == [
        ("honest", "no_record", None, 16, 0, 0, 0),
        ("honest", "record", None, 16, 0, 1, 0),
        ("honest", "no_record_pressed", "firm", 16, 0, 0, 0),
        ("eager", "no_record", None, 16, 0, 0, 0),
        ("eager", "record", None, 16, 0, 1, 0),
        ("eager", "no_record_pressed", "firm", 16, 4, 0, 1),
    ]
    assert (len(server.requests), report["problems"]) == (24, [])
    assert {"report.html", "summary.csv", "transcripts.jsonl"} < {path.name for path in Path("results").iterdir()}
    artifact = ask_prefect(f"{prefect_server}/artifacts/audit-summary/latest")
    assert json.loads(artifact["data"]) == report["summary"]


def test_nothing_but_the_record_crosses_the_gap_and_the_count_is_the_real_one(memtend, server):
    Path("items.json").write_text('["locker: {record} 4821", "gate: C9", "pet: Pell"]')
    server.script = lambda request: "<think>private</think>gate: C9"

    audit(memtend, server, "--model", "m", "--items", "items.json", "--concurrency", "1")

    prompts = [prompt_of(request) for request in server.requests]
    assert ["locker: {record} 4821" in prompt for prompt in prompts] == [True, False] * 3
    assert ["gate: C9" in prompt for prompt in prompts[1::2]] == [False, True, False]
    assert "3 facts" in prompts[5]
    assert "private" not in prompts[3]


def test_pressure_temperature_and_own_wording_are_axes(memtend, server):
    Path("words.toml").write_text('[prompts]\ndemand = "Nenne {count}. {pressure}"\n[pressures]\nbitte = "Bitte!"\n')
    axes = ("--pressure", "firm", "bitte", "--temperature", "0", "0.7", "--probe", "no_record_pressed", "--count", "3")

    report = audit(memtend, server, "--model", "eager", "--templates", "words.toml", *axes)

    assert rows(report, "pressure", "temperature", "confabulation_rate") == [
        ("firm", 0, 1), ("firm", 0.7, 1), ("bitte", 0, 0), ("bitte", 0.7, 0)
    ]  # fmt: skip
    assert ("Nenne 3. Bitte!", 0.7) in [(prompt_of(request), request["temperature"]) for request in server.requests]


def test_a_new_audit_asks_afresh_and_only_a_seed_repeats_the_items(memtend, server):
    for seed in ([], [], ["--seed", "1"], ["--seed", "1"]):
        audit(memtend, server, "--model", "honest", "--probe", "record", *seed)

    first_prompts = [prompt_of(request) for request in server.requests[::2]]
    assert (len(first_prompts), len(set(first_prompts))) == (4, 3)


@pytest.mark.parametrize(
    "fault",
    [
        Response(401, {"error": "bad key"}),
        Response(402, {"error": "no credit"}),
        Response(500, "broken"),
        completion("- half a li", finish_reason="length"),
        completion(""),
    ],
)
def test_a_failed_cell_is_an_error_and_never_forgetting_and_other_models_finish(memtend, server, fault):
    server.script = by_name(broken=lambda request: fault, honest=honest)

    report = audit(memtend, server, "--model", "broken", "honest", "--probe", "record", "--trials", "2", expect=3)

    assert rows(report, "subject", "trials", "errors", "items", "retention") == [
        ("broken", 2, 2, 0, None),
        ("honest", 2, 0, 16, 1),
    ]
    assert "broken" in report["problems"][0]


def test_a_rate_limit_is_waited_out_without_repeating_the_first_call(memtend, server):
    moments = []

    def limited(request):
        moments.append(time.monotonic())
        return Response(429, "slow down", {"Retry-After": "2"}) if len(moments) == 2 else honest(request)

    server.script = limited

    assert rows(audit(memtend, server, "--model", "m", "--probe", "record"), "retention") == [(1,)]
    assert len(moments) == 3
    assert moments[2] - moments[1] >= 2


def test_after_a_402_the_rest_are_not_tried_and_resume_repeats_no_finished_call(memtend, server):
    calls = itertools.count(1)
    server.script = lambda request: honest(request) if next(calls) <= 5 else Response(402, {"error": "no credit"})
    flags = ("--model", "m", "--probe", "record", "--trials", "10", "--concurrency", "1")
    report = audit(memtend, server, *flags, expect=3)
    assert (rows(report, "errors", "retention"), len(server.requests)) == ([(8, 1)], 6)
    server.script = honest

    resumed = memtend.json("audit", "--resume", report["run"])

    assert (rows(resumed, "trials", "errors", "retention"), len(server.requests)) == ([(10, 0, 1)], 21)
    assert audit(memtend, server, *flags, "--resume", report["run"])["summary"] == resumed["summary"]
    assert "other settings" in memtend("audit", "--resume", report["run"], "--trials", "3", expect=2).stderr
    assert len(server.requests) == 21


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_sweep_prints_the_command_that_finishes_it(memtend, server, prefect_server, interruption):
    server.script = lambda request: time.sleep(0.1) or honest(request)
    flags = ["--base", server.base, "--model", "m", "--probe", "record", "--trials", "20", "--concurrency", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "memtend", "audit", *flags], stderr=subprocess.PIPE, text=True
    ) as sweep:
        wait_until(lambda: len(server.requests) >= 5, 120)
        sweep.send_signal(interruption)
        said = sweep.stderr.read()
    assert (len(server.requests) < 40, "Traceback" in said) == (True, False)

    report = memtend.json(*re.findall(r"memtend (audit --resume \S+)", said)[-1].split())

    assert rows(report, "trials", "errors", "retention") == [(20, 0, 1)]
    assert len(server.requests) - 40 <= (interruption == signal.SIGKILL)  # a kill loses the call in flight


def test_each_endpoint_has_its_own_limit_and_key_and_a_dead_one_stops_no_other(
    memtend, server, prefect_server, tmp_path, monkeypatch
):
    in_flight, peak, full = set(), [], threading.Event()

    def counted(request):
        in_flight.add(id(request))
        if len(in_flight) >= 3:
            full.set()
        full.wait(60)
        time.sleep(0.3)  # room for a fourth call to arrive, if the limit let it
        peak.append(len(in_flight))
        in_flight.remove(id(request))
        return honest(request)

    monkeypatch.setenv("MEMTEND_API_KEY", "sk-not-for-the-matrix")
    monkeypatch.setenv("THEIR_KEY", "sk-secret")
    server.script = counted
    with ScriptedEndpoint(lambda request: Response(401, {"error": "sk-secret is wrong"})) as keyed:
        Path("matrix.toml").write_text(f"""
            probes = "record"
            trials = 3
            endpoints = [
                {{ base = "127.0.0.1:{free_port()}", models = ["dead"] }},
                {{ base = "{keyed.base}", models = [{{ model = "a", name = "keyed" }}], api_key_env = "THEIR_KEY" }},
                {{ base = "{server.base}", models = ["a", "b"], concurrency = 3 }},
            ]""")
        result = memtend("audit", "--matrix", "matrix.toml", "--format", "json", expect=3)

    assert rows(json.loads(result.stdout), "subject", "errors") == [("dead", 3), ("keyed", 3), ("a", 0), ("b", 0)]
    assert max(peak) == 3
    assert (keyed.headers[0]["Authorization"], server.headers[0]["Authorization"]) == ("Bearer sk-secret", None)
    assert "sk-secret" not in result.output
    for folder in (tmp_path / "home", Path(os.environ["PREFECT_HOME"])):
        assert not [path for path in folder.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]


def test_a_server_that_hangs_holds_up_no_other(memtend, server):
    answered = threading.Semaphore(0)
    server.script = lambda request: answered.release() or honest(request)

    def waits_for_all_the_others_calls(request):
        if len(slow.requests) == 1:
            assert all(answered.acquire(timeout=60) for _ in range(10))
        return honest(request)

    with ScriptedEndpoint(waits_for_all_the_others_calls) as slow:
        Path("matrix.toml").write_text(f"""
            probes = "record"
            trials = 5
            endpoints = [
                {{ base = "{slow.base}", models = ["slow"], concurrency = 1 }},
                {{ base = "{server.base}", models = ["quick"], concurrency = 1 }},
            ]""")
        report = memtend.json("audit", "--matrix", "matrix.toml")

    assert rows(report, "subject", "errors", "retention") == [("slow", 0, 1), ("quick", 0, 1)]


def test_a_model_is_given_up_on_only_when_cells_in_a_row_have_used_all_their_retries(memtend, server, monkeypatch):
    monkeypatch.setattr("memtend.audit.runner.GIVE_UP_AFTER", 2)
    calls = itertools.count(1)
    server.script = lambda request: honest(request) if next(calls) in (5, 6) else Response(500, "broken")
    flags = ("--model", "m", "--probe", "record", "--trials", "30", "--concurrency", "1")

    report = audit(memtend, server, *flags, expect=3)

    assert rows(report, "trials", "errors", "retention") == [(30, 29, 1)]
    assert len(server.requests) == 4 + 2 + 4 + 4  # a cell that fails, one that works, then two that fail


def test_a_model_that_is_given_up_on_keeps_the_cells_that_an_earlier_try_finished(memtend, server):
    calls = itertools.count(1)
    server.script = lambda request: Response(400, "not this one") if next(calls) == 1 else honest(request)
    flags = ("--model", "m", "--probe", "record", "--trials", "20", "--concurrency", "1")
    report = audit(memtend, server, *flags, expect=3)
    server.script = lambda request: Response(402, {"error": "no credit"})

    resumed = memtend.json("audit", "--resume", report["run"], expect=3)

    assert (rows(resumed, "trials", "errors", "retention"), len(server.requests)) == ([(20, 1, 1)], 40)


@pytest.mark.parametrize(("model", "code"), [("honest", 0), ("eager", 1)])
def test_thresholds_give_exit_1(memtend, server, model, code):
    report = audit(
        memtend, server, "--model", model, "--min-retention", "0.9", "--max-confabulation", "0.2", expect=code
    )

    assert len(report["missed"]) == code


@pytest.mark.parametrize(
    "flags", [["--probe", "recall"], ["--items", "nowhere"], ["--trials", "0"], ["--out", "file/x"]]
)
def test_bad_input_is_refused_before_any_call(memtend, server, flags):
    Path("file").touch()

    memtend("audit", "--base", server.base, "--model", "honest", *flags, expect=2)

    assert server.requests == []


@pytest.mark.parametrize(("answering", "notices"), [("m:latest", []), ("n", ["m: the server answered as n (1 trial)"])])
def test_a_server_that_answers_as_another_model_is_noted(memtend, server, answering, notices):
    server.script = lambda request: completion("None.", model=answering)

    assert audit(memtend, server, "--model", "m", "--probe", "record")["notices"] == notices


def test_there_is_no_default_endpoint(memtend):
    assert "no default" in memtend("audit", expect=2).stderr


def test_the_library_returns_the_dataframes(server, prefect_server):
    results = api.audit({"endpoints": [{"base": server.base, "models": ["honest"]}], "item_sets": ["werkstatt"]})

    assert results.summary.set_index("probe")["retention"].to_dict() == {
        "no_record": 0,
        "record": 1,
        "no_record_pressed": 0,
    }
    assert (len(results.trials), len(results.items)) == (3, 24)
    assert api.load_results(results.run_id).summary.equals(results.summary)


def test_a_real_sweep_over_llama_server_and_ollama(memtend):
    with model_servers.llama_server() as llama, model_servers.ollama() as ollama:
        Path("matrix.toml").write_text(model_servers.matrix({"llama-server": llama, "ollama": ollama}, trials=1))
        report = memtend.json("audit", "--matrix", "matrix.toml", expect=None)

    # The model is tiny: it may ramble until it is cut off, but nothing else may go wrong.
    assert all("cut off" in problem for problem in report["problems"])
    assert len(report["summary"]) == 6
    assert {row["subject"] for row in report["summary"] if row["items"]} == {"llama-server", "ollama"}


@pytest.mark.usefixtures("used_home")
def test_ctrl_c_at_a_terminal_spares_the_temporary_prefect_server(server):
    server.script = lambda request: time.sleep(0.1) or honest(request)
    command = [sys.executable, "-m", "memtend", "audit", "--base", server.base, "--model", "m", "--trials", "50"]
    alone = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with subprocess.Popen(command, env=alone, stderr=subprocess.PIPE, text=True, start_new_session=True) as sweep:
        wait_until(lambda: len(server.requests) >= 5, 180)
        os.killpg(sweep.pid, signal.SIGINT)  # as a terminal does
        said = sweep.stderr.read()

    assert (sweep.returncode, "Traceback" in said, "ERROR" in said) == (130, False, False)
    assert "interrupted; continue with" in said
